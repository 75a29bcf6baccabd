//! Words a receipt for people.

use crate::config::Words;
use crate::kernel::{AttemptReport, CheckFailure, CheckReason, CheckReport, CheckStatus, Receipt, Status};
use crate::system::text::headline;

const NAMED: usize = 5;
const SHOWN_WARNINGS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Severity {
    Plain,
    Good,
    Warning,
    Bad,
}

/// The receipt for a host that has no colours.
pub fn receipt_text(receipt: &Receipt, words: Words) -> String {
    let lines = receipt_lines(receipt, words).into_iter().map(|(severity, line)| {
        let mark = match severity {
            Severity::Plain => "",
            Severity::Good => "✓ ",
            Severity::Warning => "! ",
            Severity::Bad => "✗ ",
        };
        format!("{mark}{line}")
    });
    lines.collect::<Vec<_>>().join("\n")
}

pub fn receipt_lines(receipt: &Receipt, words: Words) -> Vec<(Severity, String)> {
    let mut lines = vec![(Severity::Plain, files_line(receipt, words))];
    lines.extend(check_line(&receipt.check, words));
    for warning in receipt.warnings.iter().take(SHOWN_WARNINGS) {
        let mut line = words.fill(&format!("receipt.{}", warning.kind), &[&headline(&warning.path, 200)]);
        if !warning.tests.is_empty() {
            line += &format!(" ({})", some_of(&warning.tests));
        }
        lines.push((Severity::Warning, line));
    }
    if receipt.warnings.len() > SHOWN_WARNINGS {
        let more = receipt.warnings.len() - SHOWN_WARNINGS;
        lines.push((Severity::Warning, words.fill("receipt.more_warnings", &[&more])));
    }
    if !receipt.hosts.is_empty() {
        lines.push((Severity::Plain, words.fill("receipt.hosts", &[&some_of(&receipt.hosts)])));
    }
    lines
}

/// One line for each attempt.
pub fn attempt_lines(attempts: &[AttemptReport], words: Words) -> Vec<String> {
    let line = |(position, attempt): (usize, &AttemptReport)| {
        let mut facts = match &attempt.receipt {
            Some(receipt) => {
                let (added, removed) = receipt.line_totals();
                let check = words.get(&format!("attempt.{}", receipt.check.status)).to_owned();
                vec![check, words.fill("attempt.changes", &[&receipt.warnings.len(), &added, &removed])]
            }
            None => vec![words.get("attempt.no_change").to_owned()],
        };
        if attempt.status != Status::Completed {
            facts.extend(attempt.error.iter().map(|error| headline(error, 160)));
        }
        let key = if attempt.chosen { "attempt.chosen" } else { "attempt.other" };
        words.fill(key, &[&(position + 1), &attempt.preset_id, &facts.join(" · ")])
    };
    attempts.iter().enumerate().map(line).collect()
}

fn files_line(receipt: &Receipt, words: Words) -> String {
    let (added, removed) = receipt.line_totals();
    match (&receipt.files[..], receipt.more_files) {
        ([file], 0) => words.fill("receipt.file", &[&headline(&file.path, 200), &added, &removed]),
        (files, more) => {
            let paths: Vec<String> = files.iter().map(|file| file.path.clone()).collect();
            words.fill("receipt.files", &[&(files.len() + more), &added, &removed, &some_of(&paths)])
        }
    }
}

fn check_line(check: &CheckReport, words: Words) -> Option<(Severity, String)> {
    let command = headline(check.command.as_deref().unwrap_or_default(), 120);
    let fill = |key: &str| words.fill(key, &[&command]);
    Some(match (check.status, check.reason) {
        (CheckStatus::None, None) | (_, Some(CheckReason::OnlyProse)) => return None,
        (_, Some(CheckReason::NotFound)) => (Severity::Plain, fill("receipt.not_found")),
        (_, Some(CheckReason::TimedOut)) => (Severity::Bad, fill("receipt.timed_out")),
        (_, Some(reason)) => (Severity::Warning, fill(&format!("receipt.{reason}"))),
        (CheckStatus::Passed, None) => (Severity::Good, fill("receipt.passed")),
        (CheckStatus::NotRun, None) => (Severity::Warning, fill("receipt.interrupted")),
        (CheckStatus::Failed, None) => {
            let details = check.failure.iter().flat_map(|failure| failure_sentences(failure, words));
            (Severity::Bad, join_sentences([fill("receipt.failed")].into_iter().chain(details)))
        }
    })
}

fn failure_sentences(failure: &CheckFailure, words: Words) -> Vec<String> {
    let CheckFailure { passed_before, tests, newly_failing, failed_before, failed_differently } = failure;
    let mut sentences = Vec::new();
    match passed_before {
        Some(true) => sentences.push(words.get("receipt.passed_before").to_owned()),
        Some(false) if *failed_differently => sentences.push(words.get("receipt.failed_differently").to_owned()),
        Some(false) if failed_before.is_empty() => sentences.push(words.get("receipt.failed_before").to_owned()),
        Some(false) | None => {}
    }
    let unknown: &[String] = if newly_failing.is_empty() && failed_before.is_empty() { tests } else { &[] };
    let lists = [
        ("receipt.failing_tests", unknown),
        ("receipt.newly_failing", newly_failing),
        ("receipt.tests_failed_before", failed_before),
    ];
    for (key, tests) in lists.into_iter().filter(|(_, tests)| !tests.is_empty()) {
        sentences.push(words.fill(key, &[&some_of(tests)]));
    }
    sentences
}

/// Chinese has no space after a full stop.
pub(super) fn join_sentences(sentences: impl IntoIterator<Item = String>) -> String {
    sentences.into_iter().collect::<Vec<_>>().join(" ").replace("。 ", "。").trim_end().to_owned()
}

/// Names the first few, each on one line, since a file's name may hold a line break.
pub(super) fn some_of(names: &[String]) -> String {
    let named = names.iter().take(NAMED).map(|name| headline(name, 100));
    named.chain((names.len() > NAMED).then(|| "…".to_owned())).collect::<Vec<_>>().join(", ")
}
