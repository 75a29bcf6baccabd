//! The settings of what serves others: the web, a team, a cluster of workers and chat apps.

use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;

use super::settings::{amount, at_least};
use super::{Backend, ConfigError, Settings};
use crate::system::net::NatsAddress;

/// The variables that hold the secrets of these.
pub const SECRETS: [&str; 4] =
    ["TELEGRAM_BOT_TOKEN", "FEISHU_APP_SECRET", "WECOM_WEBHOOK_KEY", "KONGMING_CLUSTER_NATS_URL"];

#[derive(Clone, Deserialize)]
pub struct WebSettings {
    pub host: String,
    pub port: u16,
    pub server_origin: Option<String>,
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
    pub network: bool,
    pub readable: Vec<PathBuf>,
}

#[derive(Clone, Deserialize)]
pub struct ClusterSettings {
    nats_url: Option<String>,
    name: String,
    #[serde(deserialize_with = "at_least::<2, _>")]
    lease_seconds: u32,
    #[serde(deserialize_with = "at_least::<1, _>")]
    replicas: u32,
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

impl Settings {
    /// Given a NATS server, that holds the sessions, unless they are to be kept nowhere.
    pub(super) fn join_cluster(&mut self) -> Result<(), ConfigError> {
        let ClusterSettings { nats_url, name, lease_seconds, replicas, .. } = &self.cluster;
        let Some(url) = nats_url.as_ref().filter(|url| !url.trim().is_empty()) else {
            let lack = "session.backend is nats, and cluster.nats_url names no server. Set it, or choose file.";
            return if self.session.backend == Backend::Nats { Err(ConfigError(lack.to_owned())) } else { Ok(()) };
        };
        if !cfg!(feature = "cluster") {
            return Err(super::left_out("cluster", "The setting cluster.nats_url"));
        }
        let address = NatsAddress::new(url, name, Duration::from_secs((*lease_seconds).into()), *replicas as usize);
        self.session.nats = Some(address.map_err(ConfigError)?);
        if self.session.backend != Backend::Memory {
            self.session.backend = Backend::Nats;
        }
        Ok(())
    }

    /// The cluster, if runs go to its workers.
    pub fn workers(&self) -> Option<&NatsAddress> {
        self.session.nats.as_ref().filter(|_| self.session.backend == Backend::Nats)
    }
}
