//! Finds and reads the small files in other agents' folders.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use crate::config::{FrontMatter, yaml};
use crate::system::fs::RealPath;

const MAX_DEPTH: usize = 5;
const MAX_ENTRIES: usize = 1000;

/// The Markdown files at or under `top`, in order. A link counts only if it leads to Markdown within `bounds`, because a
/// project's link could otherwise lead to a secret.
pub fn markdown_files(top: &Path, bounds: &Path) -> Vec<PathBuf> {
    if !top.exists() {
        return Vec::new();
    }
    let is_markdown = |file: &Path| {
        file.extension().is_some_and(|kind| kind.eq_ignore_ascii_case("md") || kind.eq_ignore_ascii_case("mdc"))
    };
    let is_safe = |file: &Path| file.real_path().is_ok_and(|real| real.starts_with(bounds) && is_markdown(&real));
    let mut walk = ignore::WalkBuilder::new(top);
    walk.standard_filters(false).hidden(true).follow_links(true).max_depth(Some(MAX_DEPTH)).sort_by_file_name(Ord::cmp);
    let paths = walk.build().flatten().take(MAX_ENTRIES).map(ignore::DirEntry::into_path);
    paths.filter(|path| is_markdown(path) && path.is_file() && is_safe(path)).collect()
}

pub fn read_markdown(file: &Path) -> Result<(FrontMatter, String), String> {
    let text = yaml::read_text(file).map_err(|error| error.0)?;
    FrontMatter::split(&text.unwrap_or_default())
}

/// The object in a file of JSON, which may have comments, or of TOML. `None` if there is no such file.
pub fn read_object(file: &Path) -> Result<Option<Map<String, Value>>, String> {
    let Some(text) = yaml::read_text(file).map_err(|error| error.0)? else { return Ok(None) };
    if text.trim().is_empty() {
        return Ok(Some(Map::new()));
    }
    // Neither message may quote the file, which can hold keys.
    if file.extension().is_some_and(|kind| kind == "toml") {
        toml::from_str(&text).map(Some).map_err(|error| format!("it is not valid TOML: {}", error.message()))
    } else {
        serde_json::from_slice(&yaml::plain_json(&text)).map(Some).map_err(|error| {
            format!("it is not a valid JSON object, from line {} column {}", error.line(), error.column())
        })
    }
}

/// The strings of a value that is one string or a list of them.
pub fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(items) => items.iter().filter_map(Value::as_str).collect(),
        other => other.as_str().into_iter().collect(),
    }
}

/// Names each of these keys that is not among the known ones, which are separated by spaces.
pub fn unused_keys<'k>(keys: impl IntoIterator<Item = &'k String>, known: &str) -> Vec<String> {
    keys.into_iter().filter(|key| !known.split(' ').any(|known| known == *key)).cloned().collect()
}
