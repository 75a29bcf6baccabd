//! A workspace that lasts for one trial. A suite may come from an untrusted source, so its commands are sandboxed too.

use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use super::Task;
use super::lenient::Text;
use crate::agent::safety;
use crate::config::{Config, SandboxMode};
use crate::system::fs::RealPath;
use crate::system::process::{Ending, Input, OffLimits, Sandbox, SandboxPolicy, Shell};

const OUTPUT_BYTES: usize = 4000;

pub struct Scratch {
    pub work: PathBuf,
    /// A folder next to the workspace, for files that do not belong to the agent.
    pub support: PathBuf,
    shell: Shell,
    sandbox: Option<(Sandbox, OffLimits)>,
    cancel: CancellationToken,
    _root: TempDir,
}

pub struct CommandResult {
    /// `None` if the command ran out of time or was killed.
    pub code: Option<i32>,
    pub output: String,
}

impl Scratch {
    /// Creates a workspace with the task's files, and runs the task's `setup` in it.
    pub async fn of(task: &Task, config: &Config, cancel: &CancellationToken) -> Result<Self, String> {
        let scratch = Self::new(config, cancel).map_err(|error| format!("cannot make a scratch folder: {error}"))?;
        scratch.write_files(task.visible_files())?;
        if let Some(setup) = &task.setup {
            let result = scratch.run(setup, task.timeout()).await?;
            if result.code != Some(0) {
                return Err(format!("its setup failed: {}", result.output));
            }
        }
        Ok(scratch)
    }

    fn new(config: &Config, cancel: &CancellationToken) -> std::io::Result<Self> {
        let root = tempfile::Builder::new().prefix("kongming-eval-").tempdir()?;
        let [work, support] = ["work", "aside"].map(|name| root.path().join(name));
        std::fs::create_dir(&work)?;
        std::fs::create_dir(&support)?;
        let work = work.real_path()?;
        let support = support.real_path()?;
        let settings = &config.settings;
        let own = Config { workspace: work.clone(), added_folders: Vec::new(), ..config.clone() };
        let sandbox = (settings.sandbox.mode != SandboxMode::Off).then(|| {
            (
                Sandbox::new(own.workspaces(), config.home.user.clone(), Vec::new(), safety::network(config)),
                safety::outside_projects(&own),
            )
        });
        let shell = Shell::new(config.key_variables(), OUTPUT_BYTES, settings.text.decoder);
        Ok(Self { work, support, shell, sandbox, cancel: cancel.clone(), _root: root })
    }

    /// Writes files into the workspace. Paths are resolved first, because the agent may have left a link where a file
    /// is to go.
    pub fn write_files<'a>(&self, files: impl IntoIterator<Item = (&'a String, &'a Text)>) -> Result<(), String> {
        for (name, text) in files {
            let path = crate::system::fs::resolve(&self.work.join(name), &self.work, &self.work);
            if !path.starts_with(&self.work) {
                return Err(format!("{name} leads out of the workspace"));
            }
            write(&path, text).map_err(|error| format!("cannot write {name}: {error}"))?;
        }
        Ok(())
    }

    /// Makes the workspace a git repository that holds its files, unless the task's set-up has made it one.
    pub async fn commit_files(&self) -> Result<(), String> {
        let identity = "-c user.name=kongming -c user.email=kongming@localhost";
        let line = format!(
            "test -d .git || {{ git init -q && git add -A && git {identity} commit -q --no-verify --no-gpg-sign --allow-empty -m start; }}"
        );
        let result = self.run(&line, Duration::from_secs(60)).await?;
        if result.code == Some(0) { Ok(()) } else { Err(format!("cannot make a git repository: {}", result.output)) }
    }

    /// Saves the answer where commands find it, in `$KONGMING_ANSWER_FILE`.
    pub fn save_answer(&self, text: &str) -> Result<(), String> {
        write(&self.support.join("answer"), text).map_err(|error| format!("cannot keep the answer: {error}"))
    }

    pub async fn run(&self, line: &str, limit: Duration) -> Result<CommandResult, String> {
        let path = |path: &Path| path.display().to_string();
        let variables = [
            ("KONGMING_ANSWER_FILE", path(&self.support.join("answer"))),
            ("GIT_CEILING_DIRECTORIES", path(self.work.parent().unwrap_or(&self.work))),
            ("PYTHONPATH", path(&self.work)),
            ("PYTHONDONTWRITEBYTECODE", "1".to_owned()),
        ];
        let variables = variables.map(|(name, value)| (name.to_owned(), value));
        let terms = self
            .sandbox
            .as_ref()
            .map(|(sandbox, off_limits)| SandboxPolicy::with_any_host(sandbox, off_limits.clone()));
        let job = self.shell.start_with(line, &self.work, Input::Closed, terms, &variables);
        let job = job.map_err(|error| format!("cannot start a command: {error}"))?;
        let ended = self.cancel.run_until_cancelled(tokio::time::timeout(limit, job.wait())).await;
        job.stop().await;
        let output = job.output().take();
        Ok(match ended {
            Some(Ok(Ending::Exited(code))) => CommandResult { code: Some(code), output },
            Some(Err(_)) => {
                CommandResult { code: None, output: format!("{output}\nIt took over {} s.", limit.as_secs()) }
            }
            _ => CommandResult { code: None, output },
        })
    }
}

/// Removes whatever is at the path and creates a new file, because the old one may be a pipe or a hard link.
fn write(path: &Path, text: &str) -> std::io::Result<()> {
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder)?;
    }
    let _ = std::fs::remove_file(path);
    std::io::Write::write_all(&mut std::fs::File::create_new(path)?, text.as_bytes())
}
