//! What a turn changed. These types are a stored format.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};
use serde::{Deserialize, Serialize};

use crate::system::platform;

pub const FORMAT_VERSION: u32 = 3;
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');

/// A path in any encoding. One that is not UTF-8 is stored percent-encoded, after a NUL, which no path has.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct AnyPath(pub PathBuf);

impl From<String> for AnyPath {
    fn from(stored: String) -> Self {
        match stored.strip_prefix('\0') {
            Some(encoded) => Self(platform::path_from_bytes(&Vec::from_iter(percent_decode_str(encoded)))),
            None => Self(stored.into()),
        }
    }
}

impl From<AnyPath> for String {
    fn from(AnyPath(path): AnyPath) -> Self {
        let encoded = |path: OsString| format!("\0{}", percent_encode(path.as_encoded_bytes(), ESCAPED));
        path.into_os_string().into_string().unwrap_or_else(encoded)
    }
}

impl std::ops::Deref for AnyPath {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

/// What is at a path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Absent,
    File {
        digest: String,
        mode: u32,
    },
    Link(AnyPath),
    Folder,
    /// The file exists but was not copied, because it is secret, too large or unreadable.
    Unsaved,
    /// Build output or git's own folder, which is not copied. It holds the inode, by which a move is recognised.
    Skipped(u64),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub before: State,
    pub after: State,
    /// Whether someone else changed the path between two of the turn's calls.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_mixed: bool,
}

impl Change {
    pub fn new(before: State, after: State) -> Self {
        Self { before, after, is_mixed: false }
    }

    pub fn affects_only_skipped(&self) -> bool {
        [&self.before, &self.after].iter().any(|state| matches!(state, State::Skipped(_)))
            && [&self.before, &self.after].iter().all(|state| matches!(state, State::Skipped(_) | State::Absent))
    }

    /// Whether only a folder was created or deleted, which is not worth reporting.
    pub fn affects_only_folder(&self) -> bool {
        [&self.before, &self.after].iter().all(|state| matches!(state, State::Folder | State::Absent))
    }
}

/// The keys are absolute paths.
pub type Changes = BTreeMap<AnyPath, Change>;

/// Adds a change that came after those already there.
pub fn merge(changes: &mut Changes, path: AnyPath, later: Change) {
    let change = changes.entry(path).or_insert_with(|| Change { after: later.before.clone(), ..later.clone() });
    change.is_mixed |= later.is_mixed || change.after != later.before;
    change.after = later.after;
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Turn {
    pub version: u32,
    pub session_id: String,
    /// The sequence number of the user's message that started the turn.
    pub seq: u64,
    pub at_ms: u64,
    /// When it was undone, if it is.
    pub undone_ms: Option<u64>,
    /// The commit that was checked out when it began.
    #[serde(default)]
    pub head: Option<String>,
    /// The folders that were too large to scan while the turn's commands ran.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub left_out: BTreeSet<AnyPath>,
    pub changes: Changes,
    /// The same changes call by call, oldest first. A turn of version 1 or 2 has none.
    #[serde(default)]
    pub steps: Vec<TurnStep>,
}

/// What one call changed.
#[derive(Clone, Serialize, Deserialize)]
pub struct TurnStep {
    /// The shell line, if the call was a command.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// The state in which it left each path that it changed.
    pub files: BTreeMap<AnyPath, State>,
}
