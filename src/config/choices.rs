//! What the user has chosen for one conversation, in place of the settings. It is a stored format.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{ApprovalMode, Config, ConfigError, Effort, Settings};

/// `None` leaves it to the settings.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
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

    /// Fills the choices that are not made from `earlier`. A thread never changes its folder, so that is always kept.
    pub fn over(self, earlier: Self) -> Self {
        Self {
            preset: self.preset.or(earlier.preset),
            effort: self.effort.or(earlier.effort),
            backend: self.backend.or(earlier.backend),
            approval: self.approval.or(earlier.approval),
            folder: earlier.folder,
        }
    }

    /// Puts the choices that concern the model into the settings. Says whether that changed anything.
    pub fn apply_model(&self, settings: &mut Settings) -> Result<bool, ConfigError> {
        let preset = self.preset.clone().unwrap_or_else(|| settings.model.preset_id.clone());
        let effort = self.effort.or(settings.model.reasoning_effort);
        let guest = match self.backend.as_deref() {
            None => settings.guest.name,
            Some(Self::OWN_BACKEND) => None,
            Some(name) => Some(name.parse().map_err(ConfigError)?),
        };

        let is_change = preset != settings.model.preset_id
            || effort != settings.model.reasoning_effort
            || guest != settings.guest.name;
        settings.model.preset_id = preset;
        settings.model.reasoning_effort = effort;
        settings.guest.name = guest;
        Ok(is_change)
    }

    /// Loads the settings afresh, with these choices on top.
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
        // A project's settings must not move the thread's session away from where the host looks for it.
        config.settings.session.clone_from(&host.settings.session);
        Ok(config)
    }
}
