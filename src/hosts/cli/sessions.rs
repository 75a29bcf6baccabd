//! `kongming sessions`: find, read, copy, delete and move them.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use serde_json::json;

use crate::agent::sessions::{Copied, ExportFormat, Listing, Store};
use crate::config::flags::LocationFlags;
use crate::config::{Backend, Config, ConfigError, SessionSettings, store_setting};
use crate::conversation::commands::session::{delete, find, save_export};
use crate::kernel::{Block, History, Message, Origin, Part, SessionId};
use crate::system::console;
use crate::system::process::local_time;
use crate::system::text::{headline, sanitize, table};

const DEFAULT_LIMIT: usize = 30;

#[derive(Args)]
struct Page {
    /// List at most this many (30 by default); 0 is all
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,
}

#[derive(Args)]
pub struct Sessions {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    page: Page,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    place: LocationFlags,
}

#[derive(Subcommand)]
enum Action {
    /// The latest sessions
    List {
        /// Only those of this workspace
        #[arg(long)]
        here: bool,
        #[command(flatten)]
        page: Page,
    },
    /// A session's words, calls and cost
    Show {
        /// Its id, the start of that, or its title
        id: String,
    },
    /// The sessions that hold all of these words
    Search {
        /// The words, in any language
        #[arg(required = true)]
        text: Vec<String>,
        #[command(flatten)]
        page: Page,
    },
    /// Start a new session as a copy of this one
    Fork {
        /// Its id, the start of that, or its title
        id: String,
    },
    /// Print all of a session, tool results too
    Export {
        /// Its id, the start of that, or its title; by default this workspace's latest
        id: Option<String>,
        /// markdown, json or html; by default, as the file's name says
        #[arg(long)]
        format: Option<ExportFormat>,
        /// Write to this new file
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Delete a session for good
    Delete {
        /// Its whole id
        id: SessionId,
    },
    /// Copy every session to the other backend, and use that from now on
    Migrate {
        /// file, sqlite, or nats for the server of cluster.nats_url
        #[arg(long, value_name = "BACKEND")]
        to: Backend,
    },
}

impl Sessions {
    pub async fn execute(self) -> anyhow::Result<u8> {
        let config = self.place.load()?;
        let store = Store::new(&config.settings.session);
        let limit = self.limit();
        match self.action.as_ref().unwrap_or(&Action::List { here: false, page: Page { limit: None } }) {
            Action::List { here, .. } => {
                let workspace = here.then(|| config.workspace.display().to_string());
                self.page(&store.list(workspace.as_deref(), limit)?, &config)?
            }
            Action::Search { text, .. } => self.page(&store.search(&text.join(" "), limit)?, &config)?,
            Action::Show { id } => self.show(&store, &find(&store, id)?, &config)?,
            Action::Fork { id } => {
                let fork = store.fork(&find(&store, id)?)?;
                self.report(
                    &json!({"session_id": fork}),
                    &format!("Forked. To go on in it: kongming cli --session-id {fork}"),
                )?
            }
            Action::Export { id, format, output } => {
                let implied =
                    if self.json { Some(ExportFormat::Json) } else { output.as_deref().map(ExportFormat::of_file) };
                let id = id.as_ref().map_or_else(|| latest(&store, &config), |id| find(&store, id))?;
                export(&store, &id, format.or(implied).unwrap_or(ExportFormat::Markdown), output.as_deref())?
            }
            Action::Delete { id } => {
                delete(&config, id)?;
                self.report(&json!({"session_id": id, "deleted": true}), &format!("Deleted {id}."))?
            }
            Action::Migrate { to } => return self.migrate(&config, *to),
        }
        Ok(0)
    }

    fn report(&self, record: &serde_json::Value, line: &str) -> io::Result<()> {
        if self.json { console::json(record) } else { console::line(line) }
    }

    fn limit(&self) -> usize {
        let own = match &self.action {
            Some(Action::List { page, .. } | Action::Search { page, .. }) => page.limit,
            _ => None,
        };
        match own.or(self.page.limit).unwrap_or(DEFAULT_LIMIT) {
            0 => usize::MAX,
            limit => limit,
        }
    }

    fn page(&self, listings: &[Listing], config: &Config) -> io::Result<()> {
        print(listings, self.json, config)?;
        if listings.len() == self.limit() && !self.json {
            console::note("There may be more: --limit 0 gives all.");
        }
        Ok(())
    }

