//! The contract of what the person has set up to happen at moments of an agent's work.

use async_trait::async_trait;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::system::text::choices;

choices!(HookEvent {
    ProgramStart = "program_start",
    ProgramExit = "program_exit",
    SessionStart = "session_start",
    SessionEnd = "session_end",
    IterationStart = "iteration_start",
    IterationEnd = "iteration_end",
    PreMessage = "pre_message",
    PostMessage = "post_message",
    PreToolUse = "pre_tool_use",
    PostToolUse = "post_tool_use",
    Compact = "compact",
    Error = "error",
});

#[derive(Default)]
pub struct Reaction {
    /// Why the call must not run.
    pub refusal: Option<String>,
    /// For the model.
    pub remarks: Vec<String>,
}

#[async_trait]
pub trait Hooks: Send + Sync {
    fn listens(&self, moment: HookEvent) -> bool;

    /// `facts` is an object. A hook that fails is reported by the hooks themselves.
    async fn fire(
        &self,
        moment: HookEvent,
        facts: Value,
        cancel: &CancellationToken,
        run: Option<&super::Parent>,
    ) -> Reaction;
}

pub struct NoHooks;

#[async_trait]
impl Hooks for NoHooks {
    fn listens(&self, _: HookEvent) -> bool {
        false
    }

    async fn fire(&self, _: HookEvent, _: Value, _: &CancellationToken, _: Option<&super::Parent>) -> Reaction {
        Reaction::default()
    }
}
