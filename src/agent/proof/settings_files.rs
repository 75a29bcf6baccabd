//! Decides whether a changed file changes what the project's check does.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::changes::ChangedText;
use super::file_kinds::{FILE_KINDS, SettingsFile};
use super::makefile;
use super::project_check::ProjectCheck;
use super::test_source::TestSource;
use crate::system::fs::read_file;
use crate::system::text::{Decoder, unified_diff};

/// Whether the file has to be read to tell. The path is relative to the workspace.
pub fn may_configure(path: &Path, check: Option<&ProjectCheck>, scripts: &[PathBuf], workspace: &Path) -> bool {
    entry_for(path, check).is_some() || scripts.contains(&workspace.join(path))
}

/// The files that the check's command names, and the scripts that its Makefile or `package.json` starts.
pub fn scripts_of(check: &ProjectCheck) -> Vec<PathBuf> {
    let read = |name: &str| Some(Decoder::default().decode(&read_file(&check.folder.join(name), 4).ok()?));
    let own_words: Vec<&str> = words(&check.command).collect();
    let indirect = if own_words.contains(&"make") {
        let text = ["GNUmakefile", "makefile", "Makefile"].into_iter().find_map(read).unwrap_or_default();
        makefile::lines_used_by(&own_words, &text).join("\n")
    } else {
        let package = read("package.json").and_then(|text| serde_json::from_str::<Value>(&text).ok());
        package.and_then(|package| Some(package["scripts"]["test"].as_str()?.to_owned())).unwrap_or_default()
    };
    // A recipe also names the sources that it compiles, which are code and no settings.
    let is_script = |word: &&str| {
        let name = word.rsplit('/').next().unwrap_or(word);
        name.ends_with(".sh") || (word.contains(['.', '/']) && (name.contains("test") || name.starts_with("check")))
    };
    let named = own_words.iter().copied().chain(words(&indirect).filter(is_script));
    named.map(|word| check.folder.join(word)).collect()
}

/// The file is one that [`may_configure`] has accepted.
pub fn changes_the_check(file: &ChangedText, check: Option<&ProjectCheck>) -> bool {
    let (Some(before), Some(after)) = (&file.before, &file.after) else { return true };
    let Some(entry) = entry_for(&file.path, check) else {
        // A command may name a file of tests, whose changes are judged test by test.
        let text = if file.existed { before } else { after };
        let source = TestSource::read(&file.path, text);
        return source.tests.is_empty() && source.other_assertions.is_empty();
    };

    // The targets of an included file are named elsewhere, so all of it counts.
    if entry.program.as_deref() == Some("make") && file.path.extension().is_none() {
        let targets: Vec<&str> = words(check.map_or("test", |check| &check.command)).collect();
        let [before, after] = [before, after].map(|text| makefile::lines_used_by(&targets, text));
        // With no target in the command, make takes the first.
        if !before.is_empty() || !after.is_empty() {
            return before != after;
        }
    }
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
    let starts = |program: &String| check.is_none_or(|check| words(&check.command).any(|word| word == program));
    FILE_KINDS.settings.iter().find(|entry| entry.files.matches(path) && entry.program.as_ref().is_none_or(starts))
}

fn words(command: &str) -> impl Iterator<Item = &str> {
    let words = command.split(|character: char| character.is_whitespace() || "'\";&|()".contains(character));
    words.map(|word| word.trim_start_matches(['@', '-'])).filter(|word| !word.is_empty())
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
