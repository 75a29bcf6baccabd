//! Finds logs of JSON lines, and reads records from a part of one.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize};
use serde_json::Value;

const MAX_ENTRIES: usize = 100_000;

/// A file's size and time of modification, which together tell whether it has changed.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FileStamp {
    pub size: u64,
    pub at_ms: u64,
}

/// Lists the files that were modified since `since_ms`, latest first.
pub fn recent_files(walk: ignore::Walk, since_ms: u64, is_wanted: impl Fn(&Path) -> bool) -> Vec<(PathBuf, FileStamp)> {
    let mut files = Vec::new();
    for entry in walk.flatten().take(MAX_ENTRIES) {
        if is_wanted(entry.path())
            && let Some(stamp) = stamp_of(&entry)
            && stamp.at_ms >= since_ms
        {
            files.push((entry.into_path(), stamp));
        }
    }
    files.sort_by(|(a, a_stamp), (b, b_stamp)| b_stamp.at_ms.cmp(&a_stamp.at_ms).then_with(|| a.cmp(b)));
    files
}

fn stamp_of(entry: &ignore::DirEntry) -> Option<FileStamp> {
    let metadata = entry.metadata().ok().filter(std::fs::Metadata::is_file)?;
    let since_epoch = metadata.modified().ok()?.duration_since(UNIX_EPOCH).ok()?;
    Some(FileStamp { size: metadata.len(), at_ms: u64::try_from(since_epoch.as_millis()).ok()? })
}

pub fn logs_under(root: &Path, depth: usize, since_ms: u64) -> Vec<(PathBuf, FileStamp)> {
    let walk = ignore::WalkBuilder::new(root).standard_filters(false).max_depth(Some(depth)).build();
    recent_files(walk, since_ms, |path| path.extension().is_some_and(|kind| kind == "jsonl"))
}

/// Reads the records in a byte range of a file. A line that the range cuts does not parse, and is left out.
pub fn records(path: &Path, from: u64, length: u64) -> io::Result<impl Iterator<Item = Value> + use<>> {
    let mut file = crate::system::fs::open_regular(path)?;
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(from))?;
    file.take(length).read_to_end(&mut bytes)?;
    let lines = io::BufRead::split(io::Cursor::new(bytes), b'\n').map_while(Result::ok);
    Ok(lines.filter_map(|line| serde_json::from_slice(&line).ok()).filter(Value::is_object))
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Returns the text of a message's content, which is either a string or a list of blocks.
pub fn text_of(content: &Value) -> String {
    let blocks = list(content).iter().filter_map(|block| block["text"].as_str());
    content.as_str().into_iter().chain(blocks).collect::<Vec<_>>().join("\n")
}
