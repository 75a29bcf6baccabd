//! `/proof`: runs the new tests on the old code, in a scratch copy. A test that passes there shows nothing about the change.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::changes::{ChangeSet, ChangedText};
use super::display::{join_sentences, some_of};
use super::environment::ProofEnvironment;
use super::file_kinds::FILE_KINDS;
use super::output::CheckResult;
use super::test_source::{TestSource, may_hold_tests, split_inline_tests};
use crate::kernel::{CheckRunner, CheckStatus, Halt};

/// The latest turns that together have changed both tests and code.
struct Span {
    changes: ChangeSet,
    /// The changed files that may hold tests.
    test_files: Vec<ChangedText>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct NewTest {
    name: String,
    file: PathBuf,
}

impl NewTest {
    /// Python's runners also name a test's file, so a test of the same name in another file is not taken for it.
    fn is_named_by(&self, reported: &str) -> bool {
        let is_python = self.file.extension().is_some_and(|extension| extension == "py");
        let stem = self.file.file_stem().unwrap_or_default().to_string_lossy();
        let mut words = reported.split(|character: char| " /.():".contains(character));
        names_test(reported, &self.name) && (!is_python || words.any(|word| word == stem))
    }
}

impl ProofEnvironment {
    /// Returns the finding, in words for the user.
    pub async fn test_old_code(&self, runner: &mut dyn CheckRunner) -> Result<String, Halt> {
        let words = self.config.words();
        let span = match self.latest_span() {
            Ok(span) => span,
            Err(phrase) => return Ok(words.get(phrase).to_owned()),
        };
        let Some(check) = self.find_check(&span.changes) else { return Ok(words.get("receipt.not_found").to_owned()) };
        let confinement = match runner.permit(&self.shell_check(&check.command, &check.folder), true).await? {
            Ok(confinement) => confinement,
            Err(reason) => return Ok(words.fill(&format!("receipt.{reason}"), &[&check.command])),
        };

        // The new code runs in the copy too, so that a failure there is not mistaken for a finding.
        let scratch = self.scratch(Vec::new(), runner.cancellation()).await.map_err(Halt::Failed)?;
        let in_copy =
            |phrase: &str| self.in_scratch(&scratch, &check.command, &check.folder, words.get(phrase).to_owned());
        let on_new_code = CheckResult::of(&runner.run(&in_copy("proof.new_code"), confinement).await?);
        if runner.cancellation().is_cancelled() {
            return Err(Halt::Cancelled);
        }

        let old_code = span.changes.earlier_states(|path| !is_part_of_tests(path));
        let restore = || {
            scratch.restore(old_code.iter().map(|(path, state)| (path.as_path(), state)), self.recorder.store())?;
            for (file, text) in span.test_files.iter().filter_map(|file| Some((file, old_code_with_new_tests(file)?))) {
                scratch.write(&self.config.workspace.join(&file.path), text.as_bytes(), 0o644)?;
            }
            anyhow::Ok(())
        };
        restore().map_err(|why| Halt::Failed(format!("{why:#}")))?;
        let on_old_code = CheckResult::of(&runner.run(&in_copy("proof.old_code"), confinement).await?);
        if runner.cancellation().is_cancelled() {
            return Err(Halt::Cancelled);
        }
        Ok(self.finding(&on_new_code, &on_old_code, &new_tests_in(&span.test_files)))
    }

    /// An `Err` is the phrase that says why there is nothing to try.
    fn latest_span(&self) -> Result<Span, &'static str> {
        let turns = self.recorder.turns_of(&self.session_id);
        let mut phrase = "proof.no_change";
        for first in (0..turns.len()).rev() {
            let changes = ChangeSet::of(&self.config.workspace, &turns[first..]);
            let test_files = changes.texts(self.recorder.store(), self.config.settings.text.decoder, may_hold_tests);
            let has_tests = test_files
                .iter()
                .any(|file| file.exists && tests_in(file, &file.before) != tests_in(file, &file.after));
            let has_only_new_tests = |path: &Path| {
                test_files
                    .iter()
                    .any(|file| file.path == path && code_in(file, &file.before) == code_in(file, &file.after))
            };
            let mut paths = changes.files().map(|(path, _)| changes.relative(path)).filter(|path| path.is_relative());
            let has_code =
                paths.any(|path| !is_part_of_tests(path) && !FILE_KINDS.is_prose(path) && !has_only_new_tests(path));
            drop(paths);
            match (has_tests, has_code) {
                (true, true) => return Ok(Span { changes, test_files }),
                (true, false) => phrase = "proof.no_code",
                (false, true) => phrase = "proof.no_tests",
                (false, false) => {}
            }
        }
        Err(phrase)
    }

