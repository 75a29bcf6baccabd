//! What a hook knows of its event: as JSON, as variables, and for its condition.

use std::path::Path;

use serde_json::Value;

use crate::config::{Comparison, Condition};
use crate::kernel::HookEvent;
use crate::system::text::clip;

/// The system limits the environment; stdin has the whole of everything.
const MAX_VALUE_BYTES: usize = 16_000;
const MAX_INPUTS: usize = 32;

pub struct Facts(pub Value);

impl Facts {
    pub fn new(moment: HookEvent, mut facts: Value, cwd: &Path) -> Self {
        facts["event"] = moment.as_str().into();
        facts["workdir"] = cwd.to_string_lossy().into();
        // This is what other agents' hooks call it. A model must not be able to name another file here.
        if let Some(path) = facts["tool_input"].get("path").cloned() {
            facts["tool_input"]["file_path"] = path;
        }
        Self(facts)
    }

    /// Of a dotted field. One that this event lacks is empty.
    pub fn text(&self, field: &str) -> String {
        plain(field.split('.').fold(&self.0, |value, key| &value[key]))
    }

    pub fn meet(&self, condition: &Condition) -> bool {
        let Condition { field, op, value, all, any } = condition;
        let holds = |text: String| match op {
            Comparison::Eq => text == *value,
            Comparison::Neq => text != *value,
            Comparison::Contains => text.contains(value),
            Comparison::Glob => globset::Glob::new(value).is_ok_and(|glob| glob.compile_matcher().is_match(text)),
        };
        field.iter().all(|field| holds(self.text(field)))
            && all.iter().all(|inner| self.meet(inner))
            && (any.is_empty() || any.iter().any(|inner| self.meet(inner)))
    }

    pub fn variables(&self) -> Vec<(String, String)> {
        let own = self.0.as_object().into_iter().flatten().map(|(name, value)| (name.clone(), value));
        // Exact names come last and so win, since a model may add `PATH` beside `path`.
        let mut inputs: Vec<_> = self.0["tool_input"].as_object().into_iter().flatten().collect();
        inputs.retain(|(name, _)| name.len() <= 64 && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'));
        inputs.sort_by_key(|(name, _)| {
            (!name.contains(char::is_uppercase), ["path", "file_path", "command"].contains(&&***name))
        });
        let inputs = inputs.split_off(inputs.len().saturating_sub(MAX_INPUTS));
        let all = own.chain(inputs.into_iter().map(|(name, value)| (format!("tool_input_{name}"), value)));
        all.map(|(name, value)| (name.to_uppercase(), clip(&plain(value), MAX_VALUE_BYTES).replace('\0', ""))).collect()
    }

    pub fn variable(&self, name: &str) -> Option<String> {
        self.variables().into_iter().rfind(|(known, _)| known == name).map(|(_, value)| value)
    }
}

fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
