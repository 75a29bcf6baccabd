//! Reads a model's JSON, or what is almost JSON. A text that could mean two things is refused.

use serde::de::{Deserialize, Deserializer, Error, MapAccess, Visitor};
use serde_json::{Map, Value};

use crate::system::text::headline;

const MAX_DEPTH: usize = 64;
const MAX_ENCODINGS: usize = 3;

/// Reads arguments as a JSON object. Some models encode them twice, or send nothing for `{}`.
pub fn arguments(raw: &str) -> Result<Map<String, Value>, String> {
    let mut text = raw.to_owned();
    for _ in 0..MAX_ENCODINGS {
        if text.trim().is_empty() {
            return Ok(Map::new());
        }
        match value(&text)? {
            Value::Object(arguments) => return Ok(arguments),
            Value::Null => return Ok(Map::new()),
            Value::String(inner) => text = inner,
            Value::Array(items) if items.len() == 1 && items[0].is_object() => text = items[0].to_string(),
            _ => break,
        }
    }
    Err(format!("The arguments must be a JSON object, not: {}", headline(raw, 200)))
}

/// Reads JSON, or else JSON5 with a few more of the mistakes that models make.
pub fn value(text: &str) -> Result<Value, String> {
    let error = match parse_strictly(text) {
        Ok(value) => return Ok(value),
        Err(error) => error,
    };
    parse_leniently(text).ok_or_else(|| {
        let error = headline(&error.to_string(), 200);
        format!("The arguments are not valid JSON ({error}): {}", headline(text, 200))
    })
}

fn parse_strictly(text: &str) -> serde_json::Result<Value> {
    if is_object(text) {
        serde_json::from_str(text).map(|UniqueKeys(object)| object.into())
    } else {
        serde_json::from_str(text)
    }
}

fn parse_leniently(text: &str) -> Option<Value> {
    let json5 = as_json5(unfenced(text))?;
    if is_object(&json5) {
        json5::from_str(&json5).ok().map(|UniqueKeys(object)| object.into())
    } else {
        json5::from_str(&json5).ok()
    }
}

fn is_object(text: &str) -> bool {
    text.trim_start().starts_with('{')
}

fn unfenced(text: &str) -> &str {
    let inside = text.trim().strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    inside.map_or(text, |inside| inside.trim_start_matches("json")).trim()
}

/// Repairs what JSON5 does not take: line breaks in strings, Python's words, and the last brace, which may be
/// missing or doubled. `None` if a string or an inner bracket is left open, as in a text that was cut off.
fn as_json5(text: &str) -> Option<String> {
    // A gateway may send `{}` first, and then the arguments.
    let mut rest = text.strip_prefix("{}").filter(|rest| rest.starts_with('{')).unwrap_or(text);
    let mut repaired = String::with_capacity(text.len());
    let mut depth = 0_usize;
    while let Some(first) = rest.chars().next() {
        let python = [("True", "true"), ("False", "false"), ("None", "null")]
            .into_iter()
            .find(|(word, _)| rest.starts_with(word) && repaired.ends_with([':', ',', '[', ' ']));
        let length = match (first, python) {
            ('"' | '\'', _) => push_string(&mut repaired, rest, first)?,
            (_, Some((word, json))) => {
                repaired.push_str(json);
                word.len()
            }
            _ => {
                repaired.push(first);
                match first {
                    '{' | '[' => depth += 1,
                    '}' | ']' => depth = depth.checked_sub(1)?,
                    _ => {}
                }
                first.len_utf8()
            }
        };
        rest = &rest[length..];

        if depth > MAX_DEPTH {
            return None;
        }
        if depth == 0 && first == '}' {
            // A gateway may also send the whole object twice.
            let has_only_extra_braces = rest.chars().all(|c| c == '}' || c.is_whitespace());
            let is_repeated = rest.trim() == &text[..text.len() - rest.len()];
            return (has_only_extra_braces || is_repeated).then_some(repaired);
        }
    }

    if depth == 1 && repaired.starts_with('{') && repaired.ends_with(['"', '\'', '}', ']']) {
        repaired.push('}');
    }
    Some(repaired)
}

/// Copies the string with which `text` starts, and gives its length. A backslash that JSON does not know, as in
/// `\d`, is meant as written. Beside one that JSON does know, as in `C:\new\dir`, the string has two readings.
fn push_string(repaired: &mut String, text: &str, quote: char) -> Option<usize> {
    let mut has_escape = false;
    let mut has_literal_backslash = false;
    let mut chars = text.char_indices().skip(1);
    repaired.push(quote);
    while let Some((at, c)) = chars.next() {
        match c {
            '\\' => {
                let (_, next) = chars.next()?;
                let is_quote = next == '"' || next == quote;
                let is_escape = "\\/bfnrtu".contains(next);
                // In `\'` and before a line break, the backslash may or may not belong to the text.
                if !is_quote && (next == '\'' || next.is_control()) {
                    return None;
                }
                has_escape |= is_escape;
                has_literal_backslash |= !is_quote && !is_escape;
                repaired.push_str(if is_quote || is_escape { "\\" } else { "\\\\" });
                repaired.push(next);
            }
            _ if c == quote => {
                repaired.push(quote);
                let is_ambiguous = has_escape && has_literal_backslash;
                return if is_ambiguous { None } else { Some(at + 1) };
            }
            '\n' | '\r' | '\u{2028}' | '\u{2029}' => repaired.push_str(&format!("\\u{:04x}", u32::from(c))),
            _ => repaired.push(c),
        }
    }
    None
}

/// An object that gives no key two values. A plain map would keep the last one and say nothing.
struct UniqueKeys(Map<String, Value>);

impl<'de> Deserialize<'de> for UniqueKeys {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Map::new()))
    }
}

impl<'de> Visitor<'de> for UniqueKeys {
    type Value = Self;

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = entries.next_entry::<String, Value>()? {
            if self.0.get(&key).is_some_and(|earlier| *earlier != value) {
                return Err(A::Error::custom(format_args!("\"{key}\" is given twice")));
            }
            self.0.insert(key, value);
        }
        Ok(self)
    }
}
