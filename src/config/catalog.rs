//! The model catalog: `model-providers.yaml`, built in and overlaid by the home's.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::deserializers::{text_map, unquoted};
use super::preset::{Quirks, SearchRequest};
use super::reasoning::Reasoning;
use super::{ConfigError, Environment, Home, KeyHeader, Preset, Protocol, Relay, shared_models, yaml};
use crate::kernel::Pricing;
use crate::system::text::{built_in, did_you_mean};

/// The preset of a scripted model.
pub const SCRIPTED_PRESET: &str = "fixture";
const VERSION: u64 = 2;

/// Fields that only the Python kongming-agent uses.
const IGNORED_FIELDS: [&str; 7] =
    ["display_name", "region_label", "description", "logo_text", "match_keywords", "match_hosts", "timeout_seconds"];

#[derive(Default, Deserialize)]
struct CatalogFile {
    #[serde(default, deserialize_with = "unquoted")]
    version: Option<u64>,
    providers: Option<Vec<ProviderEntry>>,
    #[serde(flatten)]
    other: Map<String, Value>,
}

#[derive(Deserialize)]
struct ProviderEntry {
    provider_id: String,
    default_preset_id: Option<String>,
    display_name: Option<String>,
    protocol: Protocol,
    default_base_url: Option<String>,
    default_api_key_env: Option<String>,
    fallback_api_key_envs: Option<Vec<String>>,
    default_api_key_header: Option<KeyHeader>,
    #[serde(default, deserialize_with = "text_map")]
    headers: BTreeMap<String, String>,
    request_defaults: Option<RequestDefaults>,
    quirks: Option<Quirks>,
    search: Option<SearchRequest>,
    models: Vec<ModelEntry>,
    #[serde(flatten)]
    other: Map<String, Value>,
}

#[derive(Deserialize)]
struct ModelEntry {
    preset_id: String,
    model: String,
    base_url: Option<String>,
    api_key_env: Option<String>,
    fallback_api_key_envs: Option<Vec<String>>,
    api_key_header: Option<KeyHeader>,
    #[serde(default, deserialize_with = "text_map")]
    headers: BTreeMap<String, String>,
    #[serde(default, deserialize_with = "unquoted")]
    context_window_tokens: Option<std::num::NonZeroU64>,
    request_defaults: Option<RequestDefaults>,
    reasoning: Option<Reasoning>,
    pricing: Option<Pricing>,
    search: Option<SearchRequest>,
    quirks: Option<Quirks>,
    #[serde(flatten)]
    other: Map<String, Value>,
}

#[derive(Clone, Default, Deserialize)]
struct RequestDefaults {
    #[serde(default, deserialize_with = "unquoted")]
    max_tokens: Option<std::num::NonZeroU64>,
    #[serde(default, deserialize_with = "unquoted")]
    temperature: Option<f64>,
    #[serde(flatten)]
    other: Map<String, Value>,
}

#[derive(Clone)]
pub struct Catalog {
    presets: Arc<Vec<Preset>>,
    /// The variables that hold the presets' keys, each named once.
    pub(super) secret_variables: Arc<[String]>,
    /// The windows that local servers have reported, by preset.
    pub windows: std::collections::HashMap<String, u64>,
}

impl Catalog {
    pub fn load(home: &Home, env: &Environment, warnings: &mut Vec<String>) -> Result<Self, ConfigError> {
        let mut presets = match Relay::of(env) {
            Some(relay) => shared_models::read_presets(&relay, env)?,
            None => presets_of(built_in!("model-providers"), Path::new("the built-in catalog"), warnings)?,
        };

        if Relay::of(env).is_none() {
            presets.extend(presets_in_environment(env, &presets, warnings));
        }

        let named = env.get("KONGMING_MODEL_PROVIDER_CATALOG").map(|path| home.expand(path.as_ref()));
        if let Some(missing) = named.as_ref().filter(|path| !path.exists()) {
            warnings.push(format!("KONGMING_MODEL_PROVIDER_CATALOG names {}, which does not exist", missing.display()));
        }
        let path = named.unwrap_or_else(|| home.root.join("model-providers.yaml"));
        if let Some(text) = yaml::read_text(&path)? {
            let file = serde_path_to_error::deserialize(yaml::parse_mapping(&text, &path)?).map_err(|error| {
                let key = error.path().to_string();
                ConfigError(format!("{}: {key}: {}.", yaml::place(&path, &key), error.inner()))
            })?;
            let own = presets_of(file, &path, warnings)?;
            let replaces = |new: &Preset, old: &Preset| {
                new.provider_id.eq_ignore_ascii_case(&old.provider_id) || new.id.eq_ignore_ascii_case(&old.id)
            };
            presets.retain(|old| !own.iter().any(|new| replaces(new, old)));
            presets.splice(0..0, own);
        }
        let names: BTreeSet<&str> = presets.iter().flat_map(Preset::secret_variables).collect();
        let secret_variables = names.into_iter().map(str::to_owned).collect();
        Ok(Self { presets: presets.into(), secret_variables, windows: Default::default() })
    }

