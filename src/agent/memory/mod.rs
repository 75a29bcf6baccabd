//! What the agent remembers between sessions: plain Markdown files, for the user and for each project.

mod conflict;
mod entry;
mod file;
mod snapshot;
mod store;
mod tool;

pub use file::{MemoryFile, Reach, Target, listing, normalize_for_comparison};
pub use snapshot::HEADING;
pub use store::Memory;
pub use tool::MemoryTool;
