//! Asks the model for text alone, on behalf of a command.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use crate::agent::{Agent, Options};
use crate::config::Config;
use crate::kernel::{Event, EventKind, EventSink, Outcome, Part, Status};
use crate::system::console;
use crate::system::progress::{Progress, cancel_on_signal};

/// An agent with no tools, servers, hooks, memory or stored session, so that it has only the message to go by.
pub struct Consultant {
    pub agent: Agent,
    delays: Arc<Delays>,
}

impl Consultant {
    /// `work` is shown for as long as it lives.
    pub fn new(config: &Config, work: &'static str) -> anyhow::Result<Self> {
        let mut config = config.clone();
        config.settings.runner.max_turns = 3;
        let delays = Arc::new(Delays(Progress::waiting(work)));
        let agent = Agent::open(config, Options { sink: delays.clone(), ..Options::model_only() })?;
        Ok(Self { agent, delays })
    }

    pub fn warn(&self, text: &str) {
        self.delays.0.warn(text);
    }

    /// A run that did not complete has been reported, and gives the code to exit with.
    pub async fn ask(&mut self, message: Vec<Part>) -> anyhow::Result<Result<Outcome, u8>> {
        let cancel = CancellationToken::new();
        let (outcome, signal) = cancel_on_signal(&cancel, self.agent.run_until_cancelled(message, &cancel)).await?;
        if outcome.status == Status::Completed {
            return Ok(Ok(outcome));
        }
        self.delays.0.clear();
        outcome.error.iter().for_each(|error| console::note(&format!("kongming: {error}")));
        Ok(Err(outcome.exit_code(signal)))
    }
}

impl Drop for Consultant {
    fn drop(&mut self) {
        self.delays.0.clear();
    }
}

/// Says why an answer is slow to come, or comes from another model.
struct Delays(Progress);

impl EventSink for Delays {
    fn emit(&self, event: &Event) {
        match &event.kind {
            EventKind::Warning { text } => self.0.warn(text),
            EventKind::Retry { reason, .. } => self.0.warn(&format!("trying again: {reason}")),
            _ => {}
        }
    }
}
