//! Runs a full-text search and a vector search at the same time, and fuses the two rankings.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::anyhow;
use rusqlite::Connection;
use serde::Serialize;
use tokio::task::spawn_blocking;

use super::embedding::Model;
use super::scope::Scope;
use super::store::{self, Index, State, path_at, rows};
use super::{chunks, fulltext, refresh, tokens, vectors};
use crate::config::{Config, ConfigError};
use crate::kernel::{SecretFilter, Service};

/// How far down each ranking is read.
const RANKING_DEPTH: usize = 100;
/// The usual constant of reciprocal-rank fusion.
const FUSION_CONSTANT: f64 = 60.0;
/// This is long enough for a local server to load its model.
const EMBEDDING_TIMEOUT: Duration = Duration::from_secs(20);

/// Opens the model of `documents.embedding_preset_id`, if one is set.
pub type Embedder = fn(&Config) -> Result<Option<Arc<dyn Service>>, ConfigError>;

#[derive(Clone)]
pub struct Query {
    pub text: String,
    /// Only files at or under these paths, if there are any.
    pub within: Vec<PathBuf>,
    pub limit: usize,
    pub is_secret: SecretFilter,
}

#[derive(Serialize)]
pub struct Hit {
    #[serde(serialize_with = "store::serialize_lossy")]
    pub path: PathBuf,
    pub place: Option<String>,
    pub heading: String,
    pub text: String,
    pub state: State,
}

impl Hit {
    /// Says where the passage is, as in `a.pdf, page 3, Terms > Delay`.
    pub fn source(&self, config: &Config) -> String {
        let path = match self.path.strip_prefix(&config.cwd) {
            Ok(relative) => relative.display().to_string(),
            Err(_) => config.home.show(&self.path),
        };
        let parts = [&path, self.place.as_deref().unwrap_or_default(), &self.heading];
        let state = match self.state {
            State::Current => "",
            State::Changed => " (the file has changed since it was indexed)",
            State::Missing => " (the file is gone)",
        };
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ").replace('\n', " ") + state
    }
}

/// Returns the best passages, and a warning if the vector search could not cover all of the index.
pub async fn search(config: &Config, embedder: Embedder, query: Query) -> anyhow::Result<(Vec<Hit>, Option<String>)> {
    let index = Index::new(config);
    if !index.exists() {
        return Err(ConfigError("no documents are indexed. Add some with `kongming docs add PATH`.".to_owned()).into());
    }

    let not_refreshed = refresh::changed_files(config, &query.is_secret).await?;
    let is_within = |file: &store::File| query.within.iter().any(|path| file.path.starts_with(path));
    let mut scope = Scope::default();
    if let Some(path) = query.within.first() {
        scope = index.read(|db| Scope::of_files(db, is_within))?;
        if !scope.lists_chunks() {
            let path = config.home.show(path);
            return Err(ConfigError(format!("nothing in {path} is indexed. Add it with `kongming docs add`.")).into());
        }
    }

    let (mut hits, mut warning) = search_in_scope(config, embedder, &query, &scope).await?;
    // Checking every file for secrecy is slow, so that is done only once a secret one is among the hits.
    if hits.iter().any(|hit| (query.is_secret)(&hit.path)) {
        let is_allowed =
            |file: &store::File| (query.within.is_empty() || is_within(file)) && !(query.is_secret)(&file.path);
        scope = index.read(|db| Scope::of_files(db, is_allowed))?;
        (hits, warning) = search_in_scope(config, embedder, &query, &scope).await?;
        hits.retain(|hit| !(query.is_secret)(&hit.path));
    }
    Ok((hits, not_refreshed.or(warning)))
}

