//! The library's public API: the host for other Rust programs. It has its own types, so that the kernel's stay free to
//! change. Everything that is `pub` here must stay compatible.

mod agent;
mod builder;
mod listener;
mod tool;

pub use agent::{Agent, Error, Outcome, Status};
pub use builder::Builder;
pub use tool::Tool;
