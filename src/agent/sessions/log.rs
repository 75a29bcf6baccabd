//! What is read from a stored session: its entries, and the row that describes it in a list.

use serde::Serialize;

use crate::kernel::{Entry, SessionId};

/// The entries of a session that could be read.
#[derive(Default)]
pub struct Log {
    pub entries: Vec<Entry>,
    /// Says which entries were damaged, if any.
    pub warning: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Listing {
    pub session_id: SessionId,
    pub title: String,
    pub workspace: String,
    pub updated_ms: u64,
    /// In a search, the text around the first match.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub excerpt: Option<String>,
    /// Whether a sub-agent wrote the session. Lists and searches leave such sessions out.
    #[serde(skip)]
    pub is_child: bool,
}
