//! What a run is asked to do, and whether that is done once the model stops.

use std::sync::Arc;

use async_trait::async_trait;

use super::{Halt, Run};
use crate::kernel::{Activity, Confinement, EventKind, Part, Record, ToolContext, ToolOutput};

const MAX_CORRECTIONS: u32 = 3;
const WRONG_FORM: &str = include_str!("../../../config/prompts/wrong-form.md");
const CHECK_FAILED: &str = include_str!("../../../config/prompts/check-failed.md");

#[derive(Default)]
pub struct Task {
    /// With no message, the run goes on from the question that was open when the session ended.
    pub message: Vec<Part>,
    /// The run is not done until this passes.
    pub until: Option<Arc<dyn Check>>,
    pub format: Option<Arc<dyn AnswerFormat>>,
    /// Allow rules for this run.
    pub grants: Vec<String>,
    /// The log's next `seq` at the task's first attempt. If that attempt stored the message, this one resumes.
    pub first_seq: Option<u64>,
}

/// A format that the last answer must have.
pub trait AnswerFormat: Send + Sync {
    /// Describes the format to the model.
    fn instructions(&self) -> String;

    /// The answer in that format, or what is wrong with it.
    fn read(&self, answer: &str) -> Result<String, String>;
}

#[async_trait]
pub trait Check: Send + Sync {
    fn command(&self) -> &str;

    /// The check has passed unless the output is an error.
    async fn run(&self, context: &ToolContext) -> ToolOutput;
}

impl Run<'_> {
    /// The model has stopped. That ends the run unless a person, a child or the check has more to say.
    pub(super) async fn is_done(&mut self, until: Option<&dyn Check>) -> Result<bool, Halt> {
        if self.has_more().await? {
            return Ok(false);
        }
        match until {
            Some(check) => Ok(self.passes(check).await? && !self.has_more().await?),
            None => Ok(true),
        }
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

    /// Whether the command passed, and a record of it for the model.
    pub(super) async fn run_check(&mut self, check: &dyn Check) -> Result<(bool, String), Halt> {
        let command = self.parts.redactor.redact(check.command().to_owned());
        self.events.emit(EventKind::CheckStart { command: command.clone() });
        let output = check.run(&self.tool_context("check", Confinement::Free)).await;

        let passed = !output.is_error;
        let exit = output.details.exit;
        let text = self.parts.redactor.redact(output.text);
        let record = format!("$ {command}\n{text}");
        self.events.emit(EventKind::CheckEnd { command: command.clone(), passed, text: text.clone(), exit });
        self.journal.record(Record::Activity(Activity::Check { command, text, exit })).await?;
        Ok((passed, record))
    }

    async fn passes(&mut self, check: &dyn Check) -> Result<bool, Halt> {
        let (passed, record) = self.run_check(check).await?;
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
