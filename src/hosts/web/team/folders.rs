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

    /// The only folder that the member can write in.
    pub fn member(&self, account: &str) -> PathBuf {
        self.root.join("members").join(account)
    }
}
