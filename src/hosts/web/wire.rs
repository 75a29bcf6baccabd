//! A conversation's events and state, as the JSON that pages get.

use serde::Serialize;
use serde_json::{Value, json};

use crate::config::Choices;
use crate::conversation::{Event, Menu, Output, State};
use crate::kernel::{self, EventKind, SessionId};

/// A preview may read the disk, so only the first items of a menu get one.
const MAX_PREVIEWS: usize = 10;

/// The events of a thread that are not a run's own.
#[derive(Serialize)]
#[serde(tag = "kind", content = "payload")]
pub enum ThreadEvent {
    /// A slash command that the user typed.
    #[serde(rename = "command")]
    Command { text: String },
    #[serde(rename = "effect")]
    Effect(Effect),
    #[serde(rename = "thread.state")]
    State(ThreadState),
    /// A command has opened another thread.
    #[serde(rename = "thread.moved")]
    Moved { id: SessionId },
    /// The reader has missed events, and has to load the thread again.
    #[serde(rename = "resync")]
    Resync {},
}

/// What a command has to show, or why a line failed.
#[derive(Serialize)]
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
    /// A message was taken back, and is the user's to edit.
    Draft {
        text: String,
        draft: String,
    },
    /// `draft` is the line, if it was not stored.
    Error {
        text: String,
        draft: Option<String>,
    },
}

#[derive(Serialize)]
pub struct MenuItem {
    /// The line that chooses this item.
    line: String,
    label: String,
    detail: String,
    preview: Option<String>,
}

#[derive(Serialize)]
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

/// What a page is sent for an event. Most give one value, and those that only change the state give none.
pub fn encode(event: Event) -> Vec<Value> {
    let own = match event {
        Event::Run(event) => return encode_run_event(&event),
        Event::Command(text) => ThreadEvent::Command { text },
        Event::Output(output) => match effect_of(output) {
            Some(effect) => ThreadEvent::Effect(effect),
            None => return Vec::new(),
        },
        Event::Error { text, unsent } => ThreadEvent::Effect(Effect::Error { text, draft: unsent }),
        Event::Returned { text, notice: Some(notice) } => {
            ThreadEvent::Effect(Effect::Draft { text: notice, draft: text })
        }
        // The run's own error has been sent already.
        Event::Returned { text, notice: None } => {
            ThreadEvent::Effect(Effect::Error { text: String::new(), draft: Some(text) })
        }
        Event::Moved { to } => ThreadEvent::Moved { id: to },
        Event::Replay(_) | Event::Started { .. } | Event::Finished { .. } | Event::StateChanged => return Vec::new(),
    };
    vec![json!(own)]
}

fn encode_run_event(event: &kernel::Event) -> Vec<Value> {
    let mut values = vec![json!(event)];
    if let EventKind::RunEnd(outcome) = &event.kind
        && let Some(text) = outcome.error.clone()
    {
        values.push(json!(ThreadEvent::Effect(Effect::Error { text, draft: None })));
    }
    values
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
