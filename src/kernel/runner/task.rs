//! What a run is asked to do, and whether that is done once the model stops.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::json;

use super::prover::{Check, Prover};
use super::{Halt, Run};
use crate::kernel::{AttemptReport, Audience, HookEvent, Outcome, Parent, Part};

const MAX_CORRECTIONS: u32 = 3;
const WRONG_FORM: &str = include_str!("../../../config/prompts/wrong-form.md");
const CHECK_FAILED: &str = include_str!("../../../config/prompts/check-failed.md");

#[derive(Default)]
pub struct Task {
    /// With no message, the run goes on from the question that was open when the session ended.
    pub message: Vec<Part>,
    /// Shell lines, each with the position in the message at which its output goes.
    pub inline_commands: Vec<(usize, String)>,
    /// The run is not done until this passes.
    pub until: Option<Arc<dyn Check>>,
    /// Without one, no check runs by itself and there is no receipt.
    pub prover: Option<Arc<dyn Prover>>,
    /// If it is set, this Runner's own model is not asked.
    pub attempts: Option<Arc<dyn Attempts>>,
    pub format: Option<Arc<dyn AnswerFormat>>,
    /// Allow rules for this run.
    pub grants: Vec<String>,
    /// The log's next `seq` at the task's first attempt. If that attempt stored the message, this one resumes.
    pub first_seq: Option<u64>,
    /// These end with the run. Without them, background jobs go on for later runs.
    pub jobs: Option<Arc<dyn BackgroundJobs>>,
}

#[async_trait]
pub trait BackgroundJobs: Send + Sync {
    /// Returns the commands of those that were still running.
    async fn stop_all(&self) -> Vec<String>;
}

/// A format that the last answer must have.
pub trait AnswerFormat: Send + Sync {
    /// Describes the format to the model.
    fn instructions(&self) -> String;

    /// The answer in that format, or what is wrong with it.
    fn read(&self, answer: &str) -> Result<String, String>;
}

/// Runs a task several times side by side, each time in a copy of the workspace.
#[async_trait]
pub trait Attempts: Send + Sync {
    /// Brings the best attempt's changes into the workspace, and returns how that attempt ended. It adds a report on
    /// each attempt to `reports`, even if it then fails.
    async fn run(&self, parent: &Parent, reports: &mut Vec<AttemptReport>) -> Result<Outcome, String>;
}

impl Run<'_> {
    /// The model has stopped. That ends the run unless a person, a child or the check has more to say.
    pub(super) async fn is_done(&mut self, until: Option<&dyn Check>) -> Result<bool, Halt> {
        if self.has_more().await? {
            return Ok(false);
        }
        if let Some(check) = until
            && !self.passes(check).await?
        {
            return Ok(false);
        }
        // With no turn left, a failure cannot go back, and must not turn a finished run into one that hit its limit.
        if let Some(failure) = self.verify().await?
            && self.outcome.turns < self.parts.limits.max_turns
        {
            self.add_output_message(&failure).await?;
            return Ok(false);
        }
        Ok(self.cancel.is_cancelled() || (self.may_stop().await? && !self.has_more().await?))
    }

    /// Asks the user's hooks, which may have the model go on.
    async fn may_stop(&mut self) -> Result<bool, Halt> {
        let payload = || {
            let text = self.parts.redactor.redact(self.outcome.text.clone());
            json!({"message_role": "assistant", "message_content": text, "was_continued": self.was_continued, "is_sub_agent": self.parent.is_some()})
        };
        let Some(why) = self.fire_hooks(HookEvent::Stop, payload).await.refusal else { return Ok(true) };
        self.was_continued = true;
        self.add_output_message(&self.parts.redactor.redact(format!("[kongming] You wanted to stop, but {why}")))
            .await?;
        Ok(false)
    }

    async fn has_more(&self) -> Result<bool, Halt> {
        tokio::select! {
            biased;
            has_more = self.control.has_more() => Ok(has_more),
            () = self.cancel.cancelled() => Err(Halt::Cancelled),
        }
    }

    /// Whether the answer has the format. If it does not, the model is asked to correct it.
    pub(super) async fn matches_format(&mut self, format: Option<&dyn AnswerFormat>) -> Result<bool, Halt> {
        let Some(format) = format else { return Ok(true) };
        let faults = match format.read(&self.outcome.text) {
            Ok(text) => {
                self.outcome.text = text;
                return Ok(true);
            }
            Err(faults) => faults,
        };

        self.corrections += 1;
        if self.corrections > MAX_CORRECTIONS {
            let advice = "Simplify the schema, or choose a stronger model.";
            return Err(Halt::Failed(format!(
                "the answer does not match the schema after {MAX_CORRECTIONS} corrections: {faults}. {advice}"
            )));
        }
        self.add_runner_message(&format!("{WRONG_FORM}{faults}")).await?;
        Ok(false)
    }

    /// Has the project's check run if that is due. Returns what the model should hear of a failure.
    pub(super) async fn verify(&mut self) -> Result<Option<String>, Halt> {
        let Some(prover) = self.prover.clone() else { return Ok(None) };
        self.checkpoint_moved_commands().await;
        let failure = prover.verify(self).await?;
        if !self.cancel.is_cancelled() {
            return Ok(failure);
        }
        // The model has finished, so in a chat an interrupt skips only the check. A script has to see the signal.
        let skips_only_the_check = self.parts.audience == Audience::Person && !self.control.is_suspended();
        if skips_only_the_check { Ok(None) } else { Err(Halt::Cancelled) }
    }

    async fn passes(&mut self, check: &dyn Check) -> Result<bool, Halt> {
        let (passed, record) = self.run_typed_command(check).await?;
        if self.cancel.is_cancelled() {
            return Err(Halt::Cancelled);
        }
        if !passed {
            self.add_output_message(&format!("{CHECK_FAILED}\n{record}")).await?;
            self.failed_checks += 1;
            if self.failed_checks >= self.parts.limits.max_checks {
                let advice = format!("{} to go on, or raise runner.max_checks.", self.parts.audience.how_to_continue());
                let command = check.command();
                let tries = self.failed_checks;
                return Err(Halt::Limit(format!("`{command}` still fails after {tries} tries. {advice}")));
            }
        }
        Ok(passed)
    }
}
