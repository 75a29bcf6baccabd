//! The routes for workflows.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, State};
use axum::routing::{get, post};
use serde_json::{Value, json};

use super::{modes, store};
use crate::config::Config;
use crate::features::support::http::{Answer, ApiError, HostConfig, with_settings};

const LISTED_RUNS: usize = 200;

pub fn routes() -> Router<Arc<Config>> {
    Router::new()
        .route("/api/workflows", get(workflows))
        .route("/api/workflows/{id}", get(workflow))
        .route("/api/workflows/{id}/cancel", post(cancel_workflow))
}

async fn workflows(State(host): HostConfig) -> Answer {
    with_settings(&host, |config| {
        let mut runs = store::list(&config.workflows_folder());
        runs.truncate(LISTED_RUNS);
        let modes: Value =
            modes::summaries().map(|(name, description)| json!({"name": name, "description": description})).collect();
        Ok(json!({"modes": modes, "runs": runs}))
    })
    .await
}

async fn workflow(State(host): HostConfig, Path(id): Path<String>) -> Answer {
    with_settings(&host, move |config| store::show(&config.workflows_folder(), &id).map_err(ApiError::unknown)).await
}

async fn cancel_workflow(State(host): HostConfig, Path(id): Path<String>) -> Answer {
    let cancel = move |config: &Config| store::cancel(&config.workflows_folder(), &id).map_err(ApiError::refused);
    with_settings(&host, move |config| cancel(config).map(|()| json!({}))).await
}
