//! What the threads of one host share: the stored queue and choices, and the settings that they start from.

use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use super::op::Unavailable;
use super::queue::Queue;
use crate::agent::cluster::cluster;
use crate::config::{Choices, Config, ConfigError};

pub struct Shared {
    /// As it was at the host's start.
    pub config: Config,
    pub queue: Queue,
    /// The settings that were loaded last. Threads with the same choices share them, which is most of their memory.
    last_loaded: Mutex<Option<Loaded>>,
}

struct Loaded {
    choices: Choices,
    config: Config,
    /// The stamps of the settings files, taken before the files were read.
    stamps: Vec<Option<(u64, SystemTime)>>,
}

impl Shared {
    pub fn new(config: Config, queue: Queue) -> Self {
        Self { config, queue, last_loaded: Mutex::default() }
    }

    /// Returns the current settings, with the choices applied on top.
    pub fn load_config(&self, choices: &Choices) -> Result<Config, ConfigError> {
        let mut last = self.last_loaded.lock().unwrap_or_else(PoisonError::into_inner);
        let alike = last.as_ref().filter(|last| last.choices == *choices && last.config.cwd.is_dir());
        let stamps = alike.map(|last| last.config.stamps()).unwrap_or_default();
        if let Some(last) = alike.filter(|last| last.stamps == stamps) {
            return Ok(last.config.clone());
        }
        let config = choices.load(&self.config)?;
        *last = Some(Loaded { choices: choices.clone(), config: config.clone(), stamps });
        Ok(config)
    }

    /// An `Err` says why no run could start now.
    pub async fn readiness(&self) -> Result<(), Unavailable> {
        let Some(cluster) = cluster(&self.config) else { return Ok(()) };
        cluster.find_worker(&self.config).await.map_err(|why| Unavailable(format!("{why:#}")))
    }
}
