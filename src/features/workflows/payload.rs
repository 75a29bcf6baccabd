//! Reads and validates the fields of a payload, including the settings that every mode takes.

use std::ops::RangeInclusive;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// The fields that every mode takes.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub model: Option<String>,
    max_concurrency: Option<usize>,
    pub workflow_timeout_seconds: Option<u32>,
    limits: Option<Box<Settings>>,
}

impl Settings {
    pub fn read(payload: &Value) -> Result<Self, String> {
        let mut settings: Self = deserialize(payload)?;
        let limits = settings.limits.take().unwrap_or_default();
        settings.max_concurrency = settings.max_concurrency.or(limits.max_concurrency);
        settings.workflow_timeout_seconds = settings.workflow_timeout_seconds.or(limits.workflow_timeout_seconds);
        check_range("max_concurrency", settings.concurrency(), 1..=256)?;
        Ok(settings)
    }

    pub fn concurrency(&self) -> usize {
        self.max_concurrency.unwrap_or(4)
    }
}

pub fn deserialize<T: DeserializeOwned>(value: &Value) -> Result<T, String> {
    serde_path_to_error::deserialize(value).map_err(|error| error.to_string().trim_start_matches(".: ").to_owned())
}

pub fn check_range(name: &str, value: usize, range: RangeInclusive<usize>) -> Result<(), String> {
    if range.contains(&value) {
        return Ok(());
    }
    Err(format!("{name} must be from {} to {}, not {value}", range.start(), range.end()))
}

pub fn required(name: &str, text: &str) -> Result<(), String> {
    if text.trim().is_empty() { Err(format!("\"{name}\" is missing or empty")) } else { Ok(()) }
}
