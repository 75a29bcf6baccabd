//! A team's members. Each has a folder, a sandboxed process while they are active, and a line to the models.

mod member;
mod model_proxy;
mod sandbox;
mod spending;
mod supervisor;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, ensure};
use axum::extract::Request;
use axum::response::Response;
use tokio_util::sync::CancellationToken;

use super::accounts::Accounts;
use crate::config::{Config, ConfigError, Home, Layers};
use crate::conversation::Unavailable;
use crate::features::support::http::Answer;
use crate::system::fs::{LockError, PidLock, create_private_dir};
pub use member::serve as serve_member;
use model_proxy::Models;
use sandbox::Sandbox;
pub use spending::{Budget, Spending};
use supervisor::Member;

/// Between the starts of members, when the server starts.
const STAGGER: Duration = Duration::from_millis(200);

/// Where a team's files are.
pub struct Folders(pub PathBuf);

impl Folders {
    pub fn of(home: &Home) -> Self {
        Self(home.root.join("team"))
    }

    pub fn base(&self) -> PathBuf {
        self.0.join("base")
    }

    /// All that the member can write.
    pub fn member(&self, account: &str) -> PathBuf {
        self.0.join("members").join(account)
    }
}

pub struct Team {
    pub register: Arc<Accounts>,
    config: Config,
    folders: Folders,
    sandbox: Sandbox,
    models: Models,
    /// A short path, as a socket needs.
    sockets: tempfile::TempDir,
    members: Mutex<HashMap<String, Arc<Member>>>,
    stopping: CancellationToken,
    warn: fn(&str),
    _lock: PidLock,
}

impl Team {
    pub async fn start(config: &Config, warn: fn(&str)) -> anyhow::Result<Arc<Self>> {
        let clustered = "a team's members work in sandboxes on this machine, not on workers. Unset cluster.nats_url.";
        ensure!(config.settings.workers().is_none(), ConfigError(clustered.to_owned()));
        let (folders, models) = (Folders::of(&config.home), Models::new(config)?);
        let sockets = crate::system::fs::private_temp_dir().context("cannot make a temporary folder. Set TMPDIR")?;
        create_private_dir(&folders.base()).with_context(|| format!("cannot make {}", folders.base().display()))?;
        let mut warnings = Vec::new();
        let mut base = Layers::built_in();
        base.add_file_if_present(&folders.base().join("setting.yaml"), &mut warnings).and_then(|()| base.settings())?;
        warnings.iter().for_each(|warning| warn(warning));
        let sandbox = Sandbox::prove(config, &folders, sockets.path()).await?;
        let lock = PidLock::acquire(&folders.0.join("server.lock")).map_err(|error| match error {
            LockError::Io(error) => ConfigError(format!("cannot use {}: {error}.", folders.0.display())),
            _ => ConfigError("this team is being served already. Stop that server first.".to_owned()),
        })?;
        crate::system::process::allow_many_files();
        let (register, stopping) = (Arc::new(Accounts::open(&folders.0)?), CancellationToken::new());
        let (config, members) = (config.clone(), Mutex::default());
        let team = Arc::new(Self {
            register,
            config,
            folders,
            sandbox,
            models,
            sockets,
            members,
            stopping,
            warn,
            _lock: lock,
        });
        let (all, waking) = (team.register.accounts()?, team.clone());
        // Only a member's own process reads their files, so each is started once to look for work.
        tokio::spawn(async move {
            for account in all.iter().filter(|account| waking.folders.member(&account.id).exists()) {
                match waking.member(&account.id) {
                    Ok(member) => member.wake(),
                    Err(why) => warn(&format!("{why:#}")),
                }
                tokio::time::sleep(STAGGER).await;
            }
        });
        Ok(team)
    }

    fn member(self: &Arc<Self>, account: &str) -> anyhow::Result<Arc<Member>> {
        let mut members = self.members.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(member) = members.get(account) {
            return Ok(member.clone());
        }
        let account = self.register.account(account)?.ok_or(Unavailable("the account was removed.".to_owned()))?;
        let member = Member::set_up(self, &account, self.sockets.path().join(members.len().to_string()));
        let member = member.with_context(|| format!("cannot set {} up", account.name))?;
        members.insert(account.id, member.clone());
        Ok(member)
    }

    pub(super) async fn ask(self: &Arc<Self>, account: &str, request: Request) -> Answer<Response> {
        self.member(account)?.ask(request).await
    }

    pub fn budget(self: &Arc<Self>, account: &str) -> anyhow::Result<Budget> {
        self.member(account)?.spending.budget(&self.config, &self.register)
    }

    /// Members' processes end with this one, as in a crash, and their runs go on at the next start.
    pub fn stop(&self) {
        self.stopping.cancel();
        let _ = std::fs::remove_dir_all(self.sockets.path());
    }
}
