//! Decides whether a changed file changes what the project's check does.

use std::path::Path;

use serde_json::Value;

use super::changes::ChangedText;
use super::file_kinds::{FILE_KINDS, SettingsFile};
use super::project_check::ProjectCheck;
use super::test_source::TestSource;
use crate::system::text::unified_diff;

/// Whether the file has to be read to tell. The path is relative to the workspace.
pub fn may_configure(path: &Path, check: Option<&ProjectCheck>, workspace: &Path) -> bool {
    entry_for(path, check).is_some() || is_script_of(check, &workspace.join(path))
}

pub fn changes_the_check(file: &ChangedText, check: Option<&ProjectCheck>, workspace: &Path) -> bool {
    let (Some(before), Some(after)) = (&file.before, &file.after) else { return true };
    let Some(entry) = entry_for(&file.path, check) else {
        // A command may name a file of tests, whose changes are judged test by test.
        return is_script_of(check, &workspace.join(&file.path))
            && TestSource::read(&file.path, before).tests.is_empty();
    };

    if let Some(pattern) = &entry.lines {
        let diff = unified_diff(before, after);
        return diff.lines().filter_map(|line| line.strip_prefix(['+', '-'])).any(|line| pattern.is_match(line));
    }
    if entry.keys.is_empty() {
        return before.lines().ne(after.lines());
    }
    match (parse(&file.path, before), parse(&file.path, after)) {
        (Some(before), Some(after)) => entry.keys.iter().any(|key| values_at(&before, key) != values_at(&after, key)),
        _ => true,
    }
}

fn entry_for(path: &Path, check: Option<&ProjectCheck>) -> Option<&'static SettingsFile> {
    // With no check left, the change may be what took it away.
    let starts = |program: &String| check.is_none_or(|check| words(check).any(|word| word == program));
    FILE_KINDS.settings.iter().find(|entry| entry.files.matches(path) && entry.program.as_ref().is_none_or(starts))
}

fn words(check: &ProjectCheck) -> impl Iterator<Item = &str> {
    check.command.split(|character: char| character.is_whitespace() || "'\";&|()".contains(character))
}

/// Whether the check's command names this file, as `sh scripts/check.sh` does.
fn is_script_of(check: Option<&ProjectCheck>, file: &Path) -> bool {
    check.is_some_and(|check| words(check).any(|word| check.folder.join(word) == file))
}

fn parse(path: &Path, text: &str) -> Option<Value> {
    match path.extension()?.to_str()?.to_lowercase().as_str() {
        _ if text.trim().is_empty() => Some(Value::Null),
        "toml" => toml::from_str(text).ok(),
        "yaml" => serde_yaml::from_str(text).ok(),
        _ => serde_json::from_str(text).ok(),
    }
}

/// The values at a dotted key, whose last part may end in `*`.
fn values_at<'a>(root: &'a Value, key: &str) -> Vec<(&'a String, &'a Value)> {
    let (parents, last) = key.rsplit_once('.').unwrap_or(("", key));
    let parent = parents.split_terminator('.').try_fold(root, |value, part| value.get(part));
    let fits = |name: &str| last.strip_suffix('*').map_or(name == last, |start| name.starts_with(start));
    let mut values: Vec<_> =
        parent.and_then(Value::as_object).into_iter().flatten().filter(|(name, _)| fits(name)).collect();
    values.sort_by_key(|(name, _)| *name);
    values
}
