//! Finds logs of JSON lines and reads their two ends. The middle of a long log is never read.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::thread::Reading;

const HEAD_BYTES: u64 = 256 << 10;
const TAIL_BYTES: u64 = 2 << 20;
const MAX_ENTRIES: usize = 100_000;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Stamp {
    pub size: u64,
    pub at_ms: u64,
}

/// Latest first.
pub fn recent_files(walk: ignore::Walk, since_ms: u64, is_wanted: impl Fn(&Path) -> bool) -> Vec<(PathBuf, Stamp)> {
    let stamped = walk.flatten().take(MAX_ENTRIES).filter(|entry| is_wanted(entry.path())).filter_map(|entry| {
        let file = entry.metadata().ok().filter(std::fs::Metadata::is_file)?;
        let at_ms = u64::try_from(file.modified().ok()?.duration_since(UNIX_EPOCH).ok()?.as_millis()).ok()?;
        (at_ms >= since_ms).then(|| (entry.into_path(), Stamp { size: file.len(), at_ms }))
    });
    let mut files: Vec<_> = stamped.collect();
    files.sort_by(|(a, of_a), (b, of_b)| of_b.at_ms.cmp(&of_a.at_ms).then_with(|| a.cmp(b)));
    files
}

pub fn logs_under(root: &Path, depth: usize, since_ms: u64) -> Vec<(PathBuf, Stamp)> {
    let walk = ignore::WalkBuilder::new(root).standard_filters(false).max_depth(Some(depth)).build();
    recent_files(walk, since_ms, |path| path.extension().is_some_and(|kind| kind == "jsonl"))
}

/// The whole records in a stretch of a file. A line that the stretch cuts does not parse, and is left out.
pub fn records(path: &Path, from: u64, length: u64) -> io::Result<impl Iterator<Item = Value> + use<>> {
    let (mut file, mut bytes) = (crate::system::fs::open_regular(path)?, Vec::new());
    file.seek(SeekFrom::Start(from))?;
    file.take(length).read_to_end(&mut bytes)?;
    let lines = io::BufRead::split(io::Cursor::new(bytes), b'\n').map_while(Result::ok);
    Ok(lines.filter_map(|line| serde_json::from_slice(&line).ok()).filter(Value::is_object))
}

pub fn read(path: &Path, size: u64, take: fn(&mut Reading, &Value)) -> Result<Reading, String> {
    let unreadable = |error| format!("{error}. Check its permissions.");
    let (mut reading, mut count) = (Reading::default(), 0);
    reading.thread.id = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let from = size.saturating_sub(TAIL_BYTES);
    if from > 0 {
        let head = records(path, 0, HEAD_BYTES).map_err(unreadable)?;
        count += head.map(|record| take(&mut reading, &record)).count();
        reading.skip_ahead();
    }
    count += records(path, from, TAIL_BYTES).map_err(unreadable)?.map(|record| take(&mut reading, &record)).count();
    if count == 0 && size > 0 {
        return Err("it holds no JSON lines. It is read again when it changes.".to_owned());
    }
    Ok(reading)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A string, or the text of a list of blocks.
pub fn text_of(content: &Value) -> String {
    let blocks = list(content).iter().filter_map(|block| block["text"].as_str());
    content.as_str().into_iter().chain(blocks).collect::<Vec<_>>().join("\n")
}
