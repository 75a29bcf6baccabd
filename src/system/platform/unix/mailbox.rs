//! Lets any process of the user wake one that listens at a path, and tell it what has changed.

use std::ffi::CString;
use std::fs::OpenOptions;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use tokio::net::unix::pipe;

/// A full pipe drops writes. Past this many unread bytes, assume that some lines were lost.
const MAX_UNREAD_BYTES: usize = 4000;

pub struct Mailbox {
    receiver: pipe::Receiver,
    /// This end is kept open, because a FIFO without a writer always reports that it is readable.
    _writer: pipe::Sender,
}

impl Mailbox {
    /// Creates a file at the path, which the caller removes.
    pub fn open(path: &Path) -> io::Result<Self> {
        let name = CString::new(path.as_os_str().as_bytes())?;
        // SAFETY: `name` is a C string that outlives the call.
        if unsafe { libc::mkfifo(name.as_ptr(), 0o600) } != 0 {
            return Err(io::Error::last_os_error());
        }
        let receiver = pipe::OpenOptions::new().open_receiver(path)?;
        Ok(Self { receiver, _writer: pipe::OpenOptions::new().open_sender(path)? })
    }

    /// Returns false if the process that listened there has died.
    pub fn send(path: &Path, line: &str) -> io::Result<bool> {
        match OpenOptions::new().write(true).custom_flags(libc::O_NONBLOCK).open(path) {
            Ok(mut fifo) => {
                let _ = fifo.write(format!("{line}\n").as_bytes());
                Ok(true)
            }
            Err(error) if error.raw_os_error() == Some(libc::ENXIO) => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// Waits to be woken. Returns the lines that were sent, or `None` if they are not known.
    pub async fn receive(&self) -> Option<Vec<String>> {
        let _ = self.receiver.readable().await;
        let mut buffer = [0; MAX_UNREAD_BYTES];
        let count = self.receiver.try_read(&mut buffer).unwrap_or(0);
        if count < MAX_UNREAD_BYTES {
            return Some(String::from_utf8_lossy(&buffer[..count]).lines().map(str::to_owned).collect());
        }

        while self.receiver.try_read(&mut buffer).is_ok_and(|count| count > 0) {}
        None
    }
}
