//! Reads the fields of a server's JSON leniently, because servers leave fields out and vary their types.

use serde::Deserialize;

/// JSON that borrows from its text. A stream has an event for every few letters, and this reads one several times
/// faster than `serde_json::Value` does.
pub type Json<'a> = serde_json_borrow::Value<'a>;

pub trait Fields<'a> {
    /// Returns null for a field that is absent. If a name comes twice the last one counts, as in other parsers.
    fn field(&self, name: &str) -> &Json<'a>;
}

impl<'a> Fields<'a> for Json<'a> {
    fn field(&self, name: &str) -> &Json<'a> {
        let Json::Object(fields) = self else { return &Json::Null };
        fields.as_vec().iter().rfind(|(key, _)| **key == *name).map_or(&Json::Null, |(_, value)| value)
    }
}

/// The crate's own conversion makes every integer a signed one, which `as_u64` then refuses.
pub fn borrow(value: &serde_json::Value) -> Json<'_> {
    Json::deserialize(value).unwrap_or_default()
}

/// Returns the string, or an empty one if the field is null, absent or of another type.
pub fn text<'a>(value: &'a Json<'_>) -> &'a str {
    value.as_str().unwrap_or_default()
}

pub fn list<'a>(value: &'a Json<'_>) -> &'a [Json<'a>] {
    value.as_array().unwrap_or_default()
}

/// Keeps the last count that is above zero. Servers repeat their usage, zero it mid-stream and leave fields out.
pub fn update_count(count: &mut u64, reported: &Json<'_>) {
    if let Some(reported) = reported.as_u64().filter(|&reported| reported > 0) {
        *count = reported;
    }
}

/// Tool arguments as JSON text, whether they came as text or as an object.
pub fn arguments_text(arguments: &Json<'_>) -> String {
    match arguments {
        Json::Null => String::new(),
        Json::Str(text) => text.clone().into_owned(),
        other => other.to_string(),
    }
}
