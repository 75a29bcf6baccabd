//! A workspace that lasts for one trial. A suite may be a stranger's, so its commands are sandboxed too.

use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use super::Task;
use super::lenient::Text;
use crate::agent::safety;
use crate::config::{Config, SandboxMode};
use crate::system::process::{Ending, Input, OffLimits, Sandbox, Shell, Terms};

const OUTPUT_BYTES: usize = 4000;

pub struct Scratch {
    pub work: PathBuf,
    /// Beside the workspace, for what is not the agent's.
    pub aside: PathBuf,
    shell: Shell,
    sandbox: Option<(Sandbox, OffLimits)>,
    cancel: CancellationToken,
    _root: TempDir,
}

pub struct Ran {
    /// `None` if it ran out of time, or was killed.
    pub code: Option<i32>,
    pub output: String,
}

impl Scratch {
    /// With the task's files, and after its `setup`.
    pub async fn of(task: &Task, config: &Config, cancel: &CancellationToken) -> Result<Self, String> {
        let scratch = Self::new(config, cancel).map_err(|error| format!("cannot make a scratch folder: {error}"))?;
        scratch.put(task.visible_files())?;
        if let Some(setup) = &task.setup {
            let ran = scratch.run(setup, task.timeout()).await?;
            if ran.code != Some(0) {
                return Err(format!("its setup failed: {}", ran.output));
            }
        }
        Ok(scratch)
    }

    fn new(config: &Config, cancel: &CancellationToken) -> std::io::Result<Self> {
        let root = tempfile::Builder::new().prefix("kongming-eval-").tempdir()?;
        let [work, aside] = ["work", "aside"].map(|name| root.path().join(name));
        [&work, &aside].into_iter().try_for_each(std::fs::create_dir)?;
        let (work, aside, settings) = (work.canonicalize()?, aside.canonicalize()?, &config.settings);
        let own = Config { workspace: work.clone(), added_folders: Vec::new(), ..config.clone() };
        let sandbox = (settings.sandbox.mode != SandboxMode::Off).then(|| {
            (
                Sandbox::new(own.workspaces(), config.home.user.clone(), Vec::new(), safety::network(config)),
                safety::outside_projects(&own),
            )
        });
        let shell = Shell::new(config.key_variables(), OUTPUT_BYTES, settings.text.decoder);
        Ok(Self { work, aside, shell, sandbox, cancel: cancel.clone(), _root: root })
    }

    /// The agent may have left a link where a file is to go.
    pub fn put<'a>(&self, files: impl IntoIterator<Item = (&'a String, &'a Text)>) -> Result<(), String> {
        files.into_iter().try_for_each(|(name, text)| {
            let path = crate::system::fs::resolve(&self.work.join(name), &self.work, &self.work);
            if !path.starts_with(&self.work) {
                return Err(format!("{name} leads out of the workspace"));
            }
            write(&path, text).map_err(|error| format!("cannot write {name}: {error}"))
        })
    }

    /// Commands find it in `$KONGMING_ANSWER_FILE`.
    pub fn keep_answer(&self, text: &str) -> Result<(), String> {
        write(&self.aside.join("answer"), text).map_err(|error| format!("cannot keep the answer: {error}"))
    }

    pub async fn run(&self, line: &str, limit: Duration) -> Result<Ran, String> {
        let path = |path: &Path| path.display().to_string();
        let variables = [
            ("KONGMING_ANSWER_FILE", path(&self.aside.join("answer"))),
            ("GIT_CEILING_DIRECTORIES", path(self.work.parent().unwrap_or(&self.work))),
            ("PYTHONPATH", path(&self.work)),
            ("PYTHONDONTWRITEBYTECODE", "1".to_owned()),
        ];
        let variables = variables.map(|(name, value)| (name.to_owned(), value));
        let terms =
            self.sandbox.as_ref().map(|(sandbox, off_limits)| Terms::with_any_host(sandbox, off_limits.clone()));
        let job = self.shell.start_with(line, &self.work, Input::Closed, terms, &variables);
        let job = job.map_err(|error| format!("cannot start a command: {error}"))?;
        let ended = self.cancel.run_until_cancelled(tokio::time::timeout(limit, job.wait())).await;
        job.stop().await;
        let output = job.output().take();
        Ok(match ended {
            Some(Ok(Ending::Exited(code))) => Ran { code: Some(code), output },
            Some(Err(_)) => Ran { code: None, output: format!("{output}\nIt took over {} s.", limit.as_secs()) },
            _ => Ran { code: None, output },
        })
    }
}

/// A new file in place of whatever is there, which may be a pipe or a hard link.
fn write(path: &Path, text: &str) -> std::io::Result<()> {
    path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    let _ = std::fs::remove_file(path);
    std::io::Write::write_all(&mut std::fs::File::create_new(path)?, text.as_bytes())
}
