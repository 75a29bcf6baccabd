//! The events at which the user's hooks fire, and what the hooks answer.

use serde_json::Value;

use super::Verdict;
use crate::system::text::choices;

choices!(HookEvent {
    ProgramStart = "program_start",
    ProgramExit = "program_exit",
    SessionStart = "session_start",
    SessionEnd = "session_end",
    IterationStart = "iteration_start",
    IterationEnd = "iteration_end",
    PromptSubmit = "prompt_submit",
    PreMessage = "pre_message",
    PostMessage = "post_message",
    PreToolUse = "pre_tool_use",
    PostToolUse = "post_tool_use",
    Stop = "stop",
    Compact = "compact",
    Error = "error",
});

#[derive(Default)]
pub struct Reaction {
    /// Why the call must not run, the message must not be sent, or the model must not stop.
    pub refusal: Option<String>,
    /// Text to pass on to the model.
    pub remarks: Vec<String>,
    /// That the call needs no approval, or that it does, with the reason.
    pub verdict: Option<(Verdict, String)>,
    /// The arguments that the call is to have instead.
    pub arguments: Option<Value>,
}

impl Reaction {
    /// Adds another hook's answer. The stricter one prevails.
    pub fn add(&mut self, other: Self) {
        self.refusal = self.refusal.take().or(other.refusal);
        self.remarks.extend(other.remarks);
        self.verdict = self.verdict.take().max(other.verdict);
        self.arguments = other.arguments.or(self.arguments.take());
    }
}
