//! The conversations that Claude Code, Codex and pi have stored. They are only ever read.

mod claude;
mod codex;
mod listing;
mod log;
mod pi;
mod transcript;

pub use listing::{OtherAgent, SessionFile};
pub use transcript::Transcript;
