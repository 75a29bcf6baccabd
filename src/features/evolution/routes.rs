//! The routes for lessons.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::json;

use super::Lessons;
use super::slash::act;
use crate::config::Config;
use crate::features::support::http::{Answer, ApiError, Asked, HostConfig, with_settings};
use crate::system::text::choices;

pub fn routes() -> Router<Arc<Config>> {
    Router::new().route("/api/lessons", get(lessons)).route("/api/lessons/{id}", post(decide))
}

async fn lessons(State(host): HostConfig) -> Answer {
    with_settings(&host, |config| {
        let listed = Lessons::new(config).all().map_err(ApiError::refused)?.into_iter().rev().map(|lesson| {
            let mut record = json!(lesson);
            record["is_open"] = lesson.is_open().into();
            record
        });
        Ok(listed.collect())
    })
    .await
}

choices!(Verdict { Accept = "accept", Memory = "memory", Skill = "skill", Ignore = "ignore", Revert = "revert" });

async fn decide(State(host): HostConfig, Path(id): Path<String>, Json(asked): Json<Asked<Verdict>>) -> Answer {
    let decide = move |config: &Config| act(config, asked.action.as_str(), &id).map_err(ApiError::refused);
    with_settings(&host, move |config| Ok(json!({"text": decide(config)?}))).await
}
