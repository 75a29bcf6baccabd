//! The routes for the user's own `setting.yaml` and `AGENTS.md`.

use std::path::PathBuf;

use anyhow::Context;
use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};

use crate::config::{Config, Layers, read_bytes};
use crate::features::support::http::{ApiError, ApiResult, JsonResult};
use crate::hosts::web::view::ApiState;
use crate::system::fs::{find_named, replace_private};
use crate::system::text::choices;

choices!(TextName { Settings = "settings", Instructions = "instructions" });

/// The new text of a file.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Edit {
    pub text: String,
    /// The text that was edited, or null for a new file. If the file has changed since, the status is 409.
    was: Option<String>,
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

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct TextSaved {
    warnings: Vec<String>,
}

/// Saves the user's `setting.yaml` or `AGENTS.md`.
pub async fn save(
    State(threads): ApiState,
    Path(name): Path<TextName>,
    Json(edit): Json<Edit>,
) -> JsonResult<TextSaved> {
    let file = path_of(threads.config(), name);
    let warnings = if name == TextName::Settings { Layers::check(&edit.text, &file)? } else { Vec::new() };
    edit.save(threads.config(), &file)?;
    Ok(Json(TextSaved { warnings }))
}
