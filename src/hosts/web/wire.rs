//! A conversation's events and state, as the JSON that pages get.

use std::sync::Arc;

use serde::Serialize;

use crate::config::Choices;
use crate::conversation::{Event, Menu, Output, State};
use crate::kernel::{self, EventKind, Question, SessionId};

/// A preview may read the disk, so only the first items of a menu get one.
const MAX_PREVIEWS: usize = 10;

/// One of the events in the `jsonl` output of `kongming run`, or one that the server adds.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(untagged)]
pub enum ThreadEvent {
    Run(kernel::Event),
    Question(QuestionEvent),
    Host(HostEvent),
}

// Pages get this in place of `EventKind::Question`, which is therefore left out of the schema of a run's events.
/// A run asks the user something.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct QuestionEvent {
    kind: QuestionKind,
    payload: QuestionPayload,
    run_id: Arc<str>,
    turn: u32,
    timestamp_ms: u64,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
enum QuestionKind {
    Question,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct QuestionPayload {
    /// The id that the question has in `/api/questions`.
    id: String,
    #[serde(flatten)]
    question: Question,
}

/// The events of a thread that are not a run's own.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "kind", content = "payload")]
pub enum HostEvent {
    /// A slash command that the user typed.
    #[serde(rename = "command")]
    Command { text: String },
    #[serde(rename = "effect")]
    Effect(Effect),
    #[serde(rename = "thread.state")]
    State(ThreadState),
    /// A command has opened the thread with this id.
    #[serde(rename = "thread.moved")]
    Moved { id: SessionId },
    /// The reader has missed events, and has to load the thread again.
    #[serde(rename = "resync")]
    Resync {},
}

/// What a command has to show, or why a line failed.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Effect {
    Text {
        text: String,
    },
    Markdown {
        text: String,
    },
    Copy {
        text: String,
    },
    /// Each file and its unified diff.
    Diffs {
        diffs: Vec<(String, String)>,
    },
    Menu {
        text: String,
        items: Vec<MenuItem>,
    },
    /// A message was taken back. `draft` is its text, to give back to the user.
    Draft {
        text: String,
        draft: String,
    },
    /// A line failed. If it was not stored, `draft` is its text, to give back to the user.
    Error {
        text: String,
        draft: Option<String>,
    },
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct MenuItem {
    /// The line that chooses this item.
    line: String,
    label: String,
    detail: String,
    preview: Option<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ThreadState {
    busy: bool,
    /// The lines that the agent has not seen yet.
    waiting: Vec<String>,
    choices: Choices,
    /// Why the last line failed.
    error: Option<String>,
    context_percent: Option<u64>,
    cost: Option<String>,
}

impl From<&State> for ThreadState {
    fn from(state: &State) -> Self {
        Self {
            busy: state.is_busy(),
            waiting: state.steering_lines().chain(state.waiting_lines()).map(str::to_owned).collect(),
            choices: state.choices.clone(),
            error: state.error.clone(),
            context_percent: state.agent.as_ref().map(|agent| agent.context_percent()),
            cost: state.agent.as_ref().map(|agent| agent.spent.money()),
        }
    }
}

/// What a page is sent for an event. Most give one event, and those that only change the state give none.
pub fn encode(event: Event) -> Vec<ThreadEvent> {
    let own = match event {
        Event::Run(event) => return encode_run_event(event),
        Event::Command(text) => HostEvent::Command { text },
        Event::Output(output) => match effect_of(output) {
            Some(effect) => HostEvent::Effect(effect),
            None => return Vec::new(),
        },
        Event::Error { text, unsent } => HostEvent::Effect(Effect::Error { text, draft: unsent }),
        Event::Returned { text, notice: Some(notice) } => {
            HostEvent::Effect(Effect::Draft { text: notice, draft: text })
        }
        // The run's own error has been sent already.
        Event::Returned { text, notice: None } => {
            HostEvent::Effect(Effect::Error { text: String::new(), draft: Some(text) })
        }
        Event::Moved { to } => HostEvent::Moved { id: to },
        Event::Replay(_) | Event::Started { .. } | Event::Finished { .. } | Event::StateChanged => return Vec::new(),
    };
    vec![ThreadEvent::Host(own)]
}

fn encode_run_event(event: kernel::Event) -> Vec<ThreadEvent> {
    let error = match &event.kind {
        EventKind::RunEnd(outcome) => outcome.error.clone(),
        _ => None,
    };
    let mut events = vec![ThreadEvent::Run(event)];
    if let Some(text) = error {
        events.push(ThreadEvent::Host(HostEvent::Effect(Effect::Error { text, draft: None })));
    }
    events
}

/// What a page is sent for a run's question that has been posted under `board_id`. `None` for any other event.
pub fn encode_question(board_id: &str, event: &kernel::Event) -> Option<ThreadEvent> {
    let EventKind::Question { question, .. } = &event.kind else { return None };
    Some(ThreadEvent::Question(QuestionEvent {
        kind: QuestionKind::Question,
        payload: QuestionPayload { id: board_id.to_owned(), question: question.clone() },
        run_id: event.run_id.clone(),
        turn: event.turn,
        timestamp_ms: event.timestamp_ms,
    }))
}

fn effect_of(output: Output) -> Option<Effect> {
    Some(match output {
        Output::Text(text) | Output::Info(text) => Effect::Text { text },
        Output::Markdown(text) => Effect::Markdown { text },
        Output::Copy(text) => Effect::Copy { text },
        Output::Diffs(diffs) => Effect::Diffs { diffs },
        Output::Menu(menu) => menu_effect(menu),
        Output::ClearScreen | Output::Quit => return None,
    })
}

fn menu_effect(Menu { title, command, items, preview, .. }: Menu) -> Effect {
    let items = items.into_iter().enumerate().map(|(position, item)| MenuItem {
        line: format!("/{command} {}", item.value),
        preview: preview.as_ref().filter(|_| position < MAX_PREVIEWS).map(|preview| preview(&item.value)),
        label: item.label,
        detail: item.detail,
    });
    Effect::Menu { text: title, items: items.collect() }
}
