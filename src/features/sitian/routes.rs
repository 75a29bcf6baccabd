//! The routes for Sitian's work items.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, State};
use axum::routing::{delete, get};
use serde_json::{Value, json};

use super::{Files, Scope, observer};
use crate::config::Config;
use crate::features::support::http::{Answer, HostConfig, block_on, with_settings};

pub fn routes() -> Router<Arc<Config>> {
    Router::new().route("/api/sitian", get(sitian).post(scan)).route("/api/sitian/{id}", delete(dismiss))
}

fn findings(files: &Files) -> Answer<Value> {
    let state = files.state()?;
    Ok(json!({"items": state.open().collect::<Vec<_>>(), "skipped": state.risks, "analysis": files.analysis(&state)?}))
}

async fn sitian(State(host): HostConfig) -> Answer {
    with_settings(&host, |config| findings(&Files::new(config)?)).await
}

async fn scan(State(host): HostConfig) -> Answer {
    with_settings(&host, |config| {
        let files = Files::new(config)?;
        block_on(observer::scan(config, &files, Scope::All))?;
        findings(&files)
    })
    .await
}

async fn dismiss(State(host): HostConfig, Path(id): Path<String>) -> Answer {
    with_settings(&host, move |config| Ok(json!(super::dismiss(config, &Files::new(config)?, &id)?))).await
}
