//! Tells the daemons of changes, so that they need not poll. Each daemon has a mailbox for the ids of tasks.

use std::path::PathBuf;

use super::Result;
use super::error::io_error;
use super::store::{Store, file_stems};
use crate::system::platform::Mailbox;
use crate::system::text::random_id;

pub struct Wakeups {
    path: PathBuf,
    mailbox: Mailbox,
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
            match Mailbox::send(&path, task_id) {
                Ok(true) => has_listener = true,
                Ok(false) => drop(std::fs::remove_file(path)),
                Err(_) => {}
            }
        }
        has_listener
    }

    pub fn listen(&self) -> Result<Wakeups> {
        let folder = self.root.join("daemons");
        let path = folder.join(random_id("daemon") + ".fifo");
        let opened = crate::system::fs::create_private_dir(&folder).and_then(|()| Mailbox::open(&path));
        Ok(Wakeups { mailbox: opened.map_err(io_error(&path))?, path })
    }
}

impl Wakeups {
    pub async fn changed_tasks(&self) -> ChangedTasks {
        self.mailbox.receive().await.map_or(ChangedTasks::Unknown, ChangedTasks::Ids)
    }
}

impl Drop for Wakeups {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}