async fn search_in_scope(
    config: &Config,
    embedder: Embedder,
    query: &Query,
    scope: &Scope,
) -> anyhow::Result<(Vec<Hit>, Option<String>)> {
    let index = Index::new(config);
    let depth = RANKING_DEPTH.max(query.limit);
    let by_words = spawn_blocking({
        let index = index.clone();
        let text = query.text.clone();
        let scope = scope.clone();
        move || index.read(|db| fulltext::rank(db, &text, &scope, depth))
    });
    let (by_meaning, warning) = match by_meaning(config, embedder, &query.text, scope.clone(), depth).await {
        Ok((ids, ..=0)) => (ids, None),
        Ok((ids, lacking)) => (ids, Some(format!("passages with no vector yet: {lacking}. Run `kongming docs add`."))),
        Err(why) => (Vec::new(), Some(format!("searching by full text alone: {why:#}"))),
    };

    let by_words = by_words.await??;
    // An embedding blurs names and figures, so it must not outvote a passage that has nearly all the question's words.
    let close_match = by_words.chunk_ids.first().copied().filter(|_| by_words.is_first_close);
    let mut best = fuse([by_words.chunk_ids, by_meaning]);
    best.sort_by_key(|id| Some(*id) != close_match);
    best.truncate(query.limit);
    let hits = index.read(|db| load_hits(db, &best))?;
    Ok((hits, warning))
}

fn load_hits(db: &Connection, chunk_ids: &[i64]) -> rusqlite::Result<Vec<Hit>> {
    let passage = "SELECT path, stamp, place, heading, text FROM chunks JOIN files ON files.id = file_id
        WHERE chunks.id = ?";
    let mut hits = Vec::new();
    for id in chunk_ids {
        hits.extend(rows(db, passage, [id], |row| {
            let path = path_at(row, 0)?;
            let stamp: String = row.get(1)?;
            let state = State::of(&path, &stamp);
            Ok(Hit { path, place: row.get(2)?, heading: row.get(3)?, text: row.get(4)?, state })
        })?);
    }
    Ok(hits)
}

/// Returns the nearest chunks, and how many chunks have no vector yet.
async fn by_meaning(
    config: &Config,
    embedder: Embedder,
    text: &str,
    scope: Scope,
    depth: usize,
) -> anyhow::Result<(Vec<i64>, i64)> {
    // There are no retries, because the user is waiting and the full-text search still gives results.
    let mut without_retries = config.clone();
    without_retries.settings.retry.max_retries = Some(0);
    let Some(model) = embedder(&without_retries)?.map(Model) else { return Ok(Default::default()) };

    let text = config.redactor().redact(text.to_owned());
    let text = tokens::head(&text, chunks::limit(config.settings.documents.embedding_max_tokens));
    let timed_out = |_| anyhow!("the embedding model took over {} seconds.", EMBEDDING_TIMEOUT.as_secs());
    let (signature, vector) = tokio::time::timeout(EMBEDDING_TIMEOUT, model.query(text)).await.map_err(timed_out)??;

    let index = Index::new(config);
    let scan = move |db: &Connection| match signature.is_stored(db)? {
        Some(true) => vectors::nearest(db, &vector, &scope, depth).map(Some),
        _ => Ok(None),
    };
    let found = spawn_blocking(move || index.read(scan)).await??;
    found.ok_or_else(|| anyhow!("the index has no vectors from this embedding model. Run `kongming docs add`."))
}

/// Merges the rankings by reciprocal rank. Of two chunks that tie, the one that the first ranking prefers comes first.
fn fuse(rankings: [Vec<i64>; 2]) -> Vec<i64> {
    let mut scores: BTreeMap<i64, f64> = BTreeMap::new();
    let mut ids = Vec::new();
    for (rank, id) in rankings.iter().flat_map(|ranking| ranking.iter().enumerate()) {
        if !scores.contains_key(id) {
            ids.push(*id);
        }
        *scores.entry(*id).or_default() += 1.0 / (FUSION_CONSTANT + 1.0 + rank as f64);
    }
    ids.sort_by(|a, b| scores[b].total_cmp(&scores[a]));
    ids
}
