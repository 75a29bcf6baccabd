//! All that this feature adds to kongming.

use linkme::distributed_slice;

use super::{cli, greeting, observer, slash};
use crate::agent::extension::{EXTENSIONS, Extension, ExtensionEntry};
use crate::config::Config;
use crate::conversation::commands::{SLASH_COMMANDS, SlashCommand};
use crate::features::support::background::{BACKGROUND_TASKS, BackgroundTask};
use crate::features::support::subcommand::{Group, SUBCOMMANDS, Subcommand, subcommand};

#[distributed_slice(SUBCOMMANDS)]
static COMMANDS: &[Subcommand] =
    &[subcommand!("sitian", Group::Unattended, cli::Sitian, "See what you were doing, what is stuck and what is next")];

#[distributed_slice(SLASH_COMMANDS)]
static SLASH: &[SlashCommand] =
    &[SlashCommand::work("sitian", "[ID]", |agent, rest| Box::pin(slash::sitian(agent, rest))).not_from_pipe()];

#[cfg(feature = "web")]
#[distributed_slice(crate::features::support::http::ROUTES)]
static ROUTES: fn() -> axum::Router<std::sync::Arc<crate::config::Config>> = super::routes::routes;

#[cfg(all(test, feature = "web"))]
#[distributed_slice(crate::features::support::openapi::ROUTE_DESCRIPTIONS)]
static ROUTE_DESCRIPTIONS: fn(&mut crate::features::support::openapi::ApiDescription) = super::routes::describe;

#[distributed_slice(BACKGROUND_TASKS)]
static SCANS: BackgroundTask = BackgroundTask {
    run: |config, notifier, _| Box::pin(async move { Ok(observer::observe_in_background(config.clone(), notifier)?) }),
    has_work_ahead: |_| false,
};

#[distributed_slice(EXTENSIONS)]
static EXTENSION: ExtensionEntry = ExtensionEntry { name: "sitian", create: || Box::new(Greeting) };

struct Greeting;

impl Extension for Greeting {
    fn greeting(&self, config: &Config) -> Vec<String> {
        greeting(config)
    }
}
