//! Chat apps, as one more host: Telegram and Feishu both ways, and a WeCom robot that only receives.
//! Any process may put a message in the outbox, and one daemon sends it.

mod announce;
mod api;
mod app;
mod feishu;
mod host;
mod outbox;
mod pairing;
mod questions;
mod replies;
mod retry;
mod router;
mod sender;
mod service;
mod store;
mod telegram;
mod unpaired;
mod wecom;

pub use announce::{announce, announce_news};
pub use host::Host;
pub use pairing::CODE_MINUTES;
pub use store::Store;
