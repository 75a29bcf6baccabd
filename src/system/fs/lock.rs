//! Locks between processes. The system frees one when its holder dies.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

/// Blocks until it has the lock, which lasts as long as the file is open.
pub fn wait_for_lock(path: &Path) -> io::Result<File> {
    let file = super::append_private(path)?;
    file.lock()?;
    Ok(file)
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
            let mut file = OpenOptions::new().write(true).create(true).truncate(false).mode(0o600).open(path)?;
            match file.try_lock() {
                Ok(()) => {}
                Err(TryLockError::Error(error)) => return Err(error.into()),
                Err(TryLockError::WouldBlock) => {
                    let pid = std::fs::read_to_string(path).ok().and_then(|pid| pid.trim().parse().ok());
                    return Err(LockError::Held { pid });
                }
            }
            // The last holder removes the file as it leaves; a lock on a removed file excludes nobody.
            let metadata = file.metadata()?;
            if metadata.nlink() > 0 {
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
        let is_held = matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        io::read_to_string(file).ok()?.trim().parse().ok().filter(|_| is_held)
    }
}

impl Drop for PidLock {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}
