//! Checks tokens and passwords, and limits how often a caller may try.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Semaphore, watch};

use super::accounts::{Accounts, Login, RECHECK_INTERVAL, normalize_name};
use super::rate_limit::RateLimiter;
use super::tickets::Tickets;
use crate::features::support::http::ApiResult;
use crate::system::text::sha256;

const ATTEMPT_WINDOW: Duration = Duration::from_secs(15 * 60);

pub struct Access {
    pub accounts: Arc<Accounts>,
    pub pairings: Tickets<Login>,
    pub attempts_by_address: RateLimiter,
    attempts_by_name: RateLimiter,
    requests: RateLimiter,
    /// The hash of the owner's token, which is valid for as long as the server runs. A team has no token.
    token_hash: Option<String>,
    /// Limits how many passwords are hashed at once, because each takes 19 MiB.
    hashing_permits: Arc<Semaphore>,
    revoked: watch::Sender<()>,
}

impl Access {
    pub fn new(accounts: Arc<Accounts>, token: Option<&str>, requests_per_minute: u32) -> Self {
        Self {
            accounts,
            pairings: Tickets::new(Duration::from_secs(5 * 60)),
            attempts_by_address: RateLimiter::new(50, ATTEMPT_WINDOW),
            attempts_by_name: RateLimiter::new(5, ATTEMPT_WINDOW),
            requests: RateLimiter::new(requests_per_minute, Duration::from_secs(60)),
            token_hash: token.map(sha256),
            hashing_permits: Arc::new(Semaphore::new(2)),
            revoked: watch::Sender::new(()),
        }
    }

    pub fn is_token(&self, token: &str) -> bool {
        self.token_hash == Some(sha256(token))
    }

    pub fn count_request(&self, login: &Login) -> ApiResult<()> {
        self.requests.take(&login.id, "requests in a minute (web.requests_per_minute)")
    }

    /// Makes every open stream check at once whether its login is still valid.
    pub fn notify_revoked(&self) {
        self.revoked.send_replace(());
    }

    /// Resolves when the login has ended.
    pub fn logged_out(&self, login: Login) -> impl Future<Output = ()> + use<> {
        let accounts = self.accounts.clone();
        let mut revoked = self.revoked.subscribe();
        async move {
            loop {
                let has_server_stopped =
                    matches!(tokio::time::timeout(RECHECK_INTERVAL, revoked.changed()).await, Ok(Err(_)));
                if has_server_stopped || !accounts.is_logged_in(&login) {
                    return;
                }
            }
        }
    }

    /// Runs work that hashes a password on another thread.
    pub async fn run_hashing<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Accounts) -> anyhow::Result<T> + Send + 'static,
    ) -> ApiResult<T> {
        let permit = self.hashing_permits.clone().acquire_owned().await?;
        let accounts = self.accounts.clone();
        let job = tokio::task::spawn_blocking(move || {
            let _permit = permit;
            work(&accounts)
        });
        Ok(job.await??)
    }

    /// Returns the account's id if the password is right. An attempt is counted before it is tried, so that guesses
    /// which are sent together cannot get past the limit.
    pub async fn verify(&self, name: String, password: String) -> ApiResult<Option<String>> {
        // Attempts are counted by the password's hash, so that a new password starts a new count.
        let key = self.accounts.named(&name)?.map_or(normalize_name(&name), |account| account.password_hash);
        self.attempts_by_name.take(&key, "wrong passwords for this name")?;
        let account = self.run_hashing(move |accounts| accounts.verify(&name, &password)).await?;
        if account.is_some() {
            self.attempts_by_name.give_back(&key);
        }
        Ok(account)
    }
}
