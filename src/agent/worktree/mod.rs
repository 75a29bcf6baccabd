//! Copies of the workspace in which the project's check can run: worktrees for sub-agents, attempts and sessions, and
//! scratch copies for running earlier code.

mod commits;
mod copy;
mod dependencies;
mod manifest;
mod merge;
mod merge_plan;
mod patch;
mod repository;
mod scratch;
mod session;
mod tree;
mod variables;

pub use dependencies::with_moved_path;
pub use merge::Merged;
pub use scratch::Scratch;
pub use session::{enter, leave};
pub use tree::{Branch, Worktree};
pub use variables::variables;
