//! Hosts with no screen of their own: one task (`run`), or a chat of plain lines.

mod ask;
mod chat;
mod countdown;
mod host;
mod input;
mod printer;
mod prompt;

pub use chat::chat;
pub use host::{Headless, call_tool};
pub use input::{Stdin, prompt};
pub use printer::{Format, Style, report_early_failure};