    fn show(&self, store: &Store, id: &SessionId, config: &Config) -> anyhow::Result<()> {
        let exported = store.export(id)?;
        if let Some(warning) = &exported.warning {
            console::warn(warning);
        }
        let listing = exported.listing;
        let history = History::new(&exported.entries);
        let spent = history.spent();
        let mut record = json!(listing);
        record["usage"] = json!(spent);
        record["messages"] = history.transcript().map(|(_, message)| json!(message)).collect();
        let lines = history.transcript().flat_map(|(_, message)| match &**message {
            Message::User { origin: Origin::Person, parts } => vec![format!("\n› {}\n", Part::typed(parts).trim_end())],
            Message::Assistant { blocks } => Some(Block::text_of(blocks))
                .filter(|text| !text.trim().is_empty())
                .into_iter()
                .chain(Block::calls(blocks).map(|call| format!("• {} {}", call.name, headline(&call.arguments, 100))))
                .collect(),
            _ => Vec::new(),
        });
        let place = config.home.show(listing.workspace.as_ref());
        let when = local_time(listing.updated_ms);
        let cost =
            format!("{} tokens in, {} out {}", spent.usage.input_tokens, spent.usage.output_tokens, spent.money());
        let head = format!("{}\n{id} · {place} · {when} · {}", listing.title, cost.trim_end());
        Ok(self.report(&record, &[head].into_iter().chain(lines).collect::<Vec<_>>().join("\n"))?)
    }

    fn migrate(&self, config: &Config, to: Backend) -> anyhow::Result<u8> {
        let has_cluster = config.settings.session.nats.is_some();
        let from = match to {
            Backend::Nats if !has_cluster => return Err(ConfigError("set cluster.nats_url first.".to_owned()).into()),
            Backend::Nats => match config.layers.get("session.backend")?.as_str().map(str::parse) {
                Some(Ok(Backend::Sqlite)) => Backend::Sqlite,
                _ => Backend::File,
            },
            Backend::File | Backend::Sqlite if has_cluster => Backend::Nats,
            Backend::File => Backend::Sqlite,
            Backend::Sqlite => Backend::File,
            Backend::Memory => return Err(ConfigError("sessions move --to file or --to sqlite.".to_owned()).into()),
        };
        let source = store_on(config, from);
        let target = store_on(config, to);
        let mut copied = 0;
        let mut failed = Vec::new();
        for id in source.ids()? {
            match source.copy_to(&target, &id) {
                Ok(how) => copied += usize::from(how == Copied::Now),
                Err(error) => {
                    console::note(&format!("kongming: {error}"));
                    failed.push(id);
                }
            }
        }
        let advice = if failed.is_empty() && to == Backend::Nats {
            format!("The copies in the {from} backend stay until you remove them.")
        } else if failed.is_empty() && from == Backend::Nats {
            store_setting(&config.home.settings_file(), "session.backend", to.as_str())?;
            "To use them, unset cluster.nats_url.".to_owned()
        } else if failed.is_empty() {
            store_setting(&config.home.settings_file(), "session.backend", to.as_str())?;
            format!("session.backend is now {to}. The copies in the {from} backend stay until you remove them.")
        } else {
            format!(
                "{} could not be copied, so session.backend is unchanged. Run this again when that is fixed.",
                failed.len()
            )
        };
        let record = json!({"from": from, "to": to, "copied": copied, "failed": failed});
        self.report(&record, &format!("Sessions copied to {to}: {copied}. {advice}"))?;
        Ok(u8::from(!failed.is_empty()))
    }
}

fn latest(store: &Store, config: &Config) -> anyhow::Result<SessionId> {
    let workspace = config.workspace.display().to_string();
    let none =
        || ConfigError(format!("no session was started in {workspace}. Name one from `kongming sessions list`."));
    Ok(store.list_personal(Some(&workspace), 1)?.pop().ok_or_else(none)?.session_id)
}

fn store_on(config: &Config, backend: Backend) -> Store {
    Store::new(&SessionSettings { backend, ..config.settings.session.clone() })
}

fn export(store: &Store, id: &SessionId, format: ExportFormat, file: Option<&Path>) -> anyhow::Result<()> {
    let exported = store.export(id)?;
    if let Some(warning) = &exported.warning {
        console::warn(warning);
    }
    let text = exported.render(format);
    match file {
        Some(file) => save_export(&std::path::absolute(file)?, &text),
        None => Ok(console::write(&if io::stdout().is_terminal() { sanitize(&text) } else { text })?),
    }
}

pub fn print(listings: &[Listing], as_json: bool, config: &Config) -> io::Result<()> {
    if as_json {
        return console::json(&listings);
    } else if listings.is_empty() {
        console::note("No sessions.");
        return Ok(());
    }
    let rows = listings.iter().map(|Listing { session_id, title, workspace, updated_ms, .. }| {
        vec![
            session_id.to_string(),
            local_time(*updated_ms).to_string(),
            config.home.show(workspace.as_ref()),
            title.clone(),
        ]
    });
    for (row, listing) in table(&rows.collect::<Vec<_>>()).lines().zip(listings) {
        console::line(row)?;
        if let Some(excerpt) = &listing.excerpt {
            console::line(&format!("    {excerpt}"))?;
        }
    }
    Ok(())
}
