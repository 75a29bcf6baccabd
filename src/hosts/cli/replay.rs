//! `kongming replay`: watch a session again.

use std::path::Path;

use clap::Args;

use crate::agent::sessions::{Log, Store, decode};
use crate::config::flags::LocationFlags;
use crate::config::{Config, ConfigError};
use crate::hosts::tui::Playback;
use crate::system::console;

const MAX_LOG_MIB: u64 = 1024;

#[derive(Args)]
pub struct Replay {
    /// A session's id, the start of that, or its title; or a log file, such as an eval's
    session: String,
    /// Times the recorded pace; 0 prints it all at once
    #[arg(long, value_name = "N", default_value_t = 1.0)]
    speed: f64,
    /// Show tool results in full
    #[arg(short, long)]
    verbose: bool,
    /// Show the model's reasoning
    #[arg(long)]
    show_reasoning: bool,
    #[command(flatten)]
    place: LocationFlags,
}

impl Replay {
    pub async fn execute(self) -> anyhow::Result<u8> {
        if self.speed.is_nan() || self.speed < 0.0 {
            anyhow::bail!(ConfigError("--speed takes 0 or more.".to_owned()));
        }
        let config = self.place.load()?;
        let Log { entries, warning } = self.log(&config)?;
        if let Some(warning) = &warning {
            console::warn(warning);
        }
        let Self { speed, verbose, show_reasoning, .. } = self;
        Playback { speed, verbose, show_reasoning }.play(&entries, &config)?;
        Ok(0)
    }

    fn log(&self, config: &Config) -> anyhow::Result<Log> {
        let name = &self.session;
        if !name.to_lowercase().ends_with(".jsonl") {
            let store = Store::new(&config.settings.session);
            return Ok(store.read(&crate::conversation::commands::session::find(&store, name)?)?);
        }
        let bytes = crate::system::fs::read_file(&config.home.expand(Path::new(name)), MAX_LOG_MIB);
        let log = decode(&bytes.map_err(|error| ConfigError(format!("cannot read {name}: {error}.")))?, name.clone())?;
        anyhow::ensure!(!log.entries.is_empty(), ConfigError(format!("{name} is not the log of a session.")));
        Ok(log)
    }
}
