//! The inbox, which holds the results that the user has not read yet.

use super::Result;
use super::error::io_error;
use super::runs::Run;
use super::store::{self, Store};
use crate::config::Config;
use crate::system::text::{headline, sanitize};

const UNREAD: &str = "inbox.jsonl";
const READ: &str = "inbox-read.jsonl";
const MAX_BYTES: u64 = 1 << 20;

impl Store {
    /// A full inbox loses its older half, which the tasks' histories still hold.
    pub fn add_to_inbox(&self, run: &Run) -> Result<()> {
        let path = self.root.join(UNREAD);
        if store::append(&path, run)? > MAX_BYTES {
            let items: Vec<Run> = store::read_lines(&path)?;
            store::write(&path, &items[items.len() / 2..])?;
        }
        Ok(())
    }

    pub fn unread(&self) -> Result<Vec<Run>> {
        store::read_lines(&self.root.join(UNREAD))
    }

    pub fn take_unread(&self) -> Result<Vec<Run>> {
        let path = self.root.join(UNREAD);
        let items = self.unread()?;
        if !items.is_empty() {
            std::fs::rename(&path, self.root.join(READ)).map_err(io_error(&path))?;
        }
        Ok(items)
    }

    pub fn last_read(&self) -> Result<Vec<Run>> {
        store::read_lines(&self.root.join(READ))
    }
}

pub fn greeting(config: &Config) -> Vec<String> {
    let items: Vec<Run> = store::read_lines(&store::folder(&config.home).join(UNREAD)).unwrap_or_default();
    let Some(latest) = items.last() else { return Vec::new() };
    let line = sanitize(&format!("{} ({}): {}", latest.name, latest.status, latest.text()));
    vec![config.words().fill("inbox.unread", &[&items.len()]), headline(&line, 100)]
}
