//! Runs the commands that are not the model's: the project's check, `--until`, and the user's own.

use async_trait::async_trait;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::approval::{CHECK_CALL_ID, ValidCall, apply_reply, report_decision};
use super::prover::{Check, CheckRunner};
use super::{Halt, Run};
use crate::kernel::spending::Spending;
use crate::kernel::{
    Access, Activity, ApprovalLevel, CheckPurpose, CheckReason, Command, Confinement, Decider, EventKind, History,
    Intent, Part, Question, Record, Reply, ToolOutput, Verdict,
};
use crate::system::text::tail_tokens;

const SHELL_TOOL: &str = "run_shell";
/// A check runs in most turns, so the log keeps only this much of the end of its output.
const MAX_STORED_TOKENS: u64 = 2000;

#[async_trait]
impl CheckRunner for Run<'_> {
    fn history(&self) -> &History {
        &self.journal.history
    }

    fn cancellation(&self) -> CancellationToken {
        self.cancel.clone()
    }

    fn warn(&self, text: String) {
        Run::warn(self, text);
    }

    async fn permit(&mut self, check: &dyn Check, may_ask: bool) -> Result<Result<Confinement, CheckReason>, Halt> {
        // A user who has taken the shell away from the model wants no command to run.
        let Ok((_, tool)) = self.parts.tools.get(SHELL_TOOL) else { return Ok(Err(CheckReason::Denied)) };
        let line = check.command().to_owned();
        let arguments = json!({"command": line, "cwd": check.folder().to_string_lossy()});
        let summary = self.parts.redactor.redact(line.clone());
        let access = Access::Command { line, cwd: check.folder().to_owned(), asked: Confinement::Sandboxed };
        let mut call = ValidCall { tool, arguments, intent: Intent { access, summary: summary.clone() } };

        let Some(mut ruling) = self.first_ruling(CHECK_CALL_ID, SHELL_TOOL, &mut call).await? else {
            return Ok(Err(CheckReason::Interrupted));
        };
        let mut by = Decider::Gate;
        if ruling.verdict == Verdict::Ask {
            if !may_ask {
                return Ok(Err(CheckReason::Refused));
            }
            if ruling.needs == ApprovalLevel::Ordinary {
                ruling.reason = "it is the project's check".to_owned();
            }
            let question = Question::approval(CHECK_CALL_ID, SHELL_TOOL, &summary, None, &ruling);
            let Some(reply) = self.control.ask(question, &self.events).await else {
                return Ok(Err(CheckReason::Interrupted));
            };
            // The check is no call of the model, so it has no result that could carry the user's note.
            if let Reply::No { note: Some(words) } | Reply::Text(words) = &reply {
                self.control.send(Command::Steer(vec![Part::text(words)]));
            }
            let request = self.approval_request(SHELL_TOOL, &call);
            by = apply_reply(&mut ruling, reply, request, &*self.parts.approval, &self.events);
        }

        let confinement = ruling.confinement;
        let is_sandboxed = confinement != Confinement::Free;
        // The refusal goes to an account of its own, because one in the run's account would block the run.
        let subject = (SHELL_TOOL, summary.as_str());
        let decided =
            report_decision(&self.events, &Spending::default(), CHECK_CALL_ID, subject, ruling, by, is_sandboxed);
        Ok(decided.map(|()| confinement).map_err(|_| match by {
            Decider::Gate => CheckReason::Denied,
            Decider::Person => CheckReason::Refused,
            Decider::Nobody => CheckReason::NeedsApproval,
        }))
    }

    async fn run(&mut self, check: &dyn Check, confinement: Confinement) -> Result<ToolOutput, Halt> {
        let command = self.parts.redactor.redact(check.title());
        let purpose = check.purpose();
        self.events.emit(EventKind::CheckStart { command: command.clone(), purpose });
        let mut output = check.run(&self.tool_context(CHECK_CALL_ID, confinement)).await;
        output.text = self.parts.redactor.redact(output.text);

        let exit = output.details.exit;
        let passed = !output.is_error;
        self.events.emit(EventKind::CheckEnd {
            command: command.clone(),
            purpose,
            passed,
            text: output.text.clone(),
            exit,
        });
        let stored = match purpose {
            CheckPurpose::User => &output.text,
            CheckPurpose::Check | CheckPurpose::Copy => tail_tokens(&output.text, MAX_STORED_TOKENS),
        };
        self.journal
            .record(Record::Activity(Activity::Check { command, purpose, text: stored.to_owned(), exit }))
            .await?;
        Ok(output)
    }
}

impl Run<'_> {
    /// Runs a command that the user typed, which needs no gate. Returns whether it passed, and a record for the model.
    pub(super) async fn run_typed_command(&mut self, check: &dyn Check) -> Result<(bool, String), Halt> {
        let steps_before = self.prover.as_ref().map_or(0, |prover| prover.steps());
        let output = CheckRunner::run(self, check, Confinement::Free).await?;
        if let Some(prover) = &self.prover {
            prover.observe(check.command(), check.folder(), steps_before, &output);
        }
        let command = self.parts.redactor.redact(check.command().to_owned());
        Ok((!output.is_error, format!("$ {command}\n{}", output.text)))
    }
}
