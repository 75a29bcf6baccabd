//! The routes for Sitian's work items.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, State};
use axum::routing::{delete, get};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Files, Scope, observer};
use crate::config::Config;
use crate::features::support::http::{ApiResult, HostConfig, JsonResult, block_on, from_record, with_settings};

pub fn routes() -> Router<Arc<Config>> {
    Router::new().route("/api/sitian", get(show).post(scan)).route("/api/sitian/{id}", delete(dismiss))
}

#[cfg(test)]
pub fn describe(api: &mut crate::features::support::openapi::ApiDescription) {
    api.route("get", "/api/sitian", show);
    api.route("post", "/api/sitian", scan);
    api.route("delete", "/api/sitian/{id}", dismiss);
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Scan {
    items: Vec<WorkItem>,
    /// What could not be read.
    skipped: Vec<String>,
    analysis: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
struct WorkItem {
    id: String,
    title: String,
    status: WorkItemStatus,
    /// One of `high`, `medium` and `low`.
    priority: String,
    thread_ids: Vec<String>,
    project_paths: Vec<String>,
    next_actions: Vec<String>,
    finding: Finding,
    #[serde(flatten)]
    other: Map<String, Value>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
enum WorkItemStatus {
    Blocked,
    Active,
    Dismissed,
    Closed,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Finding {
    evidence: Vec<String>,
    #[serde(flatten)]
    other: Map<String, Value>,
}

fn last_scan(files: &Files) -> ApiResult<Scan> {
    let state = files.state()?;
    let items = state.open().map(from_record).collect::<ApiResult<_>>()?;
    let analysis = files.analysis(&state)?;
    Ok(Scan { items, skipped: state.risks, analysis })
}

/// Gives what the last scan found.
///
/// Send `/sitian ID` to a thread to work on an item.
async fn show(State(host): HostConfig) -> JsonResult<Scan> {
    with_settings(&host, |config| last_scan(&Files::new(config)?)).await
}

/// Scans now.
async fn scan(State(host): HostConfig) -> JsonResult<Scan> {
    with_settings(&host, |config| {
        let files = Files::new(config)?;
        block_on(observer::scan(config, &files, Scope::All))?;
        last_scan(&files)
    })
    .await
}

/// Dismisses an item.
async fn dismiss(State(host): HostConfig, Path(id): Path<String>) -> JsonResult<WorkItem> {
    with_settings(&host, move |config| from_record(super::dismiss(config, &Files::new(config)?, &id)?)).await
}
