//! How a change reaches the daemons without polling: each listens on a FIFO for the ids of tasks.

use std::ffi::CString;
use std::fs::OpenOptions;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use tokio::net::unix::pipe;

use super::Result;
use super::store::{Store, failure, stems};
use crate::system::text::random_id;

/// Less than any system's pipe holds. Ids may have been lost once this much is waiting.
const CROWDED: usize = 4000;

pub struct WakeupPipe {
    path: PathBuf,
    receiver: pipe::Receiver,
    /// With no writer, a FIFO is always readable.
    _writer: pipe::Sender,
}

pub enum News {
    Tasks(Vec<String>),
    Anything,
}

impl Store {
    /// Says whether a daemon is listening.
    pub fn ring(&self, task_id: &str) -> bool {
        let folder = self.root.join("daemons");
        let mut is_heard = false;
        for path in stems(&folder, ".fifo").map(|name| folder.join(name + ".fifo")) {
            match OpenOptions::new().write(true).custom_flags(libc::O_NONBLOCK).open(&path) {
                Ok(mut fifo) => {
                    is_heard = true;
                    let _ = fifo.write(format!("{task_id}\n").as_bytes());
                }
                Err(error) if error.raw_os_error() == Some(libc::ENXIO) => drop(std::fs::remove_file(path)),
                Err(_) => {}
            }
        }
        is_heard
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
            Ok(WakeupPipe { path: path.clone(), receiver, _writer: pipe::OpenOptions::new().open_sender(&path)? })
        };
        open().map_err(failure(&path))
    }
}

impl WakeupPipe {
    pub async fn news(&self) -> News {
        let _ = self.receiver.readable().await;
        let mut waiting = [0; CROWDED];
        let count = self.receiver.try_read(&mut waiting).unwrap_or(0);
        if count < CROWDED {
            return News::Tasks(String::from_utf8_lossy(&waiting[..count]).lines().map(str::to_owned).collect());
        }
        while self.receiver.try_read(&mut waiting).is_ok_and(|count| count > 0) {}
        News::Anything
    }
}

impl Drop for WakeupPipe {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}
