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
    pub brief: SystemPrompt,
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
#[derive(Clone)]
pub struct SystemPrompt {
    pub prompt: String,
    pub notes: Vec<String>,
    pub surroundings: String,
    pub workspace: String,
}
