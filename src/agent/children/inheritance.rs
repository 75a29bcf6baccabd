//! Connects a child to its parent: its events are forwarded, and the gate judges its calls as the root session's.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;

use super::ChildRegistry;
use crate::agent::assembly::is_chosen;
use crate::kernel::{
    Access, Approval, ApprovalRequest, ChildName, ChildState, Event, EventKind, EventSink, Parent, Purpose, Question,
    Ruling, Scope, SecretFilter, SessionId, Spend, Verdict,
};
use crate::system::text::headline;

/// Updates the child's state from its events, and forwards to the parent those that the user has to see.
pub struct Relay {
    pub parent: Parent,
    /// The child's entry in the registry. A single tool call has none.
    pub child: Option<(Arc<ChildRegistry>, ChildState)>,
}

impl Relay {
    pub fn update(&self, change: impl FnOnce(&mut ChildState)) {
        let Some((registry, child)) = &self.child else { return };
        if let Some(state) = registry.update(child.id, change) {
            self.parent.emit(EventKind::Child(state));
        }
    }

    fn with_child_name(&self, text: &str) -> String {
        match &self.child {
            Some((_, child)) => format!("#{} {}: {text}", child.id, child.name),
            None => text.to_owned(),
        }
    }
}

impl EventSink for Relay {
    fn emit(&self, event: &Event) {
        match &event.kind {
            EventKind::TurnStart { .. } => self.update(|child| child.step = event.turn),
            EventKind::ToolStart { tool, summary, .. } => {
                self.update(|child| child.doing = headline(&format!("{tool} {summary}"), 80));
            }
            EventKind::Retry { reason, .. } => self.update(|child| child.doing = headline(reason, 80)),
            EventKind::Usage(spend) => {
                let tokens = spend.usage.input_tokens.saturating_add(spend.usage.output_tokens);
                self.update(|child| child.tokens = child.tokens.saturating_add(tokens));
                self.parent.emit(EventKind::Usage(Spend { purpose: Purpose::Child, ..spend.clone() }));
            }
            EventKind::Warning { text } => self.parent.emit(EventKind::Warning { text: self.with_child_name(text) }),
            EventKind::Question { id, question } => {
                let mut question = question.clone();
                // A question from a deeper sub-agent already names the agent that asks.
                if let Question::Approval { child: asker @ None, .. } = &mut question {
                    *asker = self.child.as_ref().map(|(_, child)| ChildName { id: child.id, name: child.name.clone() });
                }
                self.parent.emit(EventKind::Question { id: *id, question });
            }
            EventKind::Decision { .. } | EventKind::Child(_) | EventKind::Plan { .. } => {
                self.parent.emit(event.kind.clone());
            }
            _ => {}
        }
    }
}

/// A child's gate. The rules that were saved for the root session apply, and a judge reads the user's requests.
pub struct InheritedGate {
    pub gate: Arc<dyn Approval>,
    pub parent: Parent,
    pub is_background: Arc<AtomicBool>,
    pub denied_in_background: Vec<String>,
    pub commands: Option<Arc<dyn crate::kernel::CommandLog>>,
}

impl InheritedGate {
    /// Whether this child or one of its ancestors is denied the tool. The parent has to be asked, because a child in a
    /// worktree has a gate of its own.
    fn denies(&self, tool: &str) -> bool {
        if self.is_background.load(Ordering::Relaxed) && is_chosen(Some(&self.denied_in_background), tool) {
            return true;
        }
        self.parent.depth > 0 && self.parent.parts.approval.forbids(tool, &Access::Internal, &self.parent.root_id)
    }

    fn as_root<'a>(&'a self, request: ApprovalRequest<'a>) -> ApprovalRequest<'a> {
        ApprovalRequest { session_id: &self.parent.root_id, history: &self.parent.requests, ..request }
    }
}

#[async_trait]
impl Approval for InheritedGate {
    async fn decide(&self, request: ApprovalRequest<'_>) -> Ruling {
        let mut ruling = self.gate.decide(self.as_root(request)).await;
        if ruling.verdict != Verdict::Deny && self.denies(request.tool) {
            ruling.refuse("subagent.background_denied_tools denies it in the background".to_owned());
        }
        ruling
    }

    fn remember(
        &self,
        request: ApprovalRequest<'_>,
        rules: &[String],
        scope: Scope,
        needs: crate::kernel::ApprovalLevel,
    ) -> Result<(), String> {
        self.gate.remember(self.as_root(request), rules, scope, needs)
    }

    fn before_running(&self, access: &Access) -> Result<(), String> {
        let (Access::Command { line, .. }, Some(log)) = (access, &self.commands) else { return Ok(()) };
        if log.ran_earlier(line) {
            return Err("an earlier attempt at this step has run this command, so look at what it did. If it is only a test or a build, and safe to repeat, add `# again` to it".to_owned());
        }
        log.note(line)
    }

    fn is_planning(&self) -> bool {
        self.gate.is_planning()
    }

    fn has_judge(&self) -> bool {
        self.gate.has_judge()
    }

    fn forbids(&self, tool: &str, access: &Access, _: &SessionId) -> bool {
        self.denies(tool) || self.gate.forbids(tool, access, &self.parent.root_id)
    }

    fn secret_filter(&self, _: &SessionId) -> SecretFilter {
        self.gate.secret_filter(&self.parent.root_id)
    }

    async fn off_limits(&self, _: &SessionId) -> Result<crate::system::process::OffLimits, String> {
        self.gate.off_limits(&self.parent.root_id).await
    }
}
