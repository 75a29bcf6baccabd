//! The routes for lessons.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::LessonStore;
use super::slash::apply_decision;
use crate::config::Config;
use crate::features::support::http::{ActionRequest, ApiError, HostConfig, JsonResult, from_record, with_settings};
use crate::system::text::choices;

pub fn routes() -> Router<Arc<Config>> {
    Router::new().route("/api/lessons", get(list)).route("/api/lessons/{id}", post(decide))
}

#[cfg(test)]
pub fn describe(api: &mut crate::features::support::openapi::ApiDescription) {
    api.route("get", "/api/lessons", list);
    api.route("post", "/api/lessons/{id}", decide);
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Lesson {
    nutrient_id: String,
    /// One of `memory`, `workflow` and `error`.
    kind: String,
    title: String,
    content: String,
    confidence: f64,
    /// The words from the conversation that support the lesson.
    evidence: String,
    source_session_id: String,
    /// What the user has decided, or `open`.
    #[serde(default)]
    status: String,
    /// Whether the lesson still waits for a decision.
    #[serde(default)]
    is_open: bool,
    #[serde(flatten)]
    other: Map<String, Value>,
}

/// Lists the lessons, newest first.
async fn list(State(host): HostConfig) -> JsonResult<Vec<Lesson>> {
    with_settings(&host, |config| {
        let stored = LessonStore::new(config).all().map_err(ApiError::bad_request)?;
        stored.iter().rev().map(|lesson| Ok(Lesson { is_open: lesson.is_open(), ..from_record(lesson)? })).collect()
    })
    .await
}

choices!(LessonAction { Accept = "accept", Memory = "memory", Skill = "skill", Ignore = "ignore", Revert = "revert" });

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct LessonDecided {
    /// Tells the user what was done.
    text: String,
}

/// Decides on a lesson.
async fn decide(
    State(host): HostConfig,
    Path(id): Path<String>,
    Json(request): Json<ActionRequest<LessonAction>>,
) -> JsonResult<LessonDecided> {
    with_settings(&host, move |config| {
        let text = apply_decision(config, request.action.as_str(), &id).map_err(ApiError::bad_request)?;
        Ok(LessonDecided { text })
    })
    .await
}
