//! All that this feature adds to kongming.

use linkme::distributed_slice;

use super::spawn::SpawnTool;
use super::status::StatusTool;
use super::{cli, slash};
use crate::agent::children::Roles;
use crate::agent::extension::{EXTENSIONS, Extension, ExtensionEntry, ToolEntry, ToolSetup};
use crate::config::Config;
use crate::conversation::commands::{SLASH_COMMANDS, SlashCommand};
use crate::features::support::subcommand::{Group, SUBCOMMANDS, Subcommand, subcommand};
use crate::kernel::Toolset;

#[distributed_slice(SUBCOMMANDS)]
static COMMANDS: &[Subcommand] =
    &[subcommand!("agents", Group::Extending, cli::Agents, "List the roles of sub-agents")];

#[distributed_slice(SLASH_COMMANDS)]
static SLASH: &[SlashCommand] = &[SlashCommand::look("agents", "[cancel] [N]", slash::agents)];

#[distributed_slice(EXTENSIONS)]
static EXTENSION: ExtensionEntry = ExtensionEntry { name: "subagents", create: || Box::new(Subagents) };

struct Subagents;

impl Extension for Subagents {
    fn tools(&self, setup: &ToolSetup<'_>) -> Vec<ToolEntry> {
        let foreground_timeout = setup.config.settings.subagent.foreground_seconds;
        vec![
            ToolEntry::new(true, SpawnTool { launcher: setup.launchers.local.clone(), foreground_timeout }),
            ToolEntry::new(true, StatusTool(setup.children.clone())),
        ]
    }

    fn tool_note(
        &self,
        config: &Config,
        tools: &Toolset,
        warnings: &mut Vec<String>,
    ) -> Option<(&'static str, String)> {
        if !tools.lists(SpawnTool::NAME) {
            return None;
        }
        let roles = Roles::find(config);
        warnings.extend(roles.faults.iter().cloned());
        Some((SpawnTool::NAME, roles.note()))
    }
}
