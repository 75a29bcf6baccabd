//! Matches allow and deny rules against calls, and suggests a rule for a call.

use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};

use super::danger::{self, DANGER};
use super::guard::{FileAccess, subcommands};
use super::places::Places;
use super::shell::SimpleCommand;
use crate::config::{Rule, Subject};
use crate::system::platform;

pub fn names_tool(rule: &Rule, tool: &str) -> bool {
    let Subject::Tool { name, is_prefix } = &rule.subject else { return false };
    tool.eq_ignore_ascii_case(name) || (*is_prefix && tool.to_lowercase().starts_with(name))
}

pub fn names_host(rule: &Rule, host: &str) -> bool {
    let is_under = |named: &String| host.strip_suffix(named).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    matches!(&rule.subject, Subject::Host(named) | Subject::Domain { host: named, .. } if is_under(named))
}

/// A rule in Claude Code's form allows no more than it does there.
pub fn allows_host(rule: &Rule, host: &str) -> bool {
    let is_too_wide =
        matches!(&rule.subject, Subject::Domain { host: named, is_wildcard } if (host == named) == *is_wildcard);
    names_host(rule, host) && !is_too_wide
}

/// Whether an allow rule opens a secret file to sandboxed commands. It has to name such files, as `read_file(.env)`
/// does and `read_file(./**)` does not.
pub fn opens_secret(rule: &Rule, path: &Path, places: &Places) -> bool {
    matches!(&rule.subject, Subject::Read(glob) if places.has_secret_name(Path::new(glob)))
        && names_path(rule, path, FileAccess::Read, places)
}

/// The paths that a rule for reading names outside the workspace, where nothing is searched. A glob with `**` stands
/// for the whole folder before its first wildcard.
pub fn paths_outside_workspace(rule: &Rule, places: &Places) -> Vec<PathBuf> {
    let Subject::Read(glob) = &rule.subject else { return Vec::new() };
    let (fixed, wild) = split_glob(glob);
    let top = places.resolve(fixed, &places.workspace);
    if !glob.contains('/') || places.is_in_workspace(&top) {
        return Vec::new();
    }

    if wild.is_empty() || wild.contains("**") {
        let is_too_wide = places.user_home.starts_with(&top) || places.workspace.starts_with(&top);
        return if is_too_wide { Vec::new() } else { vec![top] };
    }
    match glob::glob(&format!("{}/{wild}", Pattern::escape(&top.to_string_lossy()))) {
        Ok(paths) => paths.flatten().collect(),
        Err(_) => Vec::new(),
    }
}

/// Splits a glob into the folders before its first wildcard, and the rest.
fn split_glob(glob: &str) -> (&str, &str) {
    let Some(wildcard) = glob.find(['*', '?', '[']) else { return (glob, "") };
    let fixed_length = glob[..wildcard].rfind('/').map_or(0, |slash| slash + 1);
    glob.split_at(fixed_length)
}

/// A deny rule holds in any letter case, since to some file systems that is the same file.
pub fn denies_path(rule: &Rule, path: &Path, file_access: FileAccess, places: &Places) -> bool {
    matches_glob(rule, path, file_access, places, &|text| text.to_lowercase())
}

/// A relative glob starts at the workspace, and one with no slash matches at any depth. A match of a folder covers
/// everything under it.
pub fn names_path(rule: &Rule, path: &Path, file_access: FileAccess, places: &Places) -> bool {
    let fold = if platform::IS_WINDOWS { str::to_lowercase } else { str::to_owned };
    matches_glob(rule, path, file_access, places, &fold)
}

/// `fold` normalises the letter case of both the glob and the path.
fn matches_glob(
    rule: &Rule,
    path: &Path,
    file_access: FileAccess,
    places: &Places,
    fold: &dyn Fn(&str) -> String,
) -> bool {
    let glob = match (&rule.subject, file_access) {
        (Subject::Read(glob), FileAccess::Read) | (Subject::Write(glob), FileAccess::Write) => glob,
        _ => return false,
    };
    let whole = if glob.contains('/') { glob.clone() } else { format!("**/{glob}") };
    let (fixed, wild) = split_glob(&whole);
    let folded = |path: &Path| PathBuf::from(fold(&path.to_string_lossy()));
    let mut tops = vec![places.resolve(fixed, &places.workspace)];
    if !glob.contains('/') {
        tops.extend(places.workspaces().cloned());
    }

    let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
    let pattern = Pattern::new(&fold(wild));
    let matches = |below: &Path| {
        wild.is_empty()
            || pattern.as_ref().is_ok_and(|it| below.ancestors().any(|part| it.matches_path_with(part, options)))
    };
    let mut paths = [path.to_owned()].into_iter().chain(places.worktree_counterpart(path)).map(|path| folded(&path));
    paths.any(|path| tops.iter().any(|top| path.strip_prefix(folded(top)).is_ok_and(matches)))
}

