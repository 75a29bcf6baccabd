//! The command line: it parses the arguments, starts one subcommand, and turns an error into an exit code.
//! `built_in.rs` lists the subcommands that belong to no feature, each of which has a file here.

mod acp;
mod agent_flags;
mod built_in;
#[cfg(feature = "chat-apps")]
mod channels;
mod chat;
mod config;
mod daemon;
mod doctor;
mod grammar;
mod init;
mod input;
mod local;
mod manual;
mod mcp;
mod memory;
mod models;
mod own_server;
mod permissions;
mod plugins;
mod replay;
mod resume_from;
mod run;
mod safety;
#[cfg(feature = "web")]
mod serve;
mod services;
mod sessions;
mod skills;
mod smoke;
mod survey;
#[cfg(feature = "web")]
mod team;
mod trust;
mod undo;
mod usage;
mod worktree;

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use crate::config::ConfigError;
use crate::hosts::headless;
use crate::kernel::SessionError;
use crate::system::console;

pub fn main() -> ExitCode {
    crate::system::platform::prepare();
    crate::system::process::limited::claim_program();
    crate::system::diagnostics::start();
    ExitCode::from(run().unwrap_or_else(|error| report(&error)))
}

fn run() -> anyhow::Result<u8> {
    let (subcommand, matches) = grammar::parse(arguments())?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let ended = runtime.block_on((subcommand.execute)(matches, headless::call_tool));
    // A read that hangs on a dead disk must not hold up the exit.
    runtime.shutdown_background();
    ended
}

/// Returns the arguments, with a subcommand inserted if they are empty, or start with a flag or a prompt. A single
/// ASCII word does not count as a prompt, because it is more likely a mistyped command and a request costs money.
fn arguments() -> Vec<std::ffi::OsString> {
    let mut arguments: Vec<_> = std::env::args_os().collect();
    let first = arguments.get(1).map(|first| first.to_string_lossy());
    let is_flag = |first: &str| first.starts_with('-') && !["-h", "--help", "-V", "--version"].contains(&first);
    let is_prompt = |first: &str| !first.is_ascii() || first.trim().contains(char::is_whitespace);
    if !arguments.is_empty() && first.is_none_or(|first| is_flag(&first) || is_prompt(&first)) {
        arguments.insert(1, if io::stdin().is_terminal() { "cli" } else { "run" }.into());
    }
    arguments
}

fn report(error: &anyhow::Error) -> u8 {
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return 0;
    }
    console::note(&format!("kongming: {error:#}"));
    let is_refusal = matches!(
        error.downcast_ref(),
        Some(SessionError::Held { .. } | SessionError::Newer { .. } | SessionError::Unknown(_))
    );
    if is_refusal || error.is::<ConfigError>() { 2 } else { 1 }
}
