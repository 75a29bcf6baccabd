//! Starts a command's shell and waits for it. The shell is our own child, or the child of a subreaper that reports
//! its status to us.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::process::ExitStatus;

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{Child, Command};

use crate::system::platform::{self, tree};

/// A program to start in a session of its own. Such a session has no terminal, so a password prompt fails at once.
pub struct Invocation {
    /// The program's path comes first.
    pub argv: Vec<OsString>,
    pub cwd: PathBuf,
    /// The whole environment. Nothing else is inherited.
    pub environment: BTreeMap<OsString, OsString>,
    pub input: platform::ChildEnd,
    /// Takes both stdout and stderr, because one pipe keeps their order.
    pub output: platform::ChildEnd,
    /// Whether `input` is a pseudo-terminal, which then becomes the session's controlling terminal.
    pub has_terminal: bool,
}

impl Invocation {
    pub fn set<V: Into<OsString>>(&mut self, variables: impl IntoIterator<Item = (impl Into<OsString>, V)>) {
        for (name, value) in variables {
            self.environment.insert(platform::variable_name(&name.into()).into_owned(), value.into());
        }
    }

    pub fn unset(&mut self, names: &[impl AsRef<std::ffi::OsStr>]) {
        for name in names {
            self.environment.remove(&*platform::variable_name(name.as_ref()));
        }
    }

    pub fn spawn(self) -> io::Result<Process> {
        let (program, arguments) = self.argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let mut command = platform::shell_command(program, arguments);
        command.current_dir(self.cwd).env_clear().envs(self.environment);
        command.stdin(self.input).stdout(self.output.try_clone()?).stderr(self.output);
        tree::isolate(&mut command);
        if self.has_terminal {
            tree::give_terminal(&mut command);
        }
        let child = Command::from(command).spawn()?;
        Ok(Process { id: child.id().unwrap_or_default(), source: Source::Child(Box::new(child)) })
    }
}

pub struct Process {
    /// It is also the id of the command's process group.
    pub id: u32,
    source: Source,
}

enum Source {
    Child(Box<Child>),
    /// The subreaper sends the shell's status, and closes the stream when it ends.
    Reports(Box<dyn AsyncRead + Unpin + Send + Sync>),
}

impl Process {
    pub fn reported(id: u32, reports: impl AsyncRead + Unpin + Send + Sync + 'static) -> Self {
        Self { id, source: Source::Reports(Box::new(reports)) }
    }

    /// Waits for the shell. It can be cancelled without loss, since the status is written in one piece.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        match &mut self.source {
            Source::Child(child) => child.wait().await,
            Source::Reports(reports) => {
                let mut status = [0; 4];
                reports.read_exact(&mut status).await?;
                Ok(platform::status_from_raw(i32::from_ne_bytes(status)))
            }
        }
    }

    /// With a subreaper, this waits for all that the shell has left running.
    pub async fn wait_for_descendants(&mut self) {
        if let Source::Reports(reports) = &mut self.source {
            let _ = reports.read_to_end(&mut Vec::new()).await;
        }
    }
}
