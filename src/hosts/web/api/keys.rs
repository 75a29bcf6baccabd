//! The routes for a team member's own API keys. A key can be set and removed, and is never given out.

use axum::Json;
use axum::extract::{Path, State};
use serde::{Deserialize, Serialize};

use crate::config::{OwnKey, own_keys, remove_key, store_key};
use crate::features::support::http::{ApiError, Done, JsonResult, with_settings};
use crate::hosts::web::view::ApiState;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ListedKey {
    name: String,
    provider: String,
    is_set: bool,
}

/// Lists the providers for which a team member may set a key of their own.
pub async fn list(State(threads): ApiState) -> JsonResult<Vec<ListedKey>> {
    with_settings(threads.config(), |config| {
        let listed =
            |OwnKey { provider, variable: name }| ListedKey { is_set: config.env.get(&name).is_some(), name, provider };
        Ok(own_keys(&config.env)?.into_iter().map(listed).collect())
    })
    .await
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct NewKey {
    /// Null removes the key.
    key: Option<String>,
}

/// Sets or removes one of those keys.
pub async fn set(State(threads): ApiState, Path(name): Path<String>, Json(new): Json<NewKey>) -> JsonResult<Done> {
    with_settings(threads.config(), move |config| {
        if own_keys(&config.env)?.iter().all(|key| key.variable != name) {
            return Err(ApiError::not_found("the team takes no such key."));
        }
        match new.key {
            Some(key) => store_key(&config.env.file, &name, key.trim())?,
            None => remove_key(&config.env.file, &name)?,
        }
        Ok(Done {})
    })
    .await
}
