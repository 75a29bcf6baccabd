//! The questions that the gate asks git. Git runs outside the sandbox here, so it only reads, and starts none of the
//! project's programs.

use std::path::Path;

use super::guard::subcommands;
use super::places::Places;
use super::shell::{Script, SimpleCommand};
use crate::system::fs::AGENT_SETTINGS;
use crate::system::process::Git;

const MAX_REVISIONS: usize = 4;

/// A git executable in the workspace is skipped, because one of the model's commands could have put it there.
fn git(folder: &Path, places: &Places) -> Option<Git> {
    let program = which::which_all("git").ok()?.find(|path| !places.is_in_workspace(path))?;
    Some(Git::read_only(folder).program(program))
}

/// Says for each file whether the repository holds its present content. A command can forge an entry in the index,
/// but it cannot store content that it has not read.
pub fn has_contents(workspace: &Path, files: &[&Path], places: &Places) -> Option<Vec<bool>> {
    if files.is_empty() {
        return None;
    }
    let git = git(workspace, places)?;
    let hash = ["hash-object", "--no-filters", "--"].map(Path::new);
    let digests = git.run(hash.iter().chain(files)).ok()?;
    let found = git.run_with_input(["cat-file", "--batch-check"], digests).ok()?;
    Some(found.lines().map(|line| line.contains(" blob ")).collect())
}

/// Finds an agent's settings file that a git command of this line would change. The sandbox protects those files, so
/// git would stop half-way in it.
pub fn changed_setting(script: &Script, places: &Places) -> Option<String> {
    let commands = script.commands.iter().filter(|command| command.program() == "git");
    commands.flat_map(queries).find_map(|query| {
        let arguments = query.iter().map(String::as_str).chain(["--"]).chain(AGENT_SETTINGS);
        let listed = git(&places.workspace, places)?.run(arguments).ok()?;
        listed.lines().next().map(str::to_owned)
    })
}

/// The git commands that list the files which this one would change.
fn queries(command: &SimpleCommand) -> Vec<Vec<String>> {
    let words: Vec<&str> = subcommands(command).take(MAX_REVISIONS + 1).collect();
    let diff =
        |revisions: &[&str]| ["diff", "--name-only"].iter().chain(revisions).map(|it| (*it).to_owned()).collect();
    match words[..] {
        // A branch that exists only on the remote is checked out by its bare name.
        ["checkout" | "switch" | "rebase", ref named @ ..] => {
            named.iter().flat_map(|name| [diff(&["HEAD", name]), diff(&["HEAD", &format!("origin/{name}")])]).collect()
        }
        ["merge", ref named @ ..] => named.iter().map(|name| diff(&[&format!("HEAD...{name}")])).collect(),
        ["pull", ..] => vec![diff(&["HEAD...@{upstream}"])],
        ["cherry-pick" | "revert", ref named @ ..] => named.iter().map(|name| diff(&[&format!("{name}^!")])).collect(),
        ["stash", "pop" | "apply", ..] => vec![diff(&["stash^", "stash"])],
        ["stash"] | ["stash", "push" | "save", ..] => {
            let takes_untracked = command.has_option(|option| ["-u", "--include-untracked"].contains(&option));
            let mut queries = vec![diff(&["HEAD"])];
            if takes_untracked {
                queries.push(["ls-files", "--others", "--exclude-standard"].map(str::to_owned).into());
            }
            queries
        }
        _ => Vec::new(),
    }
}
