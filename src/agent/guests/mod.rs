//! Runs another agent's program (a guest) in place of a model. Its tool use becomes our tool calls, so the Runner,
//! the gate and the front ends need not know of it. Each of its turns runs in a new process.

mod claude;
mod codex;
mod messages;
mod process;
mod program;
mod setup;
mod tools;
mod turn;

pub use program::open;
pub use setup::Setup;
pub use tools::{EDIT as EDIT_TOOL, OTHER as OTHER_TOOL};
