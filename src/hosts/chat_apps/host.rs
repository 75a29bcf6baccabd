//! The daemon's part: it listens to the apps, relays questions and empties the outbox, unless another daemon does.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use futures_util::future::join_all;
use tokio_util::sync::CancellationToken;

use super::app::{App, Service};
use super::feishu::Feishu;
use super::router::Router;
use super::store::Store;
use super::telegram::Telegram;
use super::wecom::Wecom;
use super::{questions, sender};
use crate::config::{Config, ConfigError};
use crate::system::fs::{LockError, PidLock};

const LOCK_POLL: Duration = Duration::from_secs(1);
/// Less than a signal leaves the process.
const FAREWELL: Duration = Duration::from_secs(2);

pub struct Host<'a> {
    config: &'a Config,
    services: Vec<Box<dyn Service>>,
    warn: fn(&str),
}

impl<'a> Host<'a> {
    /// Checks the settings and secrets of the apps that are switched on.
    pub fn new(config: &'a Config, warn: fn(&str)) -> Result<Self, ConfigError> {
        let service = |app| -> Result<Box<dyn Service>, ConfigError> {
            Ok(match app {
                App::Telegram => Box::new(Telegram::new(config)?),
                App::Feishu => Box::new(Feishu::new(config)?),
                App::Wecom => Box::new(Wecom::new(config)?),
            })
        };
        Ok(Self { config, services: App::enabled(config).into_iter().map(service).collect::<Result<_, _>>()?, warn })
    }

    /// Whether people can write to any of them.
    pub fn can_hear(&self) -> bool {
        self.services.iter().any(|service| service.app() != App::Wecom)
    }

    /// Returns at once if no app is switched on. Runs that are not interrupted resume at the next start.
    pub async fn serve(&self, stop: &CancellationToken, interrupts: &std::cell::Cell<bool>) -> anyhow::Result<()> {
        if self.services.is_empty() {
            return Ok(());
        }
        let store = Arc::new(Store::open(self.config)?);
        let Some(_lock) = stop.run_until_cancelled(self.take_turn()).await.transpose()? else { return Ok(()) };
        let router = self.can_hear().then(|| Router::open(self.config, store.clone(), self.warn)).transpose()?;
        let hear = async {
            let Some(router) = &router else { return };
            let listeners = join_all(self.services.iter().map(|service| service.listen(router)));
            stop.run_until_cancelled(async {
                tokio::join!(listeners, questions::relay(&router.threads, &store, self.warn))
            })
            .await;
            if interrupts.get() {
                router.threads.stop().await;
            }
        };
        let send = async {
            let senders = self.services.iter().map(|service| sender::deliver(&**service, &store, self.warn, stop));
            tokio::select! {
                _ = join_all(senders) => {}
                () = async { stop.cancelled().await; tokio::time::sleep(FAREWELL).await } => {}
            }
        };
        tokio::join!(hear, send);
        Ok(())
    }

    /// An app gives each message to only one of those who listen.
    async fn take_turn(&self) -> anyhow::Result<PidLock> {
        let (path, mut has_warned) = (self.config.home.root.join("channels.pid"), false);
        loop {
            match PidLock::acquire(&path) {
                Ok(lock) => return Ok(lock),
                Err(LockError::Io(error)) => return Err(error).context(format!("cannot lock {}", path.display())),
                Err(LockError::Held { .. }) if std::mem::replace(&mut has_warned, true) => {}
                Err(LockError::Held { .. }) => {
                    (self.warn)("another daemon talks to the chat apps. This one takes over when that one stops.");
                }
            }
            tokio::time::sleep(LOCK_POLL).await;
        }
    }
}
