//! Starts a service's supervisor, and follows the service's log for the model.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};

use super::ShellService;
use crate::agent::safety::ModeSwitch;
use crate::config::Config;
use crate::kernel::{Confinement, SessionId, ToolContext};
use crate::system::fs::read_file;
use crate::system::platform;
use crate::system::process::limited;

/// What the supervisor prints once the command has started. Anything else is the reason why it has not.
pub(super) const STARTED: &str = "started";
const MAX_RUNNING: usize = 16;

/// What the supervisor reads on its stdin. It loads the same settings from it, and so builds the same sandbox.
#[derive(Serialize, Deserialize)]
pub(super) struct Order {
    pub service_id: u32,
    /// The record has this without any key that it holds.
    pub command: String,
    pub is_sandboxed: bool,
    pub is_read_only: bool,
    pub session_id: SessionId,
    pub home: PathBuf,
    pub settings_file: Option<PathBuf>,
    pub workdir: PathBuf,
    pub added_folders: Vec<PathBuf>,
    pub flags: Vec<(String, Value)>,
}

pub struct ServiceLauncher {
    pub config: Arc<Config>,
    pub mode: ModeSwitch,
}

impl ServiceLauncher {
    /// An `Err` is text for the model.
    pub async fn start(&self, command: &str, cwd: &Path, context: &ToolContext) -> Result<FollowedService, String> {
        let started = self.start_supervisor(command, cwd, context).await;
        let service = started.map_err(|why| format!("Cannot start the service: {why:#}."))?;
        Ok(FollowedService { service, shown_bytes: AtomicUsize::new(0) })
    }

    async fn start_supervisor(&self, command: &str, cwd: &Path, context: &ToolContext) -> anyhow::Result<ShellService> {
        let config = &self.config;
        ensure!(
            config.overrides.worktree.is_none(),
            "a worktree may be removed when the session ends. Use background instead"
        );
        ensure!(cwd.is_dir(), "the folder {} does not exist", cwd.display());
        let running = ShellService::all(&config.home).iter().filter(|service| service.is_running()).count();
        ensure!(
            running < MAX_RUNNING,
            "{MAX_RUNNING} are running already. The user can stop one with `kongming services stop`"
        );
        let program = limited::own_program().context("the kongming program is not on the PATH")?;
        let service = ShellService::create(&config.home, config.redactor().redact(command.to_owned()), cwd)?;

        let mut supervisor = tokio::process::Command::new(program);
        supervisor.args(["services", "supervise"]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut supervisor = platform::tree::spawn_detached(&mut supervisor)?;
        let (mut stdin, stdout) = supervisor.stdin.take().zip(supervisor.stdout.take()).context("it has no pipes")?;
        stdin.write_all(&serde_json::to_vec(&self.order(&service, command, context))?).await?;
        drop(stdin);

        let (mut answer, mut stdout) = (String::new(), BufReader::new(stdout));
        stdout.read_line(&mut answer).await?;
        if answer.trim() != STARTED {
            stdout.read_to_string(&mut answer).await?;
            anyhow::bail!("its supervisor has ended. {}", answer.trim());
        }
        Ok(service)
    }

    fn order(&self, service: &ShellService, command: &str, context: &ToolContext) -> Order {
        let config = &self.config;
        let flags = config.overrides.flags.iter().map(|(key, value, _)| ((*key).to_owned(), value.clone()));
        Order {
            service_id: service.service_id,
            command: command.to_owned(),
            is_sandboxed: context.confinement != Confinement::Free,
            is_read_only: context.confinement == Confinement::ReadOnly,
            session_id: context.session_id.clone(),
            home: config.home.root.clone(),
            settings_file: config.overrides.file.clone(),
            workdir: config.cwd.clone(),
            added_folders: config.added_folders.clone(),
            flags: flags.chain([("approval.mode".to_owned(), json!(self.mode.get().as_str()))]).collect(),
        }
    }
}

/// A service of which the model gets only the output that it has not had yet.
pub struct FollowedService {
    service: ShellService,
    shown_bytes: AtomicUsize,
}

impl std::ops::Deref for FollowedService {
    type Target = ShellService;

    fn deref(&self) -> &ShellService {
        &self.service
    }
}

impl FollowedService {
    pub fn take_output(&self) -> String {
        let log = read_file(&self.service.log_file(), 4).unwrap_or_default();
        let shown = self.shown_bytes.swap(log.len(), Ordering::Relaxed);
        // The log is shorter than before if its older half has been dropped.
        String::from_utf8_lossy(log.get(shown..).unwrap_or(&log)).into_owned()
    }
}
