//! Tells the failures that a run has caused from those that were there before it.

use std::time::Duration;

use super::changes::ChangeSet;
use super::environment::ProofEnvironment;
use super::output::CheckResult;
use super::project_check::ProjectCheck;
use crate::kernel::{CheckFailure, CheckRunner, CheckStatus, Confinement, Halt};

const MAX_LISTED_TESTS: usize = 50;
/// A copy has no build output, so a run there may take far longer. The user waits for at most this many times the
/// check's own duration, or for the minimum.
const TIME_FACTOR: u32 = 4;
const MIN_TIME: Duration = Duration::from_secs(30);

/// A run of the check that did not pass.
pub struct FailedCheck<'a> {
    pub check: &'a ProjectCheck,
    pub result: &'a CheckResult,
    pub duration: Duration,
    pub confinement: Confinement,
}

impl ProofEnvironment {
    /// Runs the check in a copy that has the files as they were before the changes. `None` if the copy's result would say
    /// nothing about the workspace.
    pub(super) async fn run_baseline(
        &self,
        failed: FailedCheck<'_>,
        changes: &ChangeSet,
        runner: &mut dyn CheckRunner,
    ) -> Result<Option<CheckResult>, Halt> {
        let Ok(scratch) = self.scratch(changes.earlier_states(|_| true), runner.cancellation()).await else {
            return Ok(None);
        };
        let limit = (failed.duration * TIME_FACTOR).max(MIN_TIME).min(self.config.settings.check.timeout_seconds);
        let in_copy = |phrase: &str| {
            let remark = self.config.words().get(phrase).to_owned();
            self.in_scratch(&scratch, &failed.check.command, &failed.check.folder, remark).with_timeout(limit)
        };
        let output = runner.run(&in_copy("proof.before_turn"), failed.confinement).await?;
        let before = CheckResult::of(&output);
        if before.status == CheckStatus::Passed || !before.is_conclusive() {
            return Ok(Some(before).filter(CheckResult::is_conclusive));
        }

        // A script that names the workspace by its full path has tested the new code.
        let [copy, workspace] = [&scratch.root, &self.config.workspace].map(|it| crate::system::fs::with_slashes(it));
        let elsewhere = crate::system::platform::with_slashes(&output.text).replace(&copy, "");
        if elsewhere.contains(&format!("{workspace}/")) {
            return Ok(None);
        }
        if before.is_part_of(failed.result) {
            return Ok(Some(before));
        }

        // The failure may be the copy's own, as when the tests need build output. If so, it is there with the new files too.
        let later = changes.later_states();
        if scratch.restore(later.iter().map(|(path, state)| (path.as_path(), state)), self.recorder.store()).is_err() {
            return Ok(None);
        }
        let control = CheckResult::of(&runner.run(&in_copy("proof.after_turn"), failed.confinement).await?);
        Ok((control.is_part_of(failed.result) && failed.result.is_part_of(&control)).then_some(before))
    }
}

/// `before` is the result on the earlier files, if that is known.
pub fn compare(now: &CheckResult, before: Option<&CheckResult>) -> CheckFailure {
    let listed = |is_wanted: &dyn Fn(&String) -> bool| -> Vec<String> {
        now.failing_tests.iter().filter(|test| is_wanted(test)).take(MAX_LISTED_TESTS).cloned().collect()
    };
    let mut failure = CheckFailure { tests: listed(&|_| true), ..CheckFailure::default() };
    let Some(before) = before else { return failure };

    let has_passed = before.status == CheckStatus::Passed;
    failure.passed_before = Some(has_passed);
    failure.failed_before = listed(&|test| before.failing_tests.contains(test));
    // A run may stop at a failure. Unless that failure is still there, the earlier run may not have reached these tests.
    if has_passed || !failure.failed_before.is_empty() {
        failure.newly_failing = listed(&|test| !before.failing_tests.contains(test));
    } else {
        failure.failed_differently = !now.is_part_of(before) || !before.failing_tests.is_empty();
    }
    failure
}

/// Tells the model which of the failures are its own.
pub fn describe(failure: &CheckFailure) -> String {
    let mut text = match failure.passed_before {
        Some(true) => "The check passed before your changes.\n",
        Some(false) if failure.failed_differently => "The check failed before your changes too, but in another way.\n",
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
