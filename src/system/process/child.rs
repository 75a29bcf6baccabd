//! The shell of a command: our own child, or the child of a subreaper of ours that reports on it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitStatus;

use tokio::io::AsyncReadExt;
use tokio::net::UnixStream;
use tokio::process::{Child, Command};

/// A program to start in a session of its own. That has no terminal, so a password prompt fails at once.
pub struct Invocation {
    /// The program's path comes first.
    pub words: Vec<OsString>,
    pub cwd: PathBuf,
    /// All of its variables.
    pub environment: BTreeMap<OsString, OsString>,
    pub input: OwnedFd,
    /// One pipe for both streams keeps their order.
    pub output: OwnedFd,
}

impl Invocation {
    pub fn set<V: Into<OsString>>(&mut self, variables: impl IntoIterator<Item = (impl Into<OsString>, V)>) {
        self.environment.extend(variables.into_iter().map(|(name, value)| (name.into(), value.into())));
    }

    pub fn unset(&mut self, names: &[impl AsRef<std::ffi::OsStr>]) {
        names.iter().for_each(|name| drop(self.environment.remove(name.as_ref())));
    }

    pub fn spawn(self) -> io::Result<Process> {
        let (program, arguments) = self.words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let mut command = Command::new(program);
        command.args(arguments).current_dir(self.cwd).env_clear().envs(self.environment);
        command.stdin(self.input).stdout(self.output.try_clone()?).stderr(self.output);
        super::watchdog::in_own_session(&mut command);
        let child = command.spawn()?;
        Ok(Process { id: child.id().unwrap_or_default(), source: Source::Child(child) })
    }
}

pub struct Process {
    /// It is also the id of the command's process group.
    pub id: u32,
    source: Source,
}

enum Source {
    Child(Child),
    /// The subreaper sends the shell's status, and closes the stream when it ends.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    Reports(UnixStream),
}

impl Process {
    #[cfg(target_os = "linux")]
    pub fn reported(id: u32, reports: std::os::unix::net::UnixStream) -> io::Result<Self> {
        reports.set_nonblocking(true)?;
        Ok(Self { id, source: Source::Reports(UnixStream::from_std(reports)?) })
    }

    /// Waits for the shell. It can be cancelled without loss, since the status is written in one piece.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        let mut status = [0; 4];
        match &mut self.source {
            Source::Child(child) => child.wait().await,
            Source::Reports(reports) => {
                reports.read_exact(&mut status).await.map(|_| ExitStatus::from_raw(i32::from_ne_bytes(status)))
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
