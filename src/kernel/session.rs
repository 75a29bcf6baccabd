//! The contract of a session: an append-only log. These types are a stored format.

use std::str::FromStr;
use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::{Message, SetAside, Spend, ToolSpec};
use crate::system::text::{estimate_tokens, random_id};

/// The newest version of an entry. `tests/fixtures` has a log of each version.
pub const FORMAT_VERSION: u32 = 2;

#[async_trait]
pub trait Session: Send + Sync {
    fn id(&self) -> &SessionId;

    /// Stores `entry` if its `seq` is the next one. Once this returns, a crash cannot lose it.
    async fn append(&mut self, entry: &Entry) -> Result<(), SessionError>;

    /// Keeps the whole of a large output, of which the entry `seq` will hold a preview.
    async fn store_output(&mut self, seq: u64, text: &str) -> Result<(), SessionError>;

    /// Drops what was shelved for an entry that was then never stored.
    async fn drop_output(&mut self, seq: u64) -> Result<(), SessionError>;

    /// Once this returns, a power cut cannot lose what was appended.
    async fn sync(&mut self) -> Result<(), SessionError>;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    #[serde(rename = "v")]
    pub version: u32,
    /// Counts from 1.
    pub seq: u64,
    pub at_ms: u64,
    /// The entry that this one follows, when that is not the one before it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<u64>,
    #[serde(flatten)]
    pub record: Record,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    Start {
        workspace: String,
        /// The session of the agent that started this one.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        child_of: Option<String>,
    },
    Epoch(Arc<Epoch>),
    Message(Arc<Message>),
    Spend(Spend),
    /// Does nothing but name a parent, which leaves the entries since then behind.
    Rewind {},
    Compaction(Compaction),
    Title(String),
    /// These parts of earlier messages are no longer sent.
    SetAside(Vec<SetAside>),
}

impl Entry {
    /// An entry has the oldest version whose readers cannot misread it.
    pub fn new(seq: u64, at_ms: u64, record: Record) -> Self {
        let version = if matches!(record, Record::SetAside(_)) { 2 } else { 1 };
        Self { version, seq, at_ms, parent: None, record }
    }
}

/// `text` takes the place of the messages before the entry `kept_from`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Compaction {
    pub kept_from: u64,
    pub text: String,
}

/// All that a session has stored, for whoever wants more of it than the context holds.
pub trait Archive: Send + Sync {
    fn entries(&self, id: &SessionId) -> Result<Vec<Entry>, SessionError>;

    /// What was shelved for an entry, if anything.
    fn output(&self, id: &SessionId, seq: u64) -> Result<Option<String>, SessionError>;
}

/// The fixed beginning of every request until the next epoch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Epoch {
    pub model: String,
    pub prompt: String,
    /// Instructions and lists that may change within the epoch. The first line of each is its topic.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The folder, system, date and branch when the epoch began.
    pub surroundings: String,
    pub tools: Vec<ToolSpec>,
}

impl Epoch {
    pub fn system_text(&self) -> String {
        let pieces = [&self.prompt].into_iter().chain(&self.notes).chain([&self.surroundings]);
        pieces.map(String::as_str).collect::<Vec<_>>().join("\n\n")
    }

    pub fn prompt_tokens(&self) -> u64 {
        estimate_tokens(self.system_text().as_bytes())
    }

    pub fn tool_tokens(&self) -> u64 {
        self.tools.iter().map(ToolSpec::tokens).sum()
    }
}

#[derive(Debug, thiserror::Error)]
pub enum SessionError {
    #[error(
        "session \"{id}\" is in use by {}. Wait for it to end, or choose another --session-id.",
        pid.map_or("another process".to_owned(), |pid| format!("process {pid}"))
    )]
    Held { id: SessionId, pid: Option<u32> },
    #[error("session \"{0}\" was changed by another writer. Resume it to go on from there.")]
    Stale(SessionId),
    #[error("there is no session \"{0}\". `kongming sessions list` shows them.")]
    Unknown(SessionId),
    #[error("session \"{0}\" went on differently in each backend. Keep both: fork it, and migrate again.")]
    Diverged(SessionId),
    #[error(
        "{place} has format version {version}, which is newer than this kongming. It was left untouched; upgrade kongming to open it."
    )]
    Newer { place: String, version: u64 },
    /// The server that holds the sessions has failed. The text says what to do.
    #[error("{0}")]
    Remote(String),
    #[error(
        "cannot use {place}: {cause}. Check its permissions and the free space, or set KONGMING_HOME to another folder."
    )]
    Storage { place: String, cause: String },
}

/// Safe to use as a file name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct SessionId(String);

impl SessionId {
    /// Leaves room for a suffix within the 255 bytes of a file name.
    const MAX_BYTES: usize = 200;

    pub fn random() -> Self {
        Self(random_id("cli"))
    }

    /// The start of the ids of scheduled runs.
    pub const SCHEDULED: &str = "cron-";

    pub fn scheduled() -> Self {
        Self(random_id(Self::SCHEDULED.trim_end_matches('-')))
    }

    pub fn of_child() -> Self {
        Self(random_id("sub"))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for SessionId {
    type Err = String;

    fn from_str(id: &str) -> Result<Self, String> {
        let plain = id.chars().all(|c| c.is_alphanumeric() || matches!(c, '.' | '_' | '-'));
        if plain && !id.is_empty() && !id.starts_with('.') && id.len() <= Self::MAX_BYTES {
            return Ok(Self(id.to_owned()));
        }
        Err(format!(
            "a session id is letters, digits, \".\", \"_\" and \"-\", does not start with a dot, and is at most {} bytes",
            Self::MAX_BYTES
        ))
    }
}

impl TryFrom<String> for SessionId {
    type Error = String;

    fn try_from(id: String) -> Result<Self, String> {
        id.parse()
    }
}

impl std::fmt::Display for SessionId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&self.0)
    }
}
