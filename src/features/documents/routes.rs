//! The routes for the index of documents.

use std::cell::RefCell;
use std::path::PathBuf;

use axum::Json;
use axum::extract::{Query, State};
use serde::Deserialize;
use serde_json::json;

use crate::config::Config;
use crate::features::documents::index::{Index, Watcher};
use crate::features::documents::operations;
use crate::features::support::http::{Answer, HostConfig, block_on, with_settings};
use axum::Router;
use axum::routing::get;
use std::sync::Arc;

const MAX_WARNINGS: usize = 100;
const PASSAGES: usize = 20;

pub fn routes() -> Router<Arc<Config>> {
    Router::new().route("/api/documents", get(list).post(add).delete(remove)).route("/api/passages", get(search))
}

#[derive(Default)]
struct Warnings(RefCell<Vec<String>>);

impl Watcher for Warnings {
    fn begin(&self, _: &'static str, _: usize) {}

    fn advance(&self, _: usize) {}

    fn warn(&self, text: &str) {
        let mut all = self.0.borrow_mut();
        all.truncate(MAX_WARNINGS - 1);
        all.push(text.to_owned());
    }
}

pub async fn list(State(host): HostConfig) -> Answer {
    with_settings(&host, |config| Ok(json!(Index::new(config).list()?))).await
}

#[derive(Deserialize)]
pub struct Paths {
    paths: Vec<PathBuf>,
}

pub async fn add(State(host): HostConfig, Json(Paths { paths }): Json<Paths>) -> Answer {
    with_settings(&host, move |config| {
        let warnings = Warnings::default();
        let addition = block_on(operations::Addition::prepare(config, &paths, || ()))?;
        let (tally, ended) = block_on(addition.run(&warnings, false, std::future::pending::<()>()));
        ended?;
        Ok(json!({"tally": tally, "warnings": warnings.0.take()}))
    })
    .await
}

#[derive(Deserialize)]
pub struct One {
    path: PathBuf,
}

pub async fn remove(State(host): HostConfig, Query(One { path }): Query<One>) -> Answer {
    with_settings(&host, |config| Ok(json!({"removed": block_on(operations::remove(config, &[path], || ()))?}))).await
}

#[derive(Deserialize)]
pub struct Sought {
    search: String,
}

pub async fn search(State(host): HostConfig, Query(Sought { search }): Query<Sought>) -> Answer {
    with_settings(&host, |config| {
        let hits = block_on(operations::find(config, search, &[], PASSAGES))?.0.into_iter().map(|hit| {
            let mut record = json!(hit);
            record["source"] = hit.source(config).into();
            record
        });
        Ok(hits.collect())
    })
    .await
}
