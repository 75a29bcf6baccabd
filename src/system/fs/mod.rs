//! Files: where they are, and how to write them without losing anything. Unix only.

mod blocking;
mod database;
mod lock;
mod log;
mod paths;
mod read;
mod repository;
pub mod sqlite;
mod update;
mod walk;
mod write;

pub use blocking::blocking;
pub use database::Database;
pub use lock::{LockError, PidLock, is_locked, wait_for_lock};
pub use log::{RotatingLog, append_lines};
pub use paths::{
    RealPath, abbreviate, find_named, is_behind_a_link, modified_time, numbered, other_spelling, resolve, resolve_from,
    resolve_loosely, settled_change_time, settled_change_time_of, with_slashes,
};
pub use read::{open_regular, read_at, read_file, read_limited, read_small_file};
pub use repository::{
    AGENT_SETTINGS, branch, git_folder, head, main_worktree, operation_under_way, outer_git_folder, workspace,
};
pub use update::{append, lock_for_change};
pub use walk::{walk, walk_with_errors, walker};
pub use write::{append_private, replace, replace_if_unchanged, replace_private, truncate};

pub use super::platform::{create_private_dir, private_temp_dir};
