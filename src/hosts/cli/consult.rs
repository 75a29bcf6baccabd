//! Asks the model for text alone, on behalf of a command.

use std::sync::Arc;

use clap::Args;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::Place;
use super::progress::{Progress, cancel_on_signal};
use crate::agent::{Agent, Audience, Host, SessionChoice};
use crate::config::{Backend, Config, ConfigError, Effort};
use crate::features::documents::index::Watcher;
use crate::hosts::headless::{console, exit_code};
use crate::kernel::{Control, Event, EventKind, EventSink, Outcome, Part, Status};

#[derive(Args)]
pub struct ModelChoice {
    /// The model: an id from `kongming models`, PRESET:MODEL, or auto
    #[arg(short, long, visible_alias = "model", value_name = "ID")]
    model_preset: Option<String>,
    /// none, low, medium, high or max
    #[arg(long, value_name = "EFFORT")]
    reasoning_effort: Option<Effort>,
}

impl ModelChoice {
    pub fn load(&self, place: &Place) -> Result<Config, ConfigError> {
        let mut overrides = place.overrides();
        overrides.flags.extend(self.model_preset.as_ref().map(|id| ("model.preset_id", json!(id), "--model-preset")));
        let effort = self.reasoning_effort.map(|it| ("model.reasoning_effort", json!(it), "--reasoning-effort"));
        overrides.flags.extend(effort);
        let mut config = Config::load(&overrides)?;
        config.warnings.drain(..).for_each(|warning| console::warn(&warning));
        Ok(config)
    }
}

/// An agent with no tools, servers, hooks, memory or stored session, so that it has only the message to go by.
pub struct Consultant {
    pub agent: Agent,
    delays: Arc<Delays>,
}

impl Consultant {
    /// `work` is shown for as long as it lives.
    pub fn new(config: &Config, work: &'static str) -> anyhow::Result<Self> {
        let mut config = config.clone();
        config.servers.clear();
        let settings = &mut config.settings;
        (settings.session.backend, settings.guest.name) = (Backend::Memory, None);
        (settings.tool.enabled, settings.runner.max_turns) = (Some(Vec::new()), 3);
        (settings.evolution.memory.enabled, settings.evolution.learning.enabled) = (false, false);
        settings.hook.entries.clear();
        let delays = Arc::new(Delays(Progress::waiting(work)));
        let host = Host { is_whole_program: false, ..Host::new(Audience::Program, delays.clone(), Control::default()) };
        Ok(Self { agent: Agent::open(config, SessionChoice::New, host)?, delays })
    }

    pub fn warn(&self, text: &str) {
        self.delays.0.warn(text);
    }

    /// A run that did not complete has been reported, and gives the code to exit with.
    pub async fn ask(&mut self, message: Vec<Part>) -> anyhow::Result<Result<Outcome, u8>> {
        let cancel = CancellationToken::new();
        let (outcome, signal) = cancel_on_signal(&cancel, self.agent.run_unless(message, &cancel)).await?;
        if outcome.status == Status::Completed {
            return Ok(Ok(outcome));
        }
        self.delays.0.clear();
        outcome.error.iter().for_each(|error| console::note(&format!("kongming: {error}")));
        Ok(Err(exit_code(&outcome, signal)))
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
