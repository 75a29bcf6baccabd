//! Locks on files. They last until the file is closed, and keep nobody from reading or writing it.
#![allow(clippy::disallowed_methods, reason = "this is their replacement")]

use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::system::platform::types::Lock;

pub fn lock(file: &File, kind: Lock) -> io::Result<()> {
    if kind == Lock::Shared { file.lock_shared() } else { file.lock() }
}

pub fn try_lock(file: &File, kind: Lock) -> Result<(), TryLockError> {
    if kind == Lock::Shared { file.try_lock_shared() } else { file.try_lock() }
}

/// Takes the lock that stands for changing `path`, which is open as `file`. The holder may put a new file in its place.
pub fn try_lock_for_change(path: &Path, file: File) -> Result<File, TryLockError> {
    file.try_lock()?;
    let was_replaced = !path.metadata().is_ok_and(|now| file.metadata().is_ok_and(|held| held.ino() == now.ino()));
    if was_replaced { Err(TryLockError::WouldBlock) } else { Ok(file) }
}
