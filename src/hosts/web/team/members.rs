//! The team as the gateway sees it. It sets each member up when they are first needed, and forwards their requests.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::Context;
use axum::extract::Request;
use axum::response::Response;

use super::context::TeamContext;
use super::spending::{Budget, DiskUse};
use super::supervisor::Member;
use crate::config::Config;
use crate::conversation::Unavailable;
use crate::features::support::http::ApiResult;
use crate::hosts::web::accounts::{Account, Accounts};
use crate::system::net::Connection;

/// When the server starts, it waits this long between the starts of two members.
const START_INTERVAL: Duration = Duration::from_millis(200);

pub struct Team {
    context: Arc<TeamContext>,
    members: Mutex<HashMap<String, Arc<Member>>>,
}

impl Team {
    pub async fn start(config: &Config, warn: fn(&str)) -> anyhow::Result<Arc<Self>> {
        let context = Arc::new(TeamContext::open(config, warn).await?);
        let accounts = context.accounts.accounts()?;
        let team = Arc::new(Self { context, members: Mutex::default() });
        tokio::spawn(team.clone().wake_members(accounts));
        Ok(team)
    }

    /// Only a member's own process reads their files, so each process is started once to look for work.
    async fn wake_members(self: Arc<Self>, accounts: Vec<Account>) {
        for account in accounts {
            if !self.context.folders.member(&account.id).exists() {
                continue;
            }
            match self.member(&account.id) {
                Ok(member) => member.wake(),
                Err(why) => (self.context.warn)(&format!("{why:#}")),
            }
            tokio::time::sleep(START_INTERVAL).await;
        }
    }

    fn member(&self, account: &str) -> anyhow::Result<Arc<Member>> {
        let mut members = self.members.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(member) = members.get(account) {
            return Ok(member.clone());
        }
        let account =
            self.context.accounts.account(account)?.ok_or(Unavailable("the account was removed.".to_owned()))?;
        let socket_folder = self.context.sockets.path().join(members.len().to_string());
        let member = Member::set_up(&self.context, &account, socket_folder);
        let member = member.with_context(|| format!("cannot set {} up", account.name))?;
        members.insert(account.id, member.clone());
        Ok(member)
    }

    pub fn accounts(&self) -> Arc<Accounts> {
        self.context.accounts.clone()
    }

    pub async fn forward(&self, account: &str, request: Request) -> ApiResult<Response> {
        self.member(account)?.forward(request).await
    }

    pub fn budget(&self, account: &str) -> anyhow::Result<Budget> {
        let member = self.member(account)?;
        let disk = member.quota.max_disk_mib.map(|max_mib| DiskUse { bytes: member.quota.used_bytes(), max_mib });
        Ok(Budget { disk, ..member.spending.budget(&self.context.config, &self.context.accounts)? })
    }

    /// Connects to a port in a member's sandbox.
    pub async fn connect(&self, account: &str, port: u16) -> anyhow::Result<Box<dyn Connection>> {
        Ok(Box::new(self.member(account)?.connect(port).await?))
    }

    /// The members' processes are killed as in a crash, and their runs resume at the next start.
    pub fn stop(&self) {
        self.context.stopping.cancel();
        let _ = std::fs::remove_dir_all(self.context.sockets.path());
    }
}
