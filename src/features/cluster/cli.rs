//! `kongming worker`: does a cluster's runs.

use clap::Args;
use serde_json::json;

use super::worker;
use crate::config::flags::LocationFlags;
use crate::config::{Config, ConfigError};
use crate::features::cluster::agent_run;
use crate::system::console;
use crate::system::process::Signals;

#[derive(Args)]
pub struct Worker {
    /// The NATS server, in place of cluster.nats_url
    #[arg(long, value_name = "URL")]
    nats_url: Option<String>,
    #[command(flatten)]
    place: LocationFlags,
}

impl Worker {
    pub async fn execute(self) -> anyhow::Result<u8> {
        let mut overrides = self.place.overrides();
        overrides.flags.extend(self.nats_url.map(|url| ("cluster.nats_url", json!(url), "--nats-url")));
        let config = Config::load(&overrides)?;
        for warning in &config.warnings {
            console::warn(warning);
        }

        let no_server = "a worker takes its jobs from a NATS server. Set cluster.nats_url, or pass --nats-url. \
            On one machine none is needed: `kongming serve` and `kongming daemon` do their own runs.";
        let address = config.settings.workers().ok_or(ConfigError(no_server.to_owned()))?;
        let mut signals = Signals::listen()?;
        crate::system::process::allow_many_files();
        worker::serve(&config, address, agent_run::work, console::note, signals.next()).await?;
        Ok(0)
    }
}
