//! The one way in which kongming itself runs git. These commands run outside the sandbox, so they start neither the
//! hooks nor the file monitor that a repository names.

use std::ffi::{OsStr, OsString};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::system::text::headline;

/// More output than this is dropped.
const MAX_OUTPUT_BYTES: u64 = 4 << 20;
const READ_ONLY_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error("cannot run git: {0}. Check that it is installed and that the folder exists")]
    NotStarted(#[from] io::Error),
    #[error("git took more than {} s", READ_ONLY_TIMEOUT.as_secs())]
    TimedOut,
    /// Holds the output up to the limit.
    #[error("git printed more than {} MiB", MAX_OUTPUT_BYTES >> 20)]
    TooMuchOutput(String),
    /// Holds the start of what git printed on stderr.
    #[error("{0}")]
    Failed(String),
}

/// How to run git in one folder. It can run any number of commands.
#[derive(Clone)]
pub struct Git {
    program: PathBuf,
    folder: PathBuf,
    settings: Vec<(String, String)>,
    variables: Vec<(&'static str, OsString)>,
    is_read_only: bool,
}

impl Git {
    pub fn new(folder: &Path) -> Self {
        Self {
            program: "git".into(),
            folder: folder.to_owned(),
            settings: Vec::new(),
            variables: Vec::new(),
            is_read_only: false,
        }
    }

    /// For a look at a repository that nobody vouches for. Git takes no lock, reaches no remote, sees none of our
    /// secrets in its environment, and is stopped after a time limit.
    pub fn read_only(folder: &Path) -> Self {
        Self { is_read_only: true, ..Self::new(folder) }
            .variable("GIT_OPTIONAL_LOCKS", "0")
            .variable("GIT_NO_LAZY_FETCH", "1")
            .variable("GIT_ALLOW_PROTOCOL", "none")
    }

    /// Runs this executable in place of the first git on the `PATH`.
    pub fn program(self, program: PathBuf) -> Self {
        Self { program, ..self }
    }

    /// Overrides a key of git's configuration.
    pub fn setting(mut self, key: &str, value: &str) -> Self {
        self.settings.push((key.to_owned(), value.to_owned()));
        self
    }

    pub fn variable(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    /// Returns what the command printed, without the white space at its end.
    pub fn run<A: AsRef<OsStr>>(&self, arguments: impl IntoIterator<Item = A>) -> Result<String, GitError> {
        self.run_with_input(arguments, String::new())
    }

    pub fn run_with_input<A: AsRef<OsStr>>(
        &self,
        arguments: impl IntoIterator<Item = A>,
        input: impl Into<Vec<u8>>,
    ) -> Result<String, GitError> {
        let (started, input) = (Instant::now(), input.into());
        let mut child = self.command().args(arguments).spawn()?;

        // Each pipe has a thread, because git may block on any one of them while we wait on another.
        let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (sender, receiver) = std::sync::mpsc::channel();
        std::thread::Builder::new().spawn(move || stdin.map(|mut pipe| pipe.write_all(&input)))?;
        let errors = std::thread::Builder::new().spawn(move || read_up_to_limit(stderr))?;
        std::thread::Builder::new().spawn(move || sender.send((read_up_to_limit(stdout), errors.join())))?;

        let printed = receiver.recv_timeout(if self.is_read_only { READ_ONLY_TIMEOUT } else { Duration::MAX });
        if printed.is_err() {
            let _ = child.kill();
        }
        let status = child.wait()?;
        tracing::debug!(folder = ?self.folder, %status, elapsed = ?started.elapsed(), "git ended");

        let (output, errors) = printed.map_err(|_| GitError::TimedOut)?;
        let text = String::from_utf8_lossy(&output).trim_end().to_owned();
        if output.len() as u64 >= MAX_OUTPUT_BYTES {
            Err(GitError::TooMuchOutput(text))
        } else if status.success() {
            Ok(text)
        } else {
            Err(GitError::Failed(headline(&String::from_utf8_lossy(&errors.unwrap_or_default()), 400)))
        }
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.current_dir(&self.folder).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut inherited_settings: usize = 0;
        if self.is_read_only {
            super::limited::keep_only_variables(&mut command, &["PATH", "XDG_CONFIG_HOME"]);
        } else {
            // When a git hook starts kongming, these point to that hook's repository.
            command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
            inherited_settings =
                std::env::var("GIT_CONFIG_COUNT").map_or(0, |count| count.parse::<u16>().map_or(0, usize::from));
        }
        command.envs(self.variables.iter().map(|(name, value)| (name, value)));

        // The settings travel in the environment, because `-c` cannot name a key that holds an equals sign.
        for (index, (key, value)) in (inherited_settings..).zip(&self.settings) {
            command.env(format!("GIT_CONFIG_KEY_{index}"), key).env(format!("GIT_CONFIG_VALUE_{index}"), value);
        }
        command.env("GIT_CONFIG_COUNT", (inherited_settings + self.settings.len()).to_string());
        // These use `-c`, so that they also hold for a git before 2.31, which does not read such variables.
        command.args(["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "core.quotePath=false"]);
        command
    }
}

fn read_up_to_limit(pipe: Option<impl Read>) -> Vec<u8> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        let _ = pipe.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes);
    }
    bytes
}
