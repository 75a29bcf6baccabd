//! The routes for the index of documents.

use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::Arc;

use axum::extract::{Query, State};
use axum::routing::get;
use axum::{Json, Router};
use serde::{Deserialize, Serialize};

use crate::config::Config;
use crate::features::documents::index::{Index, ProgressReporter};
use crate::features::documents::operations;
use crate::features::support::http::{HostConfig, JsonResult, block_on, from_record, with_settings};

const MAX_WARNINGS: usize = 100;
const MAX_PASSAGES: usize = 20;

pub fn routes() -> Router<Arc<Config>> {
    Router::new().route("/api/documents", get(list).post(add).delete(remove)).route("/api/passages", get(search))
}

#[cfg(test)]
pub fn describe(api: &mut crate::features::support::openapi::ApiDescription) {
    api.route("get", "/api/documents", list);
    api.route("post", "/api/documents", add);
    api.route("delete", "/api/documents", remove);
    api.route("get", "/api/passages", search);
}

/// How a file compares with what it was when it was indexed.
#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
enum FileState {
    Current,
    Changed,
    Missing,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct IndexedFile {
    path: String,
    passages: u32,
    embedded: u32,
    state: FileState,
    /// Why the file could not be read.
    error: Option<String>,
}

/// Lists the indexed files.
async fn list(State(host): HostConfig) -> JsonResult<Vec<IndexedFile>> {
    with_settings(&host, |config| from_record(Index::new(config).list()?)).await
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct IndexRequest {
    paths: Vec<PathBuf>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct IndexReport {
    tally: IndexTally,
    warnings: Vec<String>,
}

/// All but `passages` and `embedded` are counts of files.
#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct IndexTally {
    added: usize,
    updated: usize,
    unchanged: usize,
    removed: usize,
    failed: usize,
    passages: usize,
    embedded: usize,
}

/// Collects the warnings of an update, and ignores its progress.
#[derive(Default)]
struct Warnings(RefCell<Vec<String>>);

impl ProgressReporter for Warnings {
    fn begin(&self, _: &'static str, _: usize) {}

    fn advance(&self, _: usize) {}

    fn warn(&self, text: &str) {
        let mut all = self.0.borrow_mut();
        all.truncate(MAX_WARNINGS - 1);
        all.push(text.to_owned());
    }
}

/// Indexes files and folders. With no paths, it brings the index up to date.
async fn add(State(host): HostConfig, Json(request): Json<IndexRequest>) -> JsonResult<IndexReport> {
    with_settings(&host, move |config| {
        let warnings = Warnings::default();
        let addition = block_on(operations::Addition::prepare(config, &request.paths, || ()))?;
        let (tally, result) = block_on(addition.run(&warnings, false, std::future::pending::<()>()));
        result?;
        for left_out in &tally.left_out {
            warnings.warn(&format!("left out {}: {}", config.home.show(&left_out.path), left_out.why));
        }
        Ok(IndexReport { tally: from_record(tally)?, warnings: warnings.0.take() })
    })
    .await
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct RemoveQuery {
    path: PathBuf,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct RemovedFiles {
    removed: usize,
}

/// Takes a file or a folder out of the index.
async fn remove(State(host): HostConfig, Query(RemoveQuery { path }): Query<RemoveQuery>) -> JsonResult<RemovedFiles> {
    with_settings(&host, |config| {
        let removed = block_on(operations::remove(config, &[path], || ()))?;
        Ok(RemovedFiles { removed })
    })
    .await
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct SearchQuery {
    search: String,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Passage {
    path: String,
    place: Option<String>,
    heading: String,
    text: String,
    state: FileState,
    /// Where the passage is, such as `a.pdf, page 3, Terms > Delay`.
    source: String,
}

/// Finds the 20 passages that fit best.
async fn search(
    State(host): HostConfig,
    Query(SearchQuery { search }): Query<SearchQuery>,
) -> JsonResult<Vec<Passage>> {
    with_settings(&host, |config| {
        let mut passages = Vec::new();
        for hit in block_on(operations::find(config, search, &[], MAX_PASSAGES))?.0 {
            passages.push(Passage {
                source: hit.source(config),
                path: hit.path.display().to_string(),
                place: hit.place,
                heading: hit.heading,
                text: hit.text,
                state: from_record(hit.state)?,
            });
        }
        Ok(passages)
    })
    .await
}
