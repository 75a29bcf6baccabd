//! Turns a reasoning effort into the request fields that a model wants for it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::Protocol;
use super::yaml::{merge, nest};
use crate::system::text::choices;

choices!(Effort { None = "none", Low = "low", Medium = "medium", High = "high", Max = "max" | "xhigh" | "highest" });

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Reasoning {
    adapter: String,
    pub default_effort: Option<Effort>,
    supported_efforts: Option<Vec<String>>,
    supports_disabled: Option<bool>,
    effort_aliases: Option<BTreeMap<String, String>>,
    effort_map: Option<BTreeMap<String, Value>>,
    enabled_patch: Option<Value>,
    disabled_patch: Option<Value>,
    effort_path: Option<String>,
}

impl Reasoning {
    pub fn usual_for(protocol: Protocol) -> Self {
        Self { adapter: protocol.to_string(), ..Self::default() }
    }

    /// An `Err` completes the sentence "preset X …".
    pub fn patch(&self, effort: Effort) -> Result<Value, String> {
        let adapters: BTreeMap<String, Self> = crate::system::text::built_in!("reasoning-adapters");
        let adapter = adapters.get(&self.adapter.to_lowercase()).ok_or_else(|| {
            let known = adapters.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
            format!("names the reasoning adapter \"{}\", which is not one of {known}", self.adapter)
        })?;

        if effort == Effort::None {
            return match self.supports_disabled {
                Some(false) => Err("cannot turn reasoning off. Use the effort low".to_owned()),
                _ => Ok(self.disabled_patch.clone().or_else(|| adapter.disabled_patch.clone()).unwrap_or_default()),
            };
        }

        let alias = self.effort_aliases.as_ref().and_then(|aliases| aliases.get(effort.as_str()));
        let word = alias.map_or(effort.as_str(), String::as_str);
        let sent = self.effort_map.as_ref().and_then(|map| map.get(word)).cloned().unwrap_or_else(|| word.into());
        if let Some(supported) = &self.supported_efforts
            && !supported.is_empty()
            && !supported.iter().any(|known| known == sent.as_str().unwrap_or(word))
        {
            return Err(format!("does not take the reasoning effort {effort}. It takes {}", supported.join(", ")));
        }

        let mut patch = self.enabled_patch.clone().or_else(|| adapter.enabled_patch.clone()).unwrap_or_default();
        if let Some(path) = self.effort_path.as_ref().or(adapter.effort_path.as_ref()) {
            // A word cannot replace a token budget.
            let is_budget = patch.pointer(&format!("/{}", path.replace('.', "/"))).is_some_and(Value::is_number);
            if sent.is_number() || !is_budget {
                merge(&mut patch, &nest(path, sent));
            }
        }
        Ok(patch)
    }
}
