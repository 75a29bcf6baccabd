//! The library's public API: the host for other Rust programs. Its types are its own, so that the
//! kernel's stay free to change. Whatever is `pub` here is promised for good.

mod builder;
mod listener;
mod tool;

use std::sync::Arc;

use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use crate::agent as engine;
use crate::kernel;
pub use builder::Builder;
pub use tool::Tool;

/// One conversation, with the settings, tools, gate and sandbox of the `kongming` command.
///
/// It needs a tokio runtime with I/O and time enabled.
pub struct Agent {
    session_id: String,
    engine: Arc<Mutex<engine::Agent>>,
}

impl Agent {
    /// Starts from the user's own settings.
    pub fn builder() -> Builder {
        Builder::new()
    }

    /// The id that [`Builder::session`] and `kongming --session-id` resume.
    pub fn session_id(&self) -> &str {
        &self.session_id
    }

    /// Sends a message, and works until the model has answered.
    ///
    /// Dropping the future, at a timeout for example, interrupts the run as Ctrl-C does: its
    /// commands end, and the conversation can go on.
    pub async fn run(&mut self, message: impl Into<String>) -> Outcome {
        let (message, cancel) = (vec![kernel::Part::text(message.into())], CancellationToken::new());
        let mut engine = self.engine.clone().lock_owned().await;
        let _interrupt_on_drop = cancel.clone().drop_guard();
        match tokio::spawn(async move { engine.run_unless(message, &cancel).await }).await {
            Ok(outcome) => Outcome::of(outcome),
            Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
            Err(_) => Outcome::of(kernel::Outcome { status: kernel::Status::Cancelled, ..Default::default() }),
        }
    }

    /// Waits for an interrupted run to end, fires the `session_end` hooks and releases the session.
    pub async fn close(self) {
        self.engine.lock().await.close().await;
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
    /// Why it did not complete.
    pub error: Option<String>,
    /// Of all the run's requests, the cached part included.
    pub input_tokens: u64,
    /// Of all its answers, reasoning included.
    pub output_tokens: u64,
    /// In the currency of the model's prices, if it has any.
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
    /// A call needed an approval, and there was no [`Builder::on_approval`].
    Blocked,
    /// It stopped at a limit: turns, cost, a loop, or the length of an answer.
    Limit,
    /// It was interrupted.
    Cancelled,
}

impl Outcome {
    fn of(outcome: kernel::Outcome) -> Self {
        let kernel::Outcome { status, text, error, usage, cost, .. } = outcome;
        let status = match status {
            kernel::Status::Completed => Status::Completed,
            kernel::Status::Failed => Status::Failed,
            kernel::Status::Blocked => Status::Blocked,
            kernel::Status::Limit => Status::Limit,
            kernel::Status::Cancelled => Status::Cancelled,
        };
        Self { status, text, error, input_tokens: usage.input_tokens, output_tokens: usage.output_tokens, cost }
    }
}

/// Why an agent could not be opened. Its text names the cause and the way out.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);
