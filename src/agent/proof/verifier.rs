//! Decides for one run whether the project's check is due, runs it, and writes the receipt.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use async_trait::async_trait;

use super::baseline::{self, FailedCheck};
use super::changes::ChangeSet;
use super::environment::ProofEnvironment;
use super::output::CheckResult;
use super::project_check::{ProjectCheck, without_cd};
use super::weakening;
use crate::agent::checkpoints::{State, Turn, TurnStep};
use crate::kernel::{
    Access, CheckFailure, CheckReason, CheckReport, CheckRunner, CheckStatus, Checkpoints, Confinement, Halt, Prover,
    Receipt, ToolOutput,
};
use crate::system::fs::blocking;

const CHECK_BROKEN: &str = include_str!("../../../config/prompts/check-broken.md");
const MAX_LISTED_FILES: usize = 1000;

pub struct Verifier {
    environment: ProofEnvironment,
    is_required: bool,
    /// The turns that this run recorded before a restart.
    earlier_turns: Vec<Turn>,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    runs: Vec<CheckRun>,
    /// The checks of each folder in which the model has run a command, as they were at the first such command.
    checks: HashMap<PathBuf, Vec<ProjectCheck>>,
    /// Why the check did not run when it was last due.
    obstacle: Option<CheckReason>,
    /// The result on the files as they were before the run. The inner `None` means that it could not be found out.
    baseline: Option<Option<CheckResult>>,
    has_told_model: bool,
}

/// One run of the check, by the model or by us.
#[derive(Clone)]
struct CheckRun {
    check: ProjectCheck,
    /// The steps that were recorded while it ran.
    steps: Range<usize>,
    duration: Duration,
    ended: Instant,
    result: CheckResult,
    /// Whether something other than a call has changed the files since.
    is_outdated: bool,
}

/// The run's work so far.
struct Work {
    changes: ChangeSet,
    steps: Vec<TurnStep>,
    check: Option<ProjectCheck>,
}

impl Verifier {
    pub fn new(environment: ProofEnvironment, is_required: bool, earlier_turns: Vec<Turn>) -> Self {
        Self { environment, is_required, earlier_turns, progress: Mutex::default() }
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
    fn matters(&self, step: &TurnStep, work: &Work) -> bool {
        let mut files = step.files.iter().filter(|(_, state)| !matches!(state, State::Folder | State::Skipped(_)));
        files.any(|(path, _)| work.changes.affects_check(path, self.is_required))
    }

    /// The latest run of the check, if no call has changed anything that matters since it began.
    fn current_run(&self, check: &ProjectCheck, work: &Work) -> Option<CheckRun> {
        let run = self.progress().runs.iter().rfind(|run| run.check.is_same_as(check))?.clone();
        let mut later = work.steps.iter().enumerate().skip(run.steps.start);
        (!run.is_outdated && later.all(|(number, step)| run.made(number, step) || !self.matters(step, work)))
            .then_some(run)
    }

    /// The same, unless a background job or the user has changed something since, which no step records.
    async fn confirmed_run(&self, check: &ProjectCheck, work: &Work) -> Option<CheckRun> {
        let run = self.current_run(check, work)?;
        let changed = self.environment.recorder.changed_since(run.ended).await;
        if !changed.iter().any(|path| work.changes.affects_check(path, self.is_required)) {
            return Some(run);
        }
        if let Some(latest) = self.progress().runs.iter_mut().rfind(|run| run.check.is_same_as(check)) {
            latest.is_outdated = true;
        }
        None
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
        let run = CheckRun::new(check, steps, duration, CheckResult::of(&output));
        self.progress().runs.push(run.clone());
        Ok(run)
    }

    /// Finds out, once, what the check says of the files as they were before the run. `confinement` is how the check
    /// may run, if the gate has already been asked.
    async fn find_baseline(
        &self,
        failed: &CheckRun,
        work: &Work,
        confinement: Option<Confinement>,
        runner: &mut dyn CheckRunner,
    ) -> Result<(), Halt> {
        if self.progress().baseline.is_some() || failed.result.reason == Some(CheckReason::TimedOut) {
            return Ok(());
        }
        if let Some(known) = self.known_baseline(failed, work, runner.history().check_reports().last()) {
            self.progress().baseline = Some(Some(known));
            return Ok(());
        }

        let CheckRun { check, result, duration, .. } = failed;
        let environment = &self.environment;
        let confinement = match confinement {
            Some(confinement) => confinement,
            None => match runner.permit(&environment.shell_check(&check.command, &check.folder), false).await? {
                Ok(confinement) => confinement,
                Err(_) => return Ok(()),
            },
        };
        let failed = FailedCheck { check, result, duration: *duration, confinement };
        let baseline = environment.run_baseline(failed, &work.changes, runner).await?;
        self.progress().baseline = Some(baseline);
        Ok(())
    }

    /// The earlier result, if the model ran the check before its first edit, or the last turn ended with these failures.
    fn known_baseline(&self, failed: &CheckRun, work: &Work, last_turn: Option<&CheckReport>) -> Option<CheckResult> {
        let is_on_untouched_files = |run: &&CheckRun| {
            run.check.is_same_as(&failed.check)
                && run.result.is_conclusive()
                && self.earlier_turns.is_empty()
                && !work.steps.iter().take(run.steps.start).any(|step| self.matters(step, work))
        };
        if let Some(run) = self.progress().runs.iter().find(is_on_untouched_files) {
            return Some(run.result.clone());
        }
        let report = last_turn.filter(|report| report.command.as_ref() == Some(&failed.check.command))?;
        let tests = &report.failure.as_ref()?.tests;
        (!tests.is_empty() && tests.iter().eq(&failed.result.failing_tests)).then(|| failed.result.clone())
    }

    /// A program that cannot be found is a failure if the check could start before the run.
    fn result_of(&self, run: &CheckRun) -> CheckResult {
        let had_started = self.progress().baseline.as_ref().is_some_and(Option::is_some);
        match run.result.reason {
            Some(CheckReason::MissingProgram) if had_started => {
                CheckResult { status: CheckStatus::Failed, reason: None, ..run.result.clone() }
            }
            _ => run.result.clone(),
        }
    }

    fn failure(&self, now: &CheckResult) -> CheckFailure {
        baseline::compare(now, self.progress().baseline.as_ref().and_then(Option::as_ref))
    }

    fn report(&self, work: &Work) -> CheckReport {
        let config = &self.environment.config;
        let has_code = work.changes.has_code();
        let Some(check) = &work.check else {
            let is_missed = config.settings.check.enabled && (has_code || self.is_required);
            return CheckReport { reason: is_missed.then_some(CheckReason::NotFound), ..CheckReport::default() };
        };
        let command = Some(config.redactor().redact(check.command.clone()));
        let Some(result) = self.current_run(check, work).map(|run| self.result_of(&run)) else {
            let default = if has_code || self.is_required { CheckReason::Interrupted } else { CheckReason::OnlyProse };
            let reason = Some(self.progress().obstacle.unwrap_or(default));
            return CheckReport { command, status: CheckStatus::NotRun, reason, failure: None };
        };
        let failure = (result.status == CheckStatus::Failed).then(|| self.failure(&result));
        CheckReport { command, status: result.status, reason: result.reason, failure }
    }
}

impl CheckRun {
    fn new(check: &ProjectCheck, steps: Range<usize>, duration: Duration, result: CheckResult) -> Self {
        Self { check: check.clone(), steps, duration, ended: Instant::now(), result, is_outdated: false }
    }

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
        let mut progress = self.progress();
        let Progress { checks, runs, .. } = &mut *progress;
        let checks =
            checks.entry(without_cd(line, folder).0).or_insert_with_key(|folder| self.environment.checks_in(folder));
        let Some(check) = checks.iter().find(|check| check.is_run_by(line, folder, !output.is_error)) else { return };
        let result = CheckResult::of(output);
        // The model's run may have had a shorter time limit than the check, or have gone to the background.
        if result.is_conclusive() || check.is_until {
            let steps = steps_before..self.steps();
            let duration = Duration::from_millis(output.details.duration_ms);
            runs.push(CheckRun::new(check, steps, duration, result));
        }
    }

