//! All that this feature adds to kongming.

use linkme::distributed_slice;

use super::cli;
use super::tool::GenerateImage;
use crate::agent::extension::{EXTENSIONS, Extension, ExtensionEntry, ToolEntry, ToolSetup};
use crate::features::support::subcommand::{Group, SUBCOMMANDS, Subcommand, subcommand};

#[distributed_slice(SUBCOMMANDS)]
static COMMANDS: &[Subcommand] = &[subcommand!("image", Group::Documents, cli::Image, "Have a model draw a picture")];

#[distributed_slice(EXTENSIONS)]
static EXTENSION: ExtensionEntry = ExtensionEntry { name: "images", create: || Box::new(Images) };

struct Images;

impl Extension for Images {
    fn tools(&self, setup: &ToolSetup<'_>) -> Vec<ToolEntry> {
        let has_model = setup.config.settings.image.preset_id.is_some();
        vec![ToolEntry::new(
            has_model,
            GenerateImage { environment: setup.environment.clone(), config: setup.config.clone() },
        )]
    }
}
