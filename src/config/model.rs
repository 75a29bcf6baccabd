//! Chooses a preset, and applies the settings and its key to it.

use std::time::Duration;

use reqwest::header::HeaderMap;
use serde_json::Value;

use super::reasoning::Reasoning;
use super::{Config, ConfigError, Effort, Preset, Source, merge};
use crate::kernel::Pricing;

/// The preset id that leaves the choice to kongming.
pub const AUTO: &str = "auto";

/// A local model may read a long prompt for this long before its first token.
const SLOW_MODEL_TIMEOUT: Duration = Duration::from_secs(1800);

/// All that a provider needs to talk to a preset.
#[derive(Clone)]
pub struct Model {
    pub preset: Preset,
    pub key: Option<String>,
    pub headers: HeaderMap,
    pub effort: Option<Effort>,
    /// Reasoning, temperature and quirks, to merge into each request.
    pub body_patch: Value,
    pub stream: bool,
    pub read_timeout: Duration,
}

impl Model {
    fn resolve(preset: Preset, effort: Option<Effort>, config: &Config) -> Result<Self, ConfigError> {
        let key_file = config.home.show(&config.env.file);
        if preset.relay.is_some() && preset.missing_key(&config.env).is_some() {
            return Err(ConfigError(format!("\"{}\" needs a key of your own. Add one in the settings.", preset.id)));
        }
        if let Some(name) = preset.missing_key(&config.env) {
            return Err(ConfigError(format!(
                "{name} is not set (preset \"{}\"). Add it to {key_file}, or run kongming init.",
                preset.id
            )));
        }
        let key = preset.key(&config.env);
        if let Some((name, key)) = key
            && !key.chars().all(|c| c.is_ascii_graphic())
        {
            return Err(ConfigError(format!(
                "{name} holds a space or a non-ASCII character, so it is not a key. Copy it again into {key_file}."
            )));
        }
        let key = key.map(|(_, key)| key.to_owned());

        let reasoning = preset.reasoning.clone().unwrap_or_else(|| Reasoning::usual_for(preset.protocol));
        let effort = effort.or(reasoning.default_effort);
        let mut body_patch = serde_json::json!({});
        if let Some(temperature) = preset.temperature {
            body_patch["temperature"] = temperature.into();
        }
        if let Some(effort) = effort {
            let patch = reasoning
                .patch(effort)
                .map_err(|problem| ConfigError(format!("preset \"{}\" {problem}.", preset.id)))?;
            merge(&mut body_patch, &patch);
        }
        merge(&mut body_patch, &preset.quirks.body_patch);

        let stream = &config.settings.stream;
        let is_slow = preset.is_on_local_network() || !stream.enabled;
        let is_set = *config.layers.source("stream.read_timeout") != Source::BuiltIn;
        let read_timeout = if is_slow && !is_set { SLOW_MODEL_TIMEOUT } else { stream.read_timeout };
        let headers = preset.resolved_headers(&config.env)?;
        Ok(Self { preset, key, headers, effort, body_patch, stream: stream.enabled, read_timeout })
    }
}

impl Config {
    /// The model that the settings select.
    pub fn model(&self) -> Result<Model, ConfigError> {
        self.model_named(&self.settings.model.preset_id, self.settings.model.reasoning_effort)
    }

    pub fn model_named(&self, preset_id: &str, effort: Option<Effort>) -> Result<Model, ConfigError> {
        let preset =
            if preset_id.eq_ignore_ascii_case(AUTO) { self.auto_preset()? } else { self.catalog.preset(preset_id)? };
        Model::resolve(preset, effort, self)
    }

    /// The preset that describes pictures for this one, if this one cannot see them. Unless the user has named one, it is
    /// the cheapest at the same address, so that pictures go to nobody whom the user has not chosen.
    pub fn describer_for(&self, preset: &Preset) -> Option<String> {
        if preset.quirks.images || self.settings.guest.name.is_some() {
            return None;
        }
        // A team's member does not know the addresses of its models.
        let is_beside = |it: &&Preset| it.quirks.images && it.base_url == preset.base_url && it.relay.is_none();
        let beside = || self.keyed_presets().into_iter().find(is_beside).map(|other| other.id.clone());
        let is_blind = |id: &String| self.catalog.preset(id).is_ok_and(|named| !named.quirks.images);
        self.settings.model.vision_preset_id.clone().filter(|id| !is_blind(id)).or_else(beside)
    }

    fn auto_preset(&self) -> Result<Preset, ConfigError> {
        if let Some(chosen) = &self.auto_choice {
            return self.catalog.preset(chosen);
        }
        match self.keyed_presets().first() {
            Some(&cheapest) => Ok(cheapest.clone()),
            None => Err(ConfigError(
                "the preset auto chooses among presets that have a key, and none has. Run kongming init.".to_owned(),
            )),
        }
    }

    /// The presets that have a key, cheapest first at ten input tokens to one of output. Unpriced ones come last.
    pub fn keyed_presets(&self) -> Vec<&Preset> {
        let price = |preset: &Preset| preset.pricing.as_ref().map_or(f64::INFINITY, Pricing::for_comparison);
        let is_lent = |preset: &Preset| preset.relay.is_some() && preset.key_variables.is_empty();
        let has_key = |preset: &&Preset| preset.key(&self.env).is_some() || is_lent(preset);
        let mut keyed: Vec<&Preset> = self.catalog.presets().iter().filter(has_key).collect();
        keyed.sort_by(|a, b| price(a).total_cmp(&price(b)));
        keyed
    }
}
