//! What the gate asks of git. These run outside the sandbox, so they only read, and start no program of a project's.

use std::path::Path;

use super::guard::subcommands;
use super::places::Places;
use super::shell::{Script, Simple};
use crate::system::fs::AGENT_SETTINGS;
use crate::system::process::Git;

const MAX_REVISIONS: usize = 4;

/// A git in the workspace is passed over, because a command of the model could have put it there.
fn git(folder: &Path, places: &Places) -> Option<Git> {
    let program = which::which_all("git").ok()?.find(|path| !places.is_in_workspace(path))?;
    Some(Git::read_only(folder).program(program))
}

/// Whether the repository holds the present content of each file. Unlike an entry in the index, that cannot be
/// forged by a command that has not read the file.
pub fn holds(workspace: &Path, files: &[&Path], places: &Places) -> Option<Vec<bool>> {
    files.first()?;
    let git = git(workspace, places)?;
    let hash = ["hash-object", "--no-filters", "--"].map(Path::new);
    let digests = git.run(hash.iter().chain(files)).ok()?;
    let found = git.run_with_input(["cat-file", "--batch-check"], digests).ok()?;
    Some(found.lines().map(|line| line.contains(" blob ")).collect())
}

/// An agent's settings file that a git command of this line would change. In the sandbox git would stop half-way.
pub fn changed_setting(script: &Script, places: &Places) -> Option<String> {
    let commands = script.commands.iter().filter(|command| command.program() == "git");
    commands.flat_map(queries).find_map(|query| {
        let arguments = query.iter().map(String::as_str).chain(["--"]).chain(AGENT_SETTINGS);
        let listed = git(&places.workspace, places)?.run(arguments).ok()?;
        listed.lines().next().map(str::to_owned)
    })
}

/// The git commands that list the files which this one would change.
fn queries(command: &Simple) -> Vec<Vec<String>> {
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
            let untracked = ["ls-files", "--others", "--exclude-standard"].map(str::to_owned).into();
            [diff(&["HEAD"])].into_iter().chain(takes_untracked.then_some(untracked)).collect()
        }
        _ => Vec::new(),
    }
}
