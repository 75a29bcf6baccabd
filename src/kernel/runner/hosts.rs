//! Takes each host that a sandboxed command connects to through the gate, and to a person if the gate says so.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use async_trait::async_trait;
use serde_json::json;

use super::Run;
use super::approval::{apply_reply, report_decision};
use crate::kernel::event::Emitter;
use crate::kernel::spending::Spending;
use crate::kernel::{
    Access, Approval, ApprovalRequest, Control, Decider, History, HookEvent, Hooks, NETWORK, Question, Reply, Ruling,
    SessionId, Verdict,
};
use crate::system::process::HostGate;

/// The gate of one command, which may outlive the run that started it.
pub(super) struct CommandHostGate {
    approval: Arc<dyn Approval>,
    hooks: Arc<dyn Hooks>,
    session_id: SessionId,
    grants: Vec<String>,
    call_id: String,
    control: Control,
    events: Emitter,
    spending: Spending,
    /// Once the run has ended, there is nobody to ask.
    run: Weak<()>,
    decisions: Mutex<HashMap<String, Arc<tokio::sync::Mutex<Option<HostDecision>>>>>,
}

struct HostDecision {
    outcome: Result<(), String>,
    /// Whether the decision still holds if the host turns out to be private.
    is_final: bool,
}

impl Run<'_> {
    pub(super) fn host_gate(&self, call_id: &str) -> CommandHostGate {
        CommandHostGate {
            approval: self.parts.approval.clone(),
            hooks: self.parts.hooks.clone(),
            session_id: self.journal.session.id().clone(),
            grants: self.grants.clone(),
            call_id: format!("{call_id}-{NETWORK}"),
            control: self.control.clone(),
            events: self.events.clone(),
            spending: self.spending.clone(),
            run: Arc::downgrade(&self.alive),
            decisions: Default::default(),
        }
    }
}

#[async_trait]
impl HostGate for CommandHostGate {
    async fn admit(&self, host: &str, is_private: bool) -> Result<(), String> {
        // A package manager opens many connections at once. The lock of each host makes them share one question.
        let slot = {
            let mut decisions = self.decisions.lock().unwrap_or_else(PoisonError::into_inner);
            decisions.entry(host.to_owned()).or_default().clone()
        };
        let mut decision = slot.lock().await;
        if let Some(earlier) = &*decision
            && (earlier.is_final || !is_private)
        {
            return earlier.outcome.clone();
        }

        let (ruling, by) = self.decide(host, is_private).await;
        let outcome = report_decision(&self.events, &self.spending, &self.call_id, (NETWORK, host), ruling, by, false);
        if outcome.is_ok() {
            self.spending.reach(host);
        }
        let is_final = is_private || by == Decider::Person || outcome.is_err();
        *decision = Some(HostDecision { outcome: outcome.clone(), is_final });
        outcome
    }
}

impl CommandHostGate {
    async fn decide(&self, host: &str, is_private: bool) -> (Ruling, Decider) {
        let request = ApprovalRequest {
            tool: NETWORK,
            access: &Access::Host { host: host.to_owned(), is_private },
            arguments: &json!({"host": host}),
            session_id: &self.session_id,
            history: &History::default(),
            grants: &self.grants,
        };
        let mut ruling = self.approval.decide(request).await;
        if ruling.verdict != Verdict::Deny && self.hooks.listens(HookEvent::PreToolUse) {
            let payload = json!({"tool_name": NETWORK, "tool_input": request.arguments, "session_id": self.session_id});
            let reaction = self.hooks.fire(HookEvent::PreToolUse, payload, &self.control.cancellation(), None).await;
            if let Some(reason) = reaction.refusal {
                ruling.refuse(reason);
            }
        }
        if ruling.verdict != Verdict::Ask {
            return (ruling, Decider::Gate);
        }

        let has_run_ended = self.run.strong_count() == 0;
        let reply = if has_run_ended {
            Reply::Nobody
        } else {
            // The command may be in the background, so this guard keeps the run open until the user replies.
            let _guard = self.control.await_work();
            let question = Question::approval(&self.call_id, NETWORK, host, None, &ruling);
            self.control.ask(question, &self.events).await.unwrap_or(Reply::No { note: None })
        };
        let by = apply_reply(&mut ruling, reply, request, &*self.approval, &self.events);
        (ruling, by)
    }
}
