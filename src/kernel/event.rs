//! The events that a run emits. One event type feeds every host, `jsonl` and the trace.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    CheckPurpose, Decider, Details, Exit, Outcome, PlanStep, Question, Receipt, SessionId, Slip, Spend, ToolKind,
};
use crate::system::process::now_ms;
use crate::system::text::{Redactor, choices};

pub trait EventSink: Send + Sync {
    fn emit(&self, event: &Event);
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "RunEvent"))]
pub struct Event {
    #[serde(flatten)]
    pub kind: EventKind,
    pub run_id: Arc<str>,
    /// The model answer that the event belongs to, from 1; 0 before the first.
    pub turn: u32,
    pub timestamp_ms: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "kind", content = "payload")]
pub enum EventKind {
    #[serde(rename = "run.start")]
    RunStart { session_id: SessionId, preset_id: String },
    /// A person's message has entered the conversation.
    #[serde(rename = "user.message")]
    UserMessage { text: String },
    /// All that came before is in the session's entries below `next_seq`.
    #[serde(rename = "turn.start")]
    TurnStart { next_seq: u64 },
    #[serde(rename = "content.delta")]
    ContentDelta { text: String },
    #[serde(rename = "reasoning.delta")]
    ReasoningDelta { text: String },
    /// This turn's text so far is void.
    #[serde(rename = "content.reset")]
    ContentReset {},
    #[serde(rename = "llm.retry")]
    Retry { attempt: u32, max_retries: u32, delay_ms: u64, reason: String },
    #[serde(rename = "llm.response")]
    Response { text: String, cut_off: bool },
    #[serde(rename = "usage")]
    Usage(Spend),
    #[serde(rename = "question")]
    #[cfg_attr(test, schemars(skip))]
    Question {
        id: u64,
        #[serde(flatten)]
        question: Question,
    },
    #[serde(rename = "approval.decision")]
    Decision {
        call_id: String,
        tool: String,
        summary: String,
        allowed: bool,
        by: Decider,
        reason: String,
        rules: Vec<String>,
        sandboxed: bool,
    },
    /// The model's call had these slips, and goes to the gate as it was meant.
    #[serde(rename = "tool.call.repaired")]
    ToolRepaired { call_id: String, tool: String, slips: Vec<Slip> },
    /// Sent for every call, also one that will be refused, and always followed by its end.
    #[serde(rename = "tool.call.start")]
    ToolStart {
        call_id: String,
        tool: String,
        summary: String,
        arguments: Value,
        #[serde(default)]
        kind: ToolKind,
        path: Option<String>,
    },
    #[serde(rename = "tool.call.progress")]
    ToolProgress { call_id: String, text: String },
    #[serde(rename = "tool.call.end")]
    ToolEnd {
        call_id: String,
        tool: String,
        text: String,
        is_error: bool,
        #[serde(flatten)]
        details: Box<Details>,
    },
    #[serde(rename = "check.start")]
    CheckStart {
        command: String,
        #[serde(default)]
        purpose: CheckPurpose,
    },
    #[serde(rename = "check.end")]
    CheckEnd {
        command: String,
        #[serde(default)]
        purpose: CheckPurpose,
        passed: bool,
        text: String,
        exit: Option<Exit>,
    },
    /// It comes just before the end of a run that has changed files.
    #[serde(rename = "receipt")]
    Receipt(Receipt),
    #[serde(rename = "compaction.start")]
    CompactionStart {},
    /// The two are equal if it failed.
    #[serde(rename = "compaction.end")]
    CompactionEnd { tokens_before: u64, tokens_after: u64 },
    /// Old tool output was left out of the conversation, to put off a summary.
    #[serde(rename = "context.masked")]
    Masking { tokens_before: u64, tokens_after: u64 },
    #[serde(rename = "plan.update")]
    Plan { steps: Vec<PlanStep> },
    #[serde(rename = "child.update")]
    Child(ChildState),
    #[serde(rename = "warning")]
    Warning { text: String },
    #[serde(rename = "run.end")]
    RunEnd(Outcome),
}

choices!(Stage { Waiting = "waiting", Running = "running", Done = "done", Failed = "failed", Cancelled = "cancelled" });

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ChildState {
    /// Counts the children of this process, from 1.
    pub id: u64,
    pub parent_id: Option<u64>,
    pub session_id: SessionId,
    pub name: String,
    pub state: Stage,
    /// Its model's answers so far.
    pub step: u32,
    pub tokens: u64,
    /// Its latest call, or why it failed.
    pub doing: String,
}

impl ChildState {
    pub fn has_ended(&self) -> bool {
        !matches!(self.state, Stage::Waiting | Stage::Running)
    }
}

impl Event {
    pub fn new(kind: EventKind, run_id: Arc<str>, turn: u32) -> Self {
        Self { kind, run_id, turn, timestamp_ms: now_ms() }
    }
}

/// Stamps the events of one run and hands them to every sink.
#[derive(Clone)]
pub struct Emitter {
    pub sinks: Arc<[Arc<dyn EventSink>]>,
    pub redactor: Redactor,
    pub run_id: Arc<str>,
    pub turn: u32,
}

impl Emitter {
    pub fn emit(&self, kind: EventKind) {
        let event = Event::new(kind, self.run_id.clone(), self.turn);
        tracing::debug!(run = &*self.run_id, turn = self.turn, kind = event.kind.name(), "event");
        for sink in self.sinks.iter() {
            sink.emit(&event);
        }
    }
}

impl EventKind {
    /// The name that the event has in JSON, such as `run.start`. It is slow, and meant for the diagnostic log.
    fn name(&self) -> String {
        let json = serde_json::to_value(self).unwrap_or_default();
        json["kind"].as_str().unwrap_or_default().to_owned()
    }
}

/// Shows the user a notice while no run is active.
#[derive(Clone)]
pub struct NoticeSender {
    pub sink: Arc<dyn EventSink>,
    pub redactor: Redactor,
}

impl NoticeSender {
    pub fn warn(&self, text: String) {
        self.sink.emit(&Event::new(EventKind::Warning { text: self.redactor.redact(text) }, "".into(), 0));
    }
}

/// A sink for an agent whose events nobody needs.
pub struct NoEvents;

impl EventSink for NoEvents {
    fn emit(&self, _: &Event) {}
}
