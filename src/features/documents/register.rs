//! All that this feature adds to kongming.

use linkme::distributed_slice;

use super::cli;
use super::index::{Index, SearchDocs};
use super::writing::MakeDocument;
use crate::agent::extension::{EXTENSIONS, Extension, ExtensionEntry, ToolEntry, ToolSetup};
use crate::features::support::subcommand::{Group, SUBCOMMANDS, Subcommand, subcommand};

#[distributed_slice(SUBCOMMANDS)]
static COMMANDS: &[Subcommand] = &[
    subcommand!(
        "read",
        Group::Documents,
        cli::Read,
        "Print a PDF, Word, Excel, PowerPoint or other document as Markdown"
    ),
    subcommand!("write", Group::Documents, cli::Write, "Make a Word or Excel file from Markdown"),
    subcommand!("docs", Group::Documents, cli::Docs, "Index your documents, search them and ask about them"),
];

#[cfg(feature = "web")]
#[distributed_slice(crate::features::support::http::ROUTES)]
static ROUTES: fn() -> axum::Router<std::sync::Arc<crate::config::Config>> = super::routes::routes;

#[cfg(all(test, feature = "web"))]
#[distributed_slice(crate::features::support::openapi::ROUTE_DESCRIPTIONS)]
static ROUTE_DESCRIPTIONS: fn(&mut crate::features::support::openapi::ApiDescription) = super::routes::describe;

#[distributed_slice(EXTENSIONS)]
static EXTENSION: ExtensionEntry = ExtensionEntry { name: "documents", create: || Box::new(Documents) };

struct Documents;

impl Extension for Documents {
    fn tools(&self, setup: &ToolSetup<'_>) -> Vec<ToolEntry> {
        let config = setup.config;
        // An eval's trial has a library of its own, and sees nothing of the user's.
        let has_index = config.library.is_none() && Index::new(config).exists();
        vec![
            ToolEntry::new(has_index, SearchDocs(config.clone())),
            ToolEntry::new(config.settings.tool.file.enabled, MakeDocument(config.clone())),
        ]
    }
}
