//! The settings of what is not code: documents, slides, images and the desktop.

use std::time::Duration;

use serde::Deserialize;

use super::deserializers::{at_least, timeout};

#[derive(Clone, Deserialize)]
pub struct DocumentSettings {
    #[serde(deserialize_with = "timeout")]
    pub timeout_seconds: Duration,
    #[serde(deserialize_with = "at_least::<64, _>")]
    pub max_memory_mib: u32,
    #[serde(deserialize_with = "at_least::<1, _>")]
    pub max_unpacked_mib: u32,
    pub converter: Option<String>,
    #[serde(deserialize_with = "timeout")]
    pub converter_timeout_seconds: Duration,
    pub embedding_preset_id: Option<String>,
    #[serde(deserialize_with = "at_least::<64, _>")]
    pub embedding_max_tokens: u32,
}

#[derive(Clone, Deserialize)]
pub struct SlideSettings {
    pub theme: Option<String>,
    pub template: Option<String>,
}

#[derive(Clone, Deserialize)]
pub struct ImageSettings {
    pub preset_id: Option<String>,
    pub size: Option<String>,
}

#[derive(Clone, Deserialize)]
pub struct ComputerSettings {
    pub enabled: bool,
    pub display: Option<String>,
}
