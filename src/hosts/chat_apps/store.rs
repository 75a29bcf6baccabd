//! `channels.db`, which every process of a home shares. It is a stored format.

use rusqlite::types::Type;
use rusqlite::{Row, params};

use super::app::{App, Incoming};
use crate::config::{Config, Words};
use crate::system::fs::Database;
use crate::system::process::now_ms;
use crate::system::text::Redactor;

const VERSION: u32 = 1;
const SCHEMA: &str = "
    CREATE TABLE people (
        app TEXT NOT NULL, id TEXT NOT NULL, chat TEXT NOT NULL, name TEXT NOT NULL, thread TEXT,
        paired_ms INTEGER NOT NULL, PRIMARY KEY (app, id));
    CREATE TABLE codes (sha256 TEXT PRIMARY KEY, until_ms INTEGER NOT NULL);
    CREATE TABLE seen (app TEXT NOT NULL, id TEXT NOT NULL, at_ms INTEGER NOT NULL, PRIMARY KEY (app, id));
    CREATE INDEX seen_by_age ON seen (at_ms);
    CREATE TABLE outbox (
        seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, app TEXT NOT NULL, chat TEXT NOT NULL, text TEXT NOT NULL);
    CREATE TABLE told (
        topic TEXT NOT NULL, item TEXT NOT NULL, app TEXT NOT NULL, chat TEXT NOT NULL,
        PRIMARY KEY (topic, item, app, chat))";

/// How long the id of a received message is remembered. Telegram repeats a message for a day, and Feishu for some
/// hours.
const SEEN_MS: i64 = 7 * 86_400_000;

pub struct Store {
    pub(super) database: Database,
    pub(super) apps: Vec<App>,
    pub(super) redactor: Redactor,
    pub(super) words: Words,
}

impl Store {
    pub fn open(config: &Config) -> anyhow::Result<Self> {
        let database = Database::open(config.home.root.join("channels.db"), VERSION, SCHEMA)?;
        Ok(Self { database, apps: App::enabled(config), redactor: config.redactor(), words: config.words() })
    }

    pub(super) fn has_seen(&self, message: &Incoming) -> anyhow::Result<bool> {
        let key = [message.chat.app.as_str(), &message.id];
        Ok(!self.database.rows("SELECT 1 FROM seen WHERE app = ? AND id = ?", key, |_| Ok(()))?.is_empty())
    }

    pub(super) fn mark_seen(&self, message: &Incoming) -> anyhow::Result<()> {
        self.database.change(|db| {
            db.execute("DELETE FROM seen WHERE at_ms < ?", [now() - SEEN_MS])?;
            db.execute("REPLACE INTO seen VALUES (?, ?, ?)", params![message.chat.app.as_str(), message.id, now()])?;
            Ok(())
        })
    }
}

pub fn now() -> i64 {
    now_ms() as i64
}

pub fn app_of(row: &Row<'_>) -> rusqlite::Result<App> {
    let unknown = |why: String| rusqlite::Error::FromSqlConversionFailure(0, Type::Text, why.into());
    row.get::<_, String>("app")?.parse().map_err(unknown)
}
