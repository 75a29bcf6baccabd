//! The approval mode, the sandbox and the undo recorder, from which a gate is built. They outlive a change of model or
//! session.

use std::sync::Arc;

use crate::agent::checkpoints::Recorder;
use crate::agent::providers::HttpProvider;
use crate::agent::safety::{Gate, ModeSwitch};
use crate::config::Config;
use crate::kernel::{Approval, Provider, SecretFilter, SessionId};
use crate::system::process::Sandbox;

#[derive(Clone)]
pub struct Safeguards {
    pub mode: ModeSwitch,
    pub sandbox: Arc<Sandbox>,
    pub recorder: Arc<Recorder>,
}

impl Safeguards {
    pub fn new(config: &Config) -> Self {
        let mode = ModeSwitch::new(config.settings.approval.mode);
        let recorder = Arc::new(Recorder::new(config));
        Self { mode, sandbox: Arc::new(sandbox(config)), recorder }
    }

    /// Rebuilds the sandbox for new settings, and keeps the rest.
    pub fn with_new_settings(&self, config: &Config) -> Self {
        Self { sandbox: Arc::new(sandbox(config).after(&self.sandbox)), ..self.clone() }
    }

    /// Matches the files that the user's settings and the project's rules keep secret.
    pub fn secret_filter(config: &Config) -> SecretFilter {
        Self::new(config).gate(config).secret_filter(&SessionId::random())
    }

    pub fn gate(&self, config: &Config) -> Gate {
        let judge_model = match &config.settings.approval.judge_preset_id {
            Some(id) => config.model_named(id, None),
            None => config.model(),
        };
        let judge: Result<Arc<dyn Provider>, String> = match judge_model {
            Ok(model) => Ok(Arc::new(HttpProvider::new(model, config.redactor(), None))),
            Err(error) => Err(format!("there is no judge: {}", error.0.trim_end_matches('.'))),
        };
        Gate::new(config, self.mode.clone(), self.sandbox.clone(), self.recorder.clone(), judge)
    }
}

fn sandbox(config: &Config) -> Sandbox {
    let writable = config.settings.sandbox.writable.clone();
    Sandbox::new(config.workspaces(), config.home.user.clone(), writable, crate::agent::safety::network(config))
}
