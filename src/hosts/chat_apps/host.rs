//! The daemon's side of the chat apps: it listens to them, relays questions and sends the outbox, unless another daemon
//! already does.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use futures_util::future::join_all;
use tokio_util::sync::CancellationToken;

use super::app::App;
use super::feishu::Feishu;
use super::router::Router;
use super::service::Service;
use super::store::Store;
use super::telegram::Telegram;
use super::wecom::Wecom;
use super::{questions, sender};
use crate::config::{Config, ConfigError};
use crate::system::fs::{LockError, PidLock};

const LOCK_POLL: Duration = Duration::from_secs(1);
/// How long a send may go on after the stop. It is shorter than the time that the process has left after a signal.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(2);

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

    /// Whether users can write to any of the enabled apps.
    pub fn can_receive(&self) -> bool {
        self.services.iter().any(|service| service.app() != App::Wecom)
    }

    /// Returns at once if no app is switched on. Runs that are not interrupted resume at the next start.
    pub async fn serve(&self, stop: &CancellationToken, interrupts: &std::cell::Cell<bool>) -> anyhow::Result<()> {
        if self.services.is_empty() {
            return Ok(());
        }
        let store = Arc::new(Store::open(self.config)?);
        let Some(_lock) = stop.run_until_cancelled(self.wait_for_lock()).await.transpose()? else { return Ok(()) };
        let router = self.can_receive().then(|| Router::open(self.config, store.clone(), self.warn)).transpose()?;
        let receive = async {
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
                () = async { stop.cancelled().await; tokio::time::sleep(SHUTDOWN_GRACE).await } => {}
            }
        };
        tokio::join!(receive, send);
        Ok(())
    }

    /// Waits until no other daemon serves the apps, because an app delivers each message to only one listener.
    async fn wait_for_lock(&self) -> anyhow::Result<PidLock> {
        let path = self.config.home.root.join("channels.pid");
        let mut has_warned = false;
        loop {
            match PidLock::acquire(&path) {
                Ok(lock) => return Ok(lock),
                Err(LockError::Io(error)) => return Err(error).context(format!("cannot lock {}", path.display())),
                Err(LockError::Held { .. }) if has_warned => {}
                Err(LockError::Held { .. }) => {
                    has_warned = true;
                    (self.warn)("another daemon talks to the chat apps. This one takes over when that one stops.");
                }
            }
            tokio::time::sleep(LOCK_POLL).await;
        }
    }
}
