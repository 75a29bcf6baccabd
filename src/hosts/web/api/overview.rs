//! What a page needs to know at its start, and the usage report.

use axum::Json;
use axum::extract::{Query, State};
use serde::Deserialize;
use serde_json::{Value, json};

use super::ApiState;
use crate::agent::sessions::Ledger;
use crate::config::{ApprovalMode, Choices, Config, Effort, Guest, Preset, Words};
use crate::conversation::commands;
use crate::features::support::http::{Answer, ApiError, with_settings};

#[derive(Deserialize)]
pub struct Language {
    lang: Option<String>,
}

/// It answers also when the settings are broken, so that they can be mended.
pub async fn overview(State(threads): ApiState, Query(Language { lang }): Query<Language>) -> Answer {
    let loaded = Choices::default().load(threads.config());
    let config = loaded.as_ref().unwrap_or(threads.config());
    let unready = match loaded.as_ref().map(Config::model) {
        Err(broken) => Some(broken.to_string()),
        Ok(Err(lack)) if config.settings.guest.name.is_none() => Some(lack.to_string()),
        Ok(_) => threads.readiness().await.err().map(|why| why.0),
    };
    let (settings, words) = (&config.settings, lang.map_or(config.words(), |lang| Words::of_locale(&lang)));
    let is_usable =
        |preset: &&Preset| preset.id == settings.model.preset_id || config.model_named(&preset.id, None).is_ok();
    let presets = config.catalog.presets().iter().filter(is_usable).map(|it| json!({"id": it.id, "model": it.model}));
    let commands = commands::all().filter(|slash| slash.name != "quit").map(|slash| {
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
        "max_upload_mib": threads.config().settings.web.max_upload_mib,
    })))
}

#[derive(Deserialize)]
pub struct Period {
    days: Option<u32>,
}

pub async fn usage(State(threads): ApiState, Query(Period { days }): Query<Period>) -> Answer {
    if days == Some(0) {
        return Err(ApiError::refused("days is at least 1. Leave it out for all of them."));
    }
    with_settings(threads.config(), move |config| Ok(json!(Ledger::new(&config.home.root).report(days, None)?))).await
}
