//! Records what an agent does in a trial. No user is present to answer the agent's questions.

use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::kernel::{CHECK_CALL_ID, Command, Control, Event, EventKind, EventSink, Reply, Tally};
use crate::system::text::clip;

const RESULT_BYTES: usize = 500;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    #[serde(skip)]
    id: String,
    pub name: String,
    /// For a sub-agent's call, this is only the call's summary as text.
    pub arguments: Value,
    pub is_error: bool,
    /// The start of the result.
    pub result: String,
}

#[derive(Default)]
pub struct Activity {
    pub calls: Vec<Call>,
    pub turns: u32,
    pub spent: Tally,
}

#[derive(Default)]
pub struct TrialRecorder {
    pub control: Control,
    activity: Mutex<Activity>,
}

impl TrialRecorder {
    pub fn take(&self) -> Activity {
        std::mem::take(&mut self.activity.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl EventSink for TrialRecorder {
    fn emit(&self, event: &Event) {
        let mut activity = self.activity.lock().unwrap_or_else(PoisonError::into_inner);
        match &event.kind {
            EventKind::Question { id, .. } => self.control.send(Command::Answer { id: *id, reply: Reply::Nobody }),
            EventKind::Usage(spend) => activity.spent.add(spend),
            EventKind::RunEnd(outcome) => activity.turns += outcome.turns,
            EventKind::ToolStart { call_id, tool, arguments, .. } => activity.calls.push(Call {
                id: call_id.clone(),
                name: tool.clone(),
                arguments: arguments.clone(),
                is_error: false,
                result: String::new(),
            }),
            EventKind::Decision { call_id, tool, summary, allowed, .. }
                if call_id != CHECK_CALL_ID
                    && !activity.calls.iter().any(|call| call.id == *call_id && call.name == *tool) =>
            {
                let id = call_id.clone();
                let name = tool.clone();
                let arguments = summary.as_str().into();
                activity.calls.push(Call { id, name, arguments, is_error: !allowed, result: String::new() });
            }
            EventKind::ToolEnd { call_id, text, is_error, .. } => {
                if let Some(call) = activity.calls.iter_mut().rfind(|call| call.id == *call_id) {
                    call.is_error = *is_error;
                    call.result = clip(text, RESULT_BYTES).to_owned();
                }
            }
            _ => {}
        }
    }
}
