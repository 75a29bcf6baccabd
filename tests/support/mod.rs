//! What the tests and the benchmarks share: a scripted model, a scratch home, a real terminal.
#![allow(dead_code, unused_imports, clippy::unwrap_used, clippy::expect_used)]

mod browser;
mod embeddings;
mod feishu;
mod https_proxy;
mod nats;
mod request;
mod rig;
mod script;
mod server;
mod site;
mod system;
pub mod team;
mod telegram;
mod terminal;

pub use browser::{Browser, ENTER, Wire};
pub use embeddings::{inputs, vectors};
pub use feishu::Feishu;
pub use https_proxy::{HttpsProxy, free_port};
pub use nats::Nats;
pub use request::Request;
pub use rig::{ALLOW, KEY, PROTOCOLS, Ran, Rig, is_alive, wait_for};
pub use script::{Ending, Reply, call, calls, chunk, event, fail, say, stall, stream};
pub use server::{Server, unused_address};
pub use site::{Caller, Running, Site, texts};
pub use system::System;
pub use telegram::Telegram;
pub use terminal::Terminal;

/// `make bench` names the binary that ships. The one that cargo builds for a benchmark has the features that
/// the tests' own dependencies turn on, and so misses the linker's list of hot code.
pub const BINARY: &str = match option_env!("BENCH_BINARY") {
    Some(path) => path,
    None => env!("CARGO_BIN_EXE_kongming"),
};