/// An allow rule matches the command only as it is written, including any variable assignments before it.
pub fn allows_command(rule: &Rule, command: &SimpleCommand) -> bool {
    let Subject::Command { words, is_prefix } = &rule.subject else { return false };
    let written: Vec<_> = command.assignments.iter().chain(&command.words).collect();
    (written.len() == words.len() || (*is_prefix && written.len() > words.len()))
        && words.iter().zip(written).all(|(wanted, word)| word.is_known && word.text == *wanted)
}

/// A deny rule also matches the program under another path, after variable assignments, or with options before its
/// subcommand. A star in the rule is a wildcard, and may span several words.
pub fn denies_command(rule: &Rule, command: &SimpleCommand) -> bool {
    let Subject::Command { words, is_prefix } = &rule.subject else { return false };
    let Some((program, wanted)) = words.split_first() else { return true };
    let is_prefix = *is_prefix || words.last().is_some_and(|last| last.ends_with('*'));
    let matches_arguments = |arguments: Vec<&str>| {
        (arguments.len() == wanted.len() || (is_prefix && arguments.len() > wanted.len()))
            && wanted.iter().zip(arguments).all(|(pattern, argument)| danger::matches_pattern(pattern, argument))
    };
    let is_same_program = danger::matches_pattern(platform::program_name(program), &command.program());
    let spans_words = || {
        let pattern = regex::escape(&words.join(" ")).replace(r"\*", ".*");
        let by_name =
            command.arguments().iter().fold(command.program().to_string(), |line, word| line + " " + &word.text);
        let as_written =
            command.assignments.iter().chain(&command.words).map(|word| &*word.text).collect::<Vec<_>>().join(" ");
        let whole = regex::Regex::new(&format!("(?s)^{pattern}{}", if is_prefix { "( |$)" } else { "$" }));
        whole.is_ok_and(|whole| whole.is_match(&by_name) || whole.is_match(&as_written))
    };
    allows_command(rule, command)
        || (words.iter().any(|word| word.contains('*'))
            && (is_same_program || program.contains(['*', '=']))
            && spans_words())
        || (is_same_program
            && (matches_arguments(command.arguments().iter().map(|word| &*word.text).collect())
                || matches_arguments(subcommands(command).collect())))
}

/// The narrowest rule that spares the user this question next time. `None` if no rule could match it.
pub fn suggest_for_command(command: &SimpleCommand) -> Option<String> {
    let prefix_length = rule_prefix_length(command);
    let words = &command.words[..prefix_length.unwrap_or(command.words.len())];
    let quoted: Vec<String> = command.assignments.iter().chain(words).map(|word| quote(&word.text)).collect();
    let wildcard = if prefix_length.is_some() { ":*" } else { "" };
    let rule = format!("run_shell({}{wildcard})", quoted.join(" "));

    let is_usable =
        rule.len() <= 300 && !rule.contains('\n') && rule.parse().is_ok_and(|rule| allows_command(&rule, command));
    is_usable.then_some(rule)
}

/// How many of the command's words a suggested rule has before its `:*`. `None` if it has to hold the whole command.
fn rule_prefix_length(command: &SimpleCommand) -> Option<usize> {
    let saved = &DANGER.saved_rules;
    let mut words: Vec<&str> = command.words.iter().map(|word| word.text.as_str()).collect();
    // `.venv/bin/python3.12` takes the same words as `python`.
    let program = command.program();
    if let Some(name) = words.first_mut() {
        *name = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    }

    let prefix = (1..=words.len().min(2)).rev().find(|&length| saved.prefixes.contains(&words[..length].join(" ")));
    match prefix {
        Some(length) => {
            let subcommand = words.get(length)?;
            if subcommand.starts_with(['-', '+']) { None } else { Some(length + 1) }
        }
        None if words.is_empty() || saved.exact.has(&program) => None,
        None => Some(1),
    }
}

fn quote(text: &str) -> String {
    let is_plain = !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "-_./=+:@,".contains(c));
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

/// Inside the workspace, the rule covers all of it. Outside, it covers the folder that is read or the one file that is
/// written.
pub fn suggest_for_path(path: &Path, file_access: FileAccess, places: &Places) -> String {
    let folder = if path.is_dir() { Some(path) } else { path.parent() };
    let escaped = |path: &Path| Pattern::escape(&crate::system::fs::with_slashes(path));
    let glob = if path.starts_with(&places.workspace) && !places.user_home.starts_with(&places.workspace) {
        "./**".to_owned()
    } else if let Some(folder) = folder
        && file_access == FileAccess::Read
        && !places.user_home.starts_with(folder)
    {
        format!("{}/**", escaped(folder))
    } else {
        escaped(path)
    };
    format!("{}({glob})", if file_access == FileAccess::Read { "read_file" } else { "write_file" })
}
