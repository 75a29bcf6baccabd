//! A repository's conflicts and its uncommitted and unpushed work. Git takes no lock here, reaches no remote, and
//! runs no program that a repository names.

use std::path::Path;

use super::finding::{Cause, Finding, abbreviate_list};
use super::source::Source;
use crate::system::process::{Git, GitError};

pub fn findings(source: &Source, since_ms: u64) -> Result<Vec<Finding>, String> {
    let root = crate::system::fs::workspace(&source.path);
    let is_wanted = source.filter()?;
    let git = Git::read_only(&root).variable("GIT_CEILING_DIRECTORIES", root.parent().unwrap_or(&root));
    let config_keys = git.run(["config", "--list", "--name-only", "-z"]).map_err(explain)?;
    let git = without_filters(git, &config_keys)?;

    let status = status(&git)?;
    let changes = status.split('\0').filter_map(|entry| Some((entry.get(..2)?, entry.get(3..)?)));
    let (conflicts, edits): (Vec<_>, Vec<_>) = changes
        .filter(|(_, path)| is_wanted(Path::new(path)))
        .partition(|(code, _)| code.contains('U') || matches!(*code, "AA" | "DD"));

    let place = root.display().to_string();
    let branch = crate::system::fs::branch(&root).unwrap_or_default();
    let finding = |cause, subject, evidence| Finding {
        cause,
        subject,
        evidence,
        place: place.clone(),
        project: place.clone(),
        ..Finding::default()
    };

    let mut found = Vec::new();
    for (cause, files) in [(Cause::Conflict, conflicts), (Cause::Uncommitted, edits)] {
        if !files.is_empty() {
            let names: Vec<String> = files.iter().map(|(_, path)| (*path).to_owned()).collect();
            let evidence = files.iter().map(|(code, path)| format!("{code} {path}")).collect();
            found.push(finding(cause, format!("{} ({branch})", abbreviate_list(&names)), evidence));
        }
    }

    let has_remote = config_keys.split('\0').any(|key| key.starts_with("remote.") && key.ends_with(".url"));
    if has_remote {
        let commits = log(&git, &["-200", "--format=%h %s (%S)", "--branches", "--not", "--remotes"])?;
        if let Some(latest) = commits.first() {
            let more = if commits.len() > 1 { format!(" +{}", commits.len() - 1) } else { String::new() };
            found.push(finding(Cause::Unpushed, format!("{latest}{more}"), commits));
        }
    }

    if let Some(latest) = log(&git, &["-1", "--format=%ct %h %s", "--branches"])?.pop()
        && let Some((seconds, commit)) = latest.split_once(' ')
        && let Ok(seconds) = seconds.parse::<u64>()
    {
        let at_ms = seconds.saturating_mul(1000);
        if at_ms >= since_ms {
            found.push(Finding { at_ms, ..finding(Cause::Activity, format!("git: {commit}"), Vec::new()) });
        }
    }
    Ok(found)
}

/// Switches off every filter, because `git status` would run a filter's program on any file that was touched.
fn without_filters(mut git: Git, config_keys: &str) -> Result<Git, String> {
    for key in config_keys.split('\0').filter(|key| key.starts_with("filter.")) {
        if key.contains(char::REPLACEMENT_CHARACTER) {
            return Err("a git filter's name is not UTF-8, so it cannot be switched off. Rename it.".to_owned());
        }
        git = git.setting(key, if key.ends_with(".required") { "false" } else { "" });
    }
    Ok(git)
}

fn status(git: &Git) -> Result<String, String> {
    match git.run(["status", "--porcelain", "-z", "--no-renames", "-unormal", "--ignore-submodules=dirty"]) {
        // The first files of a very long list say enough.
        Ok(status) | Err(GitError::TooMuchOutput(status)) => Ok(status),
        Err(error) => Err(explain(error)),
    }
}

fn log(git: &Git, arguments: &[&str]) -> Result<Vec<String>, String> {
    let text = git.run(["log", "--no-show-signature", "--no-color"].iter().chain(arguments)).map_err(explain)?;
    Ok(text.lines().map(str::to_owned).collect())
}

fn explain(error: GitError) -> String {
    match error {
        GitError::NotStarted(_) => format!("{error}."),
        GitError::TimedOut => format!("{error}. It is tried again at the next scan."),
        GitError::Failed(_) | GitError::TooMuchOutput(_) => format!("{error}. Check the repository with git status."),
    }
}
