//! Chat apps, as one more host: Telegram and Feishu both ways, and a WeCom robot that only receives.
//! Any process may put a message in the outbox, and one daemon sends it. It knows no scheduler and no Sitian.

mod api;
mod app;
mod feishu;
mod host;
mod outbox;
mod people;
mod questions;
mod retry;
mod router;
mod sender;
mod store;
mod strangers;
mod telegram;
mod wecom;

use crate::config::Config;
pub use host::Host;
pub use people::CODE_MINUTES;
pub use store::Store;

const NEWS_SHOWN: usize = 10;

/// Queues a result for the paired people and the robot.
pub fn announce(config: &Config, text: &str) -> anyhow::Result<()> {
    if !config.settings.channels.has_any() {
        return Ok(());
    }
    let store = Store::open(config)?;
    store.post(&store.audience()?, text)
}

/// `open` is the id and the text of each item that Sitian has open. Nobody is told twice of one while it stays so.
pub fn announce_news(config: &Config, open: &[(String, String)]) -> anyhow::Result<()> {
    let (store, words) = (Store::open(config)?, config.words());
    store.post_once("sitian", &store.audience()?, open, |new| {
        let mut lines = vec![words.get("channels.news").to_owned()];
        lines.extend(new.iter().take(NEWS_SHOWN).map(|item| format!("- {item}")));
        lines.extend((new.len() > NEWS_SHOWN).then(|| words.fill("sitian.more", &[&(new.len() - NEWS_SHOWN)])));
        vec![lines.join("\n")]
    })
}
