//! How a tool is described to a model.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    /// The lean profile keeps only the first sentence, so that must make sense alone.
    pub description: String,
    /// A JSON Schema.
    pub parameters: Value,
}

pub struct Param {
    name: String,
    schema: Value,
    required: bool,
}

impl Param {
    pub fn new(name: &str, schema: Value) -> Self {
        Self { name: name.to_owned(), schema, required: false }
    }

    pub fn string(name: &'static str) -> Self {
        Self::new(name, json!({"type": "string"}))
    }

    pub fn integer(name: &'static str) -> Self {
        Self::new(name, json!({"type": "integer"}))
    }

    pub fn number(name: &'static str) -> Self {
        Self::new(name, json!({"type": "number"}))
    }

    pub fn boolean(name: &'static str) -> Self {
        Self::new(name, json!({"type": "boolean"}))
    }

    /// One of these words.
    pub fn choice(name: &'static str, words: &[&str]) -> Self {
        Self::new(name, json!({"type": "string", "enum": words}))
    }

    pub fn strings(name: &'static str) -> Self {
        Self::new(name, json!({"type": "array", "items": {"type": "string"}}))
    }

    pub fn required(self) -> Self {
        Self { required: true, ..self }
    }

    pub fn about(mut self, description: &str) -> Self {
        self.schema["description"] = description.into();
        self
    }
}

impl ToolSpec {
    pub fn new(name: &str, description: &str, params: impl IntoIterator<Item = Param>) -> Self {
        let mut properties = Map::new();
        let mut required = Vec::new();
        for param in params {
            if param.required {
                required.push(param.name.clone());
            }
            properties.insert(param.name, param.schema);
        }

        let mut parameters = json!({"type": "object", "properties": properties});
        if !required.is_empty() {
            parameters["required"] = required.into();
        }
        Self { name: name.to_owned(), description: description.to_owned(), parameters }
    }

    pub(super) fn has_param(&self, param: &Param) -> bool {
        self.parameters["properties"].get(&param.name).is_some()
    }

    pub(super) fn add_param(&mut self, param: Param) {
        self.parameters["properties"][param.name] = param.schema;
    }

    pub fn tokens(&self) -> u64 {
        crate::system::text::estimate_tokens(&serde_json::to_vec(self).unwrap_or_default())
    }

    /// The same tool in fewer tokens.
    pub fn lean(mut self) -> Self {
        if let Some(end) = self.description.find(". ") {
            self.description.truncate(end + 1);
        }

        // A small model does better without a second, nested way to make the same call.
        let required = self.parameters.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
        if let Some(properties) = self.parameters["properties"].as_object_mut() {
            properties.retain(|name, schema| schema["items"]["type"] != "object" || required.contains(&json!(name)));
        }

        let properties = self.parameters["properties"].as_object_mut().into_iter().flat_map(Map::values_mut);
        for property in properties.filter_map(Value::as_object_mut) {
            property.shift_remove("description");
        }
        self
    }
}
