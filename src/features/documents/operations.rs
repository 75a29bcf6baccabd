//! Changing and searching the index of documents, for any host. Paths are as the person gave them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::agent::{Safeguards, services};
use crate::config::{Config, ConfigError};
use crate::features::documents::index::{self, Hit, Index, Query, Tally, Update, Watcher, Writer};
use crate::kernel::{SecretFilter, Service};

fn resolve(paths: &[PathBuf], config: &Config) -> Vec<PathBuf> {
    paths.iter().map(|path| crate::system::fs::resolve(path, &config.cwd, &config.home.user)).collect()
}

/// Paths that may be added, and the turn to add them. No paths means all that were added before.
pub struct Addition<'a> {
    config: &'a Config,
    paths: Vec<PathBuf>,
    is_secret: SecretFilter,
    embedder: Option<Arc<dyn Service>>,
    writer: Writer,
}

impl<'a> Addition<'a> {
    pub async fn prepare(config: &'a Config, paths: &[PathBuf], on_wait: fn()) -> anyhow::Result<Self> {
        let (index, paths, is_secret) = (Index::new(config), resolve(paths, config), Safeguards::secret_filter(config));
        let refusal = |path: &PathBuf, why: &str| ConfigError(format!("cannot add {}: {why}", config.home.show(path)));
        let absent = |path| refusal(path, "there is no such file or folder.");
        if let Some(path) = paths.iter().find(|path| is_secret(path)) {
            return Err(refusal(path, "it is secret, or a rule denies reading it.").into());
        }
        if let Some(path) = paths.iter().find(|path| path.exists() && !path.is_file() && !path.is_dir()) {
            return Err(refusal(path, "it is a device, pipe or socket. Save its text in a file.").into());
        }
        // One that was added and has since been deleted is only refreshed.
        let missing: Vec<PathBuf> = paths.iter().filter(|path| !path.exists()).cloned().collect();
        if !index.exists() && (paths.is_empty() || !missing.is_empty()) {
            let nothing = ConfigError("nothing has been added yet. Name a file or a folder.".to_owned());
            return Err(missing.first().map_or(nothing, absent).into());
        }
        let embedder = services::embedder(config)?;
        let writer = Writer::open(&index, on_wait).await?;
        if let Some(path) = writer.first_unknown(&missing)? {
            return Err(absent(path).into());
        }
        Ok(Self { config, paths, is_secret, embedder, writer })
    }

    /// Returns what was done, and what `stop` gave if that came first.
    pub async fn run<T>(
        self,
        watcher: &dyn Watcher,
        is_forced: bool,
        stop: impl Future<Output = T>,
    ) -> (Tally, anyhow::Result<Option<T>>) {
        let Self { config, paths, is_secret, embedder, writer } = self;
        let mut update = Update { config, writer, is_secret, watcher, is_forced, tally: Tally::default() };
        let work = async {
            update.read(&paths).await?;
            if let Some(service) = embedder { update.embed(service).await } else { Ok(()) }
        };
        let ended = tokio::select! {
            biased;
            stopped = stop => Ok(Some(stopped)),
            done = work => done.map(|()| None),
        };
        (update.tally, ended)
    }
}

/// No paths means the whole index.
pub async fn remove(config: &Config, paths: &[PathBuf], on_wait: fn()) -> anyhow::Result<usize> {
    let (index, paths) = (Index::new(config), resolve(paths, config));
    let unknown = |path: &Path| {
        ConfigError(format!("nothing in {} is indexed. `kongming docs list` shows what is.", config.home.show(path)))
    };
    match (paths.first(), index.exists()) {
        (None, false) => Ok(0),
        (None, true) => Writer::erase(&index, on_wait).await,
        (Some(path), false) => Err(unknown(path).into()),
        (Some(_), true) => {
            let writer = Writer::open(&index, on_wait).await?;
            match writer.first_unknown(&paths)? {
                Some(path) => Err(unknown(path).into()),
                None => writer.remove(&paths),
            }
        }
    }
}

/// The best passages, and a warning if the search fell short.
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
