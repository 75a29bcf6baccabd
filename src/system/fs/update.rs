//! Changing a user's file that others change too: other agents, which take its lock, and programs, which do not.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use super::open_regular;
use super::write::{ensure_writable, truncate};
use crate::system::platform;

const LOCK_TIMEOUT: Duration = Duration::from_secs(10);

/// Waits for the lock on the file, which lasts as long as the result. `None` if there is no such file,
/// or its disk has no locks.
pub fn lock_for_change(path: &Path) -> io::Result<Option<File>> {
    let started = Instant::now();
    loop {
        let Ok(file) = open_regular(path) else { return Ok(None) };
        match platform::try_lock_for_change(path, file) {
            Ok(lock) => return Ok(Some(lock)),
            Err(TryLockError::Error(_)) => return Ok(None),
            _ if started.elapsed() > LOCK_TIMEOUT => return Err(io::Error::other("another program keeps it locked")),
            _ => std::thread::sleep(Duration::from_micros(fastrand::u64(200..3000))),
        }
    }
}

/// Adds to the file itself, so that a program which has it open goes on writing there. A failure leaves it as it was.
pub fn append(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = OpenOptions::new().append(true).open(path)?;
    let before = file.metadata()?;
    ensure_writable(&before)?;

    let written = file.write_all(bytes).and_then(|()| platform::sync(&file));
    if written.is_err() {
        let _ = truncate(path, before.len());
    }
    written
}
