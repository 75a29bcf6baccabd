//! One lesson. This type is a stored format.

use serde::{Deserialize, Serialize};

/// The status of a lesson that waits for a decision.
pub const OPEN: &str = "open";

/// A line of `evolution-nutrients.jsonl`.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Lesson {
    pub nutrient_id: String,
    /// One of `memory`, `workflow` and `error`.
    pub kind: String,
    pub title: String,
    pub content: String,
    pub confidence: f64,
    /// A quotation from the conversation that supports the lesson.
    pub evidence: String,
    /// The numbers of the session's entries that hold the quotation.
    pub evidence_turns: serde_json::Value,
    pub source_run_id: String,
    pub source_session_id: String,
    pub suggested_target: Option<String>,
    pub workspace: Option<String>,
    /// The entry of the memory that the lesson contradicts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaces: Option<String>,
    /// The user's decision. It is stored under `decisions/`, and not in this line.
    #[serde(skip_deserializing, skip_serializing_if = "String::is_empty")]
    pub status: String,
}

impl Lesson {
    pub fn is_open(&self) -> bool {
        self.status == OPEN
    }
}