    async fn verify(&self, runner: &mut dyn CheckRunner) -> Result<Option<String>, Halt> {
        let Some(work) = self.work().await else { return Ok(None) };
        let is_due = self.is_required || work.changes.has_code();
        let Some(check) = work.check.as_ref().filter(|check| is_due && !check.is_until) else { return Ok(None) };
        if let Some(run) = self.confirmed_run(check, &work).await {
            if run.result.status == CheckStatus::Failed {
                self.find_baseline(&run, &work, None, runner).await?;
            }
            return Ok(None);
        }

        let earlier = runner.history().check_reports().to_vec();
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
        let is_newly_missing = run.result.reason == Some(CheckReason::MissingProgram)
            && earlier.last().is_none_or(|report| report.reason != Some(CheckReason::MissingProgram));
        if run.result.status == CheckStatus::Failed || is_newly_missing {
            self.find_baseline(&run, &work, Some(confinement), runner).await?;
        }
        let result = self.result_of(&run);
        if result.status != CheckStatus::Failed {
            return Ok(None);
        }

        // A failure that this run did not cause, and that an earlier run ended with, is no news to the model.
        let failure = self.failure(&result);
        let is_known = failure.passed_before == Some(false)
            && failure.newly_failing.is_empty()
            && !failure.failed_differently
            && earlier.iter().flat_map(|report| &report.failure).any(|known| known.tests == failure.tests);
        if (is_known && !self.is_required) || std::mem::replace(&mut self.progress().has_told_model, true) {
            return Ok(None);
        }
        let command = self.environment.config.redactor().redact(check.command.clone());
        Ok(Some(format!("{CHECK_BROKEN}{}\n$ {command}\n{}", baseline::describe(&failure), result.excerpt)))
    }

    async fn receipt(&self) -> Option<Receipt> {
        let work = self.work().await.filter(|work| work.changes.files().next().is_some())?;
        let check = self.report(&work);
        let environment = self.environment.clone();
        let written = blocking(move || {
            let ProofEnvironment { config, recorder, .. } = &environment;
            let files = work.changes.line_counts(recorder.store(), config.settings.text.decoder, MAX_LISTED_FILES);
            let more_files = work.changes.files().count() - files.len();
            let warnings = weakening::find(&work.changes, work.check.as_ref(), &environment);
            Ok(Receipt { files, more_files, check, warnings, hosts: Vec::new() })
        });
        written.await.ok()
    }
}
