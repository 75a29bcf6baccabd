//! Learning from sessions: a reviewer proposes lessons, and a person turns them into memory or a skill.
//! `skill` improves a skill from those lessons and from its failed cases.

mod apply;
mod review;
pub mod skill;
mod store;

use serde::{Deserialize, Serialize};

pub use apply::{Choice, decide, revert};
pub use review::{RequestTool, Requested, Review, Window};
pub use store::Lessons;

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
        self.status == store::OPEN
    }
}
