//! The audit log: one line of JSON for every decision of the gate.

use std::io;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use serde_json::json;

use crate::kernel::{Event, EventKind, EventSink, SessionId};
use crate::system::fs::RotatingLog;
use crate::system::text::clip;

const FORMAT_VERSION: u32 = 1;
const MAX_SUMMARY_BYTES: usize = 8000;

pub struct Audit {
    log: RotatingLog,
    /// This is false with the memory backend, where no text of the conversation may reach the disk.
    keeps_text: bool,
    session_id: Mutex<Option<SessionId>>,
}

impl Audit {
    pub fn open(home: &Path, keeps_text: bool) -> io::Result<Self> {
        Ok(Self { log: RotatingLog::open(home.join("safety/audit.jsonl"))?, keeps_text, session_id: Mutex::default() })
    }
}

impl EventSink for Audit {
    fn emit(&self, event: &Event) {
        let session_id = || self.session_id.lock().unwrap_or_else(PoisonError::into_inner);
        match &event.kind {
            EventKind::RunStart { session_id: id, .. } => *session_id() = Some(id.clone()),
            EventKind::Decision { tool, summary, allowed, by, reason, rules, sandboxed, .. } => {
                let text = |text| self.keeps_text.then(|| clip(text, MAX_SUMMARY_BYTES));
                let record = json!({
                    "v": FORMAT_VERSION, "at_ms": event.timestamp_ms, "session_id": *session_id(), "tool": tool, "summary": text(summary),
                    "allowed": allowed, "by": by, "reason": text(reason), "rules": self.keeps_text.then_some(rules), "sandboxed": sandboxed,
                });
                // The error is ignored, because a full disk stops the run at the session's next entry anyway.
                let _ = self.log.write(&record);
            }
            _ => {}
        }
    }
}
