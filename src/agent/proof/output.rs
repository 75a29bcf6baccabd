//! Reads what a check printed: how it ended, which tests fail, and which part explains the failure.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::kernel::{CheckReason, CheckStatus, Exit, ToolOutput};
use crate::system::text::{Pattern, built_in, estimate_tokens, head_tokens, headline, tail_tokens};

/// The model gets this much of the failing part, and this much of the end, where test runners sum up.
const FAILURE_TOKENS: u64 = 1000;
const SUMMARY_TOKENS: u64 = 300;
/// A longer output may have been cut, and so have lost the line that counts its tests.
const MAX_EMPTY_RUN_BYTES: usize = 8000;
/// A longer output of a failed run that says "no tests" has another cause as well.
const MAX_EMPTY_FAILURE_BYTES: usize = 600;
/// The shell's exit code for a program that it cannot find.
pub const NOT_FOUND: i32 = 127;

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| built_in!("checks"));

#[derive(Default, Deserialize)]
struct Patterns {
    failing_tests: Vec<Pattern>,
    failure_start: Pattern,
    passing_line: Pattern,
    error_line: Pattern,
    no_tests: Pattern,
    no_tests_failure: Pattern,
    some_tests: Pattern,
    skipped_suite: Pattern,
}

#[derive(Clone)]
pub struct CheckResult {
    pub status: CheckStatus,
    pub reason: Option<CheckReason>,
    pub failing_tests: BTreeSet<String>,
    /// The lines that name an error, without the numbers and folders that differ from run to run.
    pub errors: BTreeSet<String>,
    /// The part of the output that explains a failure.
    pub excerpt: String,
}

impl CheckResult {
    pub fn of(output: &ToolOutput) -> Self {
        let text = output.text.replace("\r\n", "\n");
        let (status, reason) = match output.details.exit {
            None | Some(Exit::Code(NOT_FOUND)) => (CheckStatus::NotRun, Some(CheckReason::MissingProgram)),
            Some(Exit::Stopped) => (CheckStatus::NotRun, Some(CheckReason::Interrupted)),
            Some(Exit::TimedOut) => (CheckStatus::Failed, Some(CheckReason::TimedOut)),
            Some(exit) if has_run_no_test(&text, exit) => (CheckStatus::NotRun, Some(CheckReason::NoTests)),
            Some(Exit::Code(0)) => (CheckStatus::Passed, None),
            Some(_) => (CheckStatus::Failed, None),
        };
        if status == CheckStatus::Passed {
            return Self {
                status,
                reason,
                failing_tests: BTreeSet::new(),
                errors: BTreeSet::new(),
                excerpt: String::new(),
            };
        }
        let found = PATTERNS.failing_tests.iter().flat_map(|pattern| pattern.find_all(&text));
        let failing_tests = found.filter_map(|found| Some(headline(found.get(1)?.as_str(), 200))).collect();
        let errors = text.lines().filter(|line| PATTERNS.error_line.is_match(line)).map(without_particulars).collect();
        Self { status, reason, failing_tests, errors, excerpt: excerpt(&text) }
    }

    /// Whether every failing test and every error of this run is in the other too.
    pub fn is_part_of(&self, other: &Self) -> bool {
        self.status == other.status
            && self.failing_tests.is_subset(&other.failing_tests)
            && self.errors.is_subset(&other.errors)
    }

    /// Whether it passed or failed on its own, so that it says something about the code.
    pub fn is_conclusive(&self) -> bool {
        self.reason.is_none()
    }
}

fn has_run_no_test(text: &str, exit: Exit) -> bool {
    if exit != Exit::Code(0) {
        return text.len() <= MAX_EMPTY_FAILURE_BYTES && PATTERNS.no_tests_failure.is_match(text);
    }
    if text.len() > MAX_EMPTY_RUN_BYTES {
        return false;
    }
    let mut text = text.to_owned();
    if let Some(suite) = PATTERNS.skipped_suite.find_all(&text.clone()).find(|counts| counts[1] == counts[2]) {
        text.replace_range(suite.get_match().range(), "Ran 0 tests");
    }
    PATTERNS.no_tests.is_match(&text) && !PATTERNS.some_tests.is_match(&text)
}

fn without_particulars(line: &str) -> String {
    let words = line.split_whitespace().filter(|word| !word.contains("0x"));
    let names = words.map(|word| word.rsplit('/').next().unwrap_or(word));
    names.flat_map(str::chars).filter(|character| character.is_alphabetic()).take(200).collect()
}

fn excerpt(text: &str) -> String {
    let fits = |text: &str| estimate_tokens(text.as_bytes()) <= FAILURE_TOKENS + SUMMARY_TOKENS;
    if fits(text) {
        return text.to_owned();
    }
    let lines: Vec<&str> = text.lines().filter(|line| !PATTERNS.passing_line.is_match(line)).collect();
    let Some(start) = lines.iter().position(|line| PATTERNS.failure_start.is_match(line)) else {
        return format!("[…]\n{}", tail_tokens(&lines.join("\n"), FAILURE_TOKENS + SUMMARY_TOKENS));
    };
    let part = lines[start..].join("\n");
    if fits(&part) {
        return format!("[…]\n{part}");
    }
    format!("[…]\n{}\n[…]\n{}", head_tokens(&part, FAILURE_TOKENS), tail_tokens(&part, SUMMARY_TOKENS))
}
