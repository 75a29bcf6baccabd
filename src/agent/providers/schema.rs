//! Rewrites a tool's JSON Schema into one that every provider takes, and that allows at least the same calls. One bad
//! schema fails the whole request. All providers get the same form, so a fallback model cannot refuse what the
//! first model took.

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

    fix_type(fields);
    describe_refused_pattern(fields);

    let kind = fields.get("type").cloned().unwrap_or_default();
    if kind == "array" || kind.as_array().is_some_and(|kinds| kinds.contains(&json!("array"))) {
        let items = fields.entry("items").or_insert_with(|| json!({}));
        if items.is_array() {
            *items = json!({"anyOf": items.take()});
        }
    }
    adapt_nested(fields);
}

fn adapt_nested(fields: &mut Map<String, Value>) {
    for (key, value) in fields {
        match (key.as_str(), value) {
            ("properties" | "patternProperties" | "$defs" | "definitions", Value::Object(named)) => {
                for nested in named.values_mut() {
                    adapt(nested);
                }
            }
            ("anyOf" | "oneOf" | "allOf" | "prefixItems", Value::Array(listed)) => {
                for nested in listed {
                    adapt(nested);
                }
            }
            ("items", items) => adapt(items),
            ("additionalProperties", other) if other.as_object().is_some_and(|it| !it.is_empty()) => adapt(other),
            _ => {}
        }
    }
}

/// Kimi requires a `type` in every schema, but refuses one beside a choice such as `anyOf`.
fn fix_type(fields: &mut Map<String, Value>) {
    fields.retain(|key, value| !CHOICES.contains(&key.as_str()) || value.as_array().is_some_and(|it| !it.is_empty()));
    let has = |key: &str| fields.contains_key(key);
    if has("properties") && has("type") {
        merge_choices(fields);
    } else if let Some(choice) = CHOICES.into_iter().find(|choice| has(choice)) {
        move_type_into_branches(fields, choice);
    } else if !has("type") && !has("$ref") {
        add_missing_type(fields);
    }
}

fn move_type_into_branches(fields: &mut Map<String, Value>, choice: &str) {
    let Some(kind) = fields.shift_remove("type") else { return };
    let items = fields.shift_remove("items");
    let Some(branches) = fields[choice].as_array_mut() else { return };
    for branch in branches.iter_mut().filter_map(Value::as_object_mut) {
        if branch.contains_key("$ref") {
            continue;
        }
        branch.entry("type").or_insert_with(|| kind.clone());
        if let Some(items) = &items {
            branch.entry("items").or_insert_with(|| items.clone());
        }
    }
}

/// Infers the type from the other fields. If they give no hint, the schema becomes a choice of the common types.
fn add_missing_type(fields: &mut Map<String, Value>) {
    let has = |key: &str| fields.contains_key(key);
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
            fields.insert("anyOf".to_owned(), plain.into_iter().chain([list]).collect());
            return;
        }
    };
    fields.insert("type".to_owned(), kind.into());
}

/// Moves a pattern that a provider would refuse into the description, where the model still sees it.
fn describe_refused_pattern(fields: &mut Map<String, Value>) {
    let is_refused = |pattern: &&str| REFUSED_IN_PATTERNS.iter().any(|piece| pattern.contains(piece));
    if let Some(pattern) = fields.get("pattern").and_then(Value::as_str).filter(is_refused) {
        let before = fields.get("description").and_then(Value::as_str).unwrap_or_default();
        let description = format!("{before} It must match {pattern}");
        fields.insert("description".to_owned(), description.trim_start().into());
        fields.shift_remove("pattern");
    }
}
