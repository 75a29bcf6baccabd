//! Locks between processes. The system frees one when its holder dies.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::system::platform::{self, Lock};

/// Blocks until it has the lock, which lasts as long as the file is open.
pub fn wait_for_lock(path: &Path) -> io::Result<File> {
    let file = super::append_private(path)?;
    platform::lock(&file, Lock::Exclusive)?;
    Ok(file)
}

/// Whether another holder keeps us from taking this kind of lock. If none does, we hold it until the file is closed.
pub fn is_locked(file: &File, kind: Lock) -> bool {
    matches!(platform::try_lock(file, kind), Err(TryLockError::WouldBlock))
}

pub enum LockError {
    Held { pid: Option<u32> },
    Io(io::Error),
}

impl From<io::Error> for LockError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

/// A lock that never waits, and names its holder.
pub struct PidLock {
    path: PathBuf,
    _file: File,
}

impl PidLock {
    pub fn acquire(path: &Path) -> Result<Self, LockError> {
        loop {
            let mut file = platform::open_private(OpenOptions::new().write(true).create(true).truncate(false), path)?;
            match platform::try_lock(&file, Lock::Exclusive) {
                Ok(()) => {}
                Err(TryLockError::Error(error)) => return Err(error.into()),
                Err(TryLockError::WouldBlock) => {
                    let pid = std::fs::read_to_string(path).ok().and_then(|pid| pid.trim().parse().ok());
                    return Err(LockError::Held { pid });
                }
            }
            // The last holder removes the file as it leaves; a lock on a removed file excludes nobody.
            let metadata = file.metadata()?;
            if platform::status_of_open(&file, &metadata).links > 0 {
                if metadata.len() > 0 {
                    file.set_len(0)?;
                }
                file.write_all(std::process::id().to_string().as_bytes())?;
                return Ok(Self { path: path.to_owned(), _file: file });
            }
        }
    }

    /// The process that holds the lock, if one does.
    pub fn holder(path: &Path) -> Option<u32> {
        let file = File::open(path).ok()?;
        let is_held = is_locked(&file, Lock::Shared);
        io::read_to_string(file).ok()?.trim().parse().ok().filter(|_| is_held)
    }
}

impl Drop for PidLock {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}
