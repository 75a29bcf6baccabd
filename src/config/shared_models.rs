//! Models that a team's server lends to a member, who learns neither their keys nor their addresses.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::preset::Quirks;
use super::{ConfigError, Environment, KeyHeader, Preset, Protocol, read_bytes};
use crate::kernel::Pricing;

/// The folder through which they are lent.
#[derive(Clone)]
pub struct Relay {
    pub folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub struct SharedPreset {
    id: String,
    model: String,
    protocol: Protocol,
    window: u64,
    pricing: Option<Pricing>,
    images: bool,
}

impl Relay {
    pub const VARIABLE: &str = "KONGMING_RELAY";

    pub(super) fn of(env: &Environment) -> Option<Self> {
        env.get(Self::VARIABLE).map(|folder| Self { folder: folder.into() })
    }

    pub fn socket(&self) -> PathBuf {
        self.folder.join("models.sock")
    }

    pub fn presets_file(&self) -> PathBuf {
        self.folder.join("presets.json")
    }

    pub(super) fn presets(&self) -> Result<Vec<Preset>, ConfigError> {
        let base_url = crate::system::net::parse("http://team.invalid").map_err(ConfigError)?;
        let preset = |lent: SharedPreset| Preset {
            provider_id: lent.id.clone(),
            provider_name: "Team".to_owned(),
            id: lent.id,
            is_default: true,
            model: lent.model,
            protocol: lent.protocol,
            base_url: base_url.clone(),
            key_variables: Vec::new(),
            key_header: KeyHeader::Bearer,
            headers: Default::default(),
            declared_window: Some(lent.window),
            max_tokens: None,
            temperature: None,
            reasoning: None,
            pricing: lent.pricing,
            quirks: Quirks { images: lent.images, ..Quirks::default() },
            relay: Some(self.clone()),
        };
        let file = self.presets_file();
        let lent = serde_json::from_slice::<Vec<SharedPreset>>(&read_bytes(&file)?.unwrap_or_default());
        Ok(lent.map_err(|why| ConfigError(format!("{}: {why}.", file.display())))?.into_iter().map(preset).collect())
    }
}

impl From<&Preset> for SharedPreset {
    fn from(preset: &Preset) -> Self {
        let Preset { id, model, protocol, pricing, quirks, .. } = preset.clone();
        Self { id, model, protocol, window: preset.window(), pricing, images: quirks.images }
    }
}
