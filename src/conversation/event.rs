//! What a conversation tells its host. How each event looks is up to the host.

use crate::kernel::{self, SessionId};

pub enum Event {
    /// The stored conversation, as the events that showed it live. It comes first, and again when another session is
    /// opened.
    Replay(Vec<Event>),
    /// The agent has begun on an input. `next_seq` is where the log stands.
    Started {
        next_seq: u64,
    },
    /// A slash command that the user typed. A message is shown by the run's own `user.message` event.
    Command(String),
    /// What the agent does: text, tool calls, questions, warnings and the end of each run.
    Run(kernel::Event),
    Output(Output),
    /// A line failed before or without a run. `unsent` is that line, if the user may want to send it again.
    Error {
        text: String,
        unsent: Option<String>,
    },
    /// Text that goes back into the user's draft, with a notice that says why, if that is not plain.
    Returned {
        text: String,
        notice: Option<String>,
    },
    /// A command has opened another session.
    Moved {
        to: SessionId,
    },
    /// The work on an input has ended. `next_seq` is where the log stands, if the conversation is still in its session.
    Finished {
        went_well: bool,
        next_seq: Option<u64>,
    },
    /// Something in the conversation's [`State`](super::State) has changed.
    StateChanged,
}

/// What a command has to show.
pub enum Output {
    Text(String),
    /// A remark that needs no attention.
    Info(String),
    /// What a model wrote.
    Markdown(String),
    /// Each file and its unified diff, which is empty for a file that is not text.
    Diffs(Vec<(String, String)>),
    Menu(Menu),
    Copy(String),
    ClearScreen,
    Quit,
}

impl Output {
    /// For a host that can only show text.
    pub fn plain(&self) -> Option<String> {
        Some(match self {
            Self::Text(text) | Self::Info(text) | Self::Markdown(text) | Self::Copy(text) => text.clone(),
            Self::Diffs(diffs) => diffs.iter().map(|(path, diff)| format!("--- {path}\n+++ {path}\n{diff}")).collect(),
            Self::Menu(menu) => {
                let rows = menu.items.iter().map(|item| {
                    let label = if item.label == item.value { "" } else { &item.label };
                    format!("/{} {}  {}", menu.command, item.value, format!("{label}  {}", item.detail).trim())
                });
                rows.collect::<Vec<_>>().join("\n")
            }
            Self::ClearScreen | Self::Quit => return None,
        })
    }
}

/// A list to choose from. The choice is submitted as `/command value`.
pub struct Menu {
    pub title: String,
    pub command: &'static str,
    pub items: Vec<Item>,
    /// More about an item, by its value. It may read the disk, so a host asks only for the one in view.
    pub preview: Option<Preview>,
    /// The value that is in force, where the choice starts.
    pub current: Option<String>,
}

pub type Preview = Box<dyn Fn(&str) -> String + Send>;

pub struct Item {
    pub value: String,
    pub label: String,
    pub detail: String,
}
