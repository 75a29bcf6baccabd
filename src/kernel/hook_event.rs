//! The events at which the user's hooks fire, and what the hooks answer.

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
    /// Text to pass on to the model.
    pub remarks: Vec<String>,
}
