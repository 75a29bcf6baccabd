//! The contract of what starts agents for an agent. Whatever is built on top of agents uses only this.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;

use super::{Outcome, Parent, ToolOutput};

/// What a child is asked to do, and with what.
#[derive(Clone, Default)]
pub struct ChildRequest {
    /// A few words, for people.
    pub name: String,
    pub prompt: String,
    pub role: Option<String>,
    /// It gets those of these that its parent and its role have. `None` asks for all.
    pub tools: Option<Vec<String>>,
    /// A preset's id.
    pub model: Option<String>,
    pub max_turns: Option<u32>,
    /// Counted from when it starts, not from when it begins to wait for a place.
    pub timeout: Option<Duration>,
    /// A JSON Schema. The text of a child that completes is then JSON that matches it.
    pub schema: Option<Value>,
    /// It starts with its parent's conversation.
    pub is_fork: bool,
    /// It works in a git worktree, and its report names the patch that holds its changes.
    pub in_worktree: bool,
    /// This may become true while it runs.
    pub is_background: Arc<AtomicBool>,
    /// For work that may be started a second time.
    pub commands: Option<Arc<dyn CommandLog>>,
}

/// The commands that all attempts at one piece of work have started.
pub trait CommandLog: Send + Sync {
    fn ran_earlier(&self, line: &str) -> bool;

    /// An `Err` says why the command must not run.
    fn note(&self, line: &str) -> Result<(), String>;
}

#[async_trait]
pub trait Launcher: Send + Sync {
    /// Waits for a place, and runs the child to its end. It ends early when `parent.cancel` fires.
    /// Whatever goes wrong is in the outcome.
    async fn launch(&self, order: ChildRequest, parent: &Parent) -> Outcome;

    /// One tool call with no model, through the parent's gate and hooks. The result is whole,
    /// however large.
    async fn call(&self, tool: &str, arguments: Value, parent: &Parent) -> ToolOutput;

    /// Whether there is such a role. An `Err` names those that there are.
    fn check_role(&self, role: &str) -> Result<(), String>;
}
