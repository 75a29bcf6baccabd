//! Notes what an agent does in a trial. Nobody is there to answer its questions.

use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::kernel::{Command, Control, Event, EventKind, EventSink, Reply, Tally};
use crate::system::text::clip;

const RESULT_BYTES: usize = 500;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    #[serde(skip)]
    id: String,
    pub name: String,
    /// Of a sub-agent's call, only its summary as text.
    pub arguments: Value,
    pub is_error: bool,
    /// The start of it.
    pub result: String,
}

#[derive(Default)]
pub struct Seen {
    pub calls: Vec<Call>,
    pub turns: u32,
    pub spent: Tally,
}

#[derive(Default)]
pub struct TrialRecorder {
    pub control: Control,
    seen: Mutex<Seen>,
}

impl TrialRecorder {
    pub fn take(&self) -> Seen {
        std::mem::take(&mut self.seen.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl EventSink for TrialRecorder {
    fn emit(&self, event: &Event) {
        let mut seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        match &event.kind {
            EventKind::Question { id, .. } => self.control.send(Command::Answer { id: *id, reply: Reply::Nobody }),
            EventKind::Usage(spend) => seen.spent.add(spend),
            EventKind::RunEnd(outcome) => seen.turns += outcome.turns,
            EventKind::ToolStart { call_id, tool, arguments, .. } => seen.calls.push(Call {
                id: call_id.clone(),
                name: tool.clone(),
                arguments: arguments.clone(),
                is_error: false,
                result: String::new(),
            }),
            EventKind::Decision { call_id, tool, summary, allowed, .. }
                if !seen.calls.iter().any(|call| call.id == *call_id && call.name == *tool) =>
            {
                let (id, name, arguments) = (call_id.clone(), tool.clone(), summary.as_str().into());
                seen.calls.push(Call { id, name, arguments, is_error: !allowed, result: String::new() });
            }
            EventKind::ToolEnd { call_id, text, is_error, .. } => {
                if let Some(call) = seen.calls.iter_mut().rfind(|call| call.id == *call_id) {
                    (call.is_error, call.result) = (*is_error, clip(text, RESULT_BYTES).to_owned());
                }
            }
            _ => {}
        }
    }
}
