//! Changes of settings in a running agent: a person's own, and edits to the files.

use std::sync::Arc;

use super::parts::Assembly;
use super::toolbox::Toolbox;
use super::{Agent, Base};
use crate::config::{ApprovalMode, Config, ConfigError, Settings};

pub(super) type Adjustment = Box<dyn Fn(&mut Settings) + Send + Sync>;

impl Agent {
    /// Changes settings for this process. If they cannot work, the old ones stay.
    pub fn adjust(&mut self, change: impl Fn(&mut Settings) + Send + Sync + 'static) -> Result<(), ConfigError> {
        let before = self.config.settings.clone();
        change(&mut self.config.settings);
        self.reassemble().inspect_err(|_| self.config.settings = before)?;
        self.adjustments.push(Box::new(change));
        Ok(())
    }

    /// Takes in what has changed on disk. A broken edit changes nothing.
    pub fn reload(&mut self) {
        let stamps = self.config.stamps();
        if std::mem::replace(&mut self.stamps, stamps) != self.stamps
            && let Err(error) = self.reload_settings()
        {
            self.announce(format!("the settings stay as they were: {error}"));
        }
        self.extensions.find_skills(&self.config);
    }

    fn reload_settings(&mut self) -> Result<(), ConfigError> {
        let mut config = Config::load(&self.config.overrides)?;
        // Dropping a project's settings in the middle of a chat would drop its deny rules and guards too.
        let project = |config: &Config| config.layers.files().any(|file| file == config.project.settings_file);
        if project(&self.config) && !project(&config) && config.project.has_lapsed(&config.home) {
            return Err(ConfigError(
                "the project's settings have changed. Run `kongming trust` to read and apply them.".to_owned(),
            ));
        }
        let mut warnings = std::mem::take(&mut config.warnings);
        self.adjustments.iter().for_each(|change| change(&mut config.settings));
        config.auto_choice.clone_from(&self.config.auto_choice);
        if config.has_broken_servers {
            config.servers.clone_from(&self.config.servers);
        }
        if config.settings.session != self.config.settings.session {
            config.settings.session = self.config.settings.session.clone();
            warnings.push("the settings under session apply from the next start".to_owned());
        }
        if config.settings.undo.enabled != self.config.settings.undo.enabled {
            warnings.push("undo.enabled applies from the next start".to_owned());
        }
        let safeguards = self.safeguards.renewed(&config);
        let old = (std::mem::replace(&mut self.config, config), std::mem::replace(&mut self.safeguards, safeguards));
        if let Err(error) = self.reassemble() {
            (self.config, self.safeguards) = old;
            return Err(error);
        }
        // A mode that the person chose stays, and only they can end a plan.
        let (was, mode) = (old.0.settings.approval.mode, self.safeguards.mode.get());
        if mode == was && mode != ApprovalMode::Plan {
            self.safeguards.mode.set(self.config.settings.approval.mode);
        }
        self.extensions.hub.configure(
            &self.config,
            &self.host.notice_sender(&self.config),
            &self.toolbox.environment.converter,
        );
        warnings.into_iter().for_each(|warning| self.announce(warning));
        Ok(())
    }

    pub(super) fn reassemble(&mut self) -> Result<(), ConfigError> {
        let model = self.config.model()?;
        let base = Arc::new(Base {
            config: self.config.clone(),
            safeguards: self.safeguards.clone(),
            store: self.store.clone(),
            extensions: self.extensions.clone(),
            host: self.host.clone(),
        });
        let toolbox = Toolbox::new(&base, model.preset.window(), Some(&self.toolbox.commands));
        // The person has heard them once.
        self.runner.refit(Assembly { base: &base, toolbox: &toolbox, notices: &mut Vec::new() }.parts(&model)?);
        (self.model, self.toolbox) = (model, toolbox);
        Ok(())
    }
}
