//! kongming, a general-purpose agent for the terminal. [`main`] is the command, and an [`Agent`] is
//! the same agent inside your own program:
//!
//! ```no_run
#![doc = include_str!("../examples/embed.rs")]
//! ```
#![warn(missing_docs)]

mod agent;
mod config;
mod conversation;
mod features;
#[cfg(fuzzing)]
pub mod fuzz;
mod hosts;
mod kernel;
mod system;

pub use hosts::embed::{Agent, Builder, Error, Outcome, Status, Tool};

/// Runs the `kongming` command with this process's arguments, and returns its exit code.
pub fn main() -> std::process::ExitCode {
    hosts::cli::main()
}
