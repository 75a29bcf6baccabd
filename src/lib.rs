//! kongming, a general-purpose agent for the terminal. [`main`] is the command, and an [`Agent`] is
//! the same agent inside your own program:
//!
//! ```no_run
#![doc = include_str!("../examples/embed.rs")]
//! ```
#![warn(missing_docs)]
// A part that is left out leaves some shared code unused. The Linux build with every feature finds the code that nothing uses.
#![cfg_attr(
    not(all(
        target_os = "linux",
        feature = "web",
        feature = "cluster",
        feature = "chat-apps",
        feature = "desktop",
        feature = "scans"
    )),
    allow(dead_code, unused_imports)
)]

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
