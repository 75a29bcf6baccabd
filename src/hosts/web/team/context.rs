//! What the server sets up once for a team, and shares among the tasks that serve its members.

use std::sync::Arc;

use anyhow::{Context, ensure};
use tokio_util::sync::CancellationToken;

use super::folders::Folders;
use super::models::Models;
use super::sandbox::Sandbox;
use crate::config::{Config, ConfigError, Layers};
use crate::hosts::web::accounts::Accounts;
use crate::system::fs::{LockError, PidLock, create_private_dir};

pub struct TeamContext {
    pub accounts: Arc<Accounts>,
    pub config: Config,
    pub folders: Folders,
    pub sandbox: Sandbox,
    pub models: Models,
    /// The members' sockets are in a temporary folder, because the path of a socket has to be short.
    pub sockets: tempfile::TempDir,
    pub stopping: CancellationToken,
    pub warn: fn(&str),
    _lock: PidLock,
}

impl TeamContext {
    /// Checks the team's settings and its sandbox, and locks the team against a second server.
    pub async fn open(config: &Config, warn: fn(&str)) -> anyhow::Result<Self> {
        let clustered = "a team's members work in sandboxes on this machine, not on workers. Unset cluster.nats_url.";
        ensure!(config.settings.workers().is_none(), ConfigError(clustered.to_owned()));
        let folders = Folders::of(&config.home);
        let models = Models::new(config)?;
        let sockets = crate::system::fs::private_temp_dir().context("cannot make a temporary folder. Set TMPDIR")?;
        create_private_dir(&folders.base()).with_context(|| format!("cannot make {}", folders.base().display()))?;
        let mut warnings = Vec::new();
        let mut base = Layers::built_in();
        base.add_file_if_present(&folders.base().join("setting.yaml"), &mut warnings)?;
        base.settings()?;
        for warning in &warnings {
            warn(warning);
        }
        let sandbox = Sandbox::probe(config, &folders, sockets.path()).await?;
        let lock = PidLock::acquire(&folders.root.join("server.lock")).map_err(|error| match error {
            LockError::Io(error) => ConfigError(format!("cannot use {}: {error}.", folders.root.display())),
            _ => ConfigError("this team is being served already. Stop that server first.".to_owned()),
        })?;
        crate::system::process::allow_many_files();
        Ok(Self {
            accounts: Arc::new(Accounts::open(&folders.root)?),
            config: config.clone(),
            folders,
            sandbox,
            models,
            sockets,
            stopping: CancellationToken::new(),
            warn,
            _lock: lock,
        })
    }
}
