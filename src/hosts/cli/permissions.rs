//! `kongming permissions`: the rules saved for this project or a session, and the project's approval mode.

use clap::{Args, Subcommand};

use crate::agent::check_tool_names;
use crate::agent::safety::{Grant, Permissions as Saved};
use crate::config::flags::LocationFlags;
use crate::config::{Config, ConfigError, Rule};
use crate::conversation::commands::permissions::{list, remove};
use crate::kernel::{SessionId, Verdict};
use crate::system::console;

#[derive(Args)]
pub struct Permissions {
    #[command(subcommand)]
    action: Option<Action>,
    /// This session's rules, in place of the project's
    #[arg(long, value_name = "ID", global = true)]
    session_id: Option<SessionId>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    place: LocationFlags,
}

#[derive(Subcommand)]
enum Action {
    /// Every rule that applies here
    List,
    /// Save a rule that allows, such as 'run_shell(cargo test:*)'
    Allow {
        /// A tool, with a command, path or host in brackets
        rule: Rule,
        /// What it allows runs outside the sandbox
        #[arg(long)]
        outside_sandbox: bool,
    },
    /// Save a rule that refuses, such as 'read_file(secrets/**)'
    Deny {
        /// A tool, with a command, path or host in brackets
        rule: Rule,
    },
    /// Remove a saved rule
    Remove {
        /// A tool, with a command, path or host in brackets
        rule: String,
    },
    /// Set this project's approval mode; "default" goes back to the settings'
    Mode {
        /// interactive, accept_edits, llm, auto_allow, auto_deny, plan or default
        mode: String,
    },
}

impl Permissions {
    pub async fn execute(self) -> anyhow::Result<u8> {
        let mut config = self.place.load()?;
        let thread = self.session_id.as_ref();
        let file = thread.map_or_else(
            || Saved::of_project(&config.home, &config.workspace),
            |id| Saved::of_thread(&config.home, id),
        );
        match self.action.unwrap_or(Action::List) {
            Action::List => {}
            Action::Allow { rule, outside_sandbox } => {
                file.add(Verdict::Allow, vec![Grant { outside_sandbox, ..rule.into() }]).map_err(ConfigError)?
            }
            Action::Deny { rule } => file.add(Verdict::Deny, vec![rule.into()]).map_err(ConfigError)?,
            Action::Remove { rule } => remove(&config, thread, &rule)?,
            Action::Mode { mode } => {
                config.project.approval_mode =
                    (mode != "default").then(|| mode.parse()).transpose().map_err(ConfigError)?;
                config.project.save()?;
                config = self.place.load()?;
            }
        }
        let listed = list(&config, thread)?;
        warn_of_unmatched_rules(&config, &saved_rules(&config, thread));
        if self.json {
            console::json(&listed)?;
            return Ok(0);
        }
        let source = config.layers.source("approval.mode").describe("approval.mode");
        console::line(&format!(
            "Approval mode in {}: {} ({source})",
            config.home.show(&config.workspace),
            config.settings.approval.mode
        ))?;
        for rule in &listed {
            console::line(&rule.to_string())?;
        }
        Ok(0)
    }
}

/// A file that cannot be read gives no rules here. The gate reports that error.
pub fn saved_rules(config: &Config, thread: Option<&SessionId>) -> Vec<String> {
    let of_thread = thread.map(|id| Saved::of_thread(&config.home, id));
    let files = of_thread.into_iter().chain([Saved::of_project(&config.home, &config.workspace)]);
    let grants = files.flat_map(|file| file.load()).flat_map(|saved| saved.deny.into_iter().chain(saved.allow));
    grants.map(|grant| grant.rule.text).collect()
}

pub fn warn_of_unmatched_rules(config: &Config, more: &[String]) {
    let warnings = check_tool_names(config, more).unwrap_or_else(|error| vec![error.0]);
    for warning in &warnings {
        console::warn(warning);
    }
}
