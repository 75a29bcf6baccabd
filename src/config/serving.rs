//! The settings for serving other people: the web, a team, a cluster of workers and chat apps.

use std::path::PathBuf;

use serde::Deserialize;

use super::Rule;
use super::deserializers::{amount, at_least, hosts};

/// The variables that hold the secrets of the chat apps and the cluster.
pub const SECRETS: [&str; 4] =
    ["TELEGRAM_BOT_TOKEN", "FEISHU_APP_SECRET", "WECOM_WEBHOOK_KEY", "KONGMING_CLUSTER_NATS_URL"];

#[derive(Clone, Deserialize)]
pub struct WebSettings {
    pub host: String,
    pub port: u16,
    pub server_origin: Option<String>,
    pub app_port: u16,
    pub app_origin: Option<String>,
    #[serde(deserialize_with = "at_least::<1, _>")]
    pub max_upload_mib: u32,
    #[serde(deserialize_with = "at_least::<1, _>")]
    pub requests_per_minute: u32,
}

#[derive(Clone, Deserialize)]
pub struct TeamSettings {
    pub sign_up: bool,
    pub presets: Vec<String>,
    #[serde(deserialize_with = "amount")]
    pub daily_max_cost: Option<f64>,
    #[serde(deserialize_with = "at_least::<0, _>")]
    pub daily_max_tokens: u32,
    pub own_keys: Vec<String>,
    #[serde(deserialize_with = "at_least::<0, _>")]
    pub max_disk_mib: u32,
    #[serde(deserialize_with = "at_least::<0, _>")]
    pub max_processes: u32,
    pub network: bool,
    /// Each is a `network` rule.
    #[serde(deserialize_with = "hosts")]
    pub hosts: Vec<Rule>,
    pub readable: Vec<PathBuf>,
}

#[derive(Clone, Deserialize)]
pub struct ClusterSettings {
    pub(super) nats_url: Option<String>,
    pub(super) name: String,
    #[serde(deserialize_with = "at_least::<2, _>")]
    pub(super) lease_seconds: u32,
    #[serde(deserialize_with = "at_least::<1, _>")]
    pub(super) replicas: u32,
    #[serde(deserialize_with = "at_least::<1, _>")]
    pub worker_slots: u32,
}

#[derive(Clone, Deserialize)]
pub struct ChannelSettings {
    pub telegram: ChatAppSettings,
    pub feishu: ChatAppSettings,
    pub wecom: ChatAppSettings,
}

#[derive(Clone, Deserialize)]
pub struct ChatAppSettings {
    pub enabled: bool,
    pub api_url: String,
}

impl ChannelSettings {
    pub fn has_any(&self) -> bool {
        self.telegram.enabled || self.feishu.enabled || self.wecom.enabled
    }
}