    fn finding(&self, on_new_code: &CheckResult, on_old_code: &CheckResult, new_tests: &BTreeSet<NewTest>) -> String {
        let words = self.config.words();
        if !on_new_code.is_conclusive() || on_old_code.status == CheckStatus::NotRun {
            return words.get("proof.inconclusive").to_owned();
        }
        let fails_in =
            |result: &CheckResult, test: &NewTest| result.failing_tests.iter().any(|name| test.is_named_by(name));
        let listed = |is_wanted: &dyn Fn(&NewTest) -> bool| -> Vec<String> {
            new_tests.iter().filter(|test| is_wanted(test)).map(|test| test.name.clone()).collect()
        };
        let only_on_old: Vec<String> =
            on_old_code.failing_tests.difference(&on_new_code.failing_tests).cloned().collect();
        let has_failed_unnamed = on_new_code.status == CheckStatus::Failed && on_new_code.failing_tests.is_empty();
        if has_failed_unnamed || !listed(&|test| fails_in(on_new_code, test)).is_empty() {
            return words.get("proof.fails_on_new_code").to_owned();
        }
        if on_old_code.status == CheckStatus::Passed
            || (on_new_code.status == CheckStatus::Failed && only_on_old.is_empty())
        {
            return words.get("proof.passes_on_old_code").to_owned();
        }

        let failing = listed(&|test| fails_in(on_old_code, test));
        if failing.is_empty() {
            let named = if only_on_old.is_empty() {
                String::new()
            } else {
                words.fill("receipt.failing_tests", &[&some_of(&only_on_old)])
            };
            return join_sentences([words.get("proof.fails_unnamed").to_owned(), named]);
        }
        let mut text = words.fill("proof.proven", &[&some_of(&failing)]);
        let others = listed(&|test| !fails_in(on_old_code, test));
        if !others.is_empty() {
            text += &format!("\n{}", words.fill("proof.also_pass", &[&some_of(&others)]));
        }
        text
    }
}

/// The check's own settings stay new too, since the new tests may need them.
fn is_part_of_tests(path: &Path) -> bool {
    FILE_KINDS.is_test(path)
        || FILE_KINDS.settings.iter().any(|entry| entry.keys.is_empty() && entry.files.matches(path))
}

fn tests_in<'t>(file: &ChangedText, text: &'t Option<String>) -> &'t str {
    let text = text.as_deref().unwrap_or_default();
    if FILE_KINDS.is_test(&file.path) { text } else { split_inline_tests(&file.path, text).1 }
}

fn code_in<'t>(file: &ChangedText, text: &'t Option<String>) -> &'t str {
    split_inline_tests(&file.path, text.as_deref().unwrap_or_default()).0.trim_end()
}

/// For a source file that holds its own tests, as Rust's do.
fn old_code_with_new_tests(file: &ChangedText) -> Option<String> {
    let new_tests = tests_in(file, &file.after);
    let is_mixed = !FILE_KINDS.is_test(&file.path) && file.existed && !new_tests.is_empty();
    is_mixed.then(|| format!("{}\n{new_tests}", code_in(file, &file.before)))
}

/// The tests that are new, or have a new assertion.
fn new_tests_in(files: &[ChangedText]) -> BTreeSet<NewTest> {
    let mut names = BTreeSet::new();
    for file in files {
        let [before, after] =
            [&file.before, &file.after].map(|text| TestSource::read(&file.path, text.as_deref().unwrap_or_default()));
        for test in after.tests {
            if !before.tests.iter().any(|old| old.name == test.name && old.assertions == test.assertions) {
                names.insert(NewTest { name: test.name, file: file.path.clone() });
            }
        }
    }
    names
}

/// Whether a runner's name for a test, such as `tests/test_a.py::test_sum[2]`, holds this name as a whole word.
fn names_test(reported: &str, test: &str) -> bool {
    let is_word = |character: char| character.is_alphanumeric() || character == '_';
    reported.match_indices(test).any(|(start, _)| {
        let rest = &reported[start + test.len()..];
        !reported[..start].ends_with(is_word) && !rest.starts_with(is_word) && !rest.starts_with('.')
    })
}
