//! A stored conversation, as the events that showed it live. Every host, and `kongming replay`, draws a replay with the
//! code that draws a live conversation.

use std::collections::HashMap;

use super::commands::Effect;
use super::event::{Event, Output};
use crate::kernel::{
    self, Activity, Block, Entry, EventKind, Exit, Message, Origin, Outcome, Part, Record, Status, ToolCall, ToolResult,
};

/// What a call shows as its result when kongming ended before it had one.
const NO_RESULT: &str = "kongming ended before this call had a result.";
const NOT_ANSWERED: &str = "This call has not run, because the question about it was not answered.";

/// For a conversation that will ask its open question again. The calls behind that question are shown then.
pub fn events(entries: &[Entry]) -> Vec<Event> {
    let mut replay = Replay::of(entries);
    if !replay.is_asking {
        replay.close_open_calls();
    }
    replay.events
}

/// For a view that asks nothing, so it also shows the calls behind an open question.
pub fn all_events(entries: &[Entry]) -> Vec<Event> {
    let mut replay = Replay::of(entries);
    replay.close_open_calls();
    replay.events
}

/// What to store of a command's effect, so that a replay can show it.
pub(super) fn activities_of(effect: &anyhow::Result<Effect>) -> Vec<Activity> {
    let reply = |output: &Output| match output {
        Output::Text(text) => Some(Activity::Reply { text: text.clone(), is_markdown: false }),
        Output::Markdown(text) => Some(Activity::Reply { text: text.clone(), is_markdown: true }),
        Output::Diffs(_) => Some(Activity::Reply { text: output.plain()?, is_markdown: false }),
        _ => None,
    };
    match effect {
        Ok(Effect::Show(outputs)) => outputs.iter().filter_map(reply).collect(),
        Ok(_) => Vec::new(),
        Err(error) => vec![Activity::Stopped { status: Status::Failed, error: Some(format!("{error:#}")) }],
    }
}

#[derive(Default)]
struct Replay<'a> {
    events: Vec<Event>,
    /// The calls of the last answer that have no result yet, by id, each with its place in that answer.
    open_calls: HashMap<&'a str, (usize, &'a ToolCall)>,
    is_asking: bool,
    at_ms: u64,
}

impl<'a> Replay<'a> {
    fn of(entries: &'a [Entry]) -> Self {
        let mut replay = Self::default();
        for entry in Entry::current_path(entries) {
            replay.at_ms = entry.at_ms;
            match &entry.record {
                Record::Message(message) => replay.message(message),
                Record::Activity(activity) => replay.activity(activity),
                Record::Question { .. } => replay.is_asking = true,
                Record::Answered {} => replay.is_asking = false,
                _ => {}
            }
        }
        replay
    }

    fn push(&mut self, kind: EventKind) {
        self.events.push(Event::Run(kernel::Event { kind, run_id: "".into(), turn: 0, timestamp_ms: self.at_ms }));
    }

    fn message(&mut self, message: &'a Message) {
        if !matches!(message, Message::Tool(_)) {
            self.close_open_calls();
        }
        match message {
            Message::User { origin: Origin::Person, parts } => {
                self.push(EventKind::UserMessage { text: Part::typed(parts).to_owned() });
            }
            Message::User { .. } => {}
            Message::Assistant { blocks } => self.answer(blocks),
            Message::Tool(result) => {
                self.is_asking = false;
                if let Some((_, call)) = self.open_calls.remove(result.call_id.as_str()) {
                    self.call(&call.name, &call.arguments, result);
                }
            }
        }
    }

    fn answer(&mut self, blocks: &'a [Block]) {
        for (position, block) in blocks.iter().enumerate() {
            match block {
                Block::Reasoning { text, .. } if !text.is_empty() => {
                    self.push(EventKind::ReasoningDelta { text: text.clone() })
                }
                Block::Text { text, .. } if !text.is_empty() => {
                    self.push(EventKind::ContentDelta { text: text.clone() })
                }
                Block::Call(call) => drop(self.open_calls.insert(&call.id, (position, call))),
                _ => {}
            }
        }
        self.push(EventKind::Response { text: Block::text_of(blocks), cut_off: false });
    }

    fn call(&mut self, tool: &str, arguments: &str, result: &ToolResult) {
        let ToolResult { call_id, text, is_error, details, .. } = result.clone();
        self.push(EventKind::ToolStart {
            call_id: call_id.clone(),
            tool: tool.to_owned(),
            summary: details.summary.clone(),
            arguments: serde_json::from_str(arguments).unwrap_or_default(),
            kind: details.kind,
            path: details.path.clone(),
        });
        if let Some(steps) = details.plan.clone() {
            self.push(EventKind::Plan { steps });
        }
        self.push(EventKind::ToolEnd { call_id, tool: tool.to_owned(), text, is_error, details });
    }

    fn close_open_calls(&mut self) {
        let text = if std::mem::take(&mut self.is_asking) { NOT_ANSWERED } else { NO_RESULT };
        let mut calls: Vec<(usize, &ToolCall)> = self.open_calls.drain().map(|(_, open)| open).collect();
        calls.sort_by_key(|(position, _)| *position);
        for (_, call) in calls {
            let mut result =
                ToolResult { call_id: call.id.clone(), text: text.to_owned(), is_error: true, ..ToolResult::default() };
            result.details.summary = call.guess_summary();
            self.call(&call.name, &call.arguments, &result);
        }
    }

    fn activity(&mut self, activity: &Activity) {
        match activity.clone() {
            Activity::Command { line } => self.events.push(Event::Command(line)),
            Activity::Reply { text, is_markdown: true } => self.events.push(Event::Output(Output::Markdown(text))),
            Activity::Reply { text, is_markdown: false } => self.events.push(Event::Output(Output::Text(text))),
            Activity::Check { command, purpose, text, exit } => {
                self.push(EventKind::CheckStart { command: command.clone(), purpose });
                self.push(EventKind::CheckEnd { command, purpose, passed: exit == Some(Exit::Code(0)), text, exit });
            }
            Activity::Receipt(receipt) => self.push(EventKind::Receipt(receipt)),
            Activity::Call { tool, result } => self.call(&tool, "", &result),
            Activity::Compaction { tokens_before, tokens_after } => {
                self.push(EventKind::CompactionEnd { tokens_before, tokens_after });
            }
            Activity::Masking { tokens_before, tokens_after } => {
                self.push(EventKind::Masking { tokens_before, tokens_after })
            }
            Activity::Stopped { status, error } => {
                self.push(EventKind::RunEnd(Outcome { status, error, ..Outcome::default() }))
            }
        }
    }
}
