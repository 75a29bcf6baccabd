//! The contract of the gate that every tool call passes.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;

use super::{Access, ApprovalLevel, History, Ruling, Scope, SessionId};
use crate::system::process::OffLimits;

/// A tool call that waits for approval.
#[derive(Clone, Copy)]
pub struct ApprovalRequest<'a> {
    pub tool: &'a str,
    pub access: &'a Access,
    pub arguments: &'a Value,
    pub session_id: &'a SessionId,
    /// Lets a judging model see what the user asked for. It never grants a permission.
    pub history: &'a History,
    /// Allow rules that a trusted skill has brought for this run.
    pub grants: &'a [String],
}

/// Says which files are secret. It takes a resolved path.
pub type SecretFilter = Arc<dyn Fn(&Path) -> bool + Send + Sync>;

#[async_trait]
pub trait Approval: Send + Sync {
    async fn decide(&self, request: ApprovalRequest<'_>) -> Ruling;

    /// Saves the rules that a ruling offered. `needs` comes from that ruling. An `Err` is text for the user.
    fn remember(
        &self,
        request: ApprovalRequest<'_>,
        rules: &[String],
        scope: Scope,
        needs: ApprovalLevel,
    ) -> Result<(), String>;

    /// A last check just before an allowed call that may change something. An `Err` says why it must not run.
    fn before_running(&self, _access: &Access) -> Result<(), String> {
        Ok(())
    }

    /// Whether the agent is in plan mode, in which it may only read.
    fn is_planning(&self) -> bool;

    /// Whether deciding may cost a call to a model.
    fn has_judge(&self) -> bool;

    /// Whether a deny rule matches this tool and access.
    fn forbids(&self, tool: &str, access: &Access, session_id: &SessionId) -> bool;

    fn secret_filter(&self, session_id: &SessionId) -> SecretFilter;

    /// What a sandboxed command of this session cannot open. An `Err` says why it cannot be sandboxed.
    async fn off_limits(&self, session_id: &SessionId) -> Result<OffLimits, String>;
}
