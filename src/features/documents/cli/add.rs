//! `kongming docs add`: indexes files and folders, and shows its progress.

use std::path::PathBuf;

use anyhow::anyhow;
use clap::Args;

use super::messages::{pluralize, print_lock_wait};
use crate::config::Config;
use crate::features::documents::index::{ProgressReporter, UpdateCounts};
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
        let addition = Addition::prepare(config, &self.paths, print_lock_wait).await?;
        let mut signals = Signals::listen()?;
        let progress = Progress::new(0);
        progress.begin("looking for files", 0);
        let (counts, ended) = addition.run(&progress, self.force, signals.next()).await;
        drop(progress);

        if is_json {
            console::json(&counts)?;
        } else {
            for group in counts.left_out.chunk_by(|a, b| a.why == b.why && a.path.parent() == b.path.parent()) {
                let names: Vec<_> =
                    group.iter().filter_map(|it| Some(it.path.file_name()?.to_string_lossy())).collect();
                let folder = config.home.show(group[0].path.parent().unwrap_or(&group[0].path));
                console::note(&format!("Left out of {folder} ({}): {}", group[0].why, names.join(", ")));
            }
            console::line(&summary(&counts))?;
        }

        let has_no_files = counts.added + counts.updated + counts.unchanged + counts.removed == 0;
        match ended {
            Ok(Some(signal)) => {
                console::note("Stopped. `kongming docs add` goes on from here.");
                Ok(signal.exit_code())
            }
            Ok(None) if has_no_files && counts.failed == 0 => {
                console::warn("no documents were found. Hidden and ignored files are skipped unless you name them.");
                Ok(0)
            }
            Ok(None) => Ok(u8::from(has_no_files)),
            Err(why) if why.is::<ProviderError>() => Err(anyhow!(
                "embedding failed: {why}\nFull-text search works meanwhile, and `kongming docs add` goes on from here."
            )),
            Err(why) => Err(why),
        }
    }
}

fn summary(counts: &UpdateCounts) -> String {
    let UpdateCounts { added, updated, unchanged, removed, failed, passages, embedded, .. } = *counts;
    let files =
        [(added, "added"), (updated, "updated"), (unchanged, "unchanged"), (removed, "removed"), (failed, "skipped")];
    let passages = [(passages, "read"), (embedded, "embedded")];

    let mut parts = Vec::new();
    for (noun, counts) in [("file", &files[..]), ("passage", &passages[..])] {
        for &(count, verb) in counts {
            if count > 0 {
                parts.push(format!("{} {verb}", pluralize(count, noun)));
            }
        }
    }
    if parts.is_empty() { "No files were added.".to_owned() } else { parts.join(", ") + "." }
}

impl ProgressReporter for Progress {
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
