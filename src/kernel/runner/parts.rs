//! What a Runner is made of.

use std::sync::Arc;
use std::time::Duration;

use super::RetryPolicy;
use crate::kernel::{Approval, Checkpoints, ContextPolicy, EventSink, Hooks, Provider, Toolset};
use crate::system::text::Redactor;

/// Any of it may be replaced between runs.
#[derive(Clone)]
pub struct Parts {
    pub provider: Arc<dyn Provider>,
    /// Each takes over when the one before stays down.
    pub fallbacks: Vec<Arc<dyn Provider>>,
    pub context: Arc<dyn ContextPolicy>,
    pub tools: Toolset,
    pub hooks: Arc<dyn Hooks>,
    pub approval: Arc<dyn Approval>,
    pub checkpoints: Arc<dyn Checkpoints>,
    pub sinks: Vec<Arc<dyn EventSink>>,
    pub redactor: Redactor,
    pub limits: Limits,
    pub audience: Audience,
    pub brief: SystemPrompt,
}

/// Whether anyone is there to reply to the model.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    Person,
    Program,
}

impl Audience {
    /// The start of a sentence that says how to go on after a run has stopped.
    pub fn how_to_continue(self) -> &'static str {
        match self {
            Self::Person => "Send another message",
            Self::Program => "Resume the session",
        }
    }
}

#[derive(Clone, Copy)]
pub struct Limits {
    pub max_turns: u32,
    pub max_checks: u32,
    pub retry: RetryPolicy,
    pub wait_for_quota: Duration,
    pub max_cost: Option<f64>,
}

/// What the model is told before the conversation.
#[derive(Clone, Default)]
pub struct SystemPrompt {
    pub prompt: String,
    /// Each goes with the tool of that name, as the list of skills does, and is left out if the agent lacks that tool.
    pub tool_notes: Vec<(&'static str, String)>,
    /// What the MCP servers say about themselves.
    pub server_note: Option<String>,
    /// The user's memory and instructions.
    pub user_notes: Vec<String>,
    pub surroundings: String,
    pub workspace: String,
}
