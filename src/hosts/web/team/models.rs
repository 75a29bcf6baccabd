//! The models that a team's members may use.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::json;

use crate::agent::providers::HttpProvider;
use crate::config::{Config, ConfigError, Effort, Preset, Relay, SharedPreset};
use crate::kernel::Provider;
use crate::system::fs::replace_private;

pub struct Models {
    /// The first preset is the team's default.
    presets: Vec<Preset>,
    /// One provider is kept for each preset and effort, so that calls share its connections.
    providers: Mutex<HashMap<String, Arc<dyn Provider>>>,
}

impl Models {
    pub fn new(config: &Config) -> Result<Self, ConfigError> {
        let mut presets = vec![config.model()?.preset];
        for id in &config.settings.team.presets {
            let model = config.model_named(id, None).map_err(|why| ConfigError(format!("team.presets: {why}")))?;
            if presets.iter().all(|known| known.id != model.preset.id) {
                presets.push(model.preset);
            }
        }
        Ok(Self { presets, providers: Mutex::default() })
    }

    pub fn preset(&self, id: &str) -> Option<&Preset> {
        self.presets.iter().find(|preset| preset.id == id)
    }

    /// Writes the files from which a member's process learns the presets and the server's settings.
    pub fn write_relay_files(&self, config: &Config, relay: &Relay) -> anyhow::Result<()> {
        let shared: Vec<SharedPreset> = self.presets.iter().map(SharedPreset::from).collect();
        replace_private(&relay.presets_file(), &serde_json::to_vec(&shared)?)?;
        let settings = json!({
            "model": {"preset_id": self.presets.first().map(|preset| &preset.id)},
            "web": {"max_upload_mib": config.settings.web.max_upload_mib},
        });
        Ok(replace_private(&relay.folder.join("setting.yaml"), serde_yaml::to_string(&settings)?.as_bytes())?)
    }

    pub fn provider(
        &self,
        config: &Config,
        id: &str,
        effort: Option<Effort>,
    ) -> Result<Arc<dyn Provider>, ConfigError> {
        let mut known = self.providers.lock().unwrap_or_else(PoisonError::into_inner);
        let model = config.model_named(id, effort)?;
        let new = || Arc::new(HttpProvider::new(model, config.redactor(), None)) as Arc<dyn Provider>;
        let first = known.entry(format!("{id} {effort:?}")).or_insert_with(new);
        Ok(first.sibling().unwrap_or(first.clone()))
    }
}
