//! The models that a team's members may use.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::json;

use crate::agent::providers::HttpProvider;
use crate::config::{Config, ConfigError, Effort, Model, Preset, Relay, SharedPreset};
use crate::kernel::Provider;
use crate::system::fs::replace_private;

pub struct Models {
    /// The first preset is the team's default.
    presets: Vec<Preset>,
    /// The presets that members may use with a key of their own.
    for_own_keys: Vec<Preset>,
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
        let mut for_own_keys = Vec::new();
        for id in &config.settings.team.own_keys {
            let named = config.catalog.preset(id).map_err(|why| ConfigError(format!("team.own_keys: {why}")))?;
            let takes_key = |it: &&Preset| it.provider_id == named.provider_id && !it.key_variables.is_empty();
            for_own_keys.extend(config.catalog.presets().iter().filter(takes_key).cloned());
        }
        Ok(Self { presets, for_own_keys, providers: Mutex::default() })
    }

    pub fn preset(&self, id: &str) -> Option<&Preset> {
        self.presets.iter().find(|preset| preset.id == id)
    }

    /// Writes the files from which a member's process learns the presets and the server's settings.
    pub fn write_relay_files(&self, config: &Config, relay: &Relay) -> anyhow::Result<()> {
        let takes_own_key = |preset: &Preset| self.for_own_keys.iter().any(|it| it.id == preset.id);
        let lent = self.presets.iter().map(|preset| SharedPreset::new(preset, true, takes_own_key(preset)));
        let others = self.for_own_keys.iter().filter(|preset| self.preset(&preset.id).is_none());
        let shared: Vec<SharedPreset> = lent.chain(others.map(|it| SharedPreset::new(it, false, true))).collect();
        replace_private(&relay.presets_file(), &serde_json::to_vec(&shared)?)?;
        let settings = json!({
            "model": {"preset_id": self.presets.first().map(|preset| &preset.id)},
            "web": {"max_upload_mib": config.settings.web.max_upload_mib},
        });
        Ok(replace_private(&relay.folder.join("setting.yaml"), serde_yaml::to_string(&settings)?.as_bytes())?)
    }

    /// The model of a preset with a member's key in place of the team's, if the team allows that.
    pub fn with_own_key(&self, config: &Config, id: &str, effort: Option<Effort>, key: &str) -> Option<Model> {
        let variable = self.for_own_keys.iter().find(|preset| preset.id == id)?.key_variables.first()?;
        let mut config = config.clone();
        config.env.set_override(variable, key);
        config.model_named(id, effort).ok()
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
