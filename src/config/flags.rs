//! The command-line flags that several subcommands share, and the settings that they override.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::{ApprovalMode, Config, ConfigError, Effort, Overrides, Rule};
use crate::system::console;

// The flags that say which settings apply. A doc comment would replace each subcommand's own.
#[derive(Args, Clone)]
pub struct LocationFlags {
    /// A settings file to apply over the home's
    #[arg(short, long, value_name = "FILE", global = true)]
    pub config: Option<PathBuf>,
    /// Work in this folder
    #[arg(short = 'C', long, value_name = "DIR", global = true)]
    pub workdir: Option<PathBuf>,
}

impl LocationFlags {
    pub fn overrides(&self) -> Overrides {
        Overrides { file: self.config.clone(), workdir: self.workdir.clone(), ..Overrides::default() }
    }

    /// The settings, with their warnings printed.
    pub fn load(&self) -> Result<Config, ConfigError> {
        let mut config = Config::load(&self.overrides())?;
        config.warnings.drain(..).for_each(|warning| console::warn(&warning));
        Ok(config)
    }
}

#[derive(Args)]
pub struct GateFlags {
    /// interactive, accept_edits, llm, auto_allow, auto_deny or plan
    #[arg(long, value_name = "MODE")]
    approval: Option<ApprovalMode>,
    /// Allow without asking, such as 'run_shell(git status:*)'; may be repeated
    #[arg(long, value_name = "RULE")]
    allow: Vec<Rule>,
    /// Refuse in every mode, such as 'read_file(secrets/**)'; may be repeated
    #[arg(long, value_name = "RULE")]
    deny: Vec<Rule>,
    /// Count this folder as part of the workspace; may be repeated
    #[arg(long, value_name = "DIR")]
    add_dir: Vec<PathBuf>,
}

impl GateFlags {
    pub fn add_to(&self, overrides: &mut Overrides) {
        overrides.added_folders.clone_from(&self.add_dir);
        overrides.flags.extend(self.approval.map(|mode| ("approval.mode", json!(mode), "--approval")));
        let lists = [("safety.allow", &self.allow, "--allow"), ("safety.deny", &self.deny, "--deny")];
        overrides.flags.extend(
            lists
                .into_iter()
                .filter(|(_, rules, _)| !rules.is_empty())
                .map(|(key, rules, flag)| (key, json!(rules), flag)),
        );
    }
}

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
    pub fn load(&self, place: &LocationFlags) -> Result<Config, ConfigError> {
        let mut overrides = place.overrides();
        overrides.flags.extend(self.model_preset.as_ref().map(|id| ("model.preset_id", json!(id), "--model-preset")));
        let effort = self.reasoning_effort.map(|it| ("model.reasoning_effort", json!(it), "--reasoning-effort"));
        overrides.flags.extend(effort);
        let mut config = Config::load(&overrides)?;
        config.warnings.drain(..).for_each(|warning| console::warn(&warning));
        Ok(config)
    }
}
