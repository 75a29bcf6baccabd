//! Brings the index up to date with the files, and then with the embedding model.

use std::collections::{HashMap, HashSet};
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use serde::Serialize;
use tokio_util::sync::CancellationToken;

use super::discovery::{Discovered, LeftOut, discover};
use super::embedding::{BATCH_SIZE, Model};
use super::store::{self, File};
use super::writer::{ParsedFile, Writer};
use super::{chunks, running_headers, vectors};
use crate::agent::readers::{Reader, Wanted};
use crate::config::Config;
use crate::kernel::{SecretFilter, Service};
use crate::system::platform;
use crate::system::text::{sanitize, sha256};

/// The most files that are read, and requests that are sent, at once.
const MAX_CONCURRENCY: usize = 4;

/// Shows the progress and the warnings of an update.
pub trait ProgressReporter {
    fn begin(&self, stage: &'static str, steps: usize);
    fn advance(&self, steps: usize);
    fn warn(&self, text: &str);
}

/// All but `passages` and `embedded` are counts of files.
#[derive(Default, Serialize)]
pub struct UpdateCounts {
    pub added: usize,
    pub updated: usize,
    pub unchanged: usize,
    pub removed: usize,
    pub failed: usize,
    /// The passages of the files that were read.
    pub passages: usize,
    pub embedded: usize,
    /// What lies in the added folders and is no document, or is hidden, ignored or secret.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<LeftOut>,
}

/// An update may be dropped at any point. What was done stays, and the next update does the rest.
pub struct Update<'a, Reporter: ?Sized> {
    pub config: &'a Config,
    pub writer: Writer,
    pub is_secret: SecretFilter,
    pub reporter: &'a Reporter,
    /// Whether files that look unchanged are read too.
    pub is_forced: bool,
    pub counts: UpdateCounts,
}

/// Whether an update of the `named` paths covers this path.
fn is_selected(path: &Path, named: &[PathBuf]) -> bool {
    named.is_empty() || named.iter().any(|named| path.starts_with(named))
}

