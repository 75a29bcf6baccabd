//! The trace: one line of JSON for each event of every run, for people who debug.

use std::io;
use std::path::PathBuf;

use serde_json::Value;

use crate::kernel::{Event, EventKind, EventSink};
use crate::system::fs::RotatingLog;
use crate::system::text::{Redactor, clip};

/// The session has the rest.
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
            Value::Array(items) => items.iter_mut().for_each(|item| self.trim(item)),
            Value::Object(fields) => {
                if self.detail == Detail::NumbersOnly {
                    fields.shift_remove("arguments");
                }
                let is_kept = |name: &str| self.detail == Detail::NumbersOnly && LABELS.contains(&name);
                fields.iter_mut().filter(|(name, _)| !is_kept(name)).for_each(|(_, field)| self.trim(field));
            }
            _ => {}
        }
    }
}

impl EventSink for Trace {
    fn emit(&self, event: &Event) {
        // What streams is traced once, when it is whole.
        if matches!(
            event.kind,
            EventKind::ContentDelta { .. } | EventKind::ReasoningDelta { .. } | EventKind::ToolProgress { .. }
        ) {
            return;
        }
        let mut record = serde_json::to_value(event).unwrap_or_default();
        self.trim(&mut record["payload"]);
        // The session is the record of work. A trace that cannot be written stops nothing.
        let _ = self.log.write(&record);
    }
}
