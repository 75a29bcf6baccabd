//! A repository's conflicts and its uncommitted and unpushed work. Git takes no lock here, reaches no remote, and
//! runs no program that a repository names.

use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use super::finding::{Cause, Finding, some_of};
use super::source::Source;
use crate::system::text::headline;

const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_OUTPUT: u64 = 4 << 20;

pub fn findings(source: &Source, since_ms: u64) -> Result<Vec<Finding>, String> {
    let (root, is_wanted) = (crate::system::fs::workspace(&source.path), source.filter()?);
    let mut git = Git { root: &root, overrides: Vec::new() };
    git.set("core.fsmonitor", "false");
    git.set("core.hooksPath", "/dev/null");
    let keys = git.run(&["config", "--list", "--name-only", "-z"])?;
    // `status` pipes a file that was touched through its filter.
    for key in keys.split('\0').filter(|key| key.starts_with("filter.")) {
        if key.contains(char::REPLACEMENT_CHARACTER) {
            return Err("a git filter's name is not UTF-8, so it cannot be switched off. Rename it.".to_owned());
        }
        git.set(key, if key.ends_with(".required") { "false" } else { "" });
    }
    let status = git.run(&["status", "--porcelain", "-z", "--no-renames", "-unormal", "--ignore-submodules=dirty"])?;
    let changes = status.split('\0').filter_map(|entry| Some((entry.get(..2)?, entry.get(3..)?)));
    let (conflicts, edits): (Vec<_>, Vec<_>) = changes
        .filter(|(_, path)| is_wanted(Path::new(path)))
        .partition(|(code, _)| code.contains('U') || matches!(*code, "AA" | "DD"));

    let (place, branch) = (root.display().to_string(), crate::system::fs::branch(&root).unwrap_or_default());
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
            found.push(finding(cause, format!("{} ({branch})", some_of(&names)), evidence));
        }
    }
    if keys.split('\0').any(|key| key.starts_with("remote.") && key.ends_with(".url")) {
        let commits = git.log(&["-200", "--format=%h %s (%S)", "--branches", "--not", "--remotes"])?;
        if let Some(latest) = commits.first() {
            let more = if commits.len() > 1 { format!(" +{}", commits.len() - 1) } else { String::new() };
            found.push(finding(Cause::Unpushed, format!("{latest}{more}"), commits));
        }
    }
    if let Some(latest) = git.log(&["-1", "--format=%ct %h %s", "--branches"])?.pop()
        && let Some((seconds, commit)) = latest.split_once(' ')
        && let Some(at_ms) = seconds.parse().ok().map(|n: u64| n.saturating_mul(1000)).filter(|&ms| ms >= since_ms)
    {
        found.push(Finding { at_ms, ..finding(Cause::Activity, format!("git: {commit}"), Vec::new()) });
    }
    Ok(found)
}

struct Git<'a> {
    root: &'a Path,
    overrides: Vec<(String, &'static str)>,
}

impl Git<'_> {
    fn set(&mut self, key: &str, value: &'static str) {
        self.overrides.push((key.to_owned(), value));
    }

    fn log(&self, arguments: &[&str]) -> Result<Vec<String>, String> {
        let text = self.run(&[&["log", "--no-show-signature", "--no-color"], arguments].concat())?;
        Ok(text.lines().map(str::to_owned).collect())
    }

    fn command(&self) -> Command {
        let mut command = Command::new("git");
        let kept =
            ["PATH", "HOME", "XDG_CONFIG_HOME"].into_iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
        command.env_clear().envs(kept).current_dir(self.root);
        command.envs([("GIT_OPTIONAL_LOCKS", "0"), ("GIT_NO_LAZY_FETCH", "1"), ("GIT_ALLOW_PROTOCOL", "none")]);
        command.env("GIT_CEILING_DIRECTORIES", self.root.parent().unwrap_or(self.root));
        // `-c` cannot name a key that holds an equals sign.
        command.env("GIT_CONFIG_COUNT", self.overrides.len().to_string());
        for (index, (key, value)) in self.overrides.iter().enumerate() {
            command.env(format!("GIT_CONFIG_KEY_{index}"), key).env(format!("GIT_CONFIG_VALUE_{index}"), value);
        }
        command.args(["-c", "core.fsmonitor=false"]).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn run(&self, arguments: &[&str]) -> Result<String, String> {
        let cannot = |error| format!("cannot run git: {error}. Check that it is installed and the path is a folder.");
        let mut child = self.command().args(arguments).spawn().map_err(cannot)?;
        let (out, err, (sender, receiver)) = (child.stdout.take(), child.stderr.take(), std::sync::mpsc::channel());
        let _reader = std::thread::Builder::new().spawn(move || sender.send((drain(out), drain(err))));
        let printed = receiver.recv_timeout(TIMEOUT);
        if printed.is_err() {
            let _ = child.kill();
        }
        let status = child.wait().map_err(cannot)?;
        match printed {
            Err(_) => Err(format!("git took more than {} s. It is tried again at the next scan.", TIMEOUT.as_secs())),
            Ok((out, _)) if status.success() => Ok(out),
            Ok((out, _)) if out.len() as u64 >= MAX_OUTPUT && arguments.first() == Some(&"status") => Ok(out),
            Ok((_, err)) => Err(format!("{}. Check the repository with git status.", headline(&err, 200))),
        }
    }
}

fn drain(pipe: Option<impl Read>) -> String {
    let mut bytes = Vec::new();
    let _ = pipe.map(|pipe| pipe.take(MAX_OUTPUT).read_to_end(&mut bytes));
    String::from_utf8_lossy(&bytes).into_owned()
}
