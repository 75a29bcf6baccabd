//! Reads a session's log into a thread. Only the start and the end of a long log are read.

use std::path::Path;

use serde_json::Value;

use super::logs::records;
use super::thread::ThreadBuilder;

const HEAD_BYTES: u64 = 256 << 10;
const TAIL_BYTES: u64 = 2 << 20;

/// Interprets one record in the format of one agent.
pub type RecordReader = fn(&mut ThreadBuilder, &Value);

pub fn read(path: &Path, size: u64, read_record: RecordReader) -> Result<ThreadBuilder, String> {
    let unreadable = |error| format!("{error}. Check its permissions.");
    let mut builder = ThreadBuilder::default();
    builder.thread.id = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let mut has_records = false;

    let tail_start = size.saturating_sub(TAIL_BYTES);
    if tail_start > 0 {
        for record in records(path, 0, HEAD_BYTES).map_err(unreadable)? {
            read_record(&mut builder, &record);
            has_records = true;
        }
        builder.on_gap();
    }
    for record in records(path, tail_start, TAIL_BYTES).map_err(unreadable)? {
        read_record(&mut builder, &record);
        has_records = true;
    }

    if !has_records && size > 0 {
        return Err("it holds no JSON lines. It is read again when it changes.".to_owned());
    }
    Ok(builder)
}
