//! One person's API. It asks for no login: only the front can reach it.

mod away;
mod documents;
mod files;
mod skills;
mod texts;
mod threads;

use std::sync::Arc;

use axum::extract::{Query, State};
use axum::routing::{delete, get, post};
use axum::{Json, Router, middleware};
use serde::Deserialize;
use serde_json::{Value, json};

use super::error::{Answer, ApiError, in_json};
use crate::agent::sessions::Ledger;
use crate::config::{ApprovalMode, Config, Effort, Guest, Preset, Words};
use crate::conversation::commands::REGISTRY;
use crate::conversation::threads::{Choices, Threads};

type ApiState = State<Arc<Threads>>;

pub fn routes(threads: Arc<Threads>) -> Router {
    Router::new()
        .route("/api/overview", get(overview))
        .route("/api/events", get(threads::changes))
        .route("/api/threads", get(threads::list).post(threads::create))
        .route("/api/threads/{id}", get(threads::show).patch(threads::choose).delete(threads::delete))
        .route("/api/threads/{id}/events", get(threads::events))
        .route("/api/threads/{id}/messages", post(threads::submit))
        .route("/api/threads/{id}/interrupt", post(threads::interrupt))
        .route("/api/threads/{id}/files", get(files::list))
        .route("/api/threads/{id}/text", get(files::text))
        .route("/api/threads/{id}/download", get(files::download))
        .route("/api/threads/{id}/zip", get(files::zip))
        .route("/api/threads/{id}/uploads", post(files::upload))
        .route("/api/questions", get(threads::questions))
        .route("/api/questions/{id}", post(threads::answer))
        .route("/api/workflows", get(away::workflows))
        .route("/api/workflows/{id}", get(away::workflow))
        .route("/api/workflows/{id}/cancel", post(away::cancel_workflow))
        .route("/api/schedules", get(away::schedules).post(away::add_schedule))
        .route("/api/schedules/{id}", get(away::schedule).post(away::change_schedule))
        .route("/api/results", get(away::results).post(away::read_results))
        .route("/api/sitian", get(away::sitian).post(away::scan))
        .route("/api/sitian/{id}", delete(away::dismiss))
        .route("/api/lessons", get(away::lessons))
        .route("/api/lessons/{id}", post(away::decide))
        .route("/api/documents", get(documents::list).post(documents::add).delete(documents::remove))
        .route("/api/passages", get(documents::search))
        .route("/api/usage", get(usage))
        .route("/api/skills", get(skills::list))
        .route("/api/skills/{name}", get(skills::show).put(skills::save).post(skills::change))
        .route("/api/skills/{name}/diff", get(skills::diff))
        .route("/api/texts/{name}", get(texts::show).put(texts::save))
        .layer(middleware::map_response(in_json))
        .with_state(threads)
}

/// Does slow work with today's settings, away from the thread that streams.
async fn aside(threads: &Threads, work: impl FnOnce(&Config) -> Answer<Value> + Send + 'static) -> Answer {
    let host = threads.config.clone();
    tokio::task::spawn_blocking(move || work(&Choices::default().load(&host)?).map(Json)).await?
}

/// For work that is [`aside`] already.
fn wait<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Handle::current().block_on(work)
}

#[derive(Deserialize)]
struct Language {
    lang: Option<String>,
}

/// It answers also when the settings are broken, so that they can be mended.
async fn overview(State(threads): ApiState, Query(Language { lang }): Query<Language>) -> Answer {
    let loaded = Choices::default().load(&threads.config);
    let config = loaded.as_ref().unwrap_or(&threads.config);
    let unready = match loaded.as_ref().map(Config::model) {
        Err(broken) => Some(broken.to_string()),
        Ok(Err(lack)) if config.settings.guest.name.is_none() => Some(lack.to_string()),
        Ok(_) => threads.readiness().await.err().map(|why| why.0),
    };
    let (settings, words) = (&config.settings, lang.map_or(config.words(), |lang| Words::of_locale(&lang)));
    let is_usable =
        |preset: &&Preset| preset.id == settings.model.preset_id || config.model_named(&preset.id, None).is_ok();
    let presets = config.catalog.presets().iter().filter(is_usable).map(|it| json!({"id": it.id, "model": it.model}));
    let commands = REGISTRY.iter().filter(|slash| slash.name != "quit").map(|slash| {
        json!({"name": slash.name, "arguments": slash.argument, "help": words.get(&format!("slash.{}", slash.name))})
    });
    Ok(Json(json!({
        "version": env!("CARGO_PKG_VERSION"),
        "folder": config.home.show(&config.cwd),
        "preset": settings.model.preset_id,
        "presets": presets.collect::<Value>(),
        "efforts": Effort::WORDS,
        "backends": ([&[Choices::OWN_BACKEND], Guest::WORDS].concat()),
        "approval": settings.approval.mode,
        "approvals": ApprovalMode::WORDS,
        "commands": commands.collect::<Value>(),
        "unready": unready,
        "max_upload_mib": threads.config.settings.web.max_upload_mib,
    })))
}

#[derive(Deserialize)]
struct Period {
    days: Option<u32>,
}

async fn usage(State(threads): ApiState, Query(Period { days }): Query<Period>) -> Answer {
    if days == Some(0) {
        return Err(ApiError::refused("days is at least 1. Leave it out for all of them."));
    }
    aside(&threads, move |config| Ok(json!(Ledger::new(&config.home.root).report(days, None)?))).await
}
