//! `kongming docs`: manages the index of the user's documents, and searches it.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde_json::json;

use super::messages::{pluralize, print_lock_wait};
use super::search_arguments::SearchArguments;
use super::{add, ask};
use crate::config::Config;
use crate::config::flags::LocationFlags;
use crate::features::documents::index::{self, Hit, Index, ListedFile};
use crate::features::documents::operations;
use crate::system::console;
use crate::system::text::table;

const EXCERPT_CHARS: usize = 200;

#[derive(Args)]
pub struct Docs {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    place: LocationFlags,
}

#[derive(Subcommand)]
enum Action {
    /// Index files and folders; with no path, refresh all that were added
    Add(add::Add),
    /// The indexed files (the default)
    List,
    /// Take files or folders out of the index; the files themselves stay
    Remove {
        /// Files or folders
        #[arg(required_unless_present = "all")]
        paths: Vec<PathBuf>,
        /// Delete the whole index
        #[arg(long, conflicts_with = "paths")]
        all: bool,
    },
    /// Show the passages that match best
    Search {
        #[command(flatten)]
        query: SearchArguments,
        /// Print whole passages
        #[arg(long)]
        full: bool,
    },
    /// Have the model answer from the passages, and cite them
    Ask(ask::Ask),
}

impl Docs {
    pub async fn execute(self) -> anyhow::Result<u8> {
        match self.action.unwrap_or(Action::List) {
            Action::Add(add) => add.execute(&self.place.load()?, self.json).await,
            Action::Ask(ask) => ask.execute(&self.place, self.json).await,
            Action::List => list(&self.place.load()?, self.json),
            Action::Remove { paths, .. } => remove(&self.place.load()?, &paths, self.json).await,
            Action::Search { query, full } => search(&self.place.load()?, &query, full, self.json).await,
        }
    }
}

fn list(config: &Config, is_json: bool) -> anyhow::Result<u8> {
    let files = Index::new(config).list()?;
    if is_json {
        console::json(&files)?;
    } else {
        console::line(&format_files(&files, config))?;
    }
    Ok(0)
}

async fn remove(config: &Config, paths: &[PathBuf], is_json: bool) -> anyhow::Result<u8> {
    let removed = operations::remove(config, paths, print_lock_wait).await?;
    if is_json {
        console::json(&json!({"removed": removed}))?;
    } else {
        console::line(&format!("Removed {} from the index.", pluralize(removed, "file")))?;
    }
    Ok(0)
}

async fn search(config: &Config, query: &SearchArguments, is_full: bool, is_json: bool) -> anyhow::Result<u8> {
    let hits = query.find(config).await?;
    if is_json {
        console::json(&hits)?;
    } else if hits.is_empty() {
        console::note("No passage matches. Try other words; `kongming docs list` shows what is indexed.");
    } else {
        console::line(&format_hits(&hits, &query.text(), is_full, config))?;
    }
    Ok(0)
}

fn format_hits(hits: &[Hit], query: &str, is_full: bool, config: &Config) -> String {
    let mut entries = Vec::new();
    for (hit, number) in hits.iter().zip(1..) {
        let text = if is_full { hit.text.clone() } else { index::excerpt(&hit.text, query, EXCERPT_CHARS) };
        entries.push(format!("{number}. {}\n   {}", hit.source(config), text.replace('\n', "\n   ")));
    }
    entries.join("\n\n")
}

fn format_files(files: &[ListedFile], config: &Config) -> String {
    if files.is_empty() {
        return "No documents are indexed. Add some with `kongming docs add PATH`.".to_owned();
    }

    let mut rows = vec![["passages", "embedded", "state", "file"].map(String::from).to_vec()];
    for file in files {
        let state = if file.error.is_some() { "unreadable" } else { file.state.as_str() };
        let why = file.error.as_ref().map(|why| format!(": {why}")).unwrap_or_default();
        let name = config.home.show(&file.path) + &why;
        rows.push(vec![file.passages.to_string(), file.embedded.to_string(), state.into(), name]);
    }
    table(&rows)
}
