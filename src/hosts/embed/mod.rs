//! The library's public API: the host for other Rust programs. Its types are its own, so that the
//! kernel's stay free to change. Whatever is `pub` here is promised for good.

mod agent;
mod builder;
mod listener;
mod tool;

pub use agent::{Agent, Error, Outcome, Status};
pub use builder::Builder;
pub use tool::Tool;
