//! Decides for one run whether the project's check is due, runs it, and writes the receipt.

use std::collections::HashSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use async_trait::async_trait;

use super::changes::{ChangeSet, is_code, is_work};
use super::environment::ProofEnvironment;
use super::output::CheckResult;
use super::project_check::ProjectCheck;
use super::weakening;
use crate::agent::checkpoints::{State, Turn, TurnStep};
use crate::kernel::{
    Access, CheckFailure, CheckReason, CheckReport, CheckRunner, CheckStatus, Checkpoints, Confinement, Halt, Prover,
    Receipt, ToolOutput,
};
use crate::system::fs::blocking;

const CHECK_BROKEN: &str = include_str!("../../../config/prompts/check-broken.md");
const MAX_LISTED_FILES: usize = 1000;
const MAX_LISTED_TESTS: usize = 50;
/// A copy has no build output, so a run there may take far longer. The user waits for at most this many times the
/// check's own duration, or for the minimum.
const BASELINE_FACTOR: u32 = 4;
const MIN_BASELINE_TIME: Duration = Duration::from_secs(30);

pub struct Verifier {
    environment: ProofEnvironment,
    is_required: bool,
    /// The turns that this run recorded before a restart.
    earlier_turns: Vec<Turn>,
    /// The check as it was at the model's first command, against which its commands are compared.
    first_check: OnceLock<Option<ProjectCheck>>,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    runs: Vec<CheckRun>,
    /// Why the check did not run when it was last due.
    obstacle: Option<CheckReason>,
    /// The result on the files as they were before the run. The inner `None` means that it could not be found out.
    baseline: Option<Option<CheckResult>>,
    has_told_model: bool,
}

/// One run of the check, by the model or by us.
#[derive(Clone)]
struct CheckRun {
    command: String,
    /// The steps that were recorded while it ran.
    steps: Range<usize>,
    duration: Duration,
    result: CheckResult,
}

/// The run's work so far.
struct Work {
    changes: ChangeSet,
    steps: Vec<TurnStep>,
    check: Option<ProjectCheck>,
}

