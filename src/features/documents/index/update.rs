//! Brings the index up to date with the files, and then with the embedding model.

use std::collections::{HashMap, HashSet};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use serde::Serialize;
use tokio_util::sync::CancellationToken;

use super::embedding::{BATCH, Model};
use super::store::{self, File};
use super::survey::{Survey, survey};
use super::writer::{Reading, Writer};
use super::{chunks, vectors};
use crate::agent::readers::Reader;
use crate::config::Config;
use crate::kernel::{SecretFilter, Service};
use crate::system::text::{sanitize, sha256};

/// The most files that are read, and requests that are sent, at once.
const AT_ONCE: usize = 4;

/// Whoever shows the work.
pub trait Watcher {
    fn begin(&self, stage: &'static str, steps: usize);
    fn advance(&self, steps: usize);
    fn warn(&self, text: &str);
}

/// Counts of files, but for the last two.
#[derive(Default, Serialize)]
pub struct Tally {
    pub added: usize,
    pub updated: usize,
    pub unchanged: usize,
    pub removed: usize,
    pub failed: usize,
    /// Of the files that were read.
    pub passages: usize,
    pub embedded: usize,
}

/// Its work may be dropped at any point: what was done stays, and the next update does the rest.
pub struct Update<'a> {
    pub config: &'a Config,
    pub writer: Writer,
    pub is_secret: SecretFilter,
    pub watcher: &'a dyn Watcher,
    /// Whether files that look unchanged are read too.
    pub is_forced: bool,
    pub tally: Tally,
}

