//! Models that a team's server shares with a member, who learns neither the team's keys nor their addresses.

use serde::{Deserialize, Serialize};

use super::preset::Quirks;
use super::{ConfigError, Environment, KeyHeader, Preset, Protocol, Relay, read_bytes};
use crate::kernel::Pricing;

#[derive(Serialize, Deserialize)]
pub struct SharedPreset {
    id: String,
    model: String,
    protocol: Protocol,
    window: u64,
    pricing: Option<Pricing>,
    images: bool,
    /// Whether the team pays for it.
    is_lent: bool,
    /// Set if members may use it with a key of their own.
    own_key: Option<OwnKey>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct OwnKey {
    pub provider: String,
    /// The variable in the member's `.env`.
    pub variable: String,
}

fn read(relay: &Relay) -> Result<Vec<SharedPreset>, ConfigError> {
    let file = relay.presets_file();
    let bytes = read_bytes(&file)?.unwrap_or_default();
    serde_json::from_slice(&bytes).map_err(|why| ConfigError(format!("{}: {why}.", file.display())))
}

/// The keys that this team member may set. Anybody else has none.
pub fn own_keys(env: &Environment) -> Result<Vec<OwnKey>, ConfigError> {
    let presets = Relay::of(env).as_ref().map(read).transpose()?.unwrap_or_default();
    let mut keys: Vec<OwnKey> = presets.into_iter().filter_map(|preset| preset.own_key).collect();
    keys.sort_by(|a, b| a.variable.cmp(&b.variable));
    keys.dedup_by(|a, b| a.variable == b.variable);
    Ok(keys)
}

pub(super) fn read_presets(relay: &Relay, env: &Environment) -> Result<Vec<Preset>, ConfigError> {
    let base_url = crate::system::net::parse("http://team.invalid").map_err(ConfigError)?;
    let preset = |shared: SharedPreset| Preset {
        provider_id: shared.id.clone(),
        provider_name: "Team".to_owned(),
        id: shared.id,
        is_default: true,
        model: shared.model,
        protocol: shared.protocol,
        base_url: base_url.clone(),
        // A preset that the team lends needs no key, and takes the member's if they have set one.
        key_variables: Vec::from_iter(
            shared.own_key.map(|key| key.variable).filter(|name| !shared.is_lent || env.get(name).is_some()),
        ),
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
    Ok(read(relay)?.into_iter().map(preset).collect())
}

impl SharedPreset {
    pub fn new(preset: &Preset, is_lent: bool, takes_own_key: bool) -> Self {
        let Preset { id, model, protocol, pricing, quirks, provider_name, key_variables, .. } = preset.clone();
        let variable = key_variables.into_iter().next().filter(|_| takes_own_key);
        let own_key = variable.map(|variable| OwnKey { provider: provider_name, variable });
        Self { id, model, protocol, window: preset.window(), pricing, images: quirks.images, is_lent, own_key }
    }
}
