//! Slash commands, which every host shares. A command acts on the agent and returns an [`Effect`].
//! `built_in.rs` lists those that belong to no feature.

mod built_in;
mod choose;
mod effect;
mod extensions;
mod memory;
mod message;
pub mod permissions;
mod proof;
mod registry;
pub mod report;
pub mod session;
mod typos;
pub mod undo;

pub use effect::Effect;
pub(super) use message::{add_invocations, message};
pub use registry::is_built_in_command;
pub use registry::{SLASH_COMMANDS, SlashCommand, all};
pub(super) use registry::{find, without_agent};
pub use typos::ensure_no_typo;
