//! Where a team's files are.

use std::path::PathBuf;

use crate::config::Home;

pub struct Folders {
    pub root: PathBuf,
}

impl Folders {
    pub fn of(home: &Home) -> Self {
        Self { root: home.root.join("team") }
    }

    pub fn base(&self) -> PathBuf {
        self.root.join("base")
    }

    /// What the member sees as `/tmp`. It lies outside their home, where they could replace it with a link.
    pub fn temporary(&self, account: &str) -> PathBuf {
        self.root.join("tmp").join(account)
    }

    /// The member's home.
    pub fn member(&self, account: &str) -> PathBuf {
        self.root.join("members").join(account)
    }
}
