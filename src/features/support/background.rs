//! Work that a feature does for as long as `kongming daemon` or `kongming serve` runs.

use futures_util::future::LocalBoxFuture;
use linkme::distributed_slice;
use tokio_util::sync::CancellationToken;

use crate::config::Config;

#[distributed_slice]
pub static BACKGROUND_TASKS: [BackgroundTask];

pub struct BackgroundTask {
    /// Works until the token fires. An `Err` stops the daemon.
    pub run: for<'a> fn(&'a Config, Notifier, &'a CancellationToken) -> LocalBoxFuture<'a, anyhow::Result<()>>,
    /// Whether a team member's process has to stay up for this task even though nobody is using the process.
    pub has_work_ahead: fn(&Config) -> bool,
}

/// Sends messages to the user's chat apps. It does nothing if there are none.
#[derive(Clone, Copy)]
pub struct Notifier {
    pub send: fn(&Config, &str) -> anyhow::Result<()>,
    pub send_news: fn(&Config, News<'_>) -> anyhow::Result<()>,
}

/// The items that are open under a topic. The user is told of an item only once while it stays open.
pub struct News<'a> {
    pub topic: &'static str,
    /// The id and the text of each item.
    pub open: &'a [(String, String)],
    /// Makes one message from the texts of the items that are new.
    pub compose: &'a dyn Fn(Vec<String>) -> String,
}
