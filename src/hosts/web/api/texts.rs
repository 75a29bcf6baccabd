//! The person's own `setting.yaml` and `AGENTS.md`.

use std::path::PathBuf;

use anyhow::Context;
use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use serde::Deserialize;
use serde_json::json;

use super::ApiState;
use crate::config::{Config, Layers, read_bytes};
use crate::features::support::http::{Answer, ApiError};
use crate::system::fs::{find_named, replace_private};
use crate::system::text::choices;

choices!(Name { Settings = "settings", Instructions = "instructions" });

#[derive(Deserialize)]
pub struct Edit {
    pub text: String,
    /// The text that was edited.
    was: Option<String>,
}

impl Edit {
    /// Keeps the file's encoding and line endings, and anybody else's change.
    pub fn store(&self, config: &Config, file: &std::path::Path) -> Answer<()> {
        let (bytes, decoder) = (read_bytes(file)?.unwrap_or_default(), config.settings.text.decoder);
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

fn file(config: &Config, name: Name) -> PathBuf {
    match name {
        Name::Settings => config.home.settings_file(),
        Name::Instructions => {
            find_named(&config.home.root, &["AGENTS.md"]).unwrap_or(config.home.root.join("AGENTS.md"))
        }
    }
}

pub async fn show(State(threads): ApiState, Path(name): Path<Name>) -> Answer {
    let (config, file) = (threads.config(), file(threads.config(), name));
    let text = config.settings.text.decoder.decode(&read_bytes(&file)?.unwrap_or_default());
    Ok(Json(json!({"text": text, "path": config.home.show(&file)})))
}

pub async fn save(State(threads): ApiState, Path(name): Path<Name>, Json(edit): Json<Edit>) -> Answer {
    let file = file(threads.config(), name);
    let warnings = if name == Name::Settings { Layers::check(&edit.text, &file)? } else { Vec::new() };
    edit.store(threads.config(), &file)?;
    Ok(Json(json!({"warnings": warnings})))
}
