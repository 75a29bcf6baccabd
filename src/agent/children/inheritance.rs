//! How a child is tied to its parent: its events go up, and the gate takes it for its root.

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

pub struct Relay {
    pub parent: Parent,
    /// The child on the roster. A single call has none.
    pub child: Option<(Arc<ChildRegistry>, ChildState)>,
}

impl Relay {
    pub fn update(&self, change: impl FnOnce(&mut ChildState)) {
        let changed = self.child.as_ref().and_then(|(registry, child)| registry.update(child.id, change));
        changed.into_iter().for_each(|state| self.parent.emit(EventKind::Child(state)));
    }

    fn signed(&self, text: &str) -> String {
        self.child.as_ref().map_or(text.to_owned(), |(_, child)| format!("#{} {}: {text}", child.id, child.name))
    }
}

impl EventSink for Relay {
    fn emit(&self, event: &Event) {
        self.parent.emit(match &event.kind {
            EventKind::TurnStart { .. } => return self.update(|child| child.step = event.turn),
            EventKind::ToolStart { tool, summary, .. } => {
                return self.update(|child| child.doing = headline(&format!("{tool} {summary}"), 80));
            }
            EventKind::Retry { reason, .. } => return self.update(|child| child.doing = headline(reason, 80)),
            EventKind::Usage(spend) => {
                self.update(|child| {
                    child.tokens =
                        child.tokens.saturating_add(spend.usage.input_tokens.saturating_add(spend.usage.output_tokens))
                });
                EventKind::Usage(Spend { purpose: Purpose::Child, ..spend.clone() })
            }
            EventKind::Warning { text } => EventKind::Warning { text: self.signed(text) },
            EventKind::Question { id, question } => {
                let mut question = question.clone();
                // A question that comes up from further below already names the agent that asks.
                if let Question::Approval { child: asker @ None, .. } = &mut question {
                    *asker = self.child.as_ref().map(|(_, child)| ChildName { id: child.id, name: child.name.clone() });
                }
                EventKind::Question { id: *id, question }
            }
            kind @ (EventKind::Decision { .. } | EventKind::Child(_) | EventKind::Plan { .. }) => kind.clone(),
            _ => return,
        });
    }
}

/// The rules that were saved for the root hold for its children, and a judge reads what the person asked.
pub struct Inherited {
    pub gate: Arc<dyn Approval>,
    pub parent: Parent,
    pub is_background: Arc<AtomicBool>,
    pub denied_in_background: Vec<String>,
    pub commands: Option<Arc<dyn crate::kernel::CommandLog>>,
}

impl Inherited {
    /// A child in a worktree has a gate of its own, so the limits of those above it are asked for.
    fn withholds(&self, tool: &str) -> bool {
        (self.is_background.load(Ordering::Relaxed) && is_chosen(Some(&self.denied_in_background), tool))
            || (self.parent.depth > 0
                && self.parent.parts.approval.forbids(tool, &Access::Internal, &self.parent.root_id))
    }

    fn as_root<'a>(&'a self, request: ApprovalRequest<'a>) -> ApprovalRequest<'a> {
        ApprovalRequest { session_id: &self.parent.root_id, history: &self.parent.requests, ..request }
    }
}

#[async_trait]
impl Approval for Inherited {
    async fn decide(&self, request: ApprovalRequest<'_>) -> Ruling {
        let mut ruling = self.gate.decide(self.as_root(request)).await;
        if ruling.verdict != Verdict::Deny && self.withholds(request.tool) {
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

    fn has_judge(&self) -> bool {
        self.gate.has_judge()
    }

    fn forbids(&self, tool: &str, access: &Access, _: &SessionId) -> bool {
        self.withholds(tool) || self.gate.forbids(tool, access, &self.parent.root_id)
    }

    fn secret_filter(&self, _: &SessionId) -> SecretFilter {
        self.gate.secret_filter(&self.parent.root_id)
    }

    async fn off_limits(&self, _: &SessionId) -> Result<crate::system::process::OffLimits, String> {
        self.gate.off_limits(&self.parent.root_id).await
    }
}
