//! A run as a worker gets it: the message, and the settings that held where it was sent. It is a stored format.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::agent::HostPrompt;
use crate::agent::safety::InheritedLimits;
use crate::config::{ApprovalMode, Effort, Guest, Rule};
use crate::kernel::{Part, SessionId};

#[derive(Serialize, Deserialize)]
pub struct RemoteRun {
    pub session_id: SessionId,
    pub first_seq: u64,
    pub message: Vec<Part>,
    /// Notices that the model gets along with the message.
    pub news: Vec<String>,
    pub goal: Option<String>,
    pub schema: Option<Value>,
    pub has_person: bool,
    /// 0 for a run that a person or a schedule started.
    pub depth: u32,
    /// The working folder, relative to the workspace.
    pub folder: PathBuf,
    #[serde(rename = "lent")]
    pub prompt: HostPrompt,
    pub preset_id: String,
    pub effort: Option<Effort>,
    pub guest: Option<Guest>,
    pub approval: ApprovalMode,
    pub allow: Vec<Rule>,
    pub limits: InheritedLimits,
    pub max_turns: u32,
    pub max_cost: Option<f64>,
    pub max_depth: u32,
}