impl Verifier {
    pub fn new(environment: ProofEnvironment, is_required: bool, earlier_turns: Vec<Turn>) -> Self {
        Self { environment, is_required, earlier_turns, first_check: OnceLock::new(), progress: Mutex::default() }
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `None` if nothing has changed and no proof is required.
    async fn work(&self) -> Option<Work> {
        let turn = self.environment.recorder.current_turn().await;
        let changes = ChangeSet::of(&self.environment.config.workspace, self.earlier_turns.iter().chain(&turn));
        let steps = turn.map(|turn| turn.steps).unwrap_or_default();

        // Reports and other files that the check itself has created are not the model's work.
        let runs = self.progress().runs.clone();
        let (of_check, of_model): (Vec<_>, Vec<_>) =
            steps.iter().enumerate().partition(|(number, step)| runs.iter().any(|run| run.made(*number, step)));
        let paths = |steps: &[(usize, &TurnStep)]| -> HashSet<PathBuf> {
            steps.iter().flat_map(|(_, step)| step.files.keys()).map(|path| path.0.clone()).collect()
        };
        let created_by_check = &paths(&of_check) - &paths(&of_model);
        let changes = changes.without_new(|path| created_by_check.contains(path));

        if changes.files().next().is_none() && !self.is_required {
            return None;
        }
        Some(Work { check: self.environment.find_check(&changes), changes, steps })
    }

    /// Whether a step may have changed what the check says.
    fn matters(&self, step: &TurnStep) -> bool {
        let is_relevant = if self.is_required { is_work } else { is_code };
        let mut files = step.files.iter().filter(|(_, state)| !matches!(state, State::Folder | State::Skipped(_)));
        files.any(|(path, _)| is_relevant(path, &self.environment.config.workspace))
    }

    /// The latest run of the check, if nothing that matters has changed since it began.
    fn current_run(&self, check: &ProjectCheck, steps: &[TurnStep]) -> Option<CheckRun> {
        let run = self.progress().runs.iter().rfind(|run| run.command == check.command)?.clone();
        let mut later = steps.iter().enumerate().skip(run.steps.start);
        later.all(|(number, step)| run.made(number, step) || !self.matters(step)).then_some(run)
    }

    async fn run_check(
        &self,
        check: &ProjectCheck,
        confinement: Confinement,
        runner: &mut dyn CheckRunner,
    ) -> Result<CheckRun, Halt> {
        let recorder = &self.environment.recorder;
        let access = Access::Command { line: check.command.clone(), cwd: check.folder.clone(), asked: confinement };
        let cancel = runner.cancellation();
        if let Some(Some(warning)) = cancel.run_until_cancelled(recorder.before(&access)).await {
            runner.warn(warning);
        }
        let steps_before = recorder.steps();
        let started = Instant::now();
        let output = runner.run(&self.environment.shell_check(&check.command, &check.folder), confinement).await?;
        let duration = started.elapsed();
        recorder.after(&access).await;

        let steps = steps_before..recorder.steps();
        let run = CheckRun { command: check.command.clone(), steps, duration, result: CheckResult::of(&output) };
        self.progress().runs.push(run.clone());
        Ok(run)
    }

    /// Finds out, once, what the check says of the files as they were before the run. `confinement` is how the check
    /// may run, if the gate has already been asked.
    async fn find_baseline(
        &self,
        (check, failed): (&ProjectCheck, &CheckRun),
        work: &Work,
        confinement: Option<Confinement>,
        runner: &mut dyn CheckRunner,
    ) -> Result<(), Halt> {
        if self.progress().baseline.is_some() || !failed.result.is_conclusive() {
            return Ok(());
        }
        let is_on_untouched_files = |run: &&CheckRun| {
            run.command == check.command
                && run.result.is_conclusive()
                && self.earlier_turns.is_empty()
                && !work.steps.iter().take(run.steps.start).any(|step| self.matters(step))
        };
        let known = self.progress().runs.iter().find(is_on_untouched_files).map(|run| run.result.clone());
        if known.is_some() {
            self.progress().baseline = Some(known);
            return Ok(());
        }

        let environment = &self.environment;
        let confinement = match confinement {
            Some(confinement) => confinement,
            None => match runner.permit(&environment.shell_check(&check.command, &check.folder), false).await? {
                Ok(confinement) => confinement,
                Err(_) => return Ok(()),
            },
        };
        self.progress().baseline = Some(None);
        let states = work.changes.earlier_states(|_| true);
        // The receipt then says that the earlier result is unknown.
        let Ok(scratch) = environment.scratch(states, runner.cancellation()).await else { return Ok(()) };
        let remark = environment.config.words().get("proof.before_turn").to_owned();
        let limit = (failed.duration * BASELINE_FACTOR).max(MIN_BASELINE_TIME);
        let in_copy = environment.in_scratch(&scratch, &check.command, &check.folder, remark);
        let in_copy = in_copy.with_timeout(limit.min(environment.config.settings.check.timeout_seconds));
        let result = CheckResult::of(&runner.run(&in_copy, confinement).await?);
        self.progress().baseline = Some(Some(result).filter(CheckResult::is_conclusive));
        Ok(())
    }

    fn failure(&self, now: &CheckResult) -> CheckFailure {
        let baseline = self.progress().baseline.clone().flatten();
        let listed = |is_wanted: &dyn Fn(&String) -> bool| -> Vec<String> {
            now.failing_tests.iter().filter(|test| is_wanted(test)).take(MAX_LISTED_TESTS).cloned().collect()
        };
        let mut failure = CheckFailure { tests: listed(&|_| true), ..CheckFailure::default() };
        if let Some(before) = baseline {
            let has_passed = before.status == CheckStatus::Passed;
            failure.passed_before = Some(has_passed);
            failure.failed_before = listed(&|test| before.failing_tests.contains(test));
            // A check that failed without naming a test, as at a compile error, says nothing about any one test.
            if has_passed || !before.failing_tests.is_empty() {
                failure.newly_failing = listed(&|test| !before.failing_tests.contains(test));
            }
        }
        failure
    }

    fn report(&self, work: &Work) -> CheckReport {
        let config = &self.environment.config;
        let has_code = work.changes.has_code();
        let Some(check) = &work.check else {
            let is_missed = config.settings.check.enabled && (has_code || self.is_required);
            return CheckReport { reason: is_missed.then_some(CheckReason::NotFound), ..CheckReport::default() };
        };
        let command = Some(config.redactor().redact(check.command.clone()));
        let Some(CheckRun { result, .. }) = self.current_run(check, &work.steps) else {
            let default = if has_code || self.is_required { CheckReason::Interrupted } else { CheckReason::OnlyProse };
            let reason = Some(self.progress().obstacle.unwrap_or(default));
            return CheckReport { command, status: CheckStatus::NotRun, reason, failure: None };
        };
        let failure = (result.status == CheckStatus::Failed).then(|| self.failure(&result));
        CheckReport { command, status: result.status, reason: result.reason, failure }
    }
}

impl CheckRun {
    /// Whether the step is what this run itself changed, and not the edit of a sub-agent in the meantime.
    fn made(&self, number: usize, step: &TurnStep) -> bool {
        self.steps.contains(&number) && step.command.is_some()
    }
}

#[async_trait]
impl Prover for Verifier {
    fn is_required(&self) -> bool {
        self.is_required
    }

