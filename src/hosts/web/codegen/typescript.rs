//! Writes JSON schemas as TypeScript types. It knows only the keywords that schemars produces.

use serde_json::Value;

/// Declares a global type for each schema in a map of names to schemas.
pub fn declarations(schemas: &Value) -> String {
    let mut text = String::new();
    for (name, schema) in schemas.as_object().into_iter().flatten() {
        let declaration = format!("type {name} = {};", type_of(schema)).replace("= \n", "=\n");
        text += &format!("\n{}{declaration}\n", comment(schema));
    }
    text
}

fn type_of(schema: &Value) -> String {
    if let Some(reference) = schema["$ref"].as_str() {
        assert!(schema["properties"].is_null(), "a reference with fields of its own is not supported: {schema}");
        return reference.rsplit('/').next().unwrap_or_default().to_owned();
    }
    if let Some(constant) = schema.get("const") {
        return constant.to_string();
    }
    if let Some(values) = schema["enum"].as_array() {
        return union(values.iter().map(Value::to_string));
    }
    assert!(schema["allOf"].is_null(), "allOf is not supported: {schema}");
    if let Some(variants) = schema["oneOf"].as_array().or(schema["anyOf"].as_array()) {
        let variants = union_of_variants(variants);
        // A struct with a flattened enum has both fields and variants.
        return if schema["properties"].is_null() { variants } else { format!("{} & ({variants}\n)", object(schema)) };
    }
    match &schema["type"] {
        Value::String(name) => named_type(name, schema),
        Value::Array(names) => union(names.iter().filter_map(Value::as_str).map(|name| named_type(name, schema))),
        _ => "unknown".to_owned(),
    }
}

fn named_type(name: &str, schema: &Value) -> String {
    match name {
        "integer" => "number".to_owned(),
        "array" => array(schema),
        "object" => object(schema),
        // The other names are the same in both languages: string, number, boolean and null.
        same => same.to_owned(),
    }
}

fn union(members: impl Iterator<Item = String>) -> String {
    members.collect::<Vec<_>>().join(" | ")
}

/// Names and constants share a line. If a variant has fields, each variant starts a line of its own.
fn union_of_variants(variants: &[Value]) -> String {
    if variants.iter().all(|variant| variant["properties"].is_null()) {
        return union(variants.iter().map(type_of));
    }
    let mut text = String::new();
    for variant in variants {
        let member = type_of(variant).replace('\n', "\n  ");
        text += &format!("\n{}", indent(&format!("{}| {member}", comment(variant))));
    }
    text
}

fn array(schema: &Value) -> String {
    if let Some(items) = schema["prefixItems"].as_array() {
        return format!("[{}]", items.iter().map(type_of).collect::<Vec<_>>().join(", "));
    }
    let item = type_of(&schema["items"]);
    if item.contains('|') { format!("({item})[]") } else { format!("{item}[]") }
}

fn object(schema: &Value) -> String {
    let Some(fields) = schema["properties"].as_object() else {
        return format!("Record<string, {}>", type_of(&schema["additionalProperties"]));
    };
    let mut lines = Vec::new();
    for (name, field) in fields {
        let is_required = schema["required"].as_array().is_some_and(|names| names.iter().any(|other| other == name));
        let optional = if is_required { "" } else { "?" };
        lines.push(format!("{}{name}{optional}: {};", comment(field), type_of(field)));
    }
    format!("{{\n{}\n}}", indent(&lines.join("\n")))
}

fn comment(schema: &Value) -> String {
    let Some(description) = schema["description"].as_str() else { return String::new() };
    format!("/** {} */\n", description.replace("*/", "*\\/").replace('\n', "\n * "))
}

fn indent(text: &str) -> String {
    format!("  {}", text.replace('\n', "\n  "))
}
