//! `kongming docs add`.

use std::path::PathBuf;

use anyhow::anyhow;
use clap::Args;

use super::{counted, say_waiting};
use crate::config::Config;
use crate::features::documents::index::{Tally, Watcher};
use crate::features::documents::operations::Addition;
use crate::kernel::ProviderError;
use crate::system::console;
use crate::system::process::Signals;
use crate::system::progress::Progress;

#[derive(Args)]
pub struct Add {
    /// Files or folders
    paths: Vec<PathBuf>,
    /// Also read the files that look unchanged
    #[arg(long)]
    force: bool,
}

impl Add {
    pub async fn execute(self, config: &Config, is_json: bool) -> anyhow::Result<u8> {
        let addition = Addition::prepare(config, &self.paths, say_waiting).await?;
        let (mut signals, progress) = (Signals::listen()?, Progress::new(0));
        progress.begin("looking for files", 0);
        let (tally, ended) = addition.run(&progress, self.force, signals.next()).await;
        drop(progress);

        if is_json { console::json(&tally) } else { console::line(&summary(&tally)) }?;
        let has_none = tally.added + tally.updated + tally.unchanged + tally.removed == 0;
        match ended {
            Ok(Some(signal)) => {
                console::note("Stopped. `kongming docs add` goes on from here.");
                Ok(signal.exit_code())
            }
            Ok(None) if has_none && tally.failed == 0 => {
                console::warn("no documents were found. Hidden and ignored files are skipped unless you name them.");
                Ok(0)
            }
            Ok(None) => Ok(u8::from(has_none)),
            Err(why) if why.is::<ProviderError>() => Err(anyhow!(
                "embedding failed: {why}\nFull-text search works meanwhile, and `kongming docs add` goes on from here."
            )),
            Err(why) => Err(why),
        }
    }
}

fn summary(tally: &Tally) -> String {
    let Tally { added, updated, unchanged, removed, failed, passages, embedded } = *tally;
    let files =
        [(added, "added"), (updated, "updated"), (unchanged, "unchanged"), (removed, "removed"), (failed, "skipped")];
    let groups = [("file", &files[..]), ("passage", &[(passages, "read"), (embedded, "embedded")])];
    let parts = groups.iter().flat_map(|(thing, counts)| {
        counts
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(move |(count, what)| format!("{} {what}", counted(*count, thing)))
    });
    match parts.collect::<Vec<_>>().join(", ") {
        nothing if nothing.is_empty() => "No files were added.".to_owned(),
        done => done + ".",
    }
}

impl Watcher for Progress {
    fn begin(&self, stage: &'static str, steps: usize) {
        Self::begin(self, stage, steps);
    }

    fn advance(&self, steps: usize) {
        Self::advance(self, steps);
    }

    fn warn(&self, text: &str) {
        Self::warn(self, text);
    }
}
