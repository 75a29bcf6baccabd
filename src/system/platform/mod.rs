//! All that differs between Unix and Windows. Both sides have the same modules and export the same names. The Unix
//! side's comments say what each is for, and the Windows side's say only what differs.

mod types;
#[cfg(unix)]
mod unix;
mod watcher;
#[cfg(windows)]
mod windows;

pub use types::{Dialect, FileAccess, FileStatus, Lock, Signal};
#[cfg(unix)]
pub use unix::*;
pub use watcher::Watcher;
#[cfg(windows)]
pub use windows::*;

pub const IS_MACOS: bool = cfg!(target_os = "macos");
pub const IS_WINDOWS: bool = cfg!(windows);
