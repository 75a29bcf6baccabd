//! Sitian (司天), the observer: what was being done, what is stuck, and what comes next.
//! It only reads its sources.

mod chat;
mod claude;
mod cli;
mod codex;
mod files;
mod finding;
mod folder;
mod git;
mod log_reader;
mod logs;
mod observer;
mod register;
mod report;
#[cfg(feature = "web")]
mod routes;
mod scan;
mod scanner;
mod slash;
mod source;
mod state;
mod tasks;
mod text_cleaner;
mod thread;
mod watcher;

pub use chat::{Chat, Chats};
pub use files::Files;
pub use report::{greeting, summary};
pub use scan::{Scan, Scope, dismiss, scan};
pub use state::{State, WorkItem};
