//! Takes one call through the gate, and to a person if the gate says so.

use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use super::{Halt, Run};
use crate::kernel::event::Emitter;
use crate::kernel::spending::Spending;
use crate::kernel::{
    ALL_COMMANDS, Access, Approval, ApprovalLevel, ApprovalRequest, Confinement, Decider, Denial, EventKind, HookEvent,
    Intent, Question, Reaction, Record, Refusal, Reply, Ruling, Tool, ToolOutput, Verdict, arguments,
};

/// The id in the events of a check, which is no call of the model.
pub const CHECK_CALL_ID: &str = "check";

/// A call whose tool exists and whose arguments fit.
pub struct ValidCall {
    pub tool: Arc<dyn Tool>,
    pub arguments: Value,
    pub intent: Intent,
}

impl ValidCall {
    /// The file or folder that it reads or writes.
    pub fn path(&self) -> Option<&Path> {
        if let Access::Read(path) | Access::Write(path) = &self.intent.access { Some(path) } else { None }
    }

    fn with_arguments(&self, given: Value) -> Result<Self, String> {
        let given = given.as_object().cloned().unwrap_or_default();
        let arguments = arguments::fit(given, &self.tool.spec(), self.tool.argument_policy())?;
        Ok(Self { intent: self.tool.intent(&arguments)?, tool: self.tool.clone(), arguments })
    }
}

pub enum Permission {
    Granted(Confinement),
    /// The call does not run, and this is its result.
    Refused(Box<ToolOutput>),
}

/// The result of a call that an interrupt kept from starting.
pub fn not_run() -> ToolOutput {
    let mut output = ToolOutput::failed("Not run: the user interrupted.");
    output.details.refusal =
        Some(Refusal { by: Decider::Person, reason: "the user interrupted".to_owned(), note: None });
    output
}

fn refusal_output(refusal: Refusal) -> ToolOutput {
    // The user's note often says what to do instead.
    let advice =
        if refusal.note.is_some() { "Follow that note." } else { "Do not try to get the same effect another way." };
    let mut output = ToolOutput::failed(format!("Refused: {}. {advice}", refusal.reason));
    output.details.refusal = Some(refusal);
    output
}

