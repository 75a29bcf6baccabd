//! Models that a team's server shares with a member, who learns neither their keys nor their addresses.

use serde::{Deserialize, Serialize};

use super::preset::Quirks;
use super::{ConfigError, KeyHeader, Preset, Protocol, Relay, read_bytes};
use crate::kernel::Pricing;

#[derive(Serialize, Deserialize)]
pub struct SharedPreset {
    id: String,
    model: String,
    protocol: Protocol,
    window: u64,
    pricing: Option<Pricing>,
    images: bool,
}

pub(super) fn read_presets(relay: &Relay) -> Result<Vec<Preset>, ConfigError> {
    let base_url = crate::system::net::parse("http://team.invalid").map_err(ConfigError)?;
    let preset = |shared: SharedPreset| Preset {
        provider_id: shared.id.clone(),
        provider_name: "Team".to_owned(),
        id: shared.id,
        is_default: true,
        model: shared.model,
        protocol: shared.protocol,
        base_url: base_url.clone(),
        key_variables: Vec::new(),
        key_header: KeyHeader::Bearer,
        headers: Default::default(),
        declared_window: Some(shared.window),
        max_tokens: None,
        temperature: None,
        reasoning: None,
        pricing: shared.pricing,
        quirks: Quirks { images: shared.images, ..Quirks::default() },
        search: None,
        relay: Some(relay.clone()),
    };

    let file = relay.presets_file();
    let bytes = read_bytes(&file)?.unwrap_or_default();
    let shared: Vec<SharedPreset> =
        serde_json::from_slice(&bytes).map_err(|why| ConfigError(format!("{}: {why}.", file.display())))?;
    Ok(shared.into_iter().map(preset).collect())
}

impl From<&Preset> for SharedPreset {
    fn from(preset: &Preset) -> Self {
        let Preset { id, model, protocol, pricing, quirks, .. } = preset.clone();
        Self { id, model, protocol, window: preset.window(), pricing, images: quirks.images }
    }
}
