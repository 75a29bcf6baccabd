//! What the agent remembers between sessions: plain Markdown files, for the user and for each project.

mod file;
mod snapshot;
mod store;
mod tool;

pub use file::{MemoryFile, Reach, Target, essence, listing};
pub use snapshot::HEADING;
pub use store::Memory;
pub use tool::MemoryTool;
