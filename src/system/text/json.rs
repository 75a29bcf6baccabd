//! Finds the JSON in what a model says, and changes the strings in a JSON value.

use serde_json::Value;

const MAX_STARTS: usize = 50;

/// Returns the whole answer if that is JSON. Otherwise returns each object or array in its prose, the last first.
pub fn json_values(answer: &str) -> Vec<Value> {
    let unfenced = answer.trim().trim_start_matches("```json").trim_matches('`');
    if let Ok(whole) = serde_json::from_str(unfenced) {
        return vec![whole];
    }

    let mut found = Vec::new();
    let mut rest = answer;
    for _ in 0..MAX_STARTS {
        let Some(start) = rest.find(['{', '[']) else { break };
        let mut values = serde_json::Deserializer::from_str(&rest[start..]).into_iter::<Value>();
        match values.next() {
            Some(Ok(value)) => found.push(value),
            // What lies inside a value that breaks off is only a part of the answer.
            Some(Err(error)) if error.is_eof() || rest[start + 1..].trim_start().starts_with(['"', '{']) => break,
            _ => {}
        }
        rest = &rest[start + values.byte_offset().max(1)..];
    }
    found.reverse();
    found
}

/// Replaces every string in the value, at any depth. Keys stay as they are.
pub fn change_strings(value: &mut Value, change: &dyn Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| change_strings(item, change)),
        Value::Object(fields) => fields.values_mut().for_each(|field| change_strings(field, change)),
        _ => {}
    }
}
