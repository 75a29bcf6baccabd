//! What works while the person is away: workflows, schedules, Sitian and lessons.

use axum::Json;
use axum::extract::{Path, State};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{ApiState, aside, wait};
use crate::agent::observer;
use crate::config::Config;
use crate::conversation::commands::learning::act;
use crate::features::evolution::Lessons;
use crate::features::schedules::{Change, Draft, Schedules};
use crate::features::sitian::{self, Files, Scope};
use crate::features::workflows;
use crate::hosts::web::error::{Answer, ApiError};
use crate::system::text::choices;

const LISTED_RUNS: usize = 200;

#[derive(Deserialize)]
pub struct Asked<T> {
    action: T,
}

pub async fn workflows(State(threads): ApiState) -> Answer {
    aside(&threads, |config| {
        let (modes, mut runs) = (workflows::modes(), workflows::list(&config.workflows_folder()));
        let modes = modes.lines().filter_map(|line| line.split_once(": "));
        runs.truncate(LISTED_RUNS);
        let modes: Value = modes.map(|(name, description)| json!({"name": name, "description": description})).collect();
        Ok(json!({"modes": modes, "runs": runs}))
    })
    .await
}

pub async fn workflow(State(threads): ApiState, Path(id): Path<String>) -> Answer {
    aside(&threads, move |config| workflows::show(&config.workflows_folder(), &id).map_err(ApiError::unknown)).await
}

pub async fn cancel_workflow(State(threads): ApiState, Path(id): Path<String>) -> Answer {
    let cancel = move |config: &Config| workflows::cancel(&config.workflows_folder(), &id).map_err(ApiError::refused);
    aside(&threads, move |config| cancel(config).map(|()| json!({}))).await
}

pub async fn schedules(State(threads): ApiState) -> Answer {
    aside(&threads, |config| {
        let mut schedules = Schedules::open(config)?;
        Ok(json!({"tasks": schedules.list().json, "warnings": schedules.warnings}))
    })
    .await
}

#[derive(Deserialize)]
pub struct NewTask {
    when: String,
    prompt: String,
    name: Option<String>,
    preset: Option<String>,
    timezone: Option<String>,
}

pub async fn add_schedule(State(threads): ApiState, Json(task): Json<NewTask>) -> Answer {
    let NewTask { when, prompt, name, preset, timezone } = task;
    let draft = Draft { when, prompt, name, preset, timezone, ..Draft::default() };
    aside(&threads, |config| Ok(Schedules::open(config)?.add(draft, None)?.json)).await
}

pub async fn schedule(State(threads): ApiState, Path(id): Path<String>) -> Answer {
    aside(&threads, move |config| {
        let mut schedules = Schedules::open(config)?;
        let task = schedules.show(&id).map_err(|why| ApiError::unknown(why.0))?.json;
        Ok(json!({"task": task, "runs": schedules.runs(&id)?.json}))
    })
    .await
}

pub async fn change_schedule(
    State(threads): ApiState,
    Path(id): Path<String>,
    Json(asked): Json<Asked<Change>>,
) -> Answer {
    aside(&threads, move |config| Ok(Schedules::open(config)?.change(&id, asked.action)?.json)).await
}

pub async fn results(State(threads): ApiState) -> Answer {
    aside(&threads, |config| {
        let schedules = Schedules::open(config)?;
        Ok(json!({"unread": schedules.unread()?.json, "read": schedules.inbox_again()?.json}))
    })
    .await
}

pub async fn read_results(State(threads): ApiState) -> Answer {
    aside(&threads, |config| Ok(json!({"unread": [], "read": Schedules::open(config)?.inbox()?.json}))).await
}

fn findings(files: &Files) -> Answer<Value> {
    let state = files.state()?;
    Ok(json!({"items": state.open().collect::<Vec<_>>(), "skipped": state.risks, "analysis": files.analysis(&state)?}))
}

pub async fn sitian(State(threads): ApiState) -> Answer {
    aside(&threads, |config| findings(&Files::new(config)?)).await
}

pub async fn scan(State(threads): ApiState) -> Answer {
    aside(&threads, |config| {
        let files = Files::new(config)?;
        wait(observer::scan(config, &files, Scope::All))?;
        findings(&files)
    })
    .await
}

pub async fn dismiss(State(threads): ApiState, Path(id): Path<String>) -> Answer {
    aside(&threads, move |config| Ok(json!(sitian::dismiss(config, &Files::new(config)?, &id)?))).await
}

pub async fn lessons(State(threads): ApiState) -> Answer {
    aside(&threads, |config| {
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

pub async fn decide(State(threads): ApiState, Path(id): Path<String>, Json(asked): Json<Asked<Verdict>>) -> Answer {
    let decide = move |config: &Config| act(config, asked.action.as_str(), &id).map_err(ApiError::refused);
    aside(&threads, move |config| Ok(json!({"text": decide(config)?}))).await
}
