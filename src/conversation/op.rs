//! What a host asks of a conversation.

use serde_json::Value;

use crate::agent::Request;
use crate::config::Choices;
use crate::kernel::{Outcome, Part, Reply, ToolOutput};

pub enum Op {
    /// A typed line. While the agent works, a message steers the run, a command that only looks is answered at once,
    /// and any other line waits for its turn.
    Submit(String),
    /// A typed line that waits for its turn even if it could steer.
    Queue(String),
    Interrupt,
    /// The command that the model is waiting for goes on in the background.
    MoveToBackground,
    Answer {
        id: u64,
        reply: Reply,
    },
    /// An approval mode holds at once, and the other choices from the next line on.
    Choose(Choices),
}

/// One piece of work for the agent.
#[derive(Clone)]
pub enum Input {
    /// A message, a `!command` or a `/command`. The attachments go with it if it is a message.
    Line { text: String, author: Author, attachments: Vec<Part> },
    /// A message that is never taken for a command. `typed` is the part of it that may invoke a skill.
    Task { request: Request, typed: String, goal: Option<String> },
    /// A call to one of the model's tools, made for the user.
    ToolCall { tool: &'static str, arguments: Value },
    /// Asks the question again that was open when the session ended.
    AskAgain,
}

impl Input {
    pub fn line(text: String, author: Author) -> Self {
        Self::Line { text, author, attachments: Vec::new() }
    }

    /// What the user typed. It is empty unless this is a line.
    pub fn text(&self) -> &str {
        if let Self::Line { text, .. } = self { text } else { "" }
    }
}

/// Piped text may be anybody's, so it runs no shell command and attaches no file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Author {
    Person,
    Pipe,
}

/// How an input ended, for a host that waits for it. The events have already shown what happened.
pub enum Ended {
    Ran(Outcome),
    Called(Outcome, Box<ToolOutput>),
    /// It was a command that started no run.
    Done,
    Quit,
}

/// Why a line or a thread is not taken now, though it may be later.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unavailable(pub String);
