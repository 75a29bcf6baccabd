//! One search: by words and by meaning at the same time, with the two rankings fused.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{anyhow, ensure};
use rusqlite::Connection;
use serde::Serialize;
use tokio::task::spawn_blocking;

use super::embedding::Model;
use super::store::{self, Index, State, path_at, rows};
use super::{Embedder, chunks, fulltext, tokens, vectors};
use crate::config::{Config, ConfigError};
use crate::kernel::SecretFilter;

/// How far down each ranking is read.
const DEPTH: usize = 100;
/// The usual constant of reciprocal-rank fusion.
const FUSION: f64 = 60.0;
/// Time enough for a local server to load its model.
const PATIENCE: Duration = Duration::from_secs(20);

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
    #[serde(serialize_with = "store::lossy")]
    pub path: PathBuf,
    pub place: Option<String>,
    pub heading: String,
    pub text: String,
    pub state: State,
}

impl Hit {
    /// Such as `a.pdf, page 3, Terms > Delay`.
    pub fn source(&self, config: &Config) -> String {
        let near = self.path.strip_prefix(&config.cwd).map(|path| path.display().to_string());
        let path = near.unwrap_or_else(|_| config.home.show(&self.path));
        let parts = [&path, self.place.as_deref().unwrap_or_default(), &self.heading];
        let state = match self.state {
            State::Current => "",
            State::Changed => " (the file has changed since it was indexed)",
            State::Missing => " (the file is gone)",
        };
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ").replace('\n', " ") + state
    }
}

/// The chunks that a search may find; `None` is all.
#[derive(Clone, Default)]
pub struct Scope(Option<HashSet<i64>>);

impl Scope {
    pub fn has(&self, chunk_id: i64) -> bool {
        self.0.as_ref().is_none_or(|ids| ids.contains(&chunk_id))
    }

    fn of_files(db: &Connection, is_wanted: impl Fn(&store::File) -> bool) -> rusqlite::Result<Self> {
        let mut ids = HashSet::new();
        for file in store::files(db)?.iter().filter(|file| is_wanted(file)) {
            ids.extend(store::chunk_ids(db, file.id)?);
        }
        Ok(Self(Some(ids)))
    }
}

/// The best passages, and a warning if meaning could not count for all of them.
pub async fn search(config: &Config, embedder: Embedder, query: Query) -> anyhow::Result<(Vec<Hit>, Option<String>)> {
    let index = Index::new(config);
    if !index.exists() {
        return Err(ConfigError("no documents are indexed. Add some with `kongming docs add PATH`.".to_owned()).into());
    }
    let is_within = |file: &store::File| query.within.iter().any(|path| file.path.starts_with(path));
    let mut scope = Scope::default();
    if let Some(path) = query.within.first() {
        scope = index.read(|db| Scope::of_files(db, is_within))?;
        if scope.0.as_ref().is_none_or(HashSet::is_empty) {
            let path = config.home.show(path);
            return Err(ConfigError(format!("nothing in {path} is indexed. Add it with `kongming docs add`.")).into());
        }
    }
    let (mut hits, mut warning) = ranked(config, embedder, &query, &scope).await?;
    // Asking the veil about every file is slow, so that waits until a secret one turns up.
    if hits.iter().any(|hit| (query.is_secret)(&hit.path)) {
        let is_open =
            |file: &store::File| (query.within.is_empty() || is_within(file)) && !(query.is_secret)(&file.path);
        scope = index.read(|db| Scope::of_files(db, is_open))?;
        (hits, warning) = ranked(config, embedder, &query, &scope).await?;
        hits.retain(|hit| !(query.is_secret)(&hit.path));
    }
    Ok((hits, warning))
}

async fn ranked(
    config: &Config,
    embedder: Embedder,
    query: &Query,
    scope: &Scope,
) -> anyhow::Result<(Vec<Hit>, Option<String>)> {
    let (index, depth) = (Index::new(config), DEPTH.max(query.limit));
    let by_words = spawn_blocking({
        let (index, text, scope) = (index.clone(), query.text.clone(), scope.clone());
        move || index.read(|db| fulltext::rank(db, &text, &scope, depth))
    });
    let (by_meaning, warning) = match by_meaning(config, embedder, &query.text, scope.clone(), depth).await {
        Ok((ids, ..=0)) => (ids, None),
        Ok((ids, lacking)) => (ids, Some(format!("passages with no vector yet: {lacking}. Run `kongming docs add`."))),
        Err(why) => (Vec::new(), Some(format!("searching by full text alone: {why:#}"))),
    };
    let best = fuse([by_words.await??, by_meaning]);
    let passage = "SELECT path, stamp, place, heading, text FROM chunks JOIN files ON files.id = file_id
        WHERE chunks.id = ?";
    let hits = index.read(|db| {
        let mut hits = Vec::new();
        for id in best.iter().take(query.limit) {
            hits.extend(rows(db, passage, [id], |row| {
                let (path, stamp) = (path_at(row, 0)?, row.get::<_, String>(1)?);
                let (place, heading, text) = (row.get(2)?, row.get(3)?, row.get(4)?);
                Ok(Hit { state: State::of(&path, &stamp), path, place, heading, text })
            })?);
        }
        Ok(hits)
    })?;
    Ok((hits, warning))
}

async fn by_meaning(
    config: &Config,
    embedder: Embedder,
    text: &str,
    scope: Scope,
    depth: usize,
) -> anyhow::Result<(Vec<i64>, i64)> {
    // Someone is waiting, and full text is there to fall back on.
    let mut impatient = config.clone();
    impatient.settings.retry.max_retries = Some(0);
    let Some(model) = embedder(&impatient)?.map(Model) else { return Ok(Default::default()) };
    let text = config.redactor().redact(text.to_owned());
    let text = tokens::head(&text, chunks::limit(config.settings.documents.embedding_max_tokens));
    let late = |_| anyhow!("the embedding model took over {} seconds.", PATIENCE.as_secs());
    let (signature, vector) = tokio::time::timeout(PATIENCE, model.query(text)).await.map_err(late)??;
    let index = Index::new(config);
    let scan = move |db: &Connection| match signature.is_stored(db)? {
        Some(true) => vectors::nearest(db, &vector, &scope, depth).map(Some),
        _ => Ok(None),
    };
    let found = spawn_blocking(move || index.read(scan)).await??;
    ensure!(found.is_some(), "the index has no vectors from this embedding model. Run `kongming docs add`.");
    Ok(found.unwrap_or_default())
}

/// Of two that tie, the one that the first ranking prefers comes first.
fn fuse(rankings: [Vec<i64>; 2]) -> Vec<i64> {
    let mut scores: BTreeMap<i64, f64> = BTreeMap::new();
    let mut ids = Vec::new();
    for (rank, id) in rankings.iter().flat_map(|ranking| ranking.iter().enumerate()) {
        ids.extend((!scores.contains_key(id)).then_some(*id));
        *scores.entry(*id).or_default() += 1.0 / (FUSION + 1.0 + rank as f64);
    }
    ids.sort_by(|a, b| scores[b].total_cmp(&scores[a]));
    ids
}
