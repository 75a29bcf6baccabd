//! How a run ended.

use serde::{Deserialize, Serialize};

use super::{ApprovalLevel, Decider, Receipt, SessionId, Usage};
use crate::system::process::Signal;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "RunStatus"))]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    Completed,
    Failed,
    Blocked,
    Limit,
    /// A clean receipt was required, and there is none.
    Unproven,
    Cancelled,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Outcome {
    pub status: Status,
    /// The last answer.
    pub text: String,
    pub session_id: Option<SessionId>,
    pub turns: u32,
    pub usage: Usage,
    pub cost: Option<f64>,
    pub currency: Option<String>,
    pub denied: Vec<Denial>,
    /// `None` if no file was changed.
    #[serde(default)]
    pub receipt: Option<Box<Receipt>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attempts: Vec<AttemptReport>,
    /// The commands of the background jobs that were stopped because the run ended.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stopped_jobs: Vec<String>,
    /// Whether it failed because the provider was down or busy, so that the same run may pass later.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_transient: bool,
    pub error: Option<String>,
}

/// How one of several attempts at a task ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct AttemptReport {
    pub preset_id: String,
    pub session_id: Option<SessionId>,
    pub status: Status,
    pub error: Option<String>,
    pub receipt: Option<Box<Receipt>>,
    pub chosen: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Denial {
    pub tool: String,
    pub summary: String,
    pub by: Decider,
    pub reason: String,
    /// The rules that refused it or, if nobody was there, those that would let it pass.
    pub rules: Vec<String>,
    pub needs: ApprovalLevel,
}

impl Outcome {
    /// The exit code of a command that ends with this run. `signal` is what interrupted it, if anything did.
    pub fn exit_code(&self, signal: Option<Signal>) -> u8 {
        match self.status {
            Status::Completed => 0,
            Status::Failed => 1,
            Status::Blocked => 3,
            Status::Limit => 4,
            Status::Unproven => 5,
            Status::Cancelled => signal.unwrap_or(Signal::Interrupt).exit_code(),
        }
    }

    /// The outcome of a run that could not start.
    pub fn failed(error: impl std::fmt::Display) -> Self {
        Self { status: Status::Failed, error: Some(format!("{error:#}")), ..Self::default() }
    }
}
