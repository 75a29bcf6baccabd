//! Whether a rule speaks of a call, and the rule to offer for one.

use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};

use super::danger::{self, DANGER};
use super::guard::{Touch, subcommands};
use super::places::Places;
use super::shell::Simple;
use crate::config::{Rule, Subject};

pub fn names_tool(rule: &Rule, tool: &str) -> bool {
    matches!(&rule.subject, Subject::Tool { name, is_prefix } if tool.eq_ignore_ascii_case(name) || (*is_prefix && tool.to_lowercase().starts_with(name)))
}

pub fn names_host(rule: &Rule, host: &str) -> bool {
    let is_under = |named: &String| host.strip_suffix(named).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    matches!(&rule.subject, Subject::Host(named) if is_under(named))
}

pub fn names_network_host(rule: &Rule, host: &str) -> bool {
    let Subject::Network { host: named, is_wildcard } = &rule.subject else { return false };
    host.strip_suffix(named).is_some_and(|rest| if *is_wildcard { rest.ends_with('.') } else { rest.is_empty() })
}

/// Whether an allow rule opens a secret file to sandboxed commands. It has to name such files, as `read_file(.env)`
/// does and `read_file(./**)` does not.
pub fn opens_secret(rule: &Rule, path: &Path, places: &Places) -> bool {
    matches!(&rule.subject, Subject::Read(glob) if places.has_secret_name(Path::new(glob)))
        && names_path(rule, path, Touch::Read, places)
}

/// What a rule for reading names outside the workspace, which is not searched. With `**` in it, that is all of the
/// folder above.
pub fn paths_outside_workspace(rule: &Rule, places: &Places) -> Vec<PathBuf> {
    let Subject::Read(glob) = &rule.subject else { return Vec::new() };
    let (fixed, wild) = split_glob(glob);
    let top = places.resolve(fixed, &places.workspace);
    let is_too_wide = places.user_home.starts_with(&top) || places.workspace.starts_with(&top);
    match wild {
        _ if !glob.contains('/') || places.is_in_workspace(&top) => Vec::new(),
        _ if wild.is_empty() || wild.contains("**") => Vec::from_iter((!is_too_wide).then_some(top)),
        _ => glob::glob(&format!("{}/{wild}", Pattern::escape(&top.to_string_lossy())))
            .into_iter()
            .flatten()
            .flatten()
            .collect(),
    }
}

/// The folders before the first wildcard, and the rest.
fn split_glob(glob: &str) -> (&str, &str) {
    glob.split_at(
        glob.find(['*', '?', '[']).map_or(glob.len(), |wild| glob[..wild].rfind('/').map_or(0, |slash| slash + 1)),
    )
}

/// A deny rule holds in any letter case, since to some file systems that is the same file.
pub fn denies_path(rule: &Rule, path: &Path, touch: Touch, places: &Places) -> bool {
    matches_glob(rule, path, touch, places, &|text| text.to_lowercase())
}

/// A relative glob starts at the workspace; one with no slash matches at any depth. A folder takes in all under it.
pub fn names_path(rule: &Rule, path: &Path, touch: Touch, places: &Places) -> bool {
    matches_glob(rule, path, touch, places, &str::to_owned)
}

/// `fold` is applied to both sides.
fn matches_glob(rule: &Rule, path: &Path, touch: Touch, places: &Places, fold: &dyn Fn(&str) -> String) -> bool {
    let glob = match (&rule.subject, touch) {
        (Subject::Read(glob), Touch::Read) | (Subject::Write(glob), Touch::Write) => glob,
        _ => return false,
    };
    let whole = if glob.contains('/') { glob.clone() } else { format!("**/{glob}") };
    let (fixed, wild) = split_glob(&whole);
    let folded = |path: &Path| PathBuf::from(fold(&path.to_string_lossy()));
    let mut tops = vec![places.resolve(fixed, &places.workspace)];
    tops.extend(places.workspaces().filter(|_| !glob.contains('/')).cloned());
    let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
    let pattern = Pattern::new(&fold(wild));
    let matches = |below: &Path| {
        wild.is_empty()
            || pattern.as_ref().is_ok_and(|it| below.ancestors().any(|part| it.matches_path_with(part, options)))
    };
    let mut paths = [path.to_owned()].into_iter().chain(places.twin(path)).map(|path| folded(&path));
    paths.any(|path| tops.iter().any(|top| path.strip_prefix(folded(top)).is_ok_and(matches)))
}

