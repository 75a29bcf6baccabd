//! Changes one setting or key in a person's file, and leaves the rest as they wrote it.

use std::path::Path;

use serde_json::Value;
use yaml_edit::path::YamlPath;

use super::environment::read_line;
use super::layers::convert;
use super::{ConfigError, Layers, Source, yaml};
use crate::system::platform;
use crate::system::text::{Decoder, Document};

pub fn store_setting(path: &Path, key: &str, value: &str) -> Result<(), ConfigError> {
    let key = &key.to_lowercase();
    Layers::check_key(key)?;
    let value = if value.is_empty() { Value::Null } else { convert(key, value.into()) };

    // The value is checked on its own, so that a fault elsewhere in the file does not block this change.
    let mut layers = Layers::built_in();
    if !value.is_null() {
        layers.set(key, value.clone(), Source::Flag("config set"));
    }
    layers.settings()?;

    let document = open(path)?;
    let mut expected = yaml::parse_mapping(&document.text, path)?;
    set_nested(&mut expected, key, value.clone());

    // The edited text is parsed again, to make sure that only this key has changed.
    match with_value(&document.text.replace("\r\n", "\n"), key, &value) {
        Some(edited) if yaml::parse(&edited).as_ref() == Ok(&expected) => save(path, &document, &edited),
        _ => Err(ConfigError(format!(
            "cannot change {key} in {} without changing something else. Edit the file by hand.",
            path.display()
        ))),
    }
}

/// Sets a dotted key. Any value on the way that is not a mapping is replaced by one.
fn set_nested(tree: &mut Value, key: &str, value: Value) {
    let mut node = tree;
    for name in key.split('.') {
        if !node.is_object() {
            *node = Value::Null;
        }
        node = &mut node[name];
    }
    *node = value;
}

fn with_value(text: &str, key: &str, value: &Value) -> Option<String> {
    let scalar = !value.is_array() && !value.is_object();
    let written = if scalar { serde_yaml::to_string(value).ok()? } else { value.to_string() };
    if yaml::parse(text).ok()?.is_null() {
        let fresh = serde_yaml::to_string(&yaml::nest(key, value.clone())).ok()?;
        return Some(format!("{}{fresh}", ending_in_newline(text)));
    }

    let holder: yaml_edit::Document = format!("value: {}", written.trim_end()).parse().ok()?;
    let file: yaml_edit::YamlFile = text.parse().ok()?;
    file.document()?.try_set_path(key, holder.try_get_path("value").ok()?).ok()?;
    Some(ending_in_newline(&file.to_string()))
}

/// Stores `name=key` in an env file, in place of any line that sets `name`.
pub fn store_key(path: &Path, name: &str, key: &str) -> Result<(), ConfigError> {
    if key.is_empty() || !key.chars().all(|c| c.is_ascii_graphic() && c != '\'') {
        return Err(ConfigError(
            "that is not a key: it is empty, or has a space, a quote or a non-ASCII character. Copy it again."
                .to_owned(),
        ));
    }

    let document = open(path)?;
    save(path, &document, &format!("{}{name}='{key}'\n", without_variable(&document.text, name)))?;

    platform::make_file_private(path).map_err(|error| {
        ConfigError(format!("the key is stored, but other users may be able to read {}: {error}.", path.display()))
    })
}

pub fn remove_key(path: &Path, name: &str) -> Result<(), ConfigError> {
    let document = open(path)?;
    save(path, &document, &without_variable(&document.text, name))
}

fn without_variable(text: &str, name: &str) -> String {
    let sets_it = |line: &str| matches!(read_line(line, &Default::default()), Some(Ok((set, _))) if set == name);
    text.lines().filter(|line| !sets_it(line)).flat_map(|line| [line, "\n"]).collect()
}

fn ending_in_newline(text: &str) -> String {
    if text.is_empty() || text.ends_with('\n') { text.to_owned() } else { format!("{text}\n") }
}

fn open(path: &Path) -> Result<Document, ConfigError> {
    Ok(yaml::read_bytes(path)?.map(|bytes| Decoder::default().open(&bytes)).unwrap_or_default())
}

fn save(path: &Path, original: &Document, text: &str) -> Result<(), ConfigError> {
    let failed = |cause: String| ConfigError(format!("cannot write {}: {cause}.", path.display()));
    let bytes = original.encode(&original.with_line_endings(text));
    let bytes = bytes.ok_or_else(|| {
        failed(format!("its encoding, {}, lacks a character; save it as UTF-8", original.encoding_name()))
    })?;
    crate::system::fs::replace_private(path, &bytes).map_err(|error| failed(error.to_string()))
}
