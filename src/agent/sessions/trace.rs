//! Writes the trace, which has one line of JSON for each event of every run. It is meant for debugging.

use std::io;
use std::path::PathBuf;

use serde_json::Value;

use crate::kernel::{Event, EventKind, EventSink};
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
        let mut record = serde_json::to_value(event).unwrap_or_default();
        self.trim(&mut record["payload"]);
        // The session's log is the real record, so a failure to write the trace is ignored.
        let _ = self.log.write(&record);
    }
}
