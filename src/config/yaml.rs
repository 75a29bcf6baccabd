//! Reading the small files that people edit by hand, and pointing at a place in them.

use std::io;
use std::path::Path;

use serde_json::Value;
use yaml_edit::path::YamlPath;

use super::ConfigError;
use crate::system::fs::{open_regular, read_limited};
use crate::system::text::Decoder;

const MAX_FILE_MIB: u64 = 1;
/// The YAML parser takes quadratic time on deep brackets, so they are counted first.
const MAX_BRACKET_DEPTH: usize = 64;
/// These look like indentation, but YAML treats them as letters.
pub const LOOKALIKE_SPACES: [char; 2] = ['\u{3000}', '\u{a0}'];

/// `None` if there is no such file.
pub fn read_bytes(path: &Path) -> Result<Option<Vec<u8>>, ConfigError> {
    match open_regular(path).and_then(|file| read_limited(file, MAX_FILE_MIB)) {
        Ok(bytes) => Ok(Some(bytes)),
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        Err(error) => {
            Err(ConfigError(format!("cannot read {}: {error}. Fix the file or move it away.", path.display())))
        }
    }
}

pub fn read_text(path: &Path) -> Result<Option<String>, ConfigError> {
    Ok(read_bytes(path)?.map(|bytes| Decoder::default().decode(&bytes)))
}

pub fn parse(text: &str) -> Result<Value, String> {
    let mut depth = 0usize;
    for byte in text.bytes() {
        match byte {
            b'[' | b'{' if depth == MAX_BRACKET_DEPTH => {
                return Err(format!("it nests deeper than {MAX_BRACKET_DEPTH} brackets"));
            }
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    let mut value: serde_yaml::Value = serde_yaml::from_str(text).map_err(|error| error.to_string())?;
    value.apply_merge().map_err(|error| error.to_string())?;
    serde_json::to_value(value).map_err(|error| error.to_string())
}

/// Turns JSON with comments and trailing commas into plain JSON, by replacing those with spaces.
pub fn plain_json(text: &str) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    // Stripping fails at a stray slash. The original text is then kept, so that the parser can say where that is.
    if json_strip_comments::strip_slice(&mut bytes).is_ok() { bytes } else { text.into() }
}

/// Reads an object or a list, in JSON or YAML. A text that opens with a bracket must be JSON, because YAML would
/// silently read its typos as strings.
pub fn parse_data(text: &str) -> Result<Value, String> {
    let json = plain_json(text);
    if matches!(json.trim_ascii_start().first(), Some(b'{' | b'[' | b'/')) {
        return serde_json::from_slice(&json).map_err(|error| format!("it is not valid JSON: {error}"));
    }
    match parse(text).map_err(|error| format!("it is neither JSON nor valid YAML: {error}"))? {
        data @ (Value::Object(_) | Value::Array(_)) => Ok(data),
        _ => Err("it holds no JSON or YAML object or list".to_owned()),
    }
}

/// The mapping that a file's text holds. An empty file is an empty mapping.
pub fn parse_mapping(text: &str, path: &Path) -> Result<Value, ConfigError> {
    let file = path.display();
    let fault = match parse(text) {
        Ok(Value::Null) => return Ok(Value::Object(serde_json::Map::new())),
        Ok(mapping @ Value::Object(_)) if !has_lookalike_indent(&mapping) => return Ok(mapping),
        Ok(_) => format!("{file}: expected lines of \"key: value\", with a plain colon and a space after it."),
        Err(error) if error.contains("duplicate entry") => {
            return Err(ConfigError(format!(
                "{file} is not valid YAML: {error}. Write that key once, with all that belongs under it."
            )));
        }
        Err(error) => {
            format!("{file} is not valid YAML: {error}. Indent with spaces, and quote text that has a colon.")
        }
    };
    Err(find_typo(text, path).unwrap_or(ConfigError(fault)))
}

fn has_lookalike_indent(value: &Value) -> bool {
    match value {
        Value::Object(fields) => {
            fields.iter().any(|(key, inner)| key.starts_with(LOOKALIKE_SPACES) || has_lookalike_indent(inner))
        }
        Value::Array(items) => items.iter().any(has_lookalike_indent),
        _ => false,
    }
}

/// Reports the first line with a typo that is hard to see, such as a full-width colon. Use it only for a file that
/// has failed to load, since valid prose may look the same.
pub fn find_typo(text: &str, path: &Path) -> Option<ConfigError> {
    // A line that ends in `|` or `>` starts a block of free text, which lasts while lines are indented deeper.
    let mut block_indent = None;
    for (line, number) in text.lines().zip(1..) {
        let content = line.trim_start_matches(' ');
        let indent = line.len() - content.len();
        if content.trim().is_empty() || block_indent.is_some_and(|outer| indent > outer) {
            continue;
        }
        let starts_block = content.trim_end().trim_end_matches(['-', '+']).ends_with(['|', '>']);
        block_indent = starts_block.then_some(indent);

        let after_key = content.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        let lacks_space = after_key.strip_prefix(':').is_some_and(|rest| rest.starts_with(|c| !" \t/".contains(c)));
        let advice = if content.starts_with(LOOKALIKE_SPACES) {
            "it is indented with a full-width or no-break space. Use plain spaces"
        } else if after_key.starts_with('：') || lacks_space {
            "write \"key: value\", with a plain colon and a plain space after it"
        } else {
            continue;
        };
        return Some(ConfigError(format!("{}:{number}: {advice}.", path.display())));
    }
    None
}

/// `file:line` of a dotted key, or only the file when the line cannot be found.
pub fn place(path: &Path, key: &str) -> String {
    match line_of(path, key) {
        Some(line) => format!("{}:{line}", path.display()),
        None => path.display().to_string(),
    }
}

fn line_of(path: &Path, key: &str) -> Option<usize> {
    let text = read_text(path).ok()??;
    let file = text.parse::<yaml_edit::YamlFile>().ok()?;
    let node = file.document()?.try_get_path(key).ok()?;
    let before = text.get(..node.byte_range().start as usize)?;
    Some(before.matches('\n').count() + 1)
}

/// Lays `patch` over `base`, mapping by mapping.
pub fn merge(base: &mut Value, patch: &Value) {
    match (base, patch) {
        (_, Value::Null) => {}
        (Value::Object(base), Value::Object(patch)) => {
            for (key, value) in patch {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base, patch) => *base = patch.clone(),
    }
}

/// `a.b` and a value become `{a: {b: value}}`.
pub fn nest(key: &str, value: Value) -> Value {
    key.rsplit('.').fold(value, |inner, name| serde_json::json!({ name: inner }))
}

/// A file that must be there, as a typed value.
pub fn read_yaml<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T, ConfigError> {
    let text = read_text(path)?.ok_or_else(|| ConfigError(format!("{} does not exist.", path.display())))?;
    serde_path_to_error::deserialize(parse_mapping(&text, path)?).map_err(|error| {
        let key = error.path().to_string();
        let within = if key == "." { String::new() } else { format!(" {key}:") };
        ConfigError(format!("{}:{within} {}.", place(path, &key), error.inner()))
    })
}