/// An allow rule takes the command as written, variables in front included.
pub fn allows_command(rule: &Rule, command: &Simple) -> bool {
    let Subject::Command { words, is_prefix } = &rule.subject else { return false };
    let written: Vec<_> = command.assignments.iter().chain(&command.words).collect();
    (written.len() == words.len() || (*is_prefix && written.len() > words.len()))
        && words.iter().zip(written).all(|(wanted, word)| word.is_known && word.text == *wanted)
}

/// A deny rule also finds it under another path, behind variables, or with options before its subcommand;
/// and a star in it is a wildcard.
pub fn denies_command(rule: &Rule, command: &Simple) -> bool {
    let Subject::Command { words, is_prefix } = &rule.subject else { return false };
    let Some((program, wanted)) = words.split_first() else { return true };
    let is_prefix = *is_prefix || words.last().is_some_and(|last| last.ends_with('*'));
    let fits = |arguments: Vec<&str>| {
        (arguments.len() == wanted.len() || (is_prefix && arguments.len() > wanted.len()))
            && wanted.iter().zip(arguments).all(|(a, b)| danger::fits(a, b))
    };
    let is_it = program.rsplit('/').next().is_some_and(|name| danger::fits(name, &command.program()));
    allows_command(rule, command)
        || (is_it
            && (fits(command.arguments().iter().map(|word| &*word.text).collect())
                || fits(subcommands(command).collect())))
}

/// The narrowest rule that spares the person this question next time. `None` if no rule could match it.
pub fn offer_for_command(command: &Simple) -> Option<String> {
    let saved = &DANGER.saved_rules;
    let mut words: Vec<&str> = command.words.iter().map(|word| word.text.as_str()).collect();
    // `.venv/bin/python3.12` takes the same words as `python`.
    let program = command.program();
    words
        .iter_mut()
        .take(1)
        .for_each(|name| *name = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'));
    let prefix = (1..=words.len().min(2)).rev().find(|&length| saved.prefixes.contains(&words[..length].join(" ")));
    let length = match prefix {
        Some(length) => words.get(length).filter(|next| !next.starts_with(['-', '+'])).map(|_| length + 1),
        None => (!words.is_empty() && !saved.exact.has(&command.program())).then_some(1),
    };
    let kept: Vec<_> = command.assignments.iter().chain(&command.words[..length.unwrap_or(words.len())]).collect();
    let is_plain =
        |text: &str| !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "-_./=+:@,".contains(c));
    let spelled = kept.iter().map(|word| {
        if is_plain(&word.text) { word.text.clone() } else { format!("'{}'", word.text.replace('\'', r"'\''")) }
    });
    let rule =
        format!("run_shell({}{})", spelled.collect::<Vec<_>>().join(" "), if length.is_some() { ":*" } else { "" });
    (rule.len() <= 300 && !rule.contains('\n') && rule.parse().is_ok_and(|rule| allows_command(&rule, command)))
        .then_some(rule)
}

/// In the workspace, all of it. Outside, the folder that is read, or the one file that is written.
pub fn offer_for_path(path: &Path, touch: Touch, places: &Places) -> String {
    let folder = if path.is_dir() { Some(path) } else { path.parent() }
        .filter(|folder| touch == Touch::Read && !places.user_home.starts_with(folder));
    let escaped = |path: &Path| Pattern::escape(&path.to_string_lossy());
    let glob = match folder {
        _ if path.starts_with(&places.workspace) && !places.user_home.starts_with(&places.workspace) => {
            "./**".to_owned()
        }
        Some(folder) => format!("{}/**", escaped(folder)),
        None => escaped(path),
    };
    format!("{}({glob})", if touch == Touch::Read { "read_file" } else { "write_file" })
}