    fn steps(&self) -> usize {
        self.environment.recorder.steps()
    }

    fn observe(&self, line: &str, folder: &Path, steps_before: usize, output: &ToolOutput) {
        let check = self.first_check.get_or_init(|| self.environment.find_check(&ChangeSet::default()));
        let Some(check) = check.as_ref().filter(|check| check.is_run_by(line, folder, !output.is_error)) else {
            return;
        };
        let result = CheckResult::of(output);
        // The model's run may have had a shorter time limit than the check, or have gone to the background.
        if result.is_conclusive() || check.is_until {
            let steps = steps_before..self.steps();
            let duration = Duration::from_millis(output.details.duration_ms);
            self.progress().runs.push(CheckRun { command: check.command.clone(), steps, duration, result });
        }
    }

    async fn verify(&self, runner: &mut dyn CheckRunner) -> Result<Option<String>, Halt> {
        let Some(work) = self.work().await else { return Ok(None) };
        let is_due = self.is_required || work.changes.has_code();
        let Some(check) = work.check.as_ref().filter(|check| is_due && !check.is_until) else { return Ok(None) };
        if let Some(run) = self.current_run(check, &work.steps) {
            if run.result.status == CheckStatus::Failed {
                self.find_baseline((check, &run), &work, None, runner).await?;
            }
            return Ok(None);
        }

        let earlier = runner.history().unpassed_checks().to_vec();
        let ended_as = |reason| earlier.iter().filter(move |report| report.reason == Some(reason));
        let has_timed_out =
            ended_as(CheckReason::TimedOut).any(|report| report.command.as_ref() == Some(&check.command));
        let permitted = if has_timed_out && !self.is_required {
            Err(CheckReason::TooSlow)
        } else {
            let may_ask = ended_as(CheckReason::Refused).next().is_none()
                && self.progress().obstacle != Some(CheckReason::Refused);
            runner.permit(&self.environment.shell_check(&check.command, &check.folder), may_ask).await?
        };
        self.progress().obstacle = permitted.err();
        let Ok(confinement) = permitted else { return Ok(None) };

        let run = self.run_check(check, confinement, runner).await?;
        if run.result.status != CheckStatus::Failed {
            return Ok(None);
        }
        self.find_baseline((check, &run), &work, Some(confinement), runner).await?;

        // A failure that this run did not cause, and that an earlier run ended with, is no news to the model.
        let failure = self.failure(&run.result);
        let is_known = failure.passed_before == Some(false)
            && failure.newly_failing.is_empty()
            && earlier.iter().flat_map(|report| &report.failure).any(|known| known.tests == failure.tests);
        if (is_known && !self.is_required) || std::mem::replace(&mut self.progress().has_told_model, true) {
            return Ok(None);
        }
        let command = self.environment.config.redactor().redact(check.command.clone());
        Ok(Some(format!("{CHECK_BROKEN}{}\n$ {command}\n{}", comparison(&failure), run.result.excerpt)))
    }

    async fn receipt(&self) -> Option<Receipt> {
        let work = self.work().await.filter(|work| work.changes.files().next().is_some())?;
        let check = self.report(&work);
        let environment = self.environment.clone();
        let written = blocking(move || {
            let ProofEnvironment { config, recorder, .. } = &environment;
            let files = work.changes.line_counts(recorder.store(), config.settings.text.decoder, MAX_LISTED_FILES);
            let more_files = work.changes.files().count() - files.len();
            let warnings = weakening::find(&work.changes, work.check.as_ref(), recorder.store(), config);
            Ok(Receipt { files, more_files, check, warnings, hosts: Vec::new() })
        });
        written.await.ok()
    }
}

/// Tells the model which of the failures are its own.
fn comparison(failure: &CheckFailure) -> String {
    let mut text = match failure.passed_before {
        Some(true) => "The check passed before your changes.\n",
        Some(false) => "The check also failed before your changes.\n",
        None => "",
    }
    .to_owned();
    for (label, tests) in [("Newly failing", &failure.newly_failing), ("Failed before too", &failure.failed_before)] {
        if !tests.is_empty() {
            text += &format!("{label}: {}\n", tests.join(", "));
        }
    }
    text
}