impl<Reporter: ProgressReporter + ?Sized> Update<'_, Reporter> {
    /// Adds these paths and refreshes everything under them. With no paths, it refreshes all that was ever added.
    pub async fn read(&mut self, named: &[PathBuf]) -> anyhow::Result<()> {
        let cancel = CancellationToken::new();
        let _stop_threads = cancel.clone().drop_guard();
        for path in named.iter().filter(|path| path.exists()) {
            self.writer.add_root(path)?;
        }
        let mut found = self.discover_files(named, &cancel).await?;
        self.counts.left_out = std::mem::take(&mut found.left_out);

        let indexed = self.writer.files()?;
        let count_before = indexed.len();
        let mut known: HashMap<PathBuf, File> = HashMap::new();
        for file in indexed.into_iter().filter(|file| is_selected(&file.path, named)) {
            if found.files.contains_key(&file.path) {
                known.insert(file.path.clone(), file);
            } else if !found.unmounted.iter().any(|root| file.path.starts_with(root)) {
                self.writer.remove_file(&file)?;
                self.counts.removed += 1;
            }
        }

        let named: HashSet<&PathBuf> = named.iter().collect();
        let mut due = Vec::new();
        for (path, metadata) in found.files {
            let unchanged = known.get(&path).filter(|file| self.is_up_to_date(file, &metadata));
            match unchanged.map(|file| &file.failure) {
                Some(None) => self.counts.unchanged += 1,
                // A file that failed before is tried again only if the user names it.
                Some(Some(why)) if !named.contains(&path) => self.report_failure(&path, why),
                _ => due.push((path, metadata)),
            }
        }
        self.read_files(due, &known, &cancel).await?;

        // Compacting rewrites the whole full-text index, so it waits until over a quarter of the files have changed.
        let UpdateCounts { added, updated, removed, .. } = self.counts;
        if (added + updated + removed) * 4 > count_before {
            self.writer.compact()?;
        }
        Ok(())
    }

    /// Reads these indexed files again, and looks for no others.
    pub(super) async fn read_again(&mut self, files: Vec<File>) -> anyhow::Result<()> {
        let cancel = CancellationToken::new();
        let _stop_threads = cancel.clone().drop_guard();
        let due = files.iter().filter_map(|file| Some((file.path.clone(), file.path.metadata().ok()?))).collect();
        let known = files.into_iter().map(|file| (file.path.clone(), file)).collect();
        self.read_files(due, &known, &cancel).await
    }

    async fn discover_files(&self, named: &[PathBuf], cancel: &CancellationToken) -> anyhow::Result<Discovered> {
        let mut roots = self.writer.roots()?;
        roots.retain(|root| is_selected(&root.path, named));
        let is_secret = self.is_secret.clone();
        let cancel = cancel.clone();
        let found = tokio::task::spawn_blocking(move || discover(&roots, &is_secret, &cancel)).await?;

        for warning in &found.warnings {
            self.reporter.warn(warning);
        }
        for root in &found.unmounted {
            let root = self.config.home.show(root);
            let warning = format!("the disk of {root} is not there, so its files stay in the index as they were.");
            self.reporter.warn(&warning);
        }
        Ok(found)
    }

    fn is_up_to_date(&self, file: &File, metadata: &Metadata) -> bool {
        let recipe = if file.failure.is_some() { self.failure_recipe(&file.path, metadata) } else { self.recipe() };
        !self.is_forced && file.stamp == store::stamp(metadata) && file.recipe == recipe
    }

    fn recipe(&self) -> String {
        format!("{} {}", self.limit(), Reader::REVISION)
    }

    fn limit(&self) -> usize {
        chunks::limit(self.config.settings.documents.embedding_max_tokens)
    }

    /// Hashes all that could have caused a failure. Failing can be slow, so a file is retried only when this changes.
    /// It includes the ctime, because `chmod` changes that.
    fn failure_recipe(&self, path: &Path, file: &Metadata) -> String {
        let settings = &self.config.settings.documents;
        let limits = (
            settings.timeout_seconds,
            settings.max_memory_mib,
            settings.max_unpacked_mib,
            settings.converter_timeout_seconds,
        );
        sha256(format!(
            "{:?}",
            (
                platform::status(path, file).changed_ns,
                limits,
                &settings.converter,
                env!("CARGO_PKG_VERSION"),
                Reader::REVISION
            )
        ))
    }

    fn report_failure(&mut self, path: &Path, why: &str) {
        self.counts.failed += 1;
        self.reporter.warn(&format!("skipped {}: {why}", self.config.home.show(path)));
    }

    async fn read_files(
        &mut self,
        due: Vec<(PathBuf, Metadata)>,
        known: &HashMap<PathBuf, File>,
        cancel: &CancellationToken,
    ) -> anyhow::Result<()> {
        self.reporter.begin("reading", due.len());
        let tools = Arc::new((Reader::new(self.config), self.config.redactor()));
        let limit = self.limit();
        let jobs = stream::iter(due).map(|(path, before)| {
            let tools = tools.clone();
            let cancel = cancel.clone();
            tokio::task::spawn_blocking(move || {
                let (reader, redactor) = &*tools;
                let mut warning = None;
                let chunks = reader.read(&path, Wanted::default(), &cancel).map(|mut reading| {
                    for section in &mut reading.sections {
                        section.markdown = redactor.redact(sanitize(&section.markdown));
                    }
                    running_headers::remove(&mut reading.sections);
                    warning = reading.warning;
                    chunks::split(&reading.sections, limit)
                });
                (path, before, chunks, warning)
            })
        });

        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let mut readings = jobs.buffer_unordered(cores.min(MAX_CONCURRENCY));
        while let Some(read) = readings.next().await {
            // The stamp is from before the reading, so a file that changed meanwhile is read again.
            let (path, before, chunks, warning) = read?;
            if let Some(warning) = warning {
                self.reporter.warn(&format!("{}: {warning}.", self.config.home.show(&path)));
            }
            match &chunks {
                Err(why) => self.report_failure(&path, why),
                Ok(_) if known.get(&path).is_some_and(|file| file.failure.is_none()) => self.counts.updated += 1,
                Ok(_) => self.counts.added += 1,
            }
            self.counts.passages += chunks.as_ref().map_or(0, Vec::len);
            let recipe = if chunks.is_ok() { self.recipe() } else { self.failure_recipe(&path, &before) };
            self.writer.store(&ParsedFile { path, stamp: store::stamp(&before), recipe, chunks })?;
            self.reporter.advance(1);
            // If files are always ready, this loop would otherwise never let a signal be handled.
            tokio::task::yield_now().await;
        }
        Ok(())
    }

    /// Gives a vector to every passage that has none from this model.
    pub async fn embed(&mut self, service: Arc<dyn Service>) -> anyhow::Result<()> {
        let model = Model(service);
        let writer = &self.writer;
        let signature = model.signature().await?;
        if writer.transact(|db| vectors::set_model(db, &signature))? {
            self.reporter.warn("the embedding model has changed, so every passage is embedded again.");
        }

        let mut due = Vec::new();
        for file in writer.files()?.iter().filter(|file| !(self.is_secret)(&file.path)) {
            due.extend(writer.index.explain(vectors::unembedded_chunks(&writer.db, file.id))?);
        }
        due.sort_unstable();

        self.reporter.begin("embedding", due.len());
        let jobs = stream::iter(due.chunks(BATCH_SIZE)).map(async |ids| {
            let inputs = ids.iter().map(|id| vectors::input(&writer.db, *id)).collect::<Result<Vec<_>, _>>();
            anyhow::Ok((ids, model.passages(&writer.index.explain(inputs)?, &signature).await?))
        });
        let mut batches = jobs.buffer_unordered(MAX_CONCURRENCY);
        let mut refusals = Vec::new();
        while let Some(batch) = batches.next().await {
            let (ids, results) = batch?;
            let refused = vectors::Vector::default();
            writer.transact(|db| {
                for (id, result) in ids.iter().zip(&results) {
                    vectors::store(db, *id, result.as_ref().unwrap_or(&refused))?;
                }
                Ok(())
            })?;
            self.counts.embedded += results.iter().flatten().count();
            refusals.extend(results.into_iter().filter_map(Result::err));
            self.reporter.advance(ids.len());
        }

        if let Some(why) = refusals.first() {
            let count = refusals.len();
            self.reporter.warn(&format!(
                "the embedding model refused {count} of the passages, which only their words will find: {why}"
            ));
        }
        Ok(())
    }
}
