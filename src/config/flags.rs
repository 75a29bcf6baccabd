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
        load_and_warn(&self.overrides())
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
        if let Some(mode) = self.approval {
            overrides.flags.push(("approval.mode", json!(mode), "--approval"));
        }
        if !self.allow.is_empty() {
            overrides.flags.push(("safety.allow", json!(self.allow), "--allow"));
        }
        if !self.deny.is_empty() {
            overrides.flags.push(("safety.deny", json!(self.deny), "--deny"));
        }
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
    pub fn load(&self, location: &LocationFlags) -> Result<Config, ConfigError> {
        let mut overrides = location.overrides();
        if let Some(id) = &self.model_preset {
            overrides.flags.push(("model.preset_id", json!(id), "--model-preset"));
        }
        if let Some(effort) = self.reasoning_effort {
            overrides.flags.push(("model.reasoning_effort", json!(effort), "--reasoning-effort"));
        }
        load_and_warn(&overrides)
    }
}

pub fn load_and_warn(overrides: &Overrides) -> Result<Config, ConfigError> {
    let mut config = Config::load(overrides)?;
    for warning in config.warnings.drain(..) {
        console::warn(&warning);
    }
    Ok(config)
}
