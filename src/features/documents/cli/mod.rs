//! `kongming docs`: the index of a person's documents, and searching it.

mod add;
mod ask;
mod read;

use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde_json::json;

use crate::config::Config;
use crate::config::flags::LocationFlags;
use crate::features::documents::index::{self, Hit, Index, Listed};
use crate::features::documents::operations;
use crate::system::console;
use crate::system::text::table;
pub use read::Read;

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
        sought: Sought,
        /// Print whole passages
        #[arg(long)]
        full: bool,
    },
    /// Have the model answer from the passages, and cite them
    Ask(ask::Ask),
}

#[derive(Args)]
struct Sought {
    /// A question, or some words
    #[arg(required = true)]
    text: Vec<String>,
    /// Look only in this file or folder; may be repeated
    #[arg(long = "in", value_name = "PATH")]
    within: Vec<PathBuf>,
    /// The most passages
    #[arg(short = 'n', long, value_name = "N", default_value_t = 8, value_parser = clap::value_parser!(u16).range(1..=1000))]
    limit: u16,
}

impl Sought {
    fn text(&self) -> String {
        self.text.join(" ")
    }

    async fn find(&self, config: &Config) -> anyhow::Result<Vec<Hit>> {
        let (hits, warning) = operations::find(config, self.text(), &self.within, self.limit.into()).await?;
        warning.iter().for_each(|warning| console::warn(warning));
        Ok(hits)
    }
}

impl Docs {
    pub async fn execute(self) -> anyhow::Result<u8> {
        match self.action.unwrap_or(Action::List) {
            Action::Add(add) => return add.execute(&self.place.load()?, self.json).await,
            Action::Ask(ask) => return ask.execute(&self.place, self.json).await,
            Action::List => {
                let config = self.place.load()?;
                let files = Index::new(&config).list()?;
                if self.json { console::json(&files) } else { console::line(&listing(&files, &config)) }?;
            }
            Action::Remove { paths, .. } => {
                let removed = operations::remove(&self.place.load()?, &paths, say_waiting).await?;
                let said = format!("Removed {} from the index.", counted(removed, "file"));
                if self.json { console::json(&json!({"removed": removed})) } else { console::line(&said) }?;
            }
            Action::Search { sought, full } => {
                let config = self.place.load()?;
                let hits = sought.find(&config).await?;
                let shown = hits.iter().zip(1..).map(|(hit, number)| {
                    let text =
                        if full { hit.text.clone() } else { index::excerpt(&hit.text, &sought.text(), EXCERPT_CHARS) };
                    format!("{number}. {}\n   {}", hit.source(&config), text.replace('\n', "\n   "))
                });
                if self.json {
                    console::json(&hits)?;
                } else if hits.is_empty() {
                    console::note("No passage matches. Try other words; `kongming docs list` shows what is indexed.");
                } else {
                    console::line(&shown.collect::<Vec<_>>().join("\n\n"))?;
                }
            }
        }
        Ok(0)
    }
}

fn say_waiting() {
    console::note("Waiting for another kongming that is changing the index.");
}

fn listing(files: &[Listed], config: &Config) -> String {
    if files.is_empty() {
        return "No documents are indexed. Add some with `kongming docs add PATH`.".to_owned();
    }
    let rows = files.iter().map(|file| {
        let state = if file.error.is_some() { "unreadable" } else { file.state.as_str() };
        let why = file.error.as_ref().map(|why| format!(": {why}")).unwrap_or_default();
        vec![file.passages.to_string(), file.embedded.to_string(), state.into(), config.home.show(&file.path) + &why]
    });
    let titles = ["passages", "embedded", "state", "file"].map(String::from).to_vec();
    table(&[titles].into_iter().chain(rows).collect::<Vec<_>>())
}

fn counted(count: usize, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}