impl Update<'_> {
    /// Adds these paths and refreshes all under them. With none, it refreshes all that was ever added.
    pub async fn read(&mut self, named: &[PathBuf]) -> anyhow::Result<()> {
        let cancel = CancellationToken::new();
        let _stop_threads = cancel.clone().drop_guard();
        named.iter().filter(|path| path.exists()).try_for_each(|path| self.writer.add_root(path))?;
        let is_meant = |path: &Path| named.is_empty() || named.iter().any(|named| path.starts_with(named));
        let (mut roots, is_secret, stop) = (self.writer.roots()?, self.is_secret.clone(), cancel.clone());
        roots.retain(|root| is_meant(&root.path));
        let Survey { files, away, warnings } =
            tokio::task::spawn_blocking(move || survey(&roots, &is_secret, &stop)).await?;
        warnings.iter().for_each(|warning| self.watcher.warn(warning));
        for root in &away {
            let root = self.config.home.show(root);
            self.watcher
                .warn(&format!("the disk of {root} is not there, so its files stay in the index as they were."));
        }

        let mut known: HashMap<PathBuf, File> = HashMap::new();
        let held = self.writer.files()?;
        let held_before = held.len();
        for file in held.into_iter().filter(|file| is_meant(&file.path)) {
            if files.contains_key(&file.path) {
                known.insert(file.path.clone(), file);
            } else if !away.iter().any(|root| file.path.starts_with(root)) {
                self.writer.forget(&file)?;
                self.tally.removed += 1;
            }
        }
        let named: HashSet<&PathBuf> = named.iter().collect();
        let mut due = Vec::new();
        for (path, now) in files {
            let is_as_read = |file: &&File| {
                let recipe = if file.failure.is_some() { self.failure_recipe(&now) } else { self.limit().to_string() };
                !self.is_forced && file.stamp == store::stamp(&now) && file.recipe == recipe
            };
            match known.get(&path).filter(is_as_read).map(|file| &file.failure) {
                Some(None) => self.tally.unchanged += 1,
                Some(Some(why)) if !named.contains(&path) => self.fail(&path, why),
                _ => due.push((path, now)),
            }
        }
        self.read_files(due, &known, &cancel).await?;
        let Tally { added, updated, removed, .. } = self.tally;
        if (added + updated + removed) * 4 > held_before { self.writer.compact() } else { Ok(()) }
    }

    fn limit(&self) -> usize {
        chunks::limit(self.config.settings.documents.embedding_max_tokens)
    }

    /// A failure can be slow, so it is tried again only when its cause may have gone. `chmod` moves the ctime.
    fn failure_recipe(&self, file: &Metadata) -> String {
        let it = &self.config.settings.documents;
        let limits = (it.timeout_seconds, it.max_memory_mib, it.max_unpacked_mib, it.converter_timeout_seconds);
        sha256(format!("{:?}", (file.ctime(), file.ctime_nsec(), limits, &it.converter, env!("CARGO_PKG_VERSION"))))
    }

    fn fail(&mut self, path: &Path, why: &str) {
        self.tally.failed += 1;
        self.watcher.warn(&format!("skipped {}: {why}", self.config.home.show(path)));
    }

    async fn read_files(
        &mut self,
        due: Vec<(PathBuf, Metadata)>,
        known: &HashMap<PathBuf, File>,
        cancel: &CancellationToken,
    ) -> anyhow::Result<()> {
        self.watcher.begin("reading", due.len());
        let (tools, limit) = (Arc::new((Reader::new(self.config), self.config.redactor())), self.limit());
        let jobs = stream::iter(due).map(|(path, before)| {
            let (tools, cancel) = (tools.clone(), cancel.clone());
            tokio::task::spawn_blocking(move || {
                let (reader, redactor) = &*tools;
                let chunks = reader.read(&path, &cancel).map(|mut sections| {
                    sections.iter_mut().for_each(|it| it.markdown = redactor.redact(sanitize(&it.markdown)));
                    chunks::split(&sections, limit)
                });
                (path, before, chunks)
            })
        });
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let mut readings = jobs.buffer_unordered(cores.min(AT_ONCE));
        while let Some(read) = readings.next().await {
            // The stamp is from before the reading, so a file that changed meanwhile is read again.
            let (path, before, chunks) = read?;
            match &chunks {
                Err(why) => self.fail(&path, why),
                Ok(_) if known.get(&path).is_some_and(|file| file.failure.is_none()) => self.tally.updated += 1,
                Ok(_) => self.tally.added += 1,
            }
            self.tally.passages += chunks.as_ref().map_or(0, Vec::len);
            let recipe = if chunks.is_ok() { limit.to_string() } else { self.failure_recipe(&before) };
            self.writer.store(&Reading { path, stamp: store::stamp(&before), recipe, chunks })?;
            self.watcher.advance(1);
            // With files always ready, a signal would otherwise go unheard.
            tokio::task::yield_now().await;
        }
        Ok(())
    }

    /// Gives a vector to every passage that has none from this model.
    pub async fn embed(&mut self, service: Arc<dyn Service>) -> anyhow::Result<()> {
        let (model, writer) = (Model(service), &self.writer);
        let signature = model.signature().await?;
        if writer.change(|db| vectors::adopt(db, &signature))? {
            self.watcher.warn("the embedding model has changed, so every passage is embedded again.");
        }
        let mut due = Vec::new();
        for file in writer.files()?.iter().filter(|file| !(self.is_secret)(&file.path)) {
            due.extend(writer.index.checked(vectors::lacking(&writer.db, file.id))?);
        }
        due.sort_unstable();
        self.watcher.begin("embedding", due.len());
        let jobs = stream::iter(due.chunks(BATCH)).map(async |ids| {
            let inputs = ids.iter().map(|id| vectors::input(&writer.db, *id)).collect::<Result<Vec<_>, _>>();
            anyhow::Ok((ids, model.passages(&writer.index.checked(inputs)?, &signature).await?))
        });
        let (mut batches, mut refusals) = (jobs.buffer_unordered(AT_ONCE), Vec::new());
        while let Some(batch) = batches.next().await {
            let (ids, made) = batch?;
            let none = vectors::Vector::default();
            let mut each = ids.iter().zip(&made);
            writer.change(|db| each.try_for_each(|(id, it)| vectors::store(db, *id, it.as_ref().unwrap_or(&none))))?;
            self.tally.embedded += made.iter().flatten().count();
            refusals.extend(made.into_iter().filter_map(Result::err));
            self.watcher.advance(ids.len());
        }
        if let Some(why) = refusals.first() {
            let count = refusals.len();
            self.watcher.warn(&format!(
                "the embedding model refused {count} of the passages, which only their words will find: {why}"
            ));
        }
        Ok(())
    }
}