impl Run<'_> {
    pub(super) async fn pass_gate(
        &mut self,
        call_id: &str,
        tool: &str,
        call: &mut ValidCall,
    ) -> Result<Permission, Halt> {
        let refused_with = |output| Ok(Permission::Refused(Box::new(output)));
        let Some(mut ruling) = self.first_ruling(call_id, tool, call).await? else { return refused_with(not_run()) };

        let control = self.control;
        let mut question_lock = None;
        if ruling.verdict == Verdict::Ask {
            let Some(lock) = control.lock_questions().await else { return refused_with(not_run()) };
            // While this call waited, the user may have saved a rule for another agent that covers it too.
            if self.parent.is_some() && !self.parts.approval.has_judge() && ruling.needs != ApprovalLevel::Person {
                ruling = self.parts.approval.decide(self.approval_request(tool, call)).await;
            }
            if ruling.verdict == Verdict::Ask {
                question_lock = Some(lock);
            }
        }

        let mut by = Decider::Gate;
        let mut note = None;
        if let Some(mut lock) = question_lock {
            let diff = match self.preview(call_id, call, &ruling).await {
                Ok(diff) => diff,
                Err(error) => return refused_with(ToolOutput::failed(error)),
            };

            self.journal.record(Record::Question { call_id: call_id.to_owned() }).await?;
            let question = Question::approval(call_id, tool, &call.intent.summary, diff, &ruling);
            let Some(reply) = control.ask_with_lock(&mut lock, question, &self.events).await else {
                // With no result in the log, the question is asked again when the session is resumed.
                return if control.is_suspended() { Err(Halt::Cancelled) } else { refused_with(not_run()) };
            };

            if let Reply::No { note: Some(words) } | Reply::Text(words) = &reply {
                note = Some(self.parts.redactor.redact(words.clone()));
            }
            by =
                apply_reply(&mut ruling, reply, self.approval_request(tool, call), &*self.parts.approval, &self.events);
            self.journal.record(Record::Answered {}).await?;
        }

        let confinement = ruling.confinement;
        let is_sandboxed = confinement != Confinement::Free && matches!(call.intent.access, Access::Command { .. });
        let subject = (tool, call.intent.summary.as_str());
        match report_decision(&self.events, &self.spending, call_id, subject, ruling, by, is_sandboxed) {
            Ok(()) => Ok(Permission::Granted(confinement)),
            Err(reason) => refused_with(refusal_output(Refusal { by, reason, note })),
        }
    }

    /// What the gate and the hooks say. `None` if the run is interrupted first.
    pub(super) async fn first_ruling(
        &mut self,
        call_id: &str,
        tool: &str,
        call: &mut ValidCall,
    ) -> Result<Option<Ruling>, Halt> {
        let Some(mut ruling) = self.ask_gate(tool, call, None).await? else { return Ok(None) };
        if ruling.verdict != Verdict::Deny {
            let Some(after_hooks) = self.ask_hooks(call_id, tool, call, ruling).await? else { return Ok(None) };
            ruling = after_hooks;
        }

        // Resuming a session in a more lenient mode must not answer the question that was open in it.
        let was_asking = self.reopened_call.as_deref() == Some(call_id) && call.intent.access != Access::Internal;
        if was_asking && ruling.verdict == Verdict::Allow {
            ruling.verdict = Verdict::Ask;
            ruling.reason = "it was waiting for approval when the session ended".to_owned();
            ruling.rules.clear();
        }
        Ok(Some(ruling))
    }

    /// `grant` is one more allow rule, for this call alone.
    async fn ask_gate(&mut self, tool: &str, call: &ValidCall, grant: Option<&str>) -> Result<Option<Ruling>, Halt> {
        let grants: Vec<String> = self.grants.iter().cloned().chain(grant.map(str::to_owned)).collect();
        let deciding =
            self.parts.approval.decide(ApprovalRequest { grants: &grants, ..self.approval_request(tool, call) });
        let Some(mut ruling) = self.cancel.run_until_cancelled(deciding).await else { return Ok(None) };
        if let Some(spend) = ruling.spend.take() {
            self.record_spend(spend).await?;
        }
        Ok(Some(ruling))
    }

    /// A call that a hook allows or rewrites goes through the gate again, so a hook can do no more than an allow rule.
    async fn ask_hooks(
        &mut self,
        call_id: &str,
        tool: &str,
        call: &mut ValidCall,
        mut ruling: Ruling,
    ) -> Result<Option<Ruling>, Halt> {
        let payload = || {
            let path = call.path().map(Path::to_string_lossy);
            serde_json::json!({"tool_name": tool, "tool_input": call.arguments, "tool_path": path, "tool_call_id": call_id})
        };
        let Reaction { mut refusal, remarks, verdict, arguments } =
            self.fire_hooks(HookEvent::PreToolUse, payload).await;
        for remark in remarks {
            self.control.post(remark);
        }

        // The project's check runs as it is, so an approval of another line does not count for it.
        let is_fixed = call_id == CHECK_CALL_ID && arguments.is_some();
        let is_allowed = !is_fixed && matches!(verdict, Some((Verdict::Allow, _)));
        let mut has_changed = false;
        match arguments.filter(|_| !is_fixed).map(|given| call.with_arguments(given)) {
            Some(Ok(changed)) if changed.arguments != call.arguments => {
                self.control
                    .post(format!("[kongming] A hook has changed your call of {tool} to: {}", changed.intent.summary));
                *call = changed;
                has_changed = true;
            }
            Some(Err(why)) => refusal = refusal.or(Some(format!("a hook gave it arguments that do not fit: {why}"))),
            _ => {}
        }
        if let Some(reason) = refusal {
            ruling.refuse(reason);
            return Ok(Some(ruling));
        }

        if has_changed || (is_allowed && ruling.verdict == Verdict::Ask) {
            let Some(again) = self.ask_gate(tool, call, is_allowed.then_some(tool)).await? else { return Ok(None) };
            ruling = again;
            if is_allowed && ruling.verdict == Verdict::Allow {
                ruling = Ruling { reason: "a hook allows it".to_owned(), rules: Vec::new(), ..ruling };
            }
        }
        if let Some((Verdict::Ask, why)) = verdict.filter(|_| ruling.verdict != Verdict::Deny) {
            let reason = format!("a hook has you asked. {why}").trim_end_matches(['.', ' ']).to_owned();
            ruling = Ruling {
                verdict: Verdict::Ask,
                reason,
                rules: Vec::new(),
                needs: ApprovalLevel::Person,
                offers_all_commands: false,
                ..ruling
            };
        }
        Ok(Some(ruling))
    }

    pub(super) fn approval_request<'a>(&'a self, tool: &'a str, call: &'a ValidCall) -> ApprovalRequest<'a> {
        ApprovalRequest {
            tool,
            access: &call.intent.access,
            arguments: &call.arguments,
            session_id: self.journal.session.id(),
            history: &self.journal.history,
            grants: &self.grants,
        }
    }

    /// The diff to show with the question. An `Err` says why the edit cannot apply, so that nobody is asked about it.
    async fn preview(&self, call_id: &str, call: &ValidCall, ruling: &Ruling) -> Result<Option<String>, String> {
        match call.tool.preview(&call.arguments, &self.tool_context(call_id, ruling.confinement)).await {
            Ok(diff) => Ok(diff.map(|diff| self.parts.redactor.redact(diff))),
            // The error quotes the file, so the model gets it only if it may read that file.
            Err(error) if self.may_read(call).await => Err(error),
            Err(_) => Ok(None),
        }
    }

    async fn may_read(&self, call: &ValidCall) -> bool {
        let Access::Write(path) = &call.intent.access else { return false };
        let in_workspace = path.starts_with(&self.parts.system_prompt.workspace);
        let read = ApprovalRequest { access: &Access::Read(path.clone()), ..self.approval_request("read_file", call) };
        in_workspace && self.parts.approval.decide(read).await.verdict == Verdict::Allow
    }
}

