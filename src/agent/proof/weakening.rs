//! Finds the changes that make a passing check mean less. A test or an assertion that has only moved, to another place
//! or another changed file, is not among them.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::changes::{ChangeSet, ChangedText};
use super::environment::ProofEnvironment;
use super::file_kinds::FILE_KINDS;
use super::project_check::ProjectCheck;
use super::settings_files;
use super::test_source::{Test, TestSource, is_collected, may_hold_tests};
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
pub fn find(changes: &ChangeSet, check: Option<&ProjectCheck>, environment: &ProofEnvironment) -> Vec<Weakening> {
    let decoder = environment.config.settings.text.decoder;
    let mut found = in_tests(&changes.texts(environment.recorder.store(), decoder, may_hold_tests));
    let settings = changed_settings(changes, check, environment).into_iter();
    found.extend(settings.map(|path| weakening(WeakeningKind::CheckChanged, &path, Vec::new())));
    found
}

/// The relative paths of the files whose changes alter what the check does, or which check it is.
fn changed_settings(
    changes: &ChangeSet,
    check: Option<&ProjectCheck>,
    environment: &ProofEnvironment,
) -> BTreeSet<PathBuf> {
    let config = &environment.config;
    let mut paths = BTreeSet::new();
    match (environment.find_earlier_check(changes), check) {
        // A project's first check takes nothing away.
        (None, Some(_)) => return paths,
        (Some(earlier), Some(check)) if !earlier.is_same_as(check) => {
            let is_changed = |source: &&PathBuf| changes.files().any(|(path, _)| path == *source);
            let cause = earlier.source.iter().chain(&check.source).find(is_changed);
            paths.extend(cause.map(|path| changes.relative(path).to_owned()));
        }
        _ => {}
    }

    let scripts = check.map(settings_files::scripts_of).unwrap_or_default();
    let is_setting = |path: &Path| settings_files::may_configure(path, check, &scripts, &config.workspace);
    let files = changes.texts(environment.recorder.store(), config.settings.text.decoder, is_setting);
    paths.extend(files.into_iter().filter(|file| settings_files::changes_the_check(file, check)).map(|file| file.path));
    paths
}

fn weakening(kind: WeakeningKind, path: &Path, mut tests: Vec<String>) -> Weakening {
    tests.truncate(MAX_NAMED_TESTS);
    Weakening { kind, path: path.display().to_string(), tests }
}

fn in_tests(files: &[ChangedText]) -> Vec<Weakening> {
    let read = |path: &Path, text: &Option<String>| TestSource::read(path, text.as_deref().unwrap_or_default());
    let before: Vec<TestSource> = files.iter().map(|file| read(&file.path, &file.before)).collect();
    let mut after: Vec<TestSource> = files.iter().map(|file| read(&file.path, &file.after)).collect();
    for (_, source) in files.iter().zip(&mut after).filter(|(file, _)| !file.existed && !is_collected(&file.path)) {
        source.tests.clear();
    }
    let old_names: HashSet<&str> = before.iter().flat_map(|source| &source.tests).map(|test| &*test.name).collect();
    let mut successors = Successors::new(&after, &old_names);
    let mut assertions_now = Counts::of(after.iter().flat_map(TestSource::assertions));
    let wide_skips = |sources: &[TestSource]| sources.iter().map(|source| source.wide_skips).sum::<usize>();

    let mut found = Vec::new();
    for (position, (file, old_source)) in files.iter().zip(&before).enumerate() {
        let (mut deleted, mut skipped, mut weakened) = (Vec::new(), Vec::new(), Vec::new());
        for test in &old_source.tests {
            let lost = test.assertions.iter().filter(|assertion| !assertions_now.take(assertion)).count();
            match successors.take(test, position) {
                None => deleted.push(test.name.clone()),
                Some(now) if now.skips > test.skips => skipped.push(test.name.clone()),
                Some(_) if lost > 0 => weakened.push(test.name.clone()),
                Some(_) => {}
            }
        }
        if !deleted.is_empty() || is_deleted_unread(file, files) {
            found.push(weakening(WeakeningKind::TestDeleted, &file.path, deleted));
        }

        // A mark on tests that this run wrote takes nothing away.
        let source = &after[position];
        let has_old_tests = file.existed || source.tests.iter().any(|test| old_names.contains(&*test.name));
        let has_wide_skip = source.wide_skips > old_source.wide_skips && wide_skips(&after) > wide_skips(&before);
        if !skipped.is_empty() || (has_wide_skip && has_old_tests) {
            found.push(weakening(WeakeningKind::TestSkipped, &file.path, skipped));
        }

        let has_weaker_helper = old_source.other_assertions.iter().any(|assertion| !assertions_now.take(assertion));
        // What an unsaved test file held before is not known, so it cannot be vouched for.
        let is_unknown =
            file.before.is_none() && FILE_KINDS.is_test(&file.path) && FILE_KINDS.language(&file.path).is_some();
        if !weakened.is_empty() || (has_weaker_helper && file.exists) || is_unknown || has_lost_expected_lines(file) {
            found.push(weakening(WeakeningKind::AssertionRemoved, &file.path, weakened));
        }
    }
    found
}

/// The tests that are there now, each with the position of its file. Each can succeed one earlier test.
struct Successors<'a> {
    by_name: HashMap<&'a str, Vec<(usize, &'a Test)>>,
    /// The tests with new names, by each of their assertions.
    renamed: HashMap<&'a str, Vec<&'a Test>>,
}

impl<'a> Successors<'a> {
    fn new(sources: &'a [TestSource], old_names: &HashSet<&str>) -> Self {
        let mut successors = Self { by_name: HashMap::new(), renamed: HashMap::new() };
        for (position, source) in sources.iter().enumerate() {
            for test in &source.tests {
                if old_names.contains(&*test.name) {
                    successors.by_name.entry(&test.name).or_default().push((position, test));
                } else {
                    for assertion in &test.assertions {
                        successors.renamed.entry(assertion).or_default().push(test);
                    }
                }
            }
        }
        successors
    }

    /// Finds a test of the same name, in the same file if possible, or else a new one with all the same assertions.
    fn take(&mut self, old: &Test, file: usize) -> Option<&'a Test> {
        if let Some(namesakes) = self.by_name.get_mut(&*old.name).filter(|namesakes| !namesakes.is_empty()) {
            return Some(namesakes.remove(namesakes.iter().position(|(at, _)| *at == file).unwrap_or(0)).1);
        }
        let candidates = self.renamed.get(&**old.assertions.first()?)?;
        candidates.iter().copied().find(|new| old.assertions.iter().all(|one| new.assertions.contains(one)))
    }
}

/// Whether a test whose language is not read, or a file of expected output, was deleted and not moved.
fn is_deleted_unread(file: &ChangedText, files: &[ChangedText]) -> bool {
    let is_unread = FILE_KINDS.other_test_code.matches(&file.path) || FILE_KINDS.expected_output.matches(&file.path);
    let has_moved = || files.iter().any(|other| !other.existed && other.after.is_some() && other.after == file.before);
    is_unread && !file.exists && !has_moved()
}

/// Whether a snapshot, or another file of expected output, lacks a line that it had.
fn has_lost_expected_lines(file: &ChangedText) -> bool {
    let (Some(before), Some(after)) = (&file.before, &file.after) else { return false };
    let is_expected_output =
        file.exists && FILE_KINDS.is_test(&file.path) && FILE_KINDS.expected_output.matches(&file.path);
    is_expected_output && {
        let now: HashSet<&str> = after.lines().collect();
        before.lines().any(|line| !now.contains(line))
    }
}
