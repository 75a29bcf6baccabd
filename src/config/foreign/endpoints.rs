//! The endpoints that people have set up for other agents in environment variables.

use serde_json::{Value, json};

use crate::config::Environment;

struct Convention {
    preset_id: &'static str,
    protocol: &'static str,
    addresses: &'static [&'static str],
    /// Each variable for a key, with the header that takes it.
    keys: &'static [(&'static str, &'static str)],
    models: &'static [&'static str],
    /// The built-in preset whose model is asked for if no variable names one.
    usual_preset: &'static str,
}

const CONVENTIONS: [Convention; 2] = [
    Convention {
        preset_id: "env-anthropic",
        protocol: "anthropic",
        addresses: &["ANTHROPIC_BASE_URL"],
        keys: &[("ANTHROPIC_AUTH_TOKEN", "authorization-bearer"), ("ANTHROPIC_API_KEY", "x-api-key")],
        models: &["ANTHROPIC_MODEL", "ANTHROPIC_DEFAULT_SONNET_MODEL"],
        usual_preset: "claude-sonnet",
    },
    Convention {
        preset_id: "env-openai",
        protocol: "openai",
        addresses: &["OPENAI_BASE_URL", "OPENAI_API_BASE"],
        keys: &[("OPENAI_API_KEY", "authorization-bearer")],
        models: &["OPENAI_MODEL"],
        usual_preset: "gpt-sol",
    },
];

/// A provider, in the catalog's form, for each address that is set together with a key. `model_of` gives the model of
/// a built-in preset.
pub fn providers_in_environment(env: &Environment, model_of: impl Fn(&str) -> Option<String>) -> Vec<Value> {
    let first_set = |names: &[&'static str]| names.iter().find_map(|name| Some((*name, env.get(name)?)));
    let provider = |convention: &Convention| {
        let (variable, address) = first_set(convention.addresses)?;
        let (key, header) = convention.keys.iter().find(|(name, _)| env.get(name).is_some())?;
        // Claude Code takes `[1m]` after a name as the size of the window, and does not send it.
        let named = first_set(convention.models).map(|(_, model)| model.trim_end_matches("[1m]").to_owned());
        let model = named.or_else(|| model_of(convention.usual_preset))?;
        Some(json!({
            "provider_id": convention.preset_id,
            "display_name": variable,
            "protocol": convention.protocol,
            "default_base_url": address,
            "default_api_key_env": key,
            "default_api_key_header": header,
            "models": [{"preset_id": convention.preset_id, "model": model}],
        }))
    };
    CONVENTIONS.iter().filter_map(provider).collect()
}
