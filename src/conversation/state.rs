//! What a conversation is doing, and what waits.

use std::collections::VecDeque;

use super::op::Input;
use crate::agent::AgentState;
use crate::config::Choices;
use crate::system::text::random_id;

#[derive(Default)]
pub struct State {
    pub choices: Choices,
    /// `None` until the agent has been opened, which a thread does at its first line.
    pub agent: Option<AgentState>,
    /// Why the last line failed.
    pub error: Option<String>,
    /// The plan that the user has asked to edit, until their next message.
    pub(super) plan_in_draft: Option<String>,
    pub(super) running: Option<Job>,
    /// Messages that were handed to the run, and that it has not stored yet.
    pub(super) steering: VecDeque<Job>,
    pub(super) waiting: VecDeque<Job>,
}

impl State {
    pub fn is_busy(&self) -> bool {
        self.running.is_some()
    }

    /// The line that the agent is working on.
    pub fn running_line(&self) -> Option<&str> {
        self.running.as_ref().map(|job| job.input.text())
    }

    pub fn steering_lines(&self) -> impl Iterator<Item = &str> {
        self.steering.iter().map(|job| job.input.text())
    }

    pub fn waiting_lines(&self) -> impl Iterator<Item = &str> {
        self.waiting.iter().map(|job| job.input.text())
    }
}

/// An input that the conversation has accepted.
#[derive(Clone)]
pub struct Job {
    pub id: String,
    pub input: Input,
    /// Where the session's log stood when it was begun, if that was before a restart.
    pub first_seq: Option<u64>,
    /// It is a message that the user has chosen to hold back, so a later one may steer the run before it.
    pub may_be_overtaken: bool,
}

impl Job {
    pub fn new(input: Input) -> Self {
        Self { id: random_id("job"), input, first_seq: None, may_be_overtaken: false }
    }
}
