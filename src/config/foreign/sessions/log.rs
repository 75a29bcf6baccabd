//! Reads a log of JSON lines, and follows the tree that its records may form.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::LazyLock;

use regex::bytes::Regex;
use serde_json::Value;

use crate::system::fs::open_regular;

pub const MAX_LOG_MIB: u64 = 512;

/// The records that start within the first `max_bytes`. A line that is damaged or unfinished is skipped.
pub fn records(file: &Path, max_bytes: usize) -> io::Result<impl Iterator<Item = Value> + use<>> {
    let lines = BufReader::new(open_regular(file)?.take(MAX_LOG_MIB << 20)).split(b'\n').map_while(Result::ok);
    let mut read = 0;
    let wanted = lines.take_while(move |line| {
        let start = read;
        read += line.len() + 1;
        start < max_bytes
    });
    Ok(wanted.filter_map(|line| serde_json::from_slice(&line).ok().or_else(|| without_lone_surrogates(&line))))
}

/// JavaScript writes half of a character as an escape when it has cut a text there, and that is not valid JSON.
fn without_lone_surrogates(line: &[u8]) -> Option<Value> {
    static SURROGATE: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\\u[dD][89a-fA-F][0-9a-fA-F]{2}").ok());
    serde_json::from_slice(&SURROGATE.as_ref()?.replace_all(line, br"\ufffd")).ok()
}

/// The positions of the records that lead to the last one, in order. The others are branches that the user has left.
pub fn current_path(records: &[Value], id_key: &str, parent_key: &str) -> Vec<usize> {
    let ids = records.iter().enumerate().filter_map(|(position, record)| Some((record[id_key].as_str()?, position)));
    let mut positions: HashMap<&str, usize> = ids.collect();
    let mut path = Vec::new();
    let mut next = records.iter().rposition(|record| record[id_key].is_string());
    while let Some(position) = next {
        path.push(position);
        // A record is taken out once it is used, so parents that form a circle end the path.
        positions.remove(records[position][id_key].as_str().unwrap_or_default());
        next = records[position][parent_key].as_str().and_then(|parent| {
            // If a damaged line has taken the parent with it, the record before is the best guess.
            let earlier = || {
                records[..position]
                    .iter()
                    .rposition(|record| record[id_key].as_str().is_some_and(|id| positions.contains_key(id)))
            };
            positions.get(parent).copied().or_else(earlier)
        });
    }
    path.reverse();
    path
}

/// The text of a content that is a string or a list of blocks.
pub fn text_of(content: &Value) -> String {
    let text = |block: &Value| match (block["text"].as_str(), block["type"].as_str()) {
        (Some(text), _) => Some(text.to_owned()),
        (None, Some(kind)) if kind.to_lowercase().contains("image") => Some("[A picture was here.]".to_owned()),
        _ => None,
    };
    match content {
        Value::Array(blocks) => blocks.iter().filter_map(text).collect::<Vec<_>>().join("\n"),
        other => other.as_str().unwrap_or_default().to_owned(),
    }
}
