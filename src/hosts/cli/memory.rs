//! `kongming memory`: what the agent remembers.

use clap::{Args, Subcommand};
use serde_json::json;

use crate::agent::memory::{self, MemoryFile, Reach, Target, listing};
use crate::config::ConfigError;
use crate::config::flags::LocationFlags;
use crate::system::console;

#[derive(Args)]
pub struct Memory {
    #[command(subcommand)]
    action: Option<Action>,
    /// user, memory or errors
    #[arg(long, value_name = "TARGET", global = true)]
    target: Option<Target>,
    /// For every project, not only this one
    #[arg(long, global = true)]
    global: bool,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    place: LocationFlags,
}

#[derive(Subcommand)]
enum Action {
    /// Every entry that applies here, or those that hold some of these words
    #[command(visible_aliases = ["search", "show"])]
    List {
        /// What to look for
        words: Vec<String>,
    },
    /// Add an entry
    Add {
        /// The entry's text
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// Remove the one entry that holds this text
    Remove {
        /// The entry's text
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// The file, to edit it yourself
    Path,
}

impl Memory {
    pub async fn execute(self) -> anyhow::Result<u8> {
        let config = self.place.load()?;
        let memory = memory::Memory::new(&config);
        let words = config.words();
        let shelf = MemoryFile::new(
            self.target.unwrap_or(Target::Memory),
            if self.global { Reach::Global } else { Reach::Project },
        );
        let path = memory.path(shelf).display().to_string();
        let done = match self.action.as_ref().unwrap_or(&Action::List { words: Vec::new() }) {
            Action::List { words: wanted } => memory.notes(&wanted.join(" ")).map(|mut notes| {
                notes.retain(|note| {
                    self.target.is_none_or(|target| note.file.target == target)
                        && (!self.global || note.file.scope == Reach::Global)
                });
                let nothing = if wanted.is_empty() { words.get("memory.empty") } else { words.get("memory.none") };
                (json!(notes), if notes.is_empty() { nothing.to_owned() } else { listing(&notes) })
            }),
            Action::Add { text } => memory.add(shelf, &text.join(" "), None).map(|addition| {
                let record = json!({"path": path, "added": addition.is_new, "replaced": addition.replaced});
                (record, addition.describe(&path, words))
            }),
            Action::Remove { text } => memory
                .replace((self.target, self.global.then_some(Reach::Global)), &text.join(" "), None)
                .map(|note| (json!(note), words.fill("memory.removed", &[&note.text]))),
            Action::Path => Ok((json!({"path": path}), path)),
        };
        let (record, text) = done.map_err(ConfigError)?;
        if self.json {
            console::json(&record)?;
        } else {
            console::line(&text)?;
        }
        Ok(0)
    }
}
