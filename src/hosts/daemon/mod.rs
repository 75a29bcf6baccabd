//! The host for unattended work: the features' background tasks, and the chat apps.

mod unit;

use tokio_util::sync::CancellationToken;

use crate::config::Config;
use crate::features::support::background::{BACKGROUND_TASKS, Notifier};
use crate::system::console;
use crate::system::process::{Signal, Signals};
pub use unit::install;

#[cfg(feature = "chat-apps")]
const NOTIFIER: Notifier = Notifier { send: super::chat_apps::announce, send_news: super::chat_apps::announce_news };
#[cfg(not(feature = "chat-apps"))]
const NOTIFIER: Notifier = Notifier { send: |_, _| Ok(()), send_news: |_, _| Ok(()) };

/// Runs in the foreground until a signal comes.
pub async fn serve(config: &Config) -> anyhow::Result<()> {
    let mut signals = Signals::listen()?;
    #[cfg(feature = "chat-apps")]
    let chat_apps = super::chat_apps::Host::new(config, console::warn)?;
    #[cfg(not(feature = "chat-apps"))]
    if config.settings.channels.has_any() {
        return Err(
            crate::config::missing_feature("chat-apps", "A chat app is switched on under channels, which").into()
        );
    }
    console::note("kongming: the daemon is running; Ctrl-C stops it");

    let stop = CancellationToken::new();
    // Only Ctrl-C interrupts the chats' runs. After any other end they resume at the next start.
    let interrupts = std::cell::Cell::new(false);
    let background = async {
        let _stops_the_chat_apps = stop.drop_guard_ref();
        let signalled = async {
            let signal = stop.run_until_cancelled(signals.next()).await;
            interrupts.set(signal == Some(Signal::Interrupt));
            stop.cancel();
        };
        run_background_tasks(config, signalled).await
    };
    #[cfg(feature = "chat-apps")]
    let chats = async { Box::pin(chat_apps.serve(&stop, &interrupts)).await.inspect_err(|_| stop.cancel()) };
    #[cfg(not(feature = "chat-apps"))]
    let chats = async { Ok(()) };
    let (background_result, chats_result) = tokio::join!(background, chats);
    background_result.and(chats_result)
}

/// Runs the features' background tasks until `stop` is ready, and then waits for them to end.
pub async fn run_background_tasks(config: &Config, stop: impl Future) -> anyhow::Result<()> {
    let stopping = CancellationToken::new();
    let tasks = BACKGROUND_TASKS.iter().map(|task| (task.run)(config, NOTIFIER, &stopping));
    let stopped = async {
        stop.await;
        stopping.cancel();
        Ok(())
    };
    tokio::try_join!(futures_util::future::try_join_all(tasks), stopped).map(drop)
}
