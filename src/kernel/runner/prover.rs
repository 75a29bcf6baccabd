//! The contracts between the Runner and the part that checks its work.

use std::path::Path;

use async_trait::async_trait;

use super::halt::Halt;
use crate::kernel::{CheckPurpose, CheckReason, Confinement, History, Receipt, ToolContext, ToolOutput};

/// A command that kongming runs itself, and not as a call of the model.
#[async_trait]
pub trait Check: Send + Sync {
    fn command(&self) -> &str;

    fn folder(&self) -> &Path;

    fn purpose(&self) -> CheckPurpose;

    /// The command as the user sees it, which for a run in a copy says what that copy holds.
    fn title(&self) -> String;

    /// The check has passed unless the output is an error.
    async fn run(&self, context: &ToolContext) -> ToolOutput;
}

/// Checks the work of one run, and writes its receipt.
#[async_trait]
pub trait Prover: Send + Sync {
    /// Whether the run is unproven unless its receipt is clean.
    fn is_required(&self) -> bool;

    /// How many changes the run has made so far.
    fn steps(&self) -> usize;

    /// Takes note of a command that has ended, since it may be the check. `steps_before` dates from its start.
    fn observe(&self, line: &str, folder: &Path, steps_before: usize, output: &ToolOutput);

    /// The model has stopped. Runs the check if that is due, and returns what the model should hear of a failure.
    async fn verify(&self, runner: &mut dyn CheckRunner) -> Result<Option<String>, Halt>;

    /// `None` if no file has changed.
    async fn receipt(&self) -> Option<Receipt>;
}

/// What a run offers to code that runs checks.
#[async_trait]
pub trait CheckRunner: Send {
    fn history(&self) -> &History;

    /// Fires when the user interrupts.
    fn cancellation(&self) -> tokio_util::sync::CancellationToken;

    fn warn(&self, text: String);

    /// Takes the check through the gate, as the model's own command would go. A refusal does not block the run.
    async fn permit(&mut self, check: &dyn Check, may_ask: bool) -> Result<Result<Confinement, CheckReason>, Halt>;

    /// Runs the check, shows it, and stores it for a replay. The output has no keys in it.
    async fn run(&mut self, check: &dyn Check, confinement: Confinement) -> Result<ToolOutput, Halt>;
}
