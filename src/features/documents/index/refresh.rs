//! Reads the indexed files that have changed again before a search, so that it does not answer with an old figure.

use std::path::Path;
use std::time::Duration;

use super::store::{Index, State};
use super::update::{ProgressReporter, Update, UpdateCounts};
use super::writer::Writer;
use crate::config::Config;
use crate::kernel::SecretFilter;
use crate::system::fs::RealPath;

/// The user is waiting. The files that are left after this time are marked as changed, and the next search goes on.
const TIME_LIMIT: Duration = Duration::from_secs(10);

struct Silent;

impl ProgressReporter for Silent {
    fn begin(&self, _: &'static str, _: usize) {}
    fn advance(&self, _: usize) {}
    fn warn(&self, _: &str) {}
}

/// Returns a warning if some changed file was not read. A search does not wait for another process that is writing.
pub async fn changed_files(config: &Config, is_secret: &SecretFilter) -> anyhow::Result<Option<String>> {
    let index = Index::new(config);
    let mut changed = index.read(super::store::files)?;
    // A link could lead to a file that the user never added.
    let is_plain = |path: &Path| path.is_file() && path.real_path().is_ok_and(|real| real == path);
    changed.retain(|file| {
        State::of(&file.path, &file.stamp) == State::Changed && is_plain(&file.path) && !is_secret(&file.path)
    });
    if changed.is_empty() {
        return Ok(None);
    }

    let total = changed.len();
    let mut read = 0;
    if let Some(writer) = Writer::open_if_free(&index) {
        let (is_secret, counts) = (is_secret.clone(), UpdateCounts::default());
        let mut update = Update { config, writer, is_secret, reporter: &Silent, is_forced: false, counts };
        let _ = tokio::time::timeout(TIME_LIMIT, update.read_again(changed)).await;
        read = update.counts.added + update.counts.updated;
    }
    Ok((read < total)
        .then(|| format!("changed files that could not be read again: {}. Run `kongming docs add`.", total - read)))
}
