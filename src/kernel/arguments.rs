//! Fits a call's arguments to its tool, or says exactly what is wrong with them.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::ToolSpec;
use super::repair::json;
use crate::system::text::headline;

/// An error names at most this many unknown arguments.
const MAX_NAMED: usize = 8;
const LARGEST_EXACT_FLOAT: f64 = (1u64 << 53) as f64;

/// What is done to a call's arguments before its tool gets them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArgumentPolicy {
    /// Other agents' names are understood, types are converted, and an unknown argument is refused.
    Declared,
    /// Types are converted, and an unknown argument is passed on.
    Open,
    /// They are passed on as the model wrote them, nulls too.
    Verbatim,
}

pub fn parse_arguments<T: DeserializeOwned>(arguments: &Value) -> Result<T, String> {
    serde_path_to_error::deserialize(arguments).map_err(|error| format!("Bad argument {error}."))
}

/// The arguments as the tool takes them. An `Err` is text for the model.
pub fn fit(mut arguments: Map<String, Value>, spec: &ToolSpec, policy: ArgumentPolicy) -> Result<Value, String> {
    let refuse = |fault: String| Err(format!("{fault} {}", usage(spec)));
    convert_all(&mut arguments, spec, policy);

    if policy != ArgumentPolicy::Verbatim {
        arguments.retain(|_, value| !value.is_null());
        for (name, value) in &arguments {
            if let Some(kind) = declared_type(spec, name)
                && convert(value, kind).is_none()
            {
                let value = headline(&value.to_string(), 80);
                return refuse(format!("The argument \"{name}\" must be of type {kind}, not {value}."));
            }
        }
    }

    let unknown = arguments.keys().filter(|name| spec.parameters["properties"][name].is_null());
    let unknown: Vec<String> = unknown.take(MAX_NAMED).map(|name| format!("\"{}\"", headline(name, 40))).collect();
    if policy == ArgumentPolicy::Declared && !unknown.is_empty() {
        return refuse(format!("Not run: {} cannot take {} here.", spec.name, unknown.join(", ")));
    }

    match required(spec).find(|name| !arguments.contains_key(*name)) {
        Some(missing) => refuse(format!("The argument \"{missing}\" is missing.")),
        None => Ok(arguments.into()),
    }
}

/// Converts each argument to the type that the tool declares, where its meaning is plain.
pub fn convert_all(arguments: &mut Map<String, Value>, spec: &ToolSpec, policy: ArgumentPolicy) {
    for (name, value) in arguments.iter_mut() {
        // A call that is written as text has only strings, so these are decoded even under the verbatim policy.
        if policy == ArgumentPolicy::Verbatim && !value.is_string() {
            continue;
        }
        let Some(kind) = declared_type(spec, name) else { continue };
        if kind == "string" && value.is_string() {
            continue;
        }
        if let Some(converted) = convert(value, kind) {
            *value = converted;
        }
    }
}

/// The one type that the schema gives an argument, besides null.
fn declared_type<'s>(spec: &'s ToolSpec, name: &str) -> Option<&'s str> {
    let schema = &spec.parameters["properties"][name];
    if let Some(kind) = schema["type"].as_str() {
        return Some(kind);
    }

    let listed = schema["type"].as_array().into_iter().flatten();
    let branches = schema["anyOf"].as_array().into_iter().flatten().map(|branch| &branch["type"]);
    let mut kinds = listed.chain(branches).filter(|kind| *kind != "null");
    match (kinds.next(), kinds.next()) {
        (Some(only), None) => only.as_str(),
        _ => None,
    }
}

fn convert(value: &Value, kind: &str) -> Option<Value> {
    match (kind, value) {
        ("string", Value::Number(_) | Value::Bool(_)) => Some(value.to_string().into()),
        ("boolean", Value::String(word)) => word.trim().to_lowercase().parse::<bool>().ok().map(Value::from),
        ("boolean", Value::Number(number)) => number.as_u64().filter(|&n| n <= 1).map(|n| (n == 1).into()),
        ("integer" | "number" | "array" | "object", Value::String(inner)) => {
            let decoded = json::value(inner).ok()?;
            if decoded.is_string() { None } else { convert(&decoded, kind) }
        }
        ("integer", Value::Number(number)) if number.is_f64() => {
            number.as_f64().filter(|n| n.fract() == 0.0 && n.abs() < LARGEST_EXACT_FLOAT).map(|n| (n as i64).into())
        }
        ("string", Value::String(_))
        | ("boolean", Value::Bool(_))
        | ("number" | "integer", Value::Number(_))
        | ("array", Value::Array(_))
        | ("object", Value::Object(_)) => Some(value.clone()),
        _ => None,
    }
}

fn required(spec: &ToolSpec) -> impl Iterator<Item = &str> {
    spec.parameters["required"].as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// How to call the tool, in one sentence.
pub fn usage(spec: &ToolSpec) -> String {
    let properties = spec.parameters["properties"].as_object().into_iter().flatten();
    let described = properties.map(|(name, schema)| {
        let need = if required(spec).any(|needed| needed == name) { ", required" } else { "" };
        format!("{name} ({}{need})", schema["type"].as_str().unwrap_or("any"))
    });
    format!("Call {} again with a JSON object of: {}.", spec.name, described.collect::<Vec<_>>().join(", "))
}
