//! All that this feature adds to kongming.

use linkme::distributed_slice;

use super::cli;
use super::tool::MakeSlides;
use crate::agent::extension::{EXTENSIONS, Extension, ExtensionEntry, ToolEntry, ToolSetup};
use crate::features::support::subcommand::{Group, SUBCOMMANDS, Subcommand, subcommand};

#[distributed_slice(SUBCOMMANDS)]
static COMMANDS: &[Subcommand] = &[subcommand!(
    "slides",
    Group::Documents,
    cli::Slides,
    "Make a PowerPoint deck from a topic, from files or from an outline"
)];

#[distributed_slice(EXTENSIONS)]
static EXTENSION: ExtensionEntry = ExtensionEntry { name: "slides", create: || Box::new(Slides) };

struct Slides;

impl Extension for Slides {
    fn tools(&self, setup: &ToolSetup<'_>) -> Vec<ToolEntry> {
        vec![ToolEntry::new(setup.config.settings.tool.file.enabled, MakeSlides(setup.config.clone()))]
    }
}