/// Updates a ruling of `Ask` with the user's reply, and returns who decided.
pub(super) fn apply_reply(
    ruling: &mut Ruling,
    reply: Reply,
    request: ApprovalRequest<'_>,
    gate: &dyn Approval,
    events: &Emitter,
) -> Decider {
    let needs = ruling.needs;
    let save = |rules: &[String], scope| {
        if let Err(text) = gate.remember(request, rules, scope, needs) {
            events.emit(EventKind::Warning { text });
        }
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

/// Emits the decision, and records it if it is a denial. An `Err` is the reason for that denial.
pub(super) fn report_decision(
    events: &Emitter,
    spending: &Spending,
    call_id: &str,
    (tool, summary): (&str, &str),
    ruling: Ruling,
    by: Decider,
    is_sandboxed: bool,
) -> Result<(), String> {
    let allowed = ruling.verdict == Verdict::Allow;
    let reason = events.redactor.redact(ruling.reason);
    events.emit(EventKind::Decision {
        call_id: call_id.to_owned(),
        tool: tool.to_owned(),
        summary: summary.to_owned(),
        allowed,
        by,
        reason: reason.clone(),
        rules: ruling.rules.clone(),
        sandboxed: allowed && is_sandboxed,
    });
    if allowed {
        return Ok(());
    }

    let denial = Denial {
        tool: tool.to_owned(),
        summary: summary.to_owned(),
        by,
        reason,
        rules: ruling.rules,
        needs: ruling.needs,
    };
    spending.deny(&denial);
    Err(denial.reason)
}
