//! Reads a model's JSON, or what is almost JSON. Nothing is read in a way that could be a guess.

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

/// Reads JSON, else JSON5 with a few more of the slips that models make.
pub fn value(text: &str) -> Result<Value, String> {
    let is_object = |text: &str| text.trim_start().starts_with('{');
    let strict = match is_object(text) {
        true => serde_json::from_str(text).map(|UniqueKeys(object)| object.into()),
        false => serde_json::from_str(text),
    };
    strict.or_else(|error| {
        let lenient = as_json5(unfenced(text)).and_then(|json5| match is_object(&json5) {
            true => json5::from_str(&json5).ok().map(|UniqueKeys(object)| object.into()),
            false => json5::from_str(&json5).ok(),
        });
        lenient.ok_or_else(|| {
            let error = headline(&error.to_string(), 200);
            format!("The arguments are not valid JSON ({error}): {}", headline(text, 200))
        })
    })
}

fn unfenced(text: &str) -> &str {
    let inside = text.trim().strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    inside.map_or(text, |inside| inside.trim_start_matches("json")).trim()
}

/// Mends what JSON5 does not take: line breaks in strings, Python's words, and the last brace, which may be
/// missing or doubled. `None` if a string or an inner bracket is left open, as in a text that was cut off.
fn as_json5(text: &str) -> Option<String> {
    // A gateway may send `{}` first, and then the arguments.
    let mut rest = text.strip_prefix("{}").filter(|rest| rest.starts_with('{')).unwrap_or(text);
    let (mut mended, mut depth) = (String::with_capacity(text.len()), 0_usize);
    while let Some(first) = rest.chars().next() {
        let python = [("True", "true"), ("False", "false"), ("None", "null")]
            .into_iter()
            .find(|(word, _)| rest.starts_with(word) && mended.ends_with([':', ',', '[', ' ']));
        let length = match (first, python) {
            ('"' | '\'', _) => push_string(&mut mended, rest, first)?,
            (_, Some((word, json))) => {
                mended.push_str(json);
                word.len()
            }
            _ => {
                mended.push(first);
                depth = (depth + usize::from("{[".contains(first))).checked_sub("}]".contains(first).into())?;
                first.len_utf8()
            }
        };
        rest = &rest[length..];
        if depth > MAX_DEPTH {
            return None;
        }
        if depth == 0 && first == '}' {
            // A gateway may also send the whole object twice.
            let is_surplus = rest.chars().all(|c| c == '}' || c.is_whitespace());
            return (is_surplus || rest.trim() == &text[..text.len() - rest.len()]).then_some(mended);
        }
    }
    if depth == 1 && mended.starts_with('{') && mended.ends_with(['"', '\'', '}', ']']) {
        mended.push('}');
    }
    Some(mended)
}

/// Copies the string with which `text` starts, and gives its length. A backslash that JSON does not know, as in
/// `\d`, is meant as written. Beside one that JSON does know, as in `C:\new\dir`, the string has two readings.
fn push_string(mended: &mut String, text: &str, quote: char) -> Option<usize> {
    let (mut has_escape, mut has_literal_backslash) = (false, false);
    let mut chars = text.char_indices().skip(1);
    mended.push(quote);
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
                mended.push_str(if is_quote || is_escape { "\\" } else { "\\\\" });
                mended.push(next);
            }
            _ if c == quote => {
                mended.push(quote);
                return (!(has_escape && has_literal_backslash)).then_some(at + 1);
            }
            '\n' | '\r' | '\u{2028}' | '\u{2029}' => mended.push_str(&format!("\\u{:04x}", u32::from(c))),
            _ => mended.push(c),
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