    pub(super) fn switch_to_yuan(&mut self) {
        let presets = Arc::make_mut(&mut self.presets).iter_mut();
        presets.filter_map(|preset| preset.pricing.as_mut()).for_each(Pricing::switch_to_yuan);
    }

    /// Adds the preset [`SCRIPTED_PRESET`], which needs no key. Nothing is ever sent to its address.
    pub fn add_scripted_preset(&mut self) -> Result<(), ConfigError> {
        let scripted = presets_of(built_in!("eval-model"), Path::new("built in"), &mut Vec::new())?;
        Arc::make_mut(&mut self.presets).splice(0..0, scripted);
        Ok(())
    }

    pub fn presets(&self) -> &[Preset] {
        &self.presets
    }

    /// Finds a preset by its id, by its provider's id, or as `PRESET:MODEL` for another model there.
    pub fn preset(&self, id: &str) -> Result<Preset, ConfigError> {
        let Some(mut preset) = self.find(id).or_else(|| self.find_with_model(id)) else {
            let hint = did_you_mean(id, self.presets.iter().map(|preset| preset.id.as_str()));
            let lister = if self.presets.iter().any(|it| it.relay.is_some()) { "/model" } else { "`kongming models`" };
            return Err(ConfigError(format!("there is no model preset \"{id}\".{hint} {lister} lists them.")));
        };
        if let Some(&reported) = self.windows.get(&preset.id) {
            preset.declared_window = Some(reported);
        }
        Ok(preset)
    }

    fn find(&self, id: &str) -> Option<Preset> {
        let by_provider =
            || self.presets.iter().find(|preset| preset.is_default && preset.provider_id.eq_ignore_ascii_case(id));
        self.presets.iter().find(|preset| preset.id.eq_ignore_ascii_case(id)).or_else(by_provider).cloned()
    }

    /// Reads `PRESET:MODEL`. The preset's prices and window are those of its own model, so they are dropped.
    fn find_with_model(&self, id: &str) -> Option<Preset> {
        let (base, model) = id.split_once(':').filter(|(_, model)| !model.is_empty())?;
        let base = self.find(base)?;
        Some(Preset {
            id: format!("{}:{model}", base.id),
            model: model.to_owned(),
            pricing: None,
            declared_window: None,
            ..base
        })
    }
}

fn presets_of(file: CatalogFile, path: &Path, warnings: &mut Vec<String>) -> Result<Vec<Preset>, ConfigError> {
    let invalid = |problem: String| ConfigError(format!("{}: {problem}.", path.display()));
    if let Some(version) = file.version.filter(|&version| version != VERSION) {
        return Err(invalid(format!("this kongming reads catalogs of version {VERSION}, not {version}")));
    }

    let mut note_unknown = |owner: &str, fields: &Map<String, Value>| {
        let unknown = fields.keys().filter(|field| !IGNORED_FIELDS.contains(&field.as_str()));
        warnings.extend(unknown.map(|field| format!("{}: {owner} has an unknown field \"{field}\"", path.display())));
    };
    note_unknown("the catalog", &file.other);

    let mut presets: Vec<Preset> = Vec::new();
    for provider in file.providers.unwrap_or_default() {
        note_unknown(&provider.provider_id, &provider.other);
        if let Some(defaults) = &provider.request_defaults {
            note_unknown(&provider.provider_id, &defaults.other);
        }
        for (position, model) in provider.models.iter().enumerate() {
            note_unknown(&model.preset_id, &model.other);
            if let Some(defaults) = &model.request_defaults {
                note_unknown(&model.preset_id, &defaults.other);
            }

            if presets.iter().any(|earlier| earlier.id.eq_ignore_ascii_case(&model.preset_id)) {
                return Err(invalid(format!("the preset id \"{}\" is used twice; rename one", model.preset_id)));
            }
            let is_default = provider.default_preset_id.as_ref().map_or(position == 0, |id| *id == model.preset_id);
            let preset = inherit(&provider, model)
                .map_err(|problem| invalid(format!("preset \"{}\": {problem}", model.preset_id)))?;
            presets.push(Preset { is_default, ..preset });
        }
    }
    Ok(presets)
}

