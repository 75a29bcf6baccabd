//! The agent, and how its runs end.

use crate::conversation::{Conversation, Ended, Input};
use crate::kernel;

/// One conversation, with the settings, tools, gate and sandbox of the `kongming` command.
///
/// It needs a tokio runtime with I/O and time enabled.
pub struct Agent {
    session_id: String,
    conversation: Conversation,
}

impl Agent {
    pub(super) fn new(conversation: Conversation) -> Self {
        let session_id = conversation.agent_state().map(|agent| agent.session_id.to_string()).unwrap_or_default();
        Self { session_id, conversation }
    }

    /// The id that [`Builder::session`](super::Builder::session) and `kongming --session-id` resume.
    pub fn session_id(&self) -> &str {
        &self.session_id
    }

    /// Sends a message, and works until the model has answered.
    ///
    /// Dropping the future, at a timeout for example, interrupts the run as Ctrl-C does: its
    /// commands end, and the conversation can go on.
    pub async fn run(&mut self, message: impl Into<String>) -> Outcome {
        // A run whose future was dropped may still be winding down.
        self.conversation.idle().await;
        let message = vec![kernel::Part::text(message.into())];
        let ended = self.conversation.run(Input::Task { request: message.into(), typed: String::new(), goal: None });
        let interrupt_on_drop = self.conversation.cancellation().drop_guard();
        let ended = ended.await;
        interrupt_on_drop.disarm();
        Outcome::of(match ended {
            Ok(Ended::Ran(outcome) | Ended::Called(outcome, _)) => outcome,
            Ok(Ended::Done | Ended::Quit) => kernel::Outcome::default(),
            Err(error) => kernel::Outcome::failed(error),
        })
    }

    /// Waits for an interrupted run to end, fires the `session_end` hooks and releases the session.
    pub async fn close(self) {
        self.conversation.close_when_done();
        self.conversation.closed().await;
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        self.conversation.close_when_done();
    }
}

impl std::fmt::Debug for Agent {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Agent").field("session_id", &self.session_id).finish_non_exhaustive()
    }
}

/// How a run ended. The `run.end` event has more detail.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// Check this before you use `text`.
    pub status: Status,
    /// The model's last answer.
    pub text: String,
    /// Why the run did not complete.
    pub error: Option<String>,
    /// The input tokens of all the run's requests, including cached tokens.
    pub input_tokens: u64,
    /// The output tokens of all the run's answers, including reasoning.
    pub output_tokens: u64,
    /// The run's cost in the currency of the model's prices, if the model has prices.
    pub cost: Option<f64>,
}

/// The `status` of `kongming run --output-format json`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// The model answered.
    Completed,
    /// The model, the network or the disk failed.
    Failed,
    /// A call needed an approval, and there was no [`Builder::on_approval`](super::Builder::on_approval).
    Blocked,
    /// The run stopped at a limit: turns, cost, a loop, or the length of an answer.
    Limit,
    /// The run was interrupted.
    Cancelled,
}

impl Outcome {
    fn of(outcome: kernel::Outcome) -> Self {
        let kernel::Outcome { status, text, error, usage, cost, .. } = outcome;
        let status = match status {
            kernel::Status::Completed => Status::Completed,
            // The library has no way to require proof.
            kernel::Status::Failed | kernel::Status::Unproven => Status::Failed,
            kernel::Status::Blocked => Status::Blocked,
            kernel::Status::Limit => Status::Limit,
            kernel::Status::Cancelled => Status::Cancelled,
        };
        Self { status, text, error, input_tokens: usage.input_tokens, output_tokens: usage.output_tokens, cost }
    }
}

/// Why an agent could not be opened. Its text names the cause and how to fix it.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub(super) String);
