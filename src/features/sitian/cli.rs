//! `kongming sitian`: scan, and show what was found.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::watcher::Watcher;
use crate::config::Config;
use crate::config::flags::LocationFlags;
use crate::features::sitian::observer;
use crate::features::sitian::{self, Files, Scan, Scope, State};
use crate::system::console;
use crate::system::process::Signals;
use crate::system::text::{sanitize, table};

#[derive(Args)]
pub struct Sitian {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    /// Keep Sitian's files here, in place of <home>/sitian
    #[arg(long, value_name = "DIR", global = true)]
    root_dir: Option<PathBuf>,
    #[command(flatten)]
    place: LocationFlags,
}

#[derive(Subcommand)]
enum Action {
    /// Scan, and print the summary (the default)
    Scan,
    /// Scan every source once
    RunOnce,
    /// Keep scanning, each source at its interval
    Loop,
    /// The work items of the last scan
    State,
    /// The ranked next steps of the last scan
    Summary,
    /// Hide an item until its cause has gone and come back
    Dismiss {
        /// The item's id
        id: String,
    },
    /// Remove Sitian's own files
    Clean,
}

impl Sitian {
    pub async fn execute(self) -> anyhow::Result<u8> {
        let config = self.place.load()?;
        let files = match &self.root_dir {
            Some(root) => Files::under(&config.home.expand(root), &config)?,
            None => Files::new(&config)?,
        };
        let words = config.words();
        let printed = match self.action.as_ref().unwrap_or(&Action::Scan) {
            Action::Scan => {
                let scan = scan_and_analyse(&config, &files, Scope::All).await?;
                summary(&config, &files, &scan.state)?
            }
            Action::Summary => summary(&config, &files, &files.state()?)?,
            Action::RunOnce => {
                let scan = scan_and_analyse(&config, &files, Scope::All).await?;
                for risk in &scan.state.risks {
                    console::warn(risk);
                }
                scan_counts(&config, &scan)
            }
            Action::Loop => {
                let mut signals = Signals::listen()?;
                return tokio::select! {
                    signal = signals.next() => Ok(128 + signal as u8),
                    failed = self.watch(&config, &files) => failed,
                };
            }
            Action::State => work_items(&config, &files.state()?),
            Action::Dismiss { id } => {
                let item = sitian::dismiss(&config, &files, id)?;
                (json!(item), words.fill("sitian.dismissed", &[&item.title]))
            }
            Action::Clean => {
                let removed = files.clean()?;
                (json!({"removed": removed}), words.fill("sitian.cleaned", &[&removed.len()]))
            }
        };
        self.print(printed)?;
        Ok(0)
    }

    async fn watch(&self, config: &Config, files: &Files) -> anyhow::Result<u8> {
        let mut watcher = Watcher::new();
        let mut scan = scan_and_analyse(config, files, Scope::All).await?;
        self.print(scan_counts(config, &scan))?;
        let mut scan_time = Duration::ZERO;
        loop {
            watcher.follow(&scan, files);
            let changed = watcher.changed_sources(scan.until_next, scan_time).await;
            let started = Instant::now();
            // Each saved file would otherwise cost a call to the model.
            scan = if changed.is_empty() {
                scan_and_analyse(config, files, Scope::Due(changed)).await?
            } else {
                observer::scan(config, files, Scope::Due(changed)).await?
            };
            scan_time = started.elapsed().min(Duration::from_secs(1));
            if scan.observations > 0 {
                self.print(scan_counts(config, &scan))?;
            }
        }
    }

    fn print(&self, (record, text): (Value, String)) -> anyhow::Result<()> {
        if self.json {
            console::json(&record)?;
        } else {
            console::line(sanitize(&text).trim_end())?;
        }
        Ok(())
    }
}

async fn scan_and_analyse(config: &Config, files: &Files, scope: Scope) -> anyhow::Result<Scan> {
    let scan = observer::scan(config, files, scope).await?;
    if scan.has_scanned
        && let Err(why) = observer::analyse(config, files, &scan.state).await
    {
        console::warn(&format!("the analysis was skipped: {why:#}"));
    }
    Ok(scan)
}

fn scan_counts(config: &Config, Scan { state, observations, .. }: &Scan) -> (Value, String) {
    let open = state.open().count();
    (
        json!({"sources": state.sources, "observations": observations, "open": open, "skipped": state.risks}),
        config.words().fill("sitian.scanned", &[&state.sources.active, &state.sources.total, observations, &open]),
    )
}

fn work_items(config: &Config, state: &State) -> (Value, String) {
    let mut rows = Vec::new();
    for item in &state.work_items {
        let status = json!(item.status).as_str().unwrap_or_default().to_owned();
        rows.push(vec![item.id.clone(), status, item.priority.clone(), item.title.clone()]);
    }
    let text = if rows.is_empty() { sitian::summary(state, config.words()) } else { table(&rows) };
    (json!(state), text)
}

fn summary(config: &Config, files: &Files, state: &State) -> anyhow::Result<(Value, String)> {
    let words = config.words();
    let analysis = files.analysis(state)?;
    let mut text = sitian::summary(state, words);
    let items: Vec<_> = state.open().collect();
    let record = json!({"items": items, "skipped": state.risks, "summary": text, "analysis": analysis});

    if let Some(analysis) = analysis {
        text += &format!("\n\n## {}\n\n{analysis}", words.get("sitian.analysis"));
    }
    Ok((record, text))
}
