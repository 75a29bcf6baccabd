//! Queues the features' notifications for the paired users and the WeCom robot.

use super::store::Store;
use crate::config::Config;
use crate::features::support::background::News;

pub fn announce(config: &Config, text: &str) -> anyhow::Result<()> {
    if !config.settings.channels.has_any() {
        return Ok(());
    }
    let store = Store::open(config)?;
    store.post(&store.audience()?, text)
}

pub fn announce_news(config: &Config, News { topic, open, compose }: News<'_>) -> anyhow::Result<()> {
    let store = Store::open(config)?;
    store.post_once(topic, &store.audience()?, open, |new| vec![compose(new)])
}
