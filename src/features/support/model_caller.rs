//! Asks the model for text alone, on behalf of a command.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use crate::agent::{Agent, Options};
use crate::config::Config;
use crate::kernel::{Event, EventKind, EventSink, Outcome, Part, Status};
use crate::system::console;
use crate::system::progress::{Progress, cancel_on_signal};

/// An agent with no tools, servers, hooks, memory or stored session, so that it has only the message to go by.
pub struct ModelCaller {
    pub agent: Agent,
    sink: Arc<ProgressSink>,
}

impl ModelCaller {
    /// `label` is shown as progress until the caller is dropped.
    pub fn new(config: &Config, label: &'static str) -> anyhow::Result<Self> {
        let mut config = config.clone();
        config.settings.runner.max_turns = 3;
        let sink = Arc::new(ProgressSink(Progress::waiting(label)));
        let agent = Agent::open(config, Options { sink: sink.clone(), ..Options::model_only() })?;
        Ok(Self { agent, sink })
    }

    pub fn warn(&self, text: &str) {
        self.sink.0.warn(text);
    }

    /// If the run does not complete, its error is printed and the inner `Err` is the code to exit with.
    pub async fn ask(&mut self, message: Vec<Part>) -> anyhow::Result<Result<Outcome, u8>> {
        let cancel = CancellationToken::new();
        let (outcome, signal) = cancel_on_signal(&cancel, self.agent.run_until_cancelled(message, &cancel)).await?;
        if outcome.status == Status::Completed {
            return Ok(Ok(outcome));
        }
        self.sink.0.clear();
        if let Some(error) = &outcome.error {
            console::note(&format!("kongming: {error}"));
        }
        Ok(Err(outcome.exit_code(signal)))
    }
}

impl Drop for ModelCaller {
    fn drop(&mut self) {
        self.sink.0.clear();
    }
}

/// Tells the user why an answer is slow to come, or why it comes from another model.
struct ProgressSink(Progress);

impl EventSink for ProgressSink {
    fn emit(&self, event: &Event) {
        match &event.kind {
            EventKind::Warning { text } => self.0.warn(text),
            EventKind::Retry { reason, .. } => self.0.warn(&format!("trying again: {reason}")),
            _ => {}
        }
    }
}
