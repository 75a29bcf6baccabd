//! The routes for scheduled tasks and their results.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::routing::get;
use axum::{Json, Router};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::operations::{Change, Schedules};
use super::runs::RunStatus;
use super::task::{Lifecycle, Trust};
use super::{Draft, when};
use crate::config::Config;
use crate::features::support::http::{ActionRequest, ApiError, HostConfig, JsonResult, from_record, with_settings};

pub fn routes() -> Router<Arc<Config>> {
    Router::new()
        .route("/api/schedules", get(list).post(add))
        .route("/api/schedules/{id}", get(show).post(change).patch(edit))
        .route("/api/results", get(results).post(mark_results_read))
}

#[cfg(test)]
pub fn describe(api: &mut crate::features::support::openapi::ApiDescription) {
    api.route("get", "/api/schedules", list);
    api.route("post", "/api/schedules", add);
    api.route("get", "/api/schedules/{id}", show);
    api.route("post", "/api/schedules/{id}", change);
    api.route("patch", "/api/schedules/{id}", edit);
    api.route("get", "/api/results", results);
    api.route("post", "/api/results", mark_results_read);
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Task {
    next_runs: Vec<String>,
    task_id: String,
    name: String,
    lifecycle: Lifecycle,
    trigger: TaskTrigger,
    policy: Map<String, Value>,
    target: TaskTarget,
    next_run_at: Option<String>,
    last_run_at: Option<String>,
    preset_id: Option<String>,
    /// Null means the daemon's folder.
    folder: Option<String>,
    #[serde(flatten)]
    other: Map<String, Value>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct TaskTrigger {
    trigger_type: when::Kind,
    expr: String,
    /// Null means the system's time zone.
    timezone: Option<String>,
    #[serde(flatten)]
    other: Map<String, Value>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct TaskTarget {
    input_text: String,
    #[serde(flatten)]
    other: Map<String, Value>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct TaskRun {
    run_id: String,
    task_id: String,
    name: String,
    status: RunStatus,
    scheduled_for: Option<String>,
    started_at: Option<String>,
    finished_at: Option<String>,
    session_id: Option<String>,
    final_message_excerpt: Option<String>,
    error_message: Option<String>,
    #[serde(flatten)]
    other: Map<String, Value>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct TaskList {
    tasks: Vec<ListedTask>,
    warnings: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct ListedTask {
    task_id: String,
    name: String,
    next_run_at: Option<String>,
    last_run_at: Option<String>,
    lifecycle: Lifecycle,
    when: String,
    /// The status of the last run of a task that has no more ahead, unless that run went well.
    unfinished: Option<RunStatus>,
}

/// Lists the tasks.
async fn list(State(host): HostConfig) -> JsonResult<TaskList> {
    with_settings(&host, |config| {
        let mut schedules = Schedules::open(config)?;
        let tasks = from_record(schedules.list().json)?;
        Ok(TaskList { tasks, warnings: schedules.warnings })
    })
    .await
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct NewTask {
    when: String,
    prompt: String,
    name: Option<String>,
    preset: Option<String>,
    timezone: Option<String>,
    /// With `trust`, it may change files and run commands in the sandbox without asking.
    approval: Option<Trust>,
}

/// Adds a task.
async fn add(State(host): HostConfig, Json(task): Json<NewTask>) -> JsonResult<Task> {
    let NewTask { when, prompt, name, preset, timezone, approval: trust } = task;
    let draft = Draft { when: Some(when), prompt: Some(prompt), name, preset, timezone, trust, ..Draft::default() };
    with_settings(&host, |config| from_record(Schedules::open(config)?.add(draft, None)?.json)).await
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct TaskEdit {
    when: Option<String>,
    prompt: Option<String>,
    name: Option<String>,
    preset: Option<String>,
    timezone: Option<String>,
    approval: Option<Trust>,
}

/// Edits a task, which keeps its history. What is left out stays as it is.
async fn edit(State(host): HostConfig, Path(id): Path<String>, Json(edit): Json<TaskEdit>) -> JsonResult<Task> {
    let TaskEdit { when, prompt, name, preset, timezone, approval: trust } = edit;
    let draft = Draft { when, prompt, name, preset, timezone, trust, ..Draft::default() };
    with_settings(&host, move |config| {
        from_record(Schedules::open(config)?.edit(&id, |task| draft.apply(config, task))?.json)
    })
    .await
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct TaskWithRuns {
    task: Task,
    runs: Vec<TaskRun>,
}

/// Gives a task and its runs, oldest first.
async fn show(State(host): HostConfig, Path(id): Path<String>) -> JsonResult<TaskWithRuns> {
    with_settings(&host, move |config| {
        let mut schedules = Schedules::open(config)?;
        let task = schedules.show(&id).map_err(|why| ApiError::not_found(why.0))?.json;
        Ok(TaskWithRuns { task: from_record(task)?, runs: from_record(schedules.runs(&id)?.json)? })
    })
    .await
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
enum TaskAction {
    Pause,
    Resume,
    RunNow,
    Cancel,
    Remove,
}

/// Changes a task.
async fn change(
    State(host): HostConfig,
    Path(id): Path<String>,
    Json(request): Json<ActionRequest<TaskAction>>,
) -> JsonResult<Task> {
    let change = match request.action {
        TaskAction::Pause => Change::Pause,
        TaskAction::Resume => Change::Resume,
        TaskAction::RunNow => Change::RunNow,
        TaskAction::Cancel => Change::Cancel,
        TaskAction::Remove => Change::Remove,
    };
    with_settings(&host, move |config| from_record(Schedules::open(config)?.change(&id, change)?.json)).await
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Results {
    unread: Vec<TaskRun>,
    read: Vec<TaskRun>,
}

/// Gives the results of scheduled runs.
async fn results(State(host): HostConfig) -> JsonResult<Results> {
    with_settings(&host, |config| {
        let schedules = Schedules::open(config)?;
        Ok(Results {
            unread: from_record(schedules.unread()?.json)?,
            read: from_record(schedules.inbox_again()?.json)?,
        })
    })
    .await
}

/// Marks the results of scheduled runs as read.
async fn mark_results_read(State(host): HostConfig) -> JsonResult<Results> {
    with_settings(&host, |config| {
        let read = from_record(Schedules::open(config)?.inbox()?.json)?;
        Ok(Results { unread: Vec::new(), read })
    })
    .await
}
