//! `kongming channels`: who may talk to the daemon through a chat app.

use anyhow::ensure;
use clap::{Args, Subcommand};
use serde_json::json;

use crate::config::flags::Place;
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
    place: Place,
}

#[derive(Subcommand)]
enum Action {
    /// Print a code that pairs whoever sends it to the bot
    Pair,
    /// The people who are paired
    List,
    /// Stop hearing a person, and sending to them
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
        ensure!(Host::new(config, console::warn)?.can_hear(), ConfigError(words.get("channels.off").to_owned()));
        let code = Store::open(config)?.new_code()?;
        if self.json {
            return Ok(console::json(&json!({"code": code, "valid_seconds": CODE_MINUTES * 60}))?);
        }
        Ok(console::line(&words.fill("channels.code", &[&CODE_MINUTES, &code]))?)
    }

    fn list(&self, config: &Config) -> anyhow::Result<()> {
        let people = Store::open(config)?.people()?;
        if self.json {
            return Ok(console::json(&people)?);
        }
        let rows = people.into_iter().map(|person| {
            let (paired, thread) = (local_time(person.paired_ms as u64), person.thread.map(|id| id.to_string()));
            vec![person.app.to_string(), person.id, person.name, paired.to_string(), thread.unwrap_or_default()]
        });
        let (rows, words) = (table(&rows.collect::<Vec<_>>()), config.words());
        Ok(console::line(if rows.is_empty() { words.get("channels.nobody") } else { &rows })?)
    }

    fn unpair(&self, config: &Config, id: &str) -> anyhow::Result<()> {
        let (store, words) = (Store::open(config)?, config.words());
        let person = store.people()?.into_iter().find(|person| person.id == id);
        let person = person.ok_or_else(|| ConfigError(words.fill("channels.unknown", &[&id])))?;
        store.unpair(&person)?;
        Ok(if self.json { console::json(&person) } else { console::line(&words.fill("channels.unpaired", &[&id])) }?)
    }
}
