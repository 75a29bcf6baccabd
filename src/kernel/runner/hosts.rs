//! Takes each host that a sandboxed command connects to through the gate, and to a person if the gate says so.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use async_trait::async_trait;
use serde_json::json;

use super::Run;
use super::approval::{announce, settle};
use super::parent::Spending;
use crate::kernel::event::Emitter;
use crate::kernel::{
    Access, Approval, ApprovalRequest, Control, Decider, History, HookEvent, Hooks, NETWORK, Question, Reply, Ruling,
    SessionId, Verdict,
};
use crate::system::process::HostGate;

/// The gate of one command, which may outlive the run that started it.
pub(super) struct Hosts {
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
    decided: Mutex<HashMap<String, Arc<tokio::sync::Mutex<Option<Decided>>>>>,
}

struct Decided {
    outcome: Result<(), String>,
    /// Whether it holds also if the host turns out to be private.
    is_final: bool,
}

impl Run<'_> {
    pub(super) fn hosts(&self, call_id: &str) -> Hosts {
        Hosts {
            approval: self.parts.approval.clone(),
            hooks: self.parts.hooks.clone(),
            session_id: self.journal.session.id().clone(),
            grants: self.grants.clone(),
            call_id: format!("{call_id}-{NETWORK}"),
            control: self.control.clone(),
            events: self.events.clone(),
            spending: self.spending.clone(),
            run: Arc::downgrade(&self.alive),
            decided: Default::default(),
        }
    }
}

#[async_trait]
impl HostGate for Hosts {
    async fn admit(&self, host: &str, is_private: bool) -> Result<(), String> {
        // A package manager opens many connections at once, and they get one question.
        let of_host =
            self.decided.lock().unwrap_or_else(PoisonError::into_inner).entry(host.to_owned()).or_default().clone();
        let mut decided = of_host.lock().await;
        if let Some(earlier) = decided.as_ref().filter(|earlier| earlier.is_final || !is_private) {
            return earlier.outcome.clone();
        }
        let (ruling, by) = self.decide(host, is_private).await;
        let outcome = announce(&self.events, &self.spending, &self.call_id, (NETWORK, host), ruling, by, false);
        let is_final = is_private || by == Decider::Person || outcome.is_err();
        *decided = Some(Decided { outcome: outcome.clone(), is_final });
        outcome
    }
}

impl Hosts {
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
            let facts = json!({"tool_name": NETWORK, "tool_input": request.arguments, "session_id": self.session_id});
            let reaction = self.hooks.fire(HookEvent::PreToolUse, facts, &self.control.cancellation(), None).await;
            reaction.refusal.into_iter().for_each(|reason| ruling.refuse(reason));
        }
        if ruling.verdict != Verdict::Ask {
            return (ruling, Decider::Gate);
        }
        let reply = match self.run.strong_count() {
            0 => Reply::Nobody,
            _ => {
                // The run stays open for a question of a command in the background.
                let _awaited = self.control.await_work();
                let question = Question::approval(&self.call_id, NETWORK, host, None, &ruling);
                self.control.ask(question, &self.events).await.unwrap_or(Reply::No { note: None })
            }
        };
        let by = settle(&mut ruling, reply, request, &*self.approval, &self.events);
        (ruling, by)
    }
}
