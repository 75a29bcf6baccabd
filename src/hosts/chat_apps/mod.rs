//! Chat apps, as one more host: Telegram and Feishu both ways, and a WeCom robot that only receives.
//! Any process may put a message in the outbox, and one daemon sends it.

mod announce;
mod api;
mod app;
mod feishu;
mod host;
mod outbox;
mod people;
mod questions;
mod replies;
mod retry;
mod router;
mod sender;
mod store;
mod strangers;
mod telegram;
mod wecom;

pub use announce::{announce, announce_news};
pub use host::Host;
pub use people::CODE_MINUTES;
pub use store::Store;