/// A variable that was set for another program must not stop this one, so a fault in it is only a warning.
fn presets_in_environment(env: &Environment, built_in: &[Preset], warnings: &mut Vec<String>) -> Vec<Preset> {
    let model_of = |id: &str| built_in.iter().find(|preset| preset.id == id).map(|preset| preset.model.clone());
    let mut presets = Vec::new();
    for provider in super::foreign::providers_in_environment(env, model_of) {
        let providers = serde_json::from_value(provider).ok().map(|provider| vec![provider]);
        let file = CatalogFile { version: Some(VERSION), providers, ..CatalogFile::default() };
        match presets_of(file, Path::new("the environment"), warnings) {
            Ok(found) => presets.extend(found),
            Err(error) => warnings.push(error.0),
        }
    }
    presets
}

fn base_url(provider: &ProviderEntry, model: &ModelEntry) -> Result<url::Url, String> {
    let address = model.base_url.as_ref().or(provider.default_base_url.as_ref());
    let address = address.ok_or("it needs a base_url, or a default_base_url on its provider")?;
    match url::Url::parse(address.trim()) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => Err(format!("\"{address}\" is not an address that starts with http:// or https://")),
    }
}

fn key_variables(provider: &ProviderEntry, model: &ModelEntry) -> Result<Vec<String>, String> {
    let primary = model.api_key_env.as_ref().or(provider.default_api_key_env.as_ref());
    let fallbacks = model.fallback_api_key_envs.as_ref().or(provider.fallback_api_key_envs.as_ref());
    let names = primary.into_iter().chain(fallbacks.into_iter().flatten());
    let key_variables: Vec<String> = names.filter(|name| !name.is_empty()).cloned().collect();

    // People paste the key itself here, so the message must not repeat it.
    if !key_variables.iter().all(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')) {
        return Err(
            "api_key_env takes the name of a variable, such as MY_API_KEY; the key itself goes in the home's .env"
                .to_owned(),
        );
    }
    Ok(key_variables)
}

/// A model's fields, with its provider's where it has none.
fn inherit(provider: &ProviderEntry, model: &ModelEntry) -> Result<Preset, String> {
    let base_url = base_url(provider, model)?;
    let key_variables = key_variables(provider, model)?;
    let own = model.request_defaults.clone().unwrap_or_default();
    let shared = provider.request_defaults.clone().unwrap_or_default();
    let by_protocol = if provider.protocol == Protocol::Anthropic { KeyHeader::XApiKey } else { KeyHeader::Bearer };
    Ok(Preset {
        id: model.preset_id.clone(),
        provider_id: provider.provider_id.clone(),
        provider_name: provider.display_name.clone().unwrap_or_else(|| provider.provider_id.clone()),
        is_default: false,
        model: model.model.clone(),
        protocol: provider.protocol,
        base_url,
        key_variables,
        key_header: model.api_key_header.or(provider.default_api_key_header).unwrap_or(by_protocol),
        headers: provider.headers.clone().into_iter().chain(model.headers.clone()).collect(),
        declared_window: model.context_window_tokens.map(u64::from),
        max_tokens: own.max_tokens.or(shared.max_tokens).map(u64::from),
        temperature: own.temperature.or(shared.temperature),
        reasoning: model.reasoning.clone(),
        pricing: model.pricing.clone(),
        quirks: model.quirks.clone().or_else(|| provider.quirks.clone()).unwrap_or_default(),
        search: model.search.clone().or_else(|| provider.search.clone()),
        relay: None,
    })
}
