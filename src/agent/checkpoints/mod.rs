//! Checkpoints around the tool calls that may change files, and undo. They are stored in kongming's home, and never
//! touch the user's repository.

mod coverage;
mod record;
mod recorder;
mod store;
mod tracker;
mod tree;
mod undo;
mod workspace;

pub use coverage::IgnoreRules;
pub use record::{AnyPath, Change, Changes, State, Turn, TurnStep, merge};
pub use recorder::Recorder;
pub use store::Store;
pub use undo::{Conflicts, Restored, Step, Undo, UndoError};
