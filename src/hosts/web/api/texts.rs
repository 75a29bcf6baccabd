//! The routes for the user's own `setting.yaml` and `AGENTS.md`.

use std::path::PathBuf;

use anyhow::Context;
use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};

use crate::config::{Config, Layers, Relay, check_name, read_bytes};
use crate::features::support::http::{ApiError, ApiResult, JsonResult};
use crate::hosts::web::view::ApiState;
use crate::system::fs::{find_named, replace_private};
use crate::system::text::choices;

/// The server reads the settings that start with one of these only once. Each run loads the others.
const READ_AT_START: [&str; 9] = [
    "web.",
    "team.",
    "cluster.",
    "channels.",
    "session.",
    "sitian.",
    "text.",
    "scheduler.enabled",
    "scheduler.max_inflight",
];

/// A team member's own file has no say in the settings that start with one of these.
const OF_THE_SERVER: [&str; 5] = ["web.", "team.", "cluster.", "channels.", "session.backend"];

choices!(TextName { Settings = "settings", Instructions = "instructions" });

/// The new text of a file.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Edit {
    pub text: String,
    /// The text that was edited, or null for a new file. If the file has changed since, the status is 409.
    pub was: Option<String>,
}

impl Edit {
    /// Keeps the file's encoding and line endings, and refuses to overwrite a change that anybody else has made.
    pub fn save(&self, config: &Config, file: &std::path::Path) -> ApiResult<()> {
        let bytes = read_bytes(file)?.unwrap_or_default();
        let decoder = config.settings.text.decoder;
        if !decoder.decode(&bytes).lines().eq(self.was.as_deref().unwrap_or_default().lines()) {
            let why = format!(
                "{} has changed since you opened it. Copy your text, and open it again.",
                config.home.show(file)
            );
            return Err(ApiError(StatusCode::CONFLICT, why));
        }
        let old = decoder.open(&bytes);
        let text = old.with_line_endings(&self.text);
        let bytes = old.encode(&text).unwrap_or(text.into_bytes());
        Ok(replace_private(file, &bytes).with_context(|| format!("cannot write {}", config.home.show(file)))?)
    }
}

fn path_of(config: &Config, name: TextName) -> PathBuf {
    match name {
        TextName::Settings => config.home.settings_file(),
        TextName::Instructions => {
            find_named(&config.home.root, &["AGENTS.md"]).unwrap_or(config.home.root.join("AGENTS.md"))
        }
    }
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct OwnText {
    text: String,
    path: String,
}

/// Gives the user's `setting.yaml` or `AGENTS.md`.
pub async fn show(State(threads): ApiState, Path(name): Path<TextName>) -> JsonResult<OwnText> {
    let config = threads.config();
    let file = path_of(config, name);
    let text = config.settings.text.decoder.decode(&read_bytes(&file)?.unwrap_or_default());
    Ok(Json(OwnText { text, path: config.home.show(&file) }))
}

#[derive(Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct TextSaved {
    warnings: Vec<String>,
    /// The changed settings that take effect only when the server is restarted.
    after_restart: Vec<String>,
}

/// Saves the user's `setting.yaml` or `AGENTS.md`.
pub async fn save(
    State(threads): ApiState,
    Path(name): Path<TextName>,
    Json(edit): Json<Edit>,
) -> JsonResult<TextSaved> {
    let file = path_of(threads.config(), name);
    let mut saved = TextSaved::default();
    if name == TextName::Settings {
        saved = check_settings(threads.config(), &edit, &file)?;
    }
    edit.save(threads.config(), &file)?;
    Ok(Json(saved))
}

fn check_settings(config: &Config, edit: &Edit, file: &std::path::Path) -> ApiResult<TextSaved> {
    let mut saved = TextSaved::default();
    let new = Layers::of_text(&edit.text, file, &mut saved.warnings)?;
    new.settings()?;
    let old = Layers::of_text(edit.was.as_deref().unwrap_or_default(), file, &mut Vec::new()).ok();
    for (key, value, _) in new.active() {
        if old.as_ref().is_some_and(|old| old.get(key).is_ok_and(|old| old == *value)) {
            continue;
        }
        if Relay::of(&config.env).is_some() && OF_THE_SERVER.iter().any(|start| key.starts_with(start)) {
            return Err(ApiError::bad_request(format!(
                "only whoever runs this server can change {key}. Leave it out."
            )));
        }
        check_name(&config.home, key, value.as_str().unwrap_or_default())?;
        let is_in_effect = config.layers.get(key).is_ok_and(|running| running == *value);
        // The daemon notices by itself that it is switched off.
        let is_switched_off = key == "scheduler.enabled" && *value == false;
        if READ_AT_START.iter().any(|start| key.starts_with(start)) && !is_in_effect && !is_switched_off {
            saved.after_restart.push(key.to_owned());
        }
    }
    Ok(saved)
}
