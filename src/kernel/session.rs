//! The contract of a session: an append-only log. These types are a stored format.

use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::{CheckPurpose, Epoch, Exit, Message, Receipt, SessionId, SetAside, Spend, Status, ToolResult};

/// The newest version of an entry. `tests/fixtures` has a log of each version.
pub const FORMAT_VERSION: u32 = 2;

#[async_trait]
pub trait Session: Send + Sync {
    fn id(&self) -> &SessionId;

    /// Stores `entry` if its `seq` is the next one. Once this returns, a crash cannot lose it.
    async fn append(&mut self, entry: &Entry) -> Result<(), SessionError>;

    /// Keeps the whole of a large output, of which the entry `seq` will hold a preview.
    async fn store_output(&mut self, seq: u64, text: &str) -> Result<(), SessionError>;

    /// Deletes the output that was stored for an entry which was then never appended.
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
    /// Has no content. Its entry names a parent, which takes the entries since then out of the conversation.
    Rewind {},
    Compaction(Compaction),
    Title(String),
    /// These parts of earlier messages are no longer sent.
    SetAside(Vec<SetAside>),
    Activity(Activity),
    /// This call waits for the user's answer, and has had no effect. If nothing follows, the question is asked again.
    Question {
        call_id: String,
    },
    /// The question is closed, so the open calls may have run from here on.
    Answered {},
}

impl Entry {
    pub fn new(seq: u64, at_ms: u64, record: Record) -> Self {
        Self { version: FORMAT_VERSION, seq, at_ms, parent: None, record }
    }

    /// The entries that lead to the last one. Those that a rewind has left behind are not among them.
    pub fn current_path(entries: &[Self]) -> Vec<&Self> {
        let mut path = Vec::new();
        let mut newest_wanted = u64::MAX;
        for entry in entries.iter().rev() {
            if entry.seq <= newest_wanted {
                newest_wanted = entry.parent.unwrap_or(entry.seq);
                path.push(entry);
            }
        }
        path.reverse();
        path
    }
}

/// Something that the user saw, and that no message records. It is kept so that a resumed conversation looks as it
/// did live, and the model never gets it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Activity {
    /// A slash command that changed the conversation or the files.
    Command {
        line: String,
    },
    /// What that command answered.
    Reply {
        text: String,
        is_markdown: bool,
    },
    /// A shell command of the user's own, or the check.
    Check {
        command: String,
        #[serde(default)]
        purpose: CheckPurpose,
        text: String,
        exit: Option<Exit>,
    },
    Receipt(Receipt),
    /// A tool that the user called without the model.
    Call {
        tool: String,
        result: ToolResult,
    },
    Compaction {
        tokens_before: u64,
        tokens_after: u64,
    },
    Masking {
        tokens_before: u64,
        tokens_after: u64,
    },
    /// A run that was interrupted, failed or reached a limit.
    Stopped {
        status: Status,
        error: Option<String>,
    },
}

/// `text` takes the place of the messages before the entry `kept_from`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Compaction {
    pub kept_from: u64,
    pub text: String,
}

/// Reads all that a session has stored, including what the model's context no longer holds.
pub trait Archive: Send + Sync {
    fn entries(&self, id: &SessionId) -> Result<Vec<Entry>, SessionError>;

    /// The large output that was stored for an entry, if there is one.
    fn output(&self, id: &SessionId, seq: u64) -> Result<Option<String>, SessionError>;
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
    #[error("{}", .format.explain(.place))]
    Newer { place: String, format: crate::system::text::NewerFormat },
    /// The server that holds the sessions has failed. The text says what to do.
    #[error("{0}")]
    Remote(String),
    #[error(
        "cannot use {place}: {cause}. Check its permissions and the free space, or set KONGMING_HOME to another folder."
    )]
    Storage { place: String, cause: String },
}
