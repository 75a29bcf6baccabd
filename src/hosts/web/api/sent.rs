//! Remembers the ids of a thread's last messages, so that one whose reply was lost can be sent again without harm.

use std::path::PathBuf;

use crate::config::Home;
use crate::kernel::SessionId;
use crate::system::fs::{read_file, replace_private};
use crate::system::text::sha256;

const MAX_IDS: usize = 20;

/// The ids are in a file, since a reply is most often lost because the server has stopped.
pub struct SentIds(PathBuf);

impl SentIds {
    pub fn of(home: &Home, thread: &SessionId) -> Self {
        Self(home.cache.join("sent").join(sha256(thread.to_string())))
    }

    fn digests(&self) -> String {
        read_file(&self.0, 1).ok().and_then(|bytes| String::from_utf8(bytes).ok()).unwrap_or_default()
    }

    pub fn has(&self, id: &str) -> bool {
        self.digests().contains(&sha256(id))
    }

    pub fn add(&self, id: &str) {
        let (newest, earlier) = (sha256(id), self.digests());
        let kept: Vec<&str> = [&*newest].into_iter().chain(earlier.lines()).take(MAX_IDS).collect();
        // The message has been taken, so a full disk is no reason to report it as failed.
        let _ = replace_private(&self.0, kept.join("\n").as_bytes());
    }

    pub fn remove(self) {
        let _ = std::fs::remove_file(self.0);
    }
}
