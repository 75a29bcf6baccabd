//! The index of documents.

use std::cell::RefCell;
use std::path::PathBuf;

use axum::Json;
use axum::extract::{Query, State};
use serde::Deserialize;
use serde_json::json;

use super::{ApiState, aside, wait};
use crate::conversation::commands::documents;
use crate::features::documents::index::{Index, Watcher};
use crate::hosts::web::error::Answer;

const MAX_WARNINGS: usize = 100;
const PASSAGES: usize = 20;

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

pub async fn list(State(threads): ApiState) -> Answer {
    aside(&threads, |config| Ok(json!(Index::new(config).list()?))).await
}

#[derive(Deserialize)]
pub struct Paths {
    paths: Vec<PathBuf>,
}

pub async fn add(State(threads): ApiState, Json(Paths { paths }): Json<Paths>) -> Answer {
    aside(&threads, move |config| {
        let warnings = Warnings::default();
        let addition = wait(documents::Addition::prepare(config, &paths, || ()))?;
        let (tally, ended) = wait(addition.run(&warnings, false, std::future::pending::<()>()));
        ended?;
        Ok(json!({"tally": tally, "warnings": warnings.0.take()}))
    })
    .await
}

#[derive(Deserialize)]
pub struct One {
    path: PathBuf,
}

pub async fn remove(State(threads): ApiState, Query(One { path }): Query<One>) -> Answer {
    aside(&threads, |config| Ok(json!({"removed": wait(documents::remove(config, &[path], || ()))?}))).await
}

#[derive(Deserialize)]
pub struct Sought {
    search: String,
}

pub async fn search(State(threads): ApiState, Query(Sought { search }): Query<Sought>) -> Answer {
    aside(&threads, |config| {
        let hits = wait(documents::find(config, search, &[], PASSAGES))?.0.into_iter().map(|hit| {
            let mut record = json!(hit);
            record["source"] = hit.source(config).into();
            record
        });
        Ok(hits.collect())
    })
    .await
}
