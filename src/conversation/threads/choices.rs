//! What a person has chosen for one thread. It is a stored format.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::config::{ApprovalMode, Config, ConfigError, Effort};

/// `None` leaves it to the settings.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Choices {
    pub preset: Option<String>,
    pub effort: Option<Effort>,
    /// `claude`, `codex`, or `kongming` for neither.
    pub backend: Option<String>,
    pub approval: Option<ApprovalMode>,
    pub folder: Option<PathBuf>,
}

impl Choices {
    pub const OWN_BACKEND: &str = "kongming";

    /// These, with what `earlier` had wherever they say nothing. A thread never changes its folder.
    pub(super) fn over(self, earlier: Self) -> Self {
        Self {
            preset: self.preset.or(earlier.preset),
            effort: self.effort.or(earlier.effort),
            backend: self.backend.or(earlier.backend),
            approval: self.approval.or(earlier.approval),
            folder: earlier.folder,
        }
    }

    /// Today's settings with these on top.
    pub fn load(&self, host: &Config) -> Result<Config, ConfigError> {
        if let Some(gone) = self.folder.as_ref().filter(|folder| !folder.is_dir()) {
            let gone = host.home.show(gone);
            return Err(ConfigError(format!(
                "the thread's folder, {gone}, is gone. Put it back, or start a new thread."
            )));
        }
        let mut overrides = host.overrides.clone();
        overrides.workdir = self.folder.clone().or(overrides.workdir);
        let flags = [
            self.preset.as_ref().map(|id| ("model.preset_id", json!(id))),
            self.effort.map(|effort| ("model.reasoning_effort", json!(effort))),
            self.backend.as_ref().map(|name| ("guest.name", json!((name != Self::OWN_BACKEND).then_some(name)))),
            self.approval.map(|mode| ("approval.mode", json!(mode))),
        ];
        overrides.flags.extend(flags.into_iter().flatten().map(|(key, value)| (key, value, "the thread's choice")));
        let mut config = Config::load(&overrides)?;
        // Every thread's session is where the host looks for it.
        config.settings.session.clone_from(&host.settings.session);
        Ok(config)
    }
}

/// The settings that were loaded last. Threads with the same choices share them, which is most of their memory.
#[derive(Default)]
pub struct Shared(Mutex<Option<Loaded>>);

struct Loaded {
    choices: Choices,
    config: Config,
    /// Of its files, from before they were read.
    stamps: Vec<Option<(u64, SystemTime)>>,
}

impl Shared {
    pub fn load(&self, choices: &Choices, host: &Config) -> Result<Config, ConfigError> {
        let mut last = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let alike = last.as_ref().filter(|last| last.choices == *choices && last.config.cwd.is_dir());
        let stamps = alike.map(|last| last.config.stamps()).unwrap_or_default();
        if let Some(last) = alike.filter(|last| last.stamps == stamps) {
            return Ok(last.config.clone());
        }
        Ok(last.insert(Loaded { choices: choices.clone(), config: choices.load(host)?, stamps }).config.clone())
    }
}
