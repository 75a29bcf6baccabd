//! The settings of features that work while the user is away: schedules, Sitian, memory and evolution.

use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use super::deserializers::{amount, at_least, seconds, timeout};

#[derive(Clone, Deserialize)]
pub struct SchedulerSettings {
    pub enabled: bool,
    #[serde(deserialize_with = "at_least::<1, _>")]
    pub max_inflight: u32,
    pub default_timezone: Option<String>,
    #[serde(deserialize_with = "at_least::<1, _>")]
    pub default_max_turns: u32,
    #[serde(deserialize_with = "amount")]
    pub daily_max_cost: Option<f64>,
    #[serde(deserialize_with = "at_least::<0, _>")]
    pub daily_max_tokens: u32,
    #[serde(deserialize_with = "seconds")]
    pub approval_wait_seconds: Duration,
    pub retry_after_seconds: Vec<u32>,
    pub deliver_command: Option<String>,
    pub deliver_webhook: Option<String>,
}

#[derive(Clone, Deserialize)]
pub struct SitianSettings {
    pub sources: Vec<Value>,
    #[serde(deserialize_with = "at_least::<1, _>")]
    pub default_scan_interval_sec: u32,
    pub output_subdir: Option<String>,
    pub greet: bool,
    pub scanner: ScannerSettings,
    pub analyzer: AnalyzerSettings,
}

#[derive(Clone, Deserialize)]
pub struct ScannerSettings {
    #[serde(deserialize_with = "at_least::<1, _>")]
    pub recent_session_window_days: u32,
    #[serde(deserialize_with = "at_least::<1, _>")]
    pub session_message_max_chars: u32,
}

#[derive(Clone, Deserialize)]
pub struct AnalyzerSettings {
    pub enabled: bool,
    pub preset_id: Option<String>,
    #[serde(deserialize_with = "at_least::<1, _>")]
    pub max_context_chars: u32,
}

#[derive(Clone, Deserialize)]
pub struct EvolutionSettings {
    pub memory: MemorySettings,
    pub learning: LearningSettings,
}

#[derive(Clone, Deserialize)]
pub struct MemorySettings {
    pub enabled: bool,
    pub root_path: PathBuf,
    pub inject_prompt: bool,
}

#[derive(Clone, Deserialize)]
pub struct LearningSettings {
    pub enabled: bool,
    pub root_path: PathBuf,
    pub preset_id: Option<String>,
    pub auto_trigger_enabled: bool,
    #[serde(deserialize_with = "at_least::<1, _>")]
    pub every_n_runs: u32,
    pub auto_apply: bool,
    #[serde(deserialize_with = "at_least::<1, _>")]
    pub max_history_messages: u32,
    #[serde(deserialize_with = "at_least::<1, _>")]
    pub max_nutrients: u32,
    pub nutrient_confidence_threshold: f64,
    #[serde(deserialize_with = "timeout")]
    pub review_timeout_seconds: Duration,
}
