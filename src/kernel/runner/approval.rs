//! Takes one call through the gate, and to a person if the gate says so.

use super::calls::{NOT_RUN, Ready};
use super::parent::Spending;
use super::{Halt, Run};
use crate::kernel::event::Emitter;
use crate::kernel::{
    ALL_COMMANDS, Access, Approval, ApprovalRequest, Confinement, Decider, Denial, EventKind, HookEvent, Question,
    Reaction, Reply, Ruling, Verdict,
};

impl Run<'_> {
    /// How the call may run. The inner `Err` tells the model why it does not.
    pub(super) async fn pass_gate(
        &mut self,
        call_id: &str,
        tool: &str,
        call: &Ready,
    ) -> Result<Result<Confinement, String>, Halt> {
        let deciding = self.parts.approval.decide(self.request(tool, call));
        let Some(mut ruling) = self.cancel.run_until_cancelled(deciding).await else {
            return Ok(Err(NOT_RUN.to_owned()));
        };
        if let Some(spend) = ruling.spend.take() {
            self.count(spend).await?;
        }
        if ruling.verdict != Verdict::Deny {
            let facts = || serde_json::json!({"tool_name": tool, "tool_input": call.arguments});
            let Reaction { refusal, remarks } = self.consult_hooks(HookEvent::PreToolUse, facts).await;
            remarks.into_iter().for_each(|remark| self.control.post(remark));
            refusal.into_iter().for_each(|reason| ruling.refuse(reason));
        }
        let (mut by, mut has_note) = (Decider::Gate, false);
        let mut turn = None;
        if ruling.verdict == Verdict::Ask {
            let Some(ours) = self.control.turn().await else { return Ok(Err(NOT_RUN.to_owned())) };
            // While it waited, the person may have saved a rule for another agent that covers this too.
            if self.parent.is_some() && !self.parts.approval.has_judge() {
                ruling = self.parts.approval.decide(self.request(tool, call)).await;
            }
            turn = Some(ours);
        }
        if let Some(mut turn) = turn.filter(|_| ruling.verdict == Verdict::Ask) {
            match self.ask_person(&mut turn, call_id, tool, call, &ruling).await {
                Ok(reply) => {
                    has_note = matches!(reply, Reply::No { note: Some(_) } | Reply::Text(_));
                    by = settle(&mut ruling, reply, self.request(tool, call), &*self.parts.approval, &self.events);
                }
                Err(why) => return Ok(Err(why)),
            }
        }
        let (confinement, subject) = (ruling.confinement, (tool, &*call.intent.summary));
        let is_sandboxed = confinement != Confinement::Free && matches!(call.intent.access, Access::Command { .. });
        // A note often says which other way to take.
        let advice = if has_note { "Follow that note." } else { "Do not try to get the same effect another way." };
        let outcome = announce(&self.events, &self.spending, call_id, subject, ruling, by, is_sandboxed);
        Ok(outcome.map(|()| confinement).map_err(|reason| format!("Refused: {reason}. {advice}")))
    }

    fn request<'a>(&'a self, tool: &'a str, call: &'a Ready) -> ApprovalRequest<'a> {
        ApprovalRequest {
            tool,
            access: &call.intent.access,
            arguments: &call.arguments,
            session_id: self.journal.session.id(),
            history: &self.journal.history,
            grants: &self.grants,
        }
    }

    async fn ask_person(
        &self,
        turn: &mut tokio::sync::MutexGuard<'_, u64>,
        call_id: &str,
        tool: &str,
        call: &Ready,
        ruling: &Ruling,
    ) -> Result<Reply, String> {
        let diff = match call.tool.preview(&call.arguments, &self.context(call_id, ruling.confinement)).await {
            Ok(diff) => diff.map(|diff| self.parts.redactor.redact(diff)),
            // Nobody should be asked about an edit that cannot apply. But its error quotes the file.
            Err(error) if self.may_read(call).await => return Err(error),
            Err(_) => None,
        };
        let question = Question::approval(call_id, tool, &call.intent.summary, diff, ruling);
        self.control.ask_in_turn(turn, question, &self.events).await.ok_or_else(|| NOT_RUN.to_owned())
    }

    async fn may_read(&self, call: &Ready) -> bool {
        let Access::Write(path) = &call.intent.access else { return false };
        let in_workspace = path.starts_with(&self.parts.brief.workspace);
        let read = ApprovalRequest { access: &Access::Read(path.clone()), ..self.request("read_file", call) };
        in_workspace && self.parts.approval.decide(read).await.verdict == Verdict::Allow
    }
}

/// Turns a ruling that asks into the one that the reply makes it.
pub(super) fn settle(
    ruling: &mut Ruling,
    reply: Reply,
    request: ApprovalRequest<'_>,
    gate: &dyn Approval,
    events: &Emitter,
) -> Decider {
    let needs = ruling.needs;
    let save = |rules: &[String], scope| {
        gate.remember(request, rules, scope, needs)
            .err()
            .into_iter()
            .for_each(|text| events.emit(EventKind::Warning { text }));
        (Verdict::Allow, format!("the user approved, and saved the rule for this {scope}"), rules.to_vec())
    };
    (ruling.verdict, ruling.reason, ruling.rules) = match reply {
        Reply::Nobody => {
            ruling.reason = format!("it needs approval ({}) and nobody is there to give it", ruling.reason);
            return Decider::Nobody;
        }
        Reply::Always(scope) if !ruling.rules.is_empty() => save(&ruling.rules, scope),
        Reply::AllCommands(scope) if ruling.offers_all_commands => {
            ruling.confinement = Confinement::Sandboxed;
            save(&[ALL_COMMANDS.to_owned()], scope)
        }
        Reply::Yes | Reply::Always(_) => (Verdict::Allow, "the user approved".to_owned(), Vec::new()),
        Reply::No { note: None } | Reply::AllCommands(_) => (Verdict::Deny, "the user said no".to_owned(), Vec::new()),
        Reply::No { note: Some(note) } | Reply::Text(note) => {
            (Verdict::Deny, format!("the user said no: {note}"), Vec::new())
        }
    };
    Decider::Person
}

/// Records the decision on a tool and its summary. An `Err` is the reason for a refusal.
pub(super) fn announce(
    events: &Emitter,
    spending: &Spending,
    call_id: &str,
    (tool, summary): (&str, &str),
    ruling: Ruling,
    by: Decider,
    is_sandboxed: bool,
) -> Result<(), String> {
    let (allowed, reason) = (ruling.verdict == Verdict::Allow, events.redactor.redact(ruling.reason));
    let denial = Denial {
        tool: tool.to_owned(),
        summary: summary.to_owned(),
        by,
        reason,
        rules: ruling.rules,
        needs: ruling.needs,
    };
    let Denial { tool, summary, reason, rules, .. } = denial.clone();
    let (call_id, sandboxed) = (call_id.to_owned(), allowed && is_sandboxed);
    events.emit(EventKind::Decision { call_id, tool, summary, allowed, by, reason, rules, sandboxed });
    if allowed {
        return Ok(());
    }
    spending.deny(&denial);
    Err(denial.reason)
}
