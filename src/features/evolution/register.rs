//! All that this feature adds to kongming.

use linkme::distributed_slice;

use super::reviewer::Reviewer;
use super::{Choice, LessonStore, cli, slash};
use crate::agent::extension::{EXTENSIONS, ExtensionEntry};
use crate::config::Config;
use crate::conversation::commands::{SLASH_COMMANDS, SlashCommand};
use crate::features::support::services::{ACCEPTED_LESSONS, AcceptedLesson};
use crate::features::support::subcommand::{Group, SUBCOMMANDS, Subcommand, subcommand};

#[distributed_slice(SUBCOMMANDS)]
static COMMANDS: &[Subcommand] = &[subcommand!(
    "evolve",
    Group::Extending,
    cli::Evolve,
    "Decide on the lessons that reviews of your sessions propose"
)];

#[distributed_slice(SLASH_COMMANDS)]
static SLASH: &[SlashCommand] = &[SlashCommand::change("evolve", "[…]", slash::evolve).not_from_pipe()];

#[cfg(feature = "web")]
#[distributed_slice(crate::features::support::http::ROUTES)]
static ROUTES: fn() -> axum::Router<std::sync::Arc<crate::config::Config>> = super::routes::routes;

#[cfg(all(test, feature = "web"))]
#[distributed_slice(crate::features::support::openapi::ROUTE_DESCRIPTIONS)]
static ROUTE_DESCRIPTIONS: fn(&mut crate::features::support::openapi::ApiDescription) = super::routes::describe;

#[distributed_slice(ACCEPTED_LESSONS)]
fn accepted_lessons(config: &Config) -> Result<Vec<AcceptedLesson>, String> {
    let mut lessons = LessonStore::new(config).all()?;
    lessons.retain(|lesson| matches!(lesson.status.parse(), Ok(Choice::Memory | Choice::Skill)));
    Ok(lessons
        .into_iter()
        .map(|lesson| AcceptedLesson { content: lesson.content, workspace: lesson.workspace })
        .collect())
}

#[distributed_slice(EXTENSIONS)]
static EXTENSION: ExtensionEntry = ExtensionEntry { name: "evolution", create: || Box::new(Reviewer::default()) };
