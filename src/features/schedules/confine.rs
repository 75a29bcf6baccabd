//! The settings under which a task runs.

use super::task::{Task, Trust};
use crate::config::{ApprovalMode, SandboxMode, Settings};

/// Adapts the current settings to a task. An approval mode that refuses calls is kept, and any other is replaced.
pub fn confine(settings: &mut Settings, task: &Task) {
    if let Some(limits) = &task.limits {
        limits.narrow(settings);
    }

    settings.approval.mode = match (settings.approval.mode, task.trust()) {
        (refusing @ (ApprovalMode::Plan | ApprovalMode::AutoDeny), _) => refusing,
        (_, Trust::FailClosed) => ApprovalMode::Interactive,
        (_, Trust::Trusted) => ApprovalMode::AutoAllow,
    };
    if task.trust() == Trust::Trusted {
        settings.sandbox.mode = SandboxMode::Always;
    }

    settings.safety.allow = task.allow.clone();
    settings.runner.max_turns = task.policy.max_turns.unwrap_or(settings.scheduler.default_max_turns).max(1);
    settings.runner.max_cost = task.policy.max_cost.or(settings.runner.max_cost);
    settings.runner.when = task.policy.when.unwrap_or(settings.runner.when);
    if let Some(preset) = task.preset_id.as_ref().filter(|preset| !preset.is_empty()) {
        settings.model.preset_id = preset.clone();
    }
}
