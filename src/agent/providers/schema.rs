//! Rewrites a tool's JSON Schema into one that every provider takes, and that allows at least the same calls. One bad
//! schema fails the whole request. A single form for all keeps a fallback from meeting a new refusal.

use serde_json::{Map, Value, json};

use crate::kernel::{CHOICES, ToolSpec, merge_choices};

/// Look-around, named groups, Unicode classes and back-references are outside what OpenAI and DeepSeek compile.
const REFUSED_IN_PATTERNS: [&str; 9] = ["(?=", "(?!", "(?<", "(?P", "\\p", "\\P", "\\k", "\\1", "\\2"];

pub fn parameters(spec: &ToolSpec) -> Value {
    let mut schema = spec.parameters.clone();
    if !schema.is_object() {
        schema = json!({});
    }
    if !schema["properties"].is_object() {
        schema["properties"] = json!({});
    }
    schema["type"] = "object".into();
    adapt(&mut schema);
    schema
}

/// JSON is read to a depth of 128 at most, which bounds the recursion.
fn adapt(schema: &mut Value) {
    if !schema.is_object() {
        // Some generators write a bare type name, or `true` for any value.
        *schema = schema.as_str().map_or_else(|| json!({}), |kind| json!({"type": kind}));
    }
    let Value::Object(fields) = schema else { return };
    fields.retain(|key, value| !value.is_null() || key == "default" || key == "const");
    fields.retain(|key, value| key != "required" || value.is_array());
    fields.retain(|key, value| key != "type" || value != "any");
    if let Some(properties) = fields.get_mut("properties").filter(|properties| !properties.is_object()) {
        // PHP writes an empty object as an empty list.
        *properties = json!({});
    }
    mend_type(fields);
    describe_refused_pattern(fields);
    let kind = fields.get("type").cloned().unwrap_or_default();
    if kind == "array" || kind.as_array().is_some_and(|kinds| kinds.contains(&json!("array"))) {
        let items = fields.entry("items").or_insert_with(|| json!({}));
        if items.is_array() {
            *items = json!({"anyOf": items.take()});
        }
    }
    for (key, value) in fields {
        match (key.as_str(), value) {
            ("properties" | "patternProperties" | "$defs" | "definitions", Value::Object(named)) => {
                named.values_mut().for_each(adapt)
            }
            ("anyOf" | "oneOf" | "allOf" | "prefixItems", Value::Array(listed)) => listed.iter_mut().for_each(adapt),
            ("items", items) => adapt(items),
            ("additionalProperties", other) if other.as_object().is_some_and(|it| !it.is_empty()) => adapt(other),
            _ => {}
        }
    }
}

/// Kimi wants a type in every schema, and none beside a choice.
fn mend_type(fields: &mut Map<String, Value>) {
    fields.retain(|key, value| !CHOICES.contains(&key.as_str()) || value.as_array().is_some_and(|it| !it.is_empty()));
    let has = |key: &str| fields.contains_key(key);
    if has("properties") && has("type") {
        merge_choices(fields);
    } else if let Some(choice) = CHOICES.into_iter().find(|choice| has(choice)) {
        let Some(kind) = fields.shift_remove("type") else { return };
        let items = fields.shift_remove("items");
        for branch in fields[choice].as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut) {
            if !branch.contains_key("$ref") {
                branch.entry("type").or_insert_with(|| kind.clone());
                items.iter().for_each(|items| _ = branch.entry("items").or_insert_with(|| items.clone()));
            }
        }
    } else if !has("type") && !has("$ref") {
        let example = fields.get("const").or_else(|| fields.get("enum")?.get(0));
        let kind = match example {
            Some(Value::String(_)) => "string",
            Some(Value::Number(_)) => "number",
            Some(Value::Bool(_)) => "boolean",
            _ if has("properties") || has("additionalProperties") || has("patternProperties") => "object",
            _ if has("items") => "array",
            _ => {
                let plain = ["string", "number", "boolean", "object"].map(|kind| json!({"type": kind}));
                let list = json!({"type": "array", "items": {"anyOf": plain}});
                return drop(fields.insert("anyOf".to_owned(), plain.into_iter().chain([list]).collect()));
            }
        };
        fields.insert("type".to_owned(), kind.into());
    }
}

fn describe_refused_pattern(fields: &mut Map<String, Value>) {
    let is_refused = |pattern: &&str| REFUSED_IN_PATTERNS.iter().any(|piece| pattern.contains(piece));
    if let Some(pattern) = fields.get("pattern").and_then(Value::as_str).filter(is_refused) {
        let before = fields.get("description").and_then(Value::as_str).unwrap_or_default();
        let description = format!("{before} It must match {pattern}");
        fields.insert("description".to_owned(), description.trim_start().into());
        fields.shift_remove("pattern");
    }
}
