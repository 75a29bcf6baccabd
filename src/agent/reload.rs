//! Applies new settings to a running agent: the user's choices, and edits to the settings files.

use std::sync::Arc;

use super::Agent;
use super::assembly::{Assembly, Safeguards, Setup, Toolbox};
use super::children::launchers;
use crate::config::{ApprovalMode, Choices, Config, ConfigError};

impl Agent {
    /// Applies the choices. If they cannot work, everything stays as it was.
    pub fn choose(&mut self, choices: &Choices) -> Result<(), ConfigError> {
        let mut config = self.config().clone();
        if choices.apply_model(&mut config.settings)? {
            self.reconfigure(config)?;
        }
        if let Some(mode) = choices.approval {
            self.setup.safeguards.mode.set(mode);
        }
        Ok(())
    }

    /// Reloads the settings files that have changed, and applies the choices on top. A broken edit changes nothing.
    pub fn reload(&mut self, choices: &Choices) {
        let stamps = self.config().stamps();
        if stamps != self.stamps {
            self.stamps = stamps;
            if let Err(error) = self.reload_settings(choices) {
                self.warn(format!("the settings stay as they were: {error}"));
            }
        }
        self.resources().find_skills(self.config());
    }

    fn reload_settings(&mut self, choices: &Choices) -> Result<(), ConfigError> {
        let old = self.setup.config.clone();
        let mut config = Config::load(&old.overrides)?;
        // Dropping a project's settings in the middle of a chat would drop its deny rules and hooks too.
        let has_project = |config: &Config| config.layers.files().any(|file| file == config.project.settings_file);
        if has_project(&old) && !has_project(&config) && config.project.has_lapsed(&config.home) {
            return Err(ConfigError(
                "the project's settings have changed. Run `kongming trust` to read and apply them.".to_owned(),
            ));
        }

        if let Some(lost) = config.foreign.lost_rules.iter().find(|lost| !old.foreign.lost_rules.contains(lost)) {
            return Err(ConfigError(format!("{lost}.")));
        }

        let mut warnings = std::mem::take(&mut config.warnings);
        choices.apply_model(&mut config.settings)?;
        config.auto_choice.clone_from(&old.auto_choice);
        if config.has_broken_servers {
            config.servers.clone_from(&old.servers);
        }
        if config.settings.session != old.settings.session {
            config.settings.session = old.settings.session.clone();
            warnings.push("the settings under session apply from the next start".to_owned());
        }
        if config.settings.undo.enabled != old.settings.undo.enabled {
            warnings.push("undo.enabled applies from the next start".to_owned());
        }

        let safeguards = self.setup.safeguards.with_new_settings(&config);
        self.reassemble(config, safeguards)?;

        // A mode that the user chose stays, and only the user can end plan mode.
        let mode = &self.setup.safeguards.mode;
        if choices.approval.is_none() && mode.get() != ApprovalMode::Plan {
            mode.set(self.config().settings.approval.mode);
        }
        self.configure_servers();
        for warning in warnings {
            self.warn(warning);
        }
        Ok(())
    }

    pub(super) fn reconfigure(&mut self, config: Config) -> Result<(), ConfigError> {
        self.reassemble(config, self.setup.safeguards.clone())
    }

    /// Rebuilds all parts. If that fails, the old ones stay.
    fn reassemble(&mut self, config: Config, safeguards: Safeguards) -> Result<(), ConfigError> {
        let model = config.model()?;
        let setup = Arc::new(Setup { config: Arc::new(config), safeguards, ..Setup::clone(&self.setup) });
        let launchers = launchers(&setup);
        let toolbox = Toolbox::new(&setup, &launchers, model.preset.window(), Some(&self.toolbox.commands));
        // The notices are dropped, since the user saw them when the agent was opened.
        let assembly =
            Assembly { setup: &setup, toolbox: &toolbox, launcher: launchers.local, notices: &mut Vec::new() };
        self.runner.replace_parts(assembly.parts(&model)?);
        self.setup = setup;
        self.model = model;
        self.toolbox = toolbox;
        Ok(())
    }
}
