//! The messages that the user has sent, kept across sessions as one line of JSON each.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::system::fs::{append_lines, read_file, replace_private};
use crate::system::text::Redactor;

const FORMAT_VERSION: u32 = 1;
const KEPT_ENTRIES: usize = 1000;
const MAX_ENTRY_BYTES: usize = 8 * 1024;
const MAX_FILE_MIB: u64 = 64;
const TRIM_AT_BYTES: u64 = 12 << 20;

#[derive(Serialize, Deserialize)]
struct Stored {
    v: u32,
    text: String,
}

pub struct History {
    /// Without a file, the history is kept only in memory.
    file: Option<PathBuf>,
    redactor: Redactor,
    /// The entries, oldest first. The file is read when they are first needed.
    entries: Option<Vec<String>>,
    /// The entry in view, and the draft to come back to.
    browsing: Option<(usize, String)>,
}

impl History {
    pub fn new(file: Option<PathBuf>, redactor: Redactor) -> Self {
        Self { entries: file.is_none().then(Vec::new), file, redactor, browsing: None }
    }

    /// Errors are ignored, because a history that cannot be saved must not delay a message.
    pub fn add(&mut self, text: &str) {
        let text = self.redactor.redact(text.to_owned());
        // An entry that is too long for the file must still be recallable in this chat, so load the entries into
        // memory.
        if text.len() > MAX_ENTRY_BYTES {
            self.entries();
        }
        if let Some(path) = self.file.clone().filter(|_| text.len() <= MAX_ENTRY_BYTES) {
            if path.metadata().is_ok_and(|file| file.len() > TRIM_AT_BYTES) {
                let _ = read_file(&path, MAX_FILE_MIB).and_then(|bytes| replace_private(&path, last_lines(&bytes)));
            }
            let _ = append_lines(&path, &line(&text));
        }
        if let Some(entries) = self.entries.as_mut().filter(|entries| entries.last() != Some(&text)) {
            entries.push(text);
        }
    }

    pub fn entries(&mut self) -> &[String] {
        if self.entries.is_none() {
            self.entries = Some(self.read());
        }
        self.entries.as_deref().unwrap_or_default()
    }

    pub fn older(&mut self, draft: String) -> Option<String> {
        let count = self.entries().len();
        let (position, _) = self.browsing.get_or_insert((count, draft));
        *position = position.checked_sub(1)?;
        self.entries.as_ref()?.get(*position).cloned()
    }

    pub fn newer(&mut self) -> Option<String> {
        let (position, _) = self.browsing.as_mut()?;
        *position += 1;
        self.entries.as_ref()?.get(*position).cloned().or_else(|| self.browsing.take().map(|(_, draft)| draft))
    }

    /// Whether this text is an entry that was just recalled.
    pub fn is_showing(&self, text: &str) -> bool {
        let shown = self.browsing.as_ref().and_then(|(position, _)| self.entries.as_ref()?.get(*position));
        shown.is_some_and(|entry| entry == text)
    }

    pub fn stop_browsing(&mut self) {
        self.browsing = None;
    }

    fn read(&self) -> Vec<String> {
        let bytes = self.file.as_ref().and_then(|path| read_file(path, MAX_FILE_MIB).ok()).unwrap_or_default();
        let stored = bytes.rsplit(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice::<Stored>(line).ok());
        let mut entries: Vec<String> = stored.map(|stored| stored.text).take(KEPT_ENTRIES).collect();
        entries.reverse();
        entries.dedup();
        entries
    }
}

/// Returns the last lines unparsed, so that lines written by a newer kongming survive.
fn last_lines(bytes: &[u8]) -> &[u8] {
    &bytes[memchr::memrchr_iter(b'\n', bytes).nth(KEPT_ENTRIES).map_or(0, |end| end + 1)..]
}

fn line(text: &str) -> String {
    format!("{}\n", serde_json::json!(Stored { v: FORMAT_VERSION, text: text.to_owned() }))
}
