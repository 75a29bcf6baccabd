//! Which content of which files a session's model knows, so that no write replaces what it has not seen.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::system::text::sha256;

/// What a tool's result shows of a file. This type is a stored format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileView {
    pub path: String,
    /// The digest of the whole file, as the call left it.
    pub sha256: String,
    #[serde(flatten)]
    pub source: ViewSource,
    /// The digests of a notebook's cells that the result shows, or that the call wrote.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cells: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "by", rename_all = "snake_case")]
pub enum ViewSource {
    /// Lines count from 1. There is no `last_line` if the page reaches the end.
    Read {
        first_line: usize,
        last_line: Option<usize>,
    },
    Write,
    /// A model that knew the content with the digest `from` knows the edited content too.
    Edit {
        from: String,
    },
}

impl FileView {
    pub fn new(path: &Path, content: &[u8], source: ViewSource) -> Self {
        Self { path: path.display().to_string(), sha256: sha256(content), source, cells: Vec::new() }
    }
}

/// The version of a file that the model saw last.
#[derive(Clone)]
pub struct SeenVersion {
    pub sha256: String,
    /// How many lines it has seen, from the first on. `None` is all of them.
    pub lines: Option<usize>,
}

#[derive(Clone, Default)]
pub struct SeenFiles {
    versions: HashMap<String, SeenVersion>,
    cells: HashMap<String, HashSet<String>>,
    /// The views in results that the model has not got yet.
    pending: Vec<FileView>,
    /// The digests of the texts that a person attached.
    attached: HashSet<String>,
}

impl SeenFiles {
    pub fn version(&self, path: &Path) -> Option<&SeenVersion> {
        self.versions.get(&path.display().to_string())
    }

    pub fn cells(&self, path: &Path) -> HashSet<String> {
        self.cells.get(&path.display().to_string()).cloned().unwrap_or_default()
    }

    /// Whether the file was read by an earlier call of the same answer.
    pub fn has_unread_page(&self, path: &Path) -> bool {
        self.pending.iter().any(|view| Path::new(&view.path) == path && matches!(view.source, ViewSource::Read { .. }))
    }

    pub fn was_attached(&self, text: &str) -> bool {
        !self.attached.is_empty() && self.attached.contains(&text_digest(text))
    }

    pub(super) fn attach(&mut self, digest: &str) {
        self.attached.insert(digest.to_owned());
    }

    /// A model knows at once what it writes. What it reads, it knows only when it answers next.
    pub(super) fn add(&mut self, view: &FileView) {
        if !matches!(view.source, ViewSource::Read { .. }) {
            self.apply(view);
        }
        self.pending.push(view.clone());
    }

    pub(super) fn model_has_answered(&mut self) {
        for view in std::mem::take(&mut self.pending) {
            self.apply(&view);
        }
    }

    pub(super) fn forget_pending(&mut self) {
        self.pending.clear();
    }

    fn apply(&mut self, FileView { path, sha256, source, cells }: &FileView) {
        if !cells.is_empty() {
            self.cells.entry(path.clone()).or_default().extend(cells.iter().cloned());
        }

        let seen_version = |digest: &str| self.versions.get(path).filter(|seen| seen.sha256 == digest);
        let lines = match source {
            ViewSource::Write => None,
            ViewSource::Edit { from } => {
                let Some(before) = seen_version(from) else { return };
                // An edit moves lines, so a count of the lines seen no longer holds.
                if before.lines.is_some() { Some(0) } else { None }
            }
            ViewSource::Read { first_line, last_line } => {
                let known_lines = seen_version(sha256).map_or(Some(0), |seen| seen.lines);
                match known_lines {
                    // A page counts only if it leaves no gap after the lines already seen.
                    Some(known) if first_line.saturating_sub(1) <= known => last_line.map(|last| last.max(known)),
                    _ => known_lines,
                }
            }
        };
        self.versions.insert(path.clone(), SeenVersion { sha256: sha256.clone(), lines });
    }
}

/// An attachment is sent without carriage returns and without the white space at its end.
pub fn text_digest(text: &str) -> String {
    sha256(text.trim_end().replace("\r\n", "\n"))
}
