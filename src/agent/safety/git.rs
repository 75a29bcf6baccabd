//! What the gate asks of git. These run outside the sandbox, so they only read, and start no program of a project's.

use std::path::Path;
use std::process::{Command, Stdio};

use super::guard::subcommands;
use super::places::Places;
use super::shell::{Script, Simple};
use crate::system::fs::AGENT_SETTINGS;

const MAX_REVISIONS: usize = 4;

fn git(workspace: &Path, places: &Places) -> Option<Command> {
    let mut git = Command::new(which::which_all("git").ok()?.find(|path| !places.is_in_workspace(path))?);
    git.current_dir(workspace).args([
        "--no-optional-locks",
        "-c",
        "core.fsmonitor=false",
        "-c",
        "protocol.allow=never",
    ]);
    git.stdin(Stdio::null()).stderr(Stdio::null());
    Some(git)
}

/// Whether the repository holds the present content of each file. Unlike an entry in the index, that cannot be
/// forged by a command that has not read the file.
pub fn holds(workspace: &Path, files: &[&Path], places: &Places) -> Option<Vec<bool>> {
    files.first()?;
    let mut hashing = git(workspace, places)?;
    let mut digests =
        hashing.args(["hash-object", "--no-filters", "--"]).args(files).stdout(Stdio::piped()).spawn().ok()?;
    let found = git(workspace, places)?.args(["cat-file", "--batch-check"]).stdin(digests.stdout.take()?).output();
    digests.wait().ok()?;
    Some(String::from_utf8(found.ok()?.stdout).ok()?.lines().map(|line| line.contains(" blob ")).collect())
}

/// An agent's settings file that a git command of this line would change. In the sandbox git would stop half-way.
pub fn changed_setting(script: &Script, places: &Places) -> Option<String> {
    let commands = script.commands.iter().filter(|command| command.program() == "git");
    commands.flat_map(queries).find_map(|query| {
        let mut git = git(&places.workspace, places)?;
        let listed = git.args(query).arg("--").args(AGENT_SETTINGS).output().ok()?.stdout;
        Some(String::from_utf8_lossy(&listed).lines().next()?.to_owned())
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
