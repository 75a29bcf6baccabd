//! An agent, and its parts. [`Agent::open`] is the one way to make one. Nothing here knows who is asking, or through
//! which host.

mod assembly;
mod attach;
pub mod checkpoints;
pub mod children;
pub mod cluster;
pub mod context;
mod custom_commands;
pub mod extension;
pub mod guests;
pub mod hooks;
mod instance;
mod invoke;
mod lifecycle;
pub mod mcp;
pub mod memory;
mod options;
pub mod plugins;
mod prompt_update;
pub mod proof;
pub mod providers;
mod proving;
pub mod readers;
mod reload;
mod routing;
pub mod safety;
mod schema;
pub mod services;
pub mod sessions;
pub mod shell_services;
pub mod skills;
mod state;
pub mod tools;
mod undo;
pub mod worktree;

pub use assembly::{Resources, Safeguards, provider};
pub use attach::Attacher;
pub use instance::{Agent, check_tool_names};
pub use invoke::Invoker;
pub use options::{Attempt, AttemptPlan, HostPrompt, Options, Placement, Request, SessionChoice};
pub use proving::merge_worktree;
pub use schema::Schema;
pub use state::AgentState;
