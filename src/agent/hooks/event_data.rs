//! The data of a hook's event. It is given to actions as JSON and as variables, and conditions are tested on it.

use std::path::Path;

use serde_json::Value;

use crate::config::{Comparison, Condition};
use crate::kernel::HookEvent;
use crate::system::text::clip;

/// The system limits the size of the environment, so values are cut. Stdin has them in full.
const MAX_VALUE_BYTES: usize = 16_000;
const MAX_INPUTS: usize = 32;

pub struct EventData(pub Value);

impl EventData {
    pub fn new(event: HookEvent, mut data: Value, cwd: &Path) -> Self {
        data["event"] = event.as_str().into();
        data["workdir"] = cwd.to_string_lossy().into();
        // Hooks that were written for other agents read `file_path`. It is overwritten, so that a model cannot show
        // the hook a different file from the one that the tool acts on.
        if let Some(path) = data["tool_input"].get("path").cloned() {
            data["tool_input"]["file_path"] = path;
        }
        Self(data)
    }

    /// Returns the text of a field such as `tool_input.path`. It is empty if this event lacks the field.
    pub fn text(&self, field: &str) -> String {
        to_text(field.split('.').fold(&self.0, |value, key| &value[key]))
    }

    pub fn satisfies(&self, condition: &Condition) -> bool {
        let Condition { field, op, value, all, any } = condition;
        let holds = |text: String| match op {
            Comparison::Eq => text == *value,
            Comparison::Neq => text != *value,
            Comparison::Contains => text.contains(value),
            Comparison::Glob => globset::Glob::new(value).is_ok_and(|glob| glob.compile_matcher().is_match(text)),
        };
        field.iter().all(|field| holds(self.text(field)))
            && all.iter().all(|inner| self.satisfies(inner))
            && (any.is_empty() || any.iter().any(|inner| self.satisfies(inner)))
    }

    pub fn variables(&self) -> Vec<(String, String)> {
        let mut variables = Vec::new();
        for (name, value) in self.0.as_object().into_iter().flatten() {
            variables.push(to_variable(name, value));
        }
        for (name, value) in self.tool_inputs() {
            variables.push(to_variable(&format!("tool_input_{name}"), value));
        }
        variables
    }

    /// Returns the tool's arguments that can become variables. Of two with the same name in upper case, the later wins.
    fn tool_inputs(&self) -> Vec<(&String, &Value)> {
        let mut inputs: Vec<_> = self.0["tool_input"].as_object().into_iter().flatten().collect();
        inputs.retain(|(name, _)| name.len() <= 64 && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'));

        // A model may add `PATH` beside `path`, or many arguments to crowd it out, so the real names are sorted last.
        inputs.sort_by_key(|(name, _)| {
            let is_lower_case = !name.contains(char::is_uppercase);
            let is_essential = matches!(name.as_str(), "path" | "file_path" | "command");
            (is_lower_case, is_essential)
        });
        inputs.split_off(inputs.len().saturating_sub(MAX_INPUTS))
    }

    pub fn variable(&self, name: &str) -> Option<String> {
        self.variables().into_iter().rfind(|(known, _)| known == name).map(|(_, value)| value)
    }
}

fn to_variable(name: &str, value: &Value) -> (String, String) {
    (name.to_uppercase(), clip(&to_text(value), MAX_VALUE_BYTES).replace('\0', ""))
}

fn to_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
