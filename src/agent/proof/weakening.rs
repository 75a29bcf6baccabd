//! Finds the changes that make a passing check mean less. A test or an assertion that has only moved, to another place
//! or another changed file, is not among them.

use std::collections::HashMap;
use std::path::Path;

use super::changes::{ChangeSet, ChangedText};
use super::file_kinds::FILE_KINDS;
use super::project_check::ProjectCheck;
use super::settings_files;
use super::test_source::{Test, TestSource, may_hold_tests};
use crate::agent::checkpoints::Store;
use crate::config::Config;
use crate::kernel::{Weakening, WeakeningKind};

const MAX_NAMED_TESTS: usize = 20;

/// How many there are of each text. Taking one from it pairs something from before with something that is there now.
#[derive(Default)]
struct Counts<'a>(HashMap<&'a str, usize>);

impl<'a> Counts<'a> {
    fn of(texts: impl Iterator<Item = &'a String>) -> Self {
        let mut counts = Self::default();
        for text in texts {
            *counts.0.entry(text).or_default() += 1;
        }
        counts
    }

    fn take(&mut self, text: &str) -> bool {
        self.0.get_mut(text).filter(|count| **count > 0).map(|count| *count -= 1).is_some()
    }
}

/// This call blocks.
pub fn find(changes: &ChangeSet, check: Option<&ProjectCheck>, store: &Store, config: &Config) -> Vec<Weakening> {
    let decoder = config.settings.text.decoder;
    let mut found = in_tests(&changes.texts(store, decoder, may_hold_tests));
    let is_setting = |path: &Path| settings_files::may_configure(path, check, &config.workspace);
    for file in changes.texts(store, decoder, is_setting) {
        if settings_files::changes_the_check(&file, check, &config.workspace) {
            found.push(weakening(WeakeningKind::CheckChanged, &file.path, Vec::new()));
        }
    }
    found
}

fn weakening(kind: WeakeningKind, path: &Path, mut tests: Vec<String>) -> Weakening {
    tests.truncate(MAX_NAMED_TESTS);
    Weakening { kind, path: path.display().to_string(), tests }
}

fn in_tests(files: &[ChangedText]) -> Vec<Weakening> {
    let read = |path: &Path, text: &Option<String>| TestSource::read(path, text.as_deref().unwrap_or_default());
    let before: Vec<TestSource> = files.iter().map(|file| read(&file.path, &file.before)).collect();
    let after: Vec<TestSource> = files.iter().map(|file| read(&file.path, &file.after)).collect();
    let mut names_now = Counts::of(after.iter().flat_map(|source| &source.tests).map(|test| &test.name));
    let mut assertions_now = Counts::of(after.iter().flat_map(TestSource::assertions));
    let new_skips =
        after.iter().map(|source| source.skips).sum::<usize>() > before.iter().map(|source| source.skips).sum();
    let old_names = Counts::of(before.iter().flat_map(|source| &source.tests).map(|test| &test.name));
    let new_tests: Vec<&Test> = after
        .iter()
        .flat_map(|source| &source.tests)
        .filter(|test| !old_names.0.contains_key(test.name.as_str()))
        .collect();

    let mut found = Vec::new();
    for ((file, before), after) in files.iter().zip(&before).zip(&after) {
        let mut deleted = Vec::new();
        let mut weakened = Vec::new();
        for Test { name, assertions } in &before.tests {
            let lost = assertions.iter().filter(|assertion| !assertions_now.take(assertion)).count();
            // A test that has lost its name and is no longer run must not pass for one that was renamed.
            let is_renamed = !assertions.is_empty()
                && new_tests.iter().any(|new| assertions.iter().all(|one| new.assertions.contains(one)));
            if !names_now.take(name) && !is_renamed {
                deleted.push(name.clone());
            } else if lost > 0 {
                weakened.push(name.clone());
            }
        }
        let has_weaker_helper = before.other_assertions.iter().any(|assertion| !assertions_now.take(assertion));
        let is_unreadable_test = FILE_KINDS.language(&file.path).is_none() && FILE_KINDS.is_test(&file.path);
        let has_moved =
            || files.iter().any(|other| !other.existed && other.after.is_some() && other.after == file.before);

        if !deleted.is_empty() || (is_unreadable_test && !file.exists && !has_moved()) {
            found.push(weakening(WeakeningKind::TestDeleted, &file.path, deleted));
        }
        // A mark on a test that this run wrote takes nothing away.
        let has_old_tests = file.existed || after.tests.iter().any(|test| old_names.0.contains_key(test.name.as_str()));
        if new_skips && after.skips > before.skips && has_old_tests {
            found.push(weakening(WeakeningKind::TestSkipped, &file.path, Vec::new()));
        }
        if !weakened.is_empty() || (has_weaker_helper && file.exists) || has_lost_expected_lines(file) {
            found.push(weakening(WeakeningKind::AssertionRemoved, &file.path, weakened));
        }
    }
    found
}

/// Whether a snapshot, or another file of expected output, lacks a line that it had.
fn has_lost_expected_lines(file: &ChangedText) -> bool {
    let (Some(before), Some(after)) = (&file.before, &file.after) else { return false };
    let is_expected_output =
        file.exists && FILE_KINDS.is_test(&file.path) && FILE_KINDS.expected_output.matches(&file.path);
    is_expected_output && {
        let now: std::collections::HashSet<&str> = after.lines().collect();
        before.lines().any(|line| !now.contains(line))
    }
}
