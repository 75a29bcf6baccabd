//! One lesson. This type is a stored format.

use serde::{Deserialize, Serialize};

/// The status of a lesson that waits for a decision.
pub const OPEN: &str = "open";

/// A line of `evolution-nutrients.jsonl`.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Lesson {
    pub nutrient_id: String,
    /// memory, workflow or error
    pub kind: String,
    pub title: String,
    pub content: String,
    pub confidence: f64,
    /// Words from the conversation, and the entries that hold them.
    pub evidence: String,
    pub evidence_turns: serde_json::Value,
    pub source_run_id: String,
    pub source_session_id: String,
    pub suggested_target: Option<String>,
    pub workspace: Option<String>,
    /// What was decided, which is stored under `decisions/`.
    #[serde(skip_deserializing, skip_serializing_if = "String::is_empty")]
    pub status: String,
}

impl Lesson {
    pub fn is_open(&self) -> bool {
        self.status == OPEN
    }
}
