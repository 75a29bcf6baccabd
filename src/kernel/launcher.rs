//! The contract of the launcher, which starts sub-agents. Features that need agents use only this.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;

use super::{Outcome, Parent, ToolOutput};

/// What a child is asked to do, and with what.
#[derive(Clone, Default)]
pub struct ChildRequest {
    /// A short label that is shown to the user.
    pub name: String,
    pub prompt: String,
    pub role: Option<String>,
    /// The child gets those of these tools that its parent and its role have too. `None` asks for all.
    pub tools: Option<Vec<String>>,
    /// A preset's id.
    pub model: Option<String>,
    pub max_turns: Option<u32>,
    /// Counted from when the child starts, so the wait for a free slot is not included.
    pub timeout: Option<Duration>,
    /// A JSON Schema. The text of a child that completes is then JSON that matches it.
    pub schema: Option<Value>,
    /// It starts with its parent's conversation.
    pub is_fork: bool,
    /// It works in a git worktree, and its report names the patch that holds its changes.
    pub in_worktree: bool,
    /// This may become true while it runs.
    pub is_background: Arc<AtomicBool>,
    /// Set for work that may be retried, so that a second attempt knows which commands the first one ran.
    pub commands: Option<Arc<dyn CommandLog>>,
    /// A file for the id of its job, if it goes to a worker. If the file has an id already, that job is followed.
    pub job_file: Option<std::path::PathBuf>,
}

/// The commands that all attempts at one piece of work have started.
pub trait CommandLog: Send + Sync {
    fn ran_earlier(&self, line: &str) -> bool;

    /// An `Err` says why the command must not run.
    fn note(&self, line: &str) -> Result<(), String>;
}

#[async_trait]
pub trait Launcher: Send + Sync {
    /// Waits for a free slot, and runs the child to its end. It ends early when `parent.cancel` fires.
    /// Any failure is reported in the outcome.
    async fn launch(&self, request: ChildRequest, parent: &Parent) -> Outcome;

    /// Makes one tool call with no model, through the parent's gate and hooks. The result is never shortened.
    async fn call(&self, tool: &str, arguments: Value, parent: &Parent) -> ToolOutput;

    /// Checks that the role exists. An `Err` lists the roles that do.
    fn check_role(&self, role: &str) -> Result<(), String>;
}
