//! The routes for workflows.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, Query, State};
use axum::routing::{get, post};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{modes, store};
use crate::config::Config;
use crate::features::support::http::{ApiError, Done, HostConfig, JsonResult, from_record, with_settings};
use crate::kernel::SessionId;

const MAX_LISTED_RUNS: usize = 200;

pub fn routes() -> Router<Arc<Config>> {
    Router::new()
        .route("/api/workflows", get(list))
        .route("/api/workflows/{id}", get(show))
        .route("/api/workflows/{id}/cancel", post(cancel))
}

#[cfg(test)]
pub fn describe(api: &mut crate::features::support::openapi::ApiDescription) {
    api.route("get", "/api/workflows", list);
    api.route("get", "/api/workflows/{id}", show);
    api.route("post", "/api/workflows/{id}/cancel", cancel);
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct WorkflowList {
    modes: Vec<WorkflowMode>,
    runs: Vec<WorkflowRun>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct WorkflowMode {
    name: &'static str,
    description: &'static str,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct WorkflowRun {
    workflow_id: String,
    mode: String,
    status: store::State,
    dir: String,
    created_ms: u64,
    workspace: String,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct WorkflowQuery {
    /// Lists only the runs that this thread started or resumed last.
    thread: Option<SessionId>,
}

/// Lists the modes and the latest 200 runs.
///
/// Send `/workflow MODE TASK` to a thread to start a run.
async fn list(State(host): HostConfig, Query(query): Query<WorkflowQuery>) -> JsonResult<WorkflowList> {
    with_settings(&host, move |config| {
        let mut all = store::manifests(&config.workflows_folder());
        all.retain(|run| query.thread.is_none() || run.session_id == query.thread);
        let runs: Vec<Value> = all.iter().take(MAX_LISTED_RUNS).map(store::Manifest::summary).collect();
        let modes = modes::summaries().map(|(name, description)| WorkflowMode { name, description }).collect();
        Ok(WorkflowList { modes, runs: from_record(runs)? })
    })
    .await
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct WorkflowReport {
    #[serde(flatten)]
    run: WorkflowRun,
    /// An object whose shape depends on the mode, or null if the run has no result yet.
    result: Value,
    report: String,
    /// What the run was asked to do, in the form that its mode takes.
    #[serde(skip_deserializing)]
    task: Value,
    #[serde(skip_deserializing)]
    steps: Vec<store::WorkflowStep>,
}

/// Gives a run and its report.
async fn show(State(host): HostConfig, Path(id): Path<String>) -> JsonResult<WorkflowReport> {
    with_settings(&host, move |config| {
        let manifest = store::Manifest::open(&config.workflows_folder(), &id).map_err(ApiError::not_found)?;
        let report = from_record(manifest.with_result())?;
        Ok(WorkflowReport { steps: manifest.steps(), task: manifest.payload, ..report })
    })
    .await
}

/// Cancels a run.
async fn cancel(State(host): HostConfig, Path(id): Path<String>) -> JsonResult<Done> {
    with_settings(&host, move |config| {
        store::cancel(&config.workflows_folder(), &id).map_err(ApiError::bad_request)?;
        Ok(Done {})
    })
    .await
}
