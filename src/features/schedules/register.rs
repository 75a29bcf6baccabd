//! All that this feature adds to kongming.

use linkme::distributed_slice;

use futures_util::future::LocalBoxFuture;
use tokio_util::sync::CancellationToken;

use super::{Budget, ScheduleTool, Schedules, cli, daemon, inbox, slash};
use crate::agent::extension::{EXTENSIONS, Extension, ExtensionEntry, ToolEntry, ToolSetup};
use crate::config::Config;
use crate::conversation::commands::{SLASH_COMMANDS, SlashCommand};
use crate::features::support::background::{BACKGROUND_TASKS, BackgroundTask, Notifier};
use crate::features::support::services::{DAILY_BUDGETS, DailyBudget};
use crate::features::support::subcommand::{Group, SUBCOMMANDS, Subcommand, subcommand};
use crate::system::console;

#[distributed_slice(SUBCOMMANDS)]
static COMMANDS: &[Subcommand] = &[subcommand!(
    "schedule",
    Group::Unattended,
    cli::Schedule,
    "Add, list and run tasks that work while you are away"
)];

#[distributed_slice(SLASH_COMMANDS)]
static SLASH: &[SlashCommand] = &[
    SlashCommand::change("schedule", "[…]", slash::schedule).not_from_pipe(),
    SlashCommand::change("inbox", "[…]", slash::inbox),
];

#[cfg(feature = "web")]
#[distributed_slice(crate::features::support::http::ROUTES)]
static ROUTES: fn() -> axum::Router<std::sync::Arc<crate::config::Config>> = super::routes::routes;

#[cfg(all(test, feature = "web"))]
#[distributed_slice(crate::features::support::openapi::ROUTE_DESCRIPTIONS)]
static ROUTE_DESCRIPTIONS: fn(&mut crate::features::support::openapi::ApiDescription) = super::routes::describe;

#[distributed_slice(DAILY_BUDGETS)]
static BUDGET: DailyBudget = DailyBudget { is_spent: Budget::is_spent, charge: Budget::charge };

#[distributed_slice(BACKGROUND_TASKS)]
static DAEMON: BackgroundTask = BackgroundTask {
    run: run_due_tasks,
    has_work_ahead: |config| Schedules::open(config).is_ok_and(|mut schedules| schedules.has_work_ahead()),
};

fn run_due_tasks<'a>(
    config: &'a Config,
    notifier: Notifier,
    stop: &'a CancellationToken,
) -> LocalBoxFuture<'a, anyhow::Result<()>> {
    Box::pin(async move {
        if config.settings.scheduler.enabled {
            daemon::serve(config, notifier, console::note, console::warn, stop.cancelled()).await?;
        } else {
            console::warn(config.words().get("schedule.off"));
        }
        Ok(())
    })
}

#[distributed_slice(EXTENSIONS)]
static EXTENSION: ExtensionEntry = ExtensionEntry { name: "schedules", create: || Box::new(Scheduling) };

struct Scheduling;

impl Extension for Scheduling {
    fn tools(&self, setup: &ToolSetup<'_>) -> Vec<ToolEntry> {
        vec![ToolEntry::new(
            setup.config.settings.scheduler.enabled,
            ScheduleTool { agent_config: setup.config.clone(), mode: setup.mode.clone() },
        )]
    }

    fn greeting(&self, config: &Config) -> Vec<String> {
        inbox::greeting(config)
    }
}
