//! The evidence with which a run that changed files ends. No model has a part in it. These types are a stored format.

use serde::{Deserialize, Serialize};

use crate::system::text::choices;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Receipt {
    pub files: Vec<ChangedFile>,
    /// How many more files were changed than `files` lists.
    pub more_files: usize,
    pub check: CheckReport,
    pub warnings: Vec<Weakening>,
    /// The hosts that sandboxed commands were allowed to reach.
    pub hosts: Vec<String>,
}

impl Receipt {
    pub fn is_clean(&self) -> bool {
        self.check.status == CheckStatus::Passed && self.warnings.is_empty()
    }

    /// The lines that were added, and those that were removed.
    pub fn line_totals(&self) -> (usize, usize) {
        (self.files.iter().map(|file| file.added).sum(), self.files.iter().map(|file| file.removed).sum())
    }
}

/// Both counts are 0 for a file that is not text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ChangedFile {
    pub path: String,
    pub added: usize,
    pub removed: usize,
}

/// What the project's check says of the files as the run left them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct CheckReport {
    pub command: Option<String>,
    pub status: CheckStatus,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<CheckReason>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<CheckFailure>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct CheckFailure {
    /// Whether the check passed on the files as they were before the run, if that is known.
    pub passed_before: Option<bool>,
    /// The tests that the check's output names as failing.
    pub tests: Vec<String>,
    /// Those of them that are known not to have failed before the run.
    pub newly_failing: Vec<String>,
    /// Those of them that are known to have failed before the run.
    pub failed_before: Vec<String>,
    /// Whether the check failed before the run too, but with other tests or other errors.
    #[serde(default)]
    pub failed_differently: bool,
}

choices!(
    #[derive(Default)]
    CheckStatus {
        Passed = "passed",
        Failed = "failed",
        NotRun = "not_run",
        /// The project has no check, or it is turned off.
        #[default]
        None = "none",
    }
);

choices!(
    /// Why the check has no result of its own.
    CheckReason {
        /// Code was changed, and the project's files show no check.
        NotFound = "not_found",
        OnlyProse = "only_prose",
        /// The run ended before the check could run or finish.
        Interrupted = "interrupted",
        /// The user said no, now or earlier in the session.
        Refused = "refused",
        NeedsApproval = "needs_approval",
        /// A rule, a hook or the choice of tools forbids it.
        Denied = "denied",
        MissingProgram = "missing_program",
        NoTests = "no_tests",
        TimedOut = "timed_out",
        /// It timed out in an earlier run of the session.
        TooSlow = "too_slow",
    }
);

/// A change that makes a passing check mean less.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Weakening {
    pub kind: WeakeningKind,
    pub path: String,
    /// The tests that it concerns, where their names are known.
    pub tests: Vec<String>,
}

choices!(WeakeningKind {
    TestDeleted = "test_deleted",
    TestSkipped = "test_skipped",
    AssertionRemoved = "assertion_removed",
    CheckChanged = "check_changed",
});
