//! The gate and what stands behind it. They outlive a change of model or session.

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
        let (mode, recorder) = (ModeSwitch::new(config.settings.approval.mode), Arc::new(Recorder::new(config)));
        Self { mode, sandbox: Arc::new(sandbox(config)), recorder }
    }

    /// For new settings.
    pub fn renewed(&self, config: &Config) -> Self {
        Self { sandbox: Arc::new(sandbox(config).after(&self.sandbox)), ..self.clone() }
    }

    /// The files that a person's settings and the project's rules keep secret.
    pub fn secret_filter(config: &Config) -> SecretFilter {
        Self::new(config).gate(config).secret_filter(&SessionId::random())
    }

    pub fn gate(&self, config: &Config) -> Gate {
        let judge = config
            .settings
            .approval
            .judge_preset_id
            .as_ref()
            .map_or_else(|| config.model(), |id| config.model_named(id, None));
        let judge = judge.map(|model| Arc::new(HttpProvider::new(model, config.redactor(), None)) as Arc<dyn Provider>);
        let judge = judge.map_err(|error| format!("there is no judge: {}", error.0.trim_end_matches('.')));
        Gate::new(config, self.mode.clone(), self.sandbox.clone(), self.recorder.clone(), judge)
    }
}

fn sandbox(config: &Config) -> Sandbox {
    let writable = config.settings.sandbox.writable.clone();
    Sandbox::new(config.workspaces(), config.home.user.clone(), writable, crate::agent::safety::network(config))
}
