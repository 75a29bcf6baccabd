//! The routes for what a page needs to know at its start, the usage report and the ports of running apps.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::{Query, State};
use serde::{Deserialize, Serialize};

use crate::agent::sessions::{Grouping, Ledger};
use crate::config::{ApprovalMode, Choices, Config, Effort, Guest, Preset, Words};
use crate::conversation::commands;
use crate::features::support::http::{ApiError, JsonResult, with_settings};
use crate::hosts::web::view::ApiState;
use crate::kernel::Tally;

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct OverviewQuery {
    /// The language of the commands' help: `en` or `zh`.
    lang: Option<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Overview {
    version: &'static str,
    folder: String,
    preset: String,
    presets: Vec<ListedPreset>,
    efforts: &'static [&'static str],
    backends: Vec<&'static str>,
    approval: ApprovalMode,
    approvals: &'static [&'static str],
    commands: Vec<ListedCommand>,
    /// Why no run could start now, or null if one could.
    unready: Option<String>,
    max_upload_mib: u32,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct ListedPreset {
    id: String,
    model: String,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct ListedCommand {
    name: &'static str,
    arguments: &'static str,
    help: String,
}

/// Lists what can be chosen and typed.
///
/// It answers even when the settings are broken, so that the user can repair them.
pub async fn overview(State(threads): ApiState, Query(query): Query<OverviewQuery>) -> JsonResult<Overview> {
    let loaded = Choices::default().load(threads.config());
    let config = loaded.as_ref().unwrap_or(threads.config());
    let unready = match loaded.as_ref().map(Config::model) {
        Err(broken) => Some(broken.to_string()),
        Ok(Err(no_model)) if config.settings.guest.name.is_none() => Some(no_model.to_string()),
        Ok(_) => threads.readiness().await.err().map(|why| why.0),
    };
    let settings = &config.settings;
    let words = query.lang.map_or(config.words(), |lang| Words::of_locale(&lang));
    let is_usable =
        |preset: &&Preset| preset.id == settings.model.preset_id || config.model_named(&preset.id, None).is_ok();
    let presets = config.catalog.presets().iter().filter(is_usable);
    let commands = commands::all().filter(|command| command.name != "quit").map(|command| ListedCommand {
        name: command.name,
        arguments: command.argument,
        help: words.get(&format!("slash.{}", command.name)).to_owned(),
    });
    Ok(Json(Overview {
        version: env!("CARGO_PKG_VERSION"),
        folder: config.home.show(&config.cwd),
        preset: settings.model.preset_id.clone(),
        presets: presets.map(|preset| ListedPreset { id: preset.id.clone(), model: preset.model.clone() }).collect(),
        efforts: Effort::WORDS,
        backends: [&[Choices::OWN_BACKEND], Guest::WORDS].concat(),
        approval: settings.approval.mode,
        approvals: ApprovalMode::WORDS,
        commands: commands.collect(),
        unready,
        max_upload_mib: threads.config().settings.web.max_upload_mib,
    }))
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct UsageQuery {
    days: Option<u32>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct UsageReport {
    #[serde(flatten)]
    total: Tally,
    /// The same usage, grouped by day, model, purpose and session.
    by: BTreeMap<Grouping, BTreeMap<String, Tally>>,
}

/// Gives the tokens and the cost of the last days, or of all days.
pub async fn usage(State(threads): ApiState, Query(UsageQuery { days }): Query<UsageQuery>) -> JsonResult<UsageReport> {
    if days == Some(0) {
        return Err(ApiError::bad_request("days is at least 1. Leave it out for all of them."));
    }
    with_settings(threads.config(), move |config| {
        let report = Ledger::new(&config.home.root).report(days, None)?;
        Ok(UsageReport { total: report.total, by: report.by })
    })
    .await
}

/// Lists the TCP ports on which the agent's commands and services listen. Only Linux tells.
pub async fn ports(_: ApiState) -> JsonResult<Vec<u16>> {
    Ok(Json(tokio::task::spawn_blocking(crate::system::process::served_ports).await?))
}
