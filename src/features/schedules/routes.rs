//! The routes for scheduled tasks and their results.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::routing::get;
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::json;

use super::operations::{Change, Draft, Schedules};
use crate::config::Config;
use crate::features::support::http::{Answer, ApiError, Asked, HostConfig, with_settings};

pub fn routes() -> Router<Arc<Config>> {
    Router::new()
        .route("/api/schedules", get(schedules).post(add_schedule))
        .route("/api/schedules/{id}", get(schedule).post(change_schedule))
        .route("/api/results", get(results).post(read_results))
}

async fn schedules(State(host): HostConfig) -> Answer {
    with_settings(&host, |config| {
        let mut schedules = Schedules::open(config)?;
        Ok(json!({"tasks": schedules.list().json, "warnings": schedules.warnings}))
    })
    .await
}

#[derive(Deserialize)]
struct NewTask {
    when: String,
    prompt: String,
    name: Option<String>,
    preset: Option<String>,
    timezone: Option<String>,
}

async fn add_schedule(State(host): HostConfig, Json(task): Json<NewTask>) -> Answer {
    let NewTask { when, prompt, name, preset, timezone } = task;
    let draft = Draft { when, prompt, name, preset, timezone, ..Draft::default() };
    with_settings(&host, |config| Ok(Schedules::open(config)?.add(draft, None)?.json)).await
}

async fn schedule(State(host): HostConfig, Path(id): Path<String>) -> Answer {
    with_settings(&host, move |config| {
        let mut schedules = Schedules::open(config)?;
        let task = schedules.show(&id).map_err(|why| ApiError::unknown(why.0))?.json;
        Ok(json!({"task": task, "runs": schedules.runs(&id)?.json}))
    })
    .await
}

async fn change_schedule(State(host): HostConfig, Path(id): Path<String>, Json(asked): Json<Asked<Change>>) -> Answer {
    with_settings(&host, move |config| Ok(Schedules::open(config)?.change(&id, asked.action)?.json)).await
}

async fn results(State(host): HostConfig) -> Answer {
    with_settings(&host, |config| {
        let schedules = Schedules::open(config)?;
        Ok(json!({"unread": schedules.unread()?.json, "read": schedules.inbox_again()?.json}))
    })
    .await
}

async fn read_results(State(host): HostConfig) -> Answer {
    with_settings(&host, |config| Ok(json!({"unread": [], "read": Schedules::open(config)?.inbox()?.json}))).await
}
