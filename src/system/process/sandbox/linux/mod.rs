//! The sandbox on Linux, which has four parts.
//!
//! - Landlock decides which files open (`landlock`).
//! - A mount namespace hides or protects single files in a writable folder, where the system allows one (`mounts`).
//! - A seccomp filter (`filter`) hands what Landlock cannot judge to a thread of ours (`supervisor`): sockets,
//!   signals, and a file's mode, owner and times.
//! - A subreaper stays the ancestor of all that the command starts (`reaper`).

mod attributes;
mod caller;
mod context;
mod filter;
mod landlock;
mod mounts;
mod names;
mod reaper;
mod signals;
mod sockets;
mod spawn;
mod started;
mod supervisor;
mod syscall;

pub use spawn::{can_hide_in_writable_folders, is_available, spawn};
pub use started::Started;
