//! `kongming channels`: who may talk to the daemon through a chat app.

use anyhow::ensure;
use clap::{Args, Subcommand};
use serde_json::json;

use crate::config::flags::LocationFlags;
use crate::config::{Config, ConfigError};
use crate::hosts::chat_apps::{CODE_MINUTES, Host, Store};
use crate::system::console;
use crate::system::process::local_time;
use crate::system::text::table;

#[derive(Args)]
pub struct Channels {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    place: LocationFlags,
}

#[derive(Subcommand)]
enum Action {
    /// Print a code that pairs whoever sends it to the bot
    Pair,
    /// The people who are paired
    List,
    /// Stop answering a person, and sending to them
    Unpair {
        /// As `list` shows it
        id: String,
    },
}

impl Channels {
    pub async fn execute(self) -> anyhow::Result<u8> {
        let config = self.place.load()?;
        match &self.action {
            Some(Action::Pair) => self.pair(&config)?,
            Some(Action::Unpair { id }) => self.unpair(&config, id)?,
            Some(Action::List) | None => self.list(&config)?,
        }
        Ok(0)
    }

    fn pair(&self, config: &Config) -> anyhow::Result<()> {
        let words = config.words();
        ensure!(Host::new(config, console::warn)?.can_receive(), ConfigError(words.get("channels.off").to_owned()));
        let code = Store::open(config)?.new_code()?;
        if self.json {
            return Ok(console::json(&json!({"code": code, "valid_seconds": CODE_MINUTES * 60}))?);
        }
        Ok(console::line(&words.fill("channels.code", &[&CODE_MINUTES, &code]))?)
    }

    fn list(&self, config: &Config) -> anyhow::Result<()> {
        let paired_users = Store::open(config)?.paired_users()?;
        if self.json {
            return Ok(console::json(&paired_users)?);
        }
        let rows = paired_users.into_iter().map(|user| {
            let paired = local_time(user.paired_ms as u64);
            let thread = user.thread.map(|id| id.to_string());
            vec![user.app.to_string(), user.id, user.name, paired.to_string(), thread.unwrap_or_default()]
        });
        let rows = table(&rows.collect::<Vec<_>>());
        let words = config.words();
        Ok(console::line(if rows.is_empty() { words.get("channels.nobody") } else { &rows })?)
    }

    fn unpair(&self, config: &Config, id: &str) -> anyhow::Result<()> {
        let store = Store::open(config)?;
        let words = config.words();
        let user = store.paired_users()?.into_iter().find(|user| user.id == id);
        let user = user.ok_or_else(|| ConfigError(words.fill("channels.unknown", &[&id])))?;
        store.unpair(&user)?;
        if self.json {
            console::json(&user)?;
        } else {
            console::line(&words.fill("channels.unpaired", &[&id]))?;
        }
        Ok(())
    }
}
