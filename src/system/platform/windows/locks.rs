//! Locks on files. A lock here keeps others from reading the bytes that it covers, so it covers one far past the end.

use std::fs::{File, OpenOptions, TryLockError};
use std::io;
use std::os::windows::io::AsRawHandle;
use std::path::Path;

use windows_sys::Win32::Foundation::ERROR_LOCK_VIOLATION;
use windows_sys::Win32::Storage::FileSystem::{LOCKFILE_EXCLUSIVE_LOCK, LOCKFILE_FAIL_IMMEDIATELY, LockFileEx};
use windows_sys::Win32::System::IO::OVERLAPPED;

use super::call::check;
use crate::system::platform::types::Lock;

fn lock_with(file: &File, kind: Lock, flags: u32) -> io::Result<()> {
    let flags = flags | if kind == Lock::Exclusive { LOCKFILE_EXCLUSIVE_LOCK } else { 0 };
    let mut place = OVERLAPPED::default();
    place.Anonymous.Anonymous.OffsetHigh = 1 << 30;
    // SAFETY: the handle is open and not overlapped, so the call is done with `place` when it returns.
    check(unsafe { LockFileEx(file.as_raw_handle(), flags, 0, 1, 0, &mut place) })
}

pub fn lock(file: &File, kind: Lock) -> io::Result<()> {
    lock_with(file, kind, 0)
}

pub fn try_lock(file: &File, kind: Lock) -> Result<(), TryLockError> {
    lock_with(file, kind, LOCKFILE_FAIL_IMMEDIATELY).map_err(|error| match error.raw_os_error() {
        Some(code) if code == ERROR_LOCK_VIOLATION as i32 => TryLockError::WouldBlock,
        _ => TryLockError::Error(error),
    })
}

/// Not every disk can replace a file that is open, so the lock is on one of 256 files in the temporary folder.
pub fn try_lock_for_change(path: &Path, _: File) -> Result<File, TryLockError> {
    let folder = std::env::temp_dir().join("kongming-locks");
    let name = &crate::system::text::sha256(path.to_string_lossy().to_lowercase())[..2];
    let open = |()| OpenOptions::new().write(true).create(true).truncate(false).open(folder.join(name));
    let file = std::fs::create_dir_all(&folder).and_then(open).map_err(TryLockError::Error)?;
    try_lock(&file, Lock::Exclusive).map(|()| file)
}
