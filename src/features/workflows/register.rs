//! All that this feature adds to kongming.

use linkme::distributed_slice;

use clap::{Args, FromArgMatches};

use super::tool::Workflows;
use super::{cli, slash};
use crate::agent::extension::{EXTENSIONS, Extension, ExtensionEntry, ToolEntry, ToolSetup};
use crate::conversation::commands::{SLASH_COMMANDS, SlashCommand};
use crate::features::support::subcommand::{Group, SUBCOMMANDS, Subcommand};

#[distributed_slice(SUBCOMMANDS)]
static COMMANDS: &[Subcommand] = &[Subcommand {
    name: "workflow",
    group: Group::Unattended,
    about: "Run, resume and look at workflows of many agents",
    aliases: &[],
    arguments: cli::Workflow::augment_args,
    execute: |matches, call_tool| {
        Box::pin(async move { cli::Workflow::from_arg_matches(&matches)?.execute(call_tool).await })
    },
}];

#[distributed_slice(SLASH_COMMANDS)]
static SLASH: &[SlashCommand] =
    &[SlashCommand::work("workflow", "[MODE TASK]", |agent, rest| Box::pin(slash::workflow(agent, rest))).replayed()];

#[cfg(feature = "web")]
#[distributed_slice(crate::features::support::http::ROUTES)]
static ROUTES: fn() -> axum::Router<std::sync::Arc<crate::config::Config>> = super::routes::routes;

#[cfg(all(test, feature = "web"))]
#[distributed_slice(crate::features::support::openapi::ROUTE_DESCRIPTIONS)]
static ROUTE_DESCRIPTIONS: fn(&mut crate::features::support::openapi::ApiDescription) = super::routes::describe;

#[distributed_slice(EXTENSIONS)]
static EXTENSION: ExtensionEntry = ExtensionEntry { name: "workflows", create: || Box::new(WorkflowTool) };

struct WorkflowTool;

impl Extension for WorkflowTool {
    fn tools(&self, setup: &ToolSetup<'_>) -> Vec<ToolEntry> {
        let config = setup.config;
        let workflows = Workflows {
            root: config.workflows_folder(),
            workspace: config.workspace.clone(),
            decoder: config.settings.text.decoder,
            launcher: setup.launchers.anywhere.clone(),
        };
        vec![ToolEntry::new(true, workflows)]
    }
}
