//! Tells the daemons of changes, so that they need not poll. Each daemon listens on a FIFO for the ids of tasks.

use std::ffi::CString;
use std::fs::OpenOptions;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use tokio::net::unix::pipe;

use super::Result;
use super::error::io_error;
use super::store::{Store, file_stems};
use crate::system::text::random_id;

/// A full pipe drops writes. Past this many unread bytes, assume that some task ids were lost.
const MAX_UNREAD_BYTES: usize = 4000;

pub struct WakeupPipe {
    path: PathBuf,
    receiver: pipe::Receiver,
    /// This end is kept open, because a FIFO without a writer always reports that it is readable.
    _writer: pipe::Sender,
}

pub enum ChangedTasks {
    Ids(Vec<String>),
    /// Any task may have changed.
    Unknown,
}

impl Store {
    /// Tells every daemon that a task has changed. Returns whether any daemon is listening.
    pub fn notify_daemons(&self, task_id: &str) -> bool {
        let folder = self.root.join("daemons");
        let mut has_listener = false;
        for path in file_stems(&folder, ".fifo").map(|name| folder.join(name + ".fifo")) {
            match OpenOptions::new().write(true).custom_flags(libc::O_NONBLOCK).open(&path) {
                Ok(mut fifo) => {
                    has_listener = true;
                    let _ = fifo.write(format!("{task_id}\n").as_bytes());
                }
                // The FIFO has no reader, so its daemon has died.
                Err(error) if error.raw_os_error() == Some(libc::ENXIO) => {
                    let _ = std::fs::remove_file(path);
                }
                Err(_) => {}
            }
        }
        has_listener
    }

    pub fn listen(&self) -> Result<WakeupPipe> {
        let folder = self.root.join("daemons");
        let path = folder.join(random_id("daemon") + ".fifo");
        let open = || -> io::Result<WakeupPipe> {
            crate::system::fs::create_private_dir(&folder)?;
            let name = CString::new(path.as_os_str().as_bytes())?;
            // SAFETY: `name` is a C string that outlives the call.
            if unsafe { libc::mkfifo(name.as_ptr(), 0o600) } != 0 {
                return Err(io::Error::last_os_error());
            }
            let receiver = pipe::OpenOptions::new().open_receiver(&path)?;
            let writer = pipe::OpenOptions::new().open_sender(&path)?;
            Ok(WakeupPipe { path: path.clone(), receiver, _writer: writer })
        };
        open().map_err(io_error(&path))
    }
}

impl WakeupPipe {
    pub async fn changed_tasks(&self) -> ChangedTasks {
        let _ = self.receiver.readable().await;
        let mut buffer = [0; MAX_UNREAD_BYTES];
        let count = self.receiver.try_read(&mut buffer).unwrap_or(0);
        if count < MAX_UNREAD_BYTES {
            let ids = String::from_utf8_lossy(&buffer[..count]).lines().map(str::to_owned).collect();
            return ChangedTasks::Ids(ids);
        }

        while self.receiver.try_read(&mut buffer).is_ok_and(|count| count > 0) {}
        ChangedTasks::Unknown
    }
}

impl Drop for WakeupPipe {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}
