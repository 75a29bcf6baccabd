//! Changes and searches the index of documents, for any host. Paths are as the user gave them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::agent::{Safeguards, services};
use crate::config::{Config, ConfigError};
use crate::features::documents::index::{self, Hit, Index, ProgressReporter, Query, Update, UpdateCounts, Writer};
use crate::kernel::{SecretFilter, Service};

fn resolve(paths: &[PathBuf], config: &Config) -> Vec<PathBuf> {
    paths.iter().map(|path| crate::system::fs::resolve(path, &config.cwd, &config.home.user)).collect()
}

/// Checked paths to add, with the lock on the index. With no paths, all that were added before are refreshed.
pub struct Addition<'a> {
    config: &'a Config,
    paths: Vec<PathBuf>,
    is_secret: SecretFilter,
    embedder: Option<Arc<dyn Service>>,
    writer: Writer,
}

impl<'a> Addition<'a> {
    pub async fn prepare(config: &'a Config, paths: &[PathBuf], on_wait: fn()) -> anyhow::Result<Self> {
        let index = Index::new(config);
        let paths = resolve(paths, config);
        let is_secret = Safeguards::secret_filter(config);

        let refusal = |path: &PathBuf, why: &str| ConfigError(format!("cannot add {}: {why}", config.home.show(path)));
        let not_found = |path| refusal(path, "there is no such file or folder.");
        if let Some(path) = paths.iter().find(|path| is_secret(path)) {
            return Err(refusal(path, "it is secret, or a rule denies reading it.").into());
        }
        if let Some(path) = paths.iter().find(|path| path.exists() && !path.is_file() && !path.is_dir()) {
            return Err(refusal(path, "it is a device, pipe or socket. Save its text in a file.").into());
        }

        // A missing path is allowed if it was added before, so that a refresh can drop its files.
        let missing: Vec<PathBuf> = paths.iter().filter(|path| !path.exists()).cloned().collect();
        if !index.exists() && (paths.is_empty() || !missing.is_empty()) {
            let error = match missing.first() {
                Some(path) => not_found(path),
                None => ConfigError("nothing has been added yet. Name a file or a folder.".to_owned()),
            };
            return Err(error.into());
        }

        let embedder = services::embedder(config)?;
        let writer = Writer::open(&index, on_wait).await?;
        if let Some(path) = writer.first_unknown(&missing)? {
            return Err(not_found(path).into());
        }
        Ok(Self { config, paths, is_secret, embedder, writer })
    }

    /// Returns the counts of what was done, and the output of `stop` if that was ready first.
    pub async fn run<T>(
        self,
        reporter: &dyn ProgressReporter,
        is_forced: bool,
        stop: impl Future<Output = T>,
    ) -> (UpdateCounts, anyhow::Result<Option<T>>) {
        let Self { config, paths, is_secret, embedder, writer } = self;
        let mut update = Update { config, writer, is_secret, reporter, is_forced, counts: UpdateCounts::default() };
        let work = async {
            update.read(&paths).await?;
            if let Some(service) = embedder { update.embed(service).await } else { Ok(()) }
        };
        let ended = tokio::select! {
            biased;
            stopped = stop => Ok(Some(stopped)),
            done = work => done.map(|()| None),
        };
        (update.counts, ended)
    }
}

/// Returns the number of files that were removed. With no paths, it deletes the whole index.
pub async fn remove(config: &Config, paths: &[PathBuf], on_wait: fn()) -> anyhow::Result<usize> {
    let index = Index::new(config);
    let paths = resolve(paths, config);
    let not_indexed = |path: &Path| {
        ConfigError(format!("nothing in {} is indexed. `kongming docs list` shows what is.", config.home.show(path)))
    };
    match (paths.first(), index.exists()) {
        (None, false) => Ok(0),
        (None, true) => Writer::erase(&index, on_wait).await,
        (Some(path), false) => Err(not_indexed(path).into()),
        (Some(_), true) => {
            let writer = Writer::open(&index, on_wait).await?;
            match writer.first_unknown(&paths)? {
                Some(path) => Err(not_indexed(path).into()),
                None => writer.remove(&paths),
            }
        }
    }
}

/// Returns the best passages, and a warning if the search was incomplete.
pub async fn find(
    config: &Config,
    text: String,
    within: &[PathBuf],
    limit: usize,
) -> anyhow::Result<(Vec<Hit>, Option<String>)> {
    if text.trim().is_empty() {
        return Err(ConfigError("there is nothing to look for. Give a question, or some words.".to_owned()).into());
    }
    let query = Query { text, within: resolve(within, config), limit, is_secret: Safeguards::secret_filter(config) };
    index::search(config, services::embedder, query).await
}
