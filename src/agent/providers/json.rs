//! Reads the fields of a server's JSON leniently, because servers leave fields out and vary their types.

use serde_json::Value;

/// Returns the string, or an empty one if the field is null, absent or of another type.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Keeps the last count that is above zero. Servers repeat their usage, zero it mid-stream and leave fields out.
pub fn update_count(count: &mut u64, reported: &Value) {
    if let Some(reported) = reported.as_u64().filter(|&reported| reported > 0) {
        *count = reported;
    }
}

/// Tool arguments as JSON text, whether they came as text or as an object.
pub fn arguments_text(arguments: &Value) -> String {
    match arguments {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
