//! Writes the trace, which has one line of JSON for each event of every run. It is meant for debugging.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::kernel::{Event, EventKind, EventSink, SessionId};
use crate::system::fs::RotatingLog;
use crate::system::text::{Redactor, clip};

/// Longer text is cut, because the session's log holds all of it.
const MAX_TEXT_BYTES: usize = 2000;

/// Fields that never hold text of the conversation.
const LABELS: [&str; 8] = ["session_id", "preset_id", "call_id", "tool", "status", "by", "type", "currency"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    WithText,
    NumbersOnly,
}

pub struct Trace {
    log: RotatingLog,
    detail: Detail,
    redactor: Redactor,
}

impl Trace {
    pub fn open(path: PathBuf, detail: Detail, redactor: Redactor) -> io::Result<Self> {
        Ok(Self { log: RotatingLog::open(path)?, detail, redactor })
    }

    /// Erases every line of the runs of a session. Only a run's first line names its session.
    pub fn erase(path: &Path, session: &SessionId) -> io::Result<()> {
        #[derive(serde::Deserialize)]
        struct Line {
            run_id: String,
        }

        let (mark, mut runs) = (format!("\"session_id\":\"{session}\""), HashSet::new());
        RotatingLog::erase(path, |line| {
            let is_named = memchr::memmem::find(line, mark.as_bytes()).is_some();
            let run_id = || serde_json::from_slice(line).ok().map(|line: Line| line.run_id);
            if is_named && memchr::memmem::find(line, b"\"run.start\"").is_some() {
                runs.extend(run_id());
            }
            is_named || (!runs.is_empty() && run_id().is_some_and(|id| runs.contains(&id)))
        })
    }

    fn line(&self, event: &Event) -> serde_json::Result<String> {
        let line = serde_json::to_string(event)?;
        // Most events have nothing to trim.
        if self.detail == Detail::WithText && line.len() <= MAX_TEXT_BYTES && !self.redactor.may_be_in_json(&line) {
            return Ok(line);
        }
        let mut record = serde_json::to_value(event)?;
        self.trim(&mut record["payload"]);
        serde_json::to_string(&record)
    }

    fn trim(&self, value: &mut Value) {
        match value {
            Value::String(_) if self.detail == Detail::NumbersOnly => *value = Value::Null,
            Value::String(text) => {
                *text = self.redactor.redact(std::mem::take(text));
                if text.len() > MAX_TEXT_BYTES {
                    *text = format!("{}… ({} bytes)", clip(text, MAX_TEXT_BYTES), text.len());
                }
            }
            Value::Array(items) => {
                for item in items {
                    self.trim(item);
                }
            }
            Value::Object(fields) => {
                if self.detail == Detail::NumbersOnly {
                    fields.shift_remove("arguments");
                }
                let is_kept = |name: &str| self.detail == Detail::NumbersOnly && LABELS.contains(&name);
                for (name, field) in fields {
                    if !is_kept(name) {
                        self.trim(field);
                    }
                }
            }
            _ => {}
        }
    }
}

impl EventSink for Trace {
    fn emit(&self, event: &Event) {
        // Streamed text is traced only once, when it is complete.
        if matches!(
            event.kind,
            EventKind::ContentDelta { .. } | EventKind::ReasoningDelta { .. } | EventKind::ToolProgress { .. }
        ) {
            return;
        }
        // The session's log is the real record, so a failure to write the trace is ignored.
        let _ = self.line(event).map(|line| self.log.write_line(line));
    }
}
