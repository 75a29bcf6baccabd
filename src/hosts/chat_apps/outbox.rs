//! The messages that wait to be sent, each already of a size that its app takes.

use rusqlite::{Connection, params};
use tokio::sync::Notify;

use super::app::{App, Chat};
use super::store::Store;
use crate::system::text::{clip, random_id, sanitize};

const MAX_TEXT_BYTES: usize = 100_000;
/// The most messages that may wait for one chat. Beyond that, the oldest are dropped.
const MAX_WAITING: u32 = 1000;

/// Wakes the senders of this process, so that they need not wait for their next poll.
pub static POSTED: Notify = Notify::const_new();

pub struct OutgoingMessage {
    pub id: String,
    pub chat: String,
    pub text: String,
}

impl Store {
    pub(super) fn post(&self, chats: &[Chat], text: &str) -> anyhow::Result<()> {
        self.database.change(|db| chats.iter().try_for_each(|chat| self.insert(db, chat, text)))?;
        POSTED.notify_waiters();
        Ok(())
    }

    /// `open` holds all of a topic's items, as ids and texts. Each chat is sent what `compose` makes of the items that
    /// it has not been sent before.
    pub(super) fn post_once(
        &self,
        topic: &str,
        chats: &[Chat],
        open: &[(String, String)],
        compose: impl Fn(Vec<String>) -> Vec<String>,
    ) -> anyhow::Result<()> {
        let ids = serde_json::to_string(&open.iter().map(|(id, _)| id).collect::<Vec<_>>())?;
        self.database.change(|db| {
            let forget = "DELETE FROM told WHERE topic = ? AND item NOT IN (SELECT value FROM json_each(?))";
            db.execute(forget, [topic, &ids])?;
            for chat in chats {
                let mut new = Vec::new();
                for (id, text) in open {
                    let key = [topic, id, chat.app.as_str(), &chat.id];
                    if db.execute("INSERT OR IGNORE INTO told VALUES (?, ?, ?, ?)", key)? > 0 {
                        new.push(text.clone());
                    }
                }
                if !new.is_empty() {
                    compose(new).iter().try_for_each(|text| self.insert(db, chat, text))?;
                }
            }
            Ok(())
        })?;
        POSTED.notify_waiters();
        Ok(())
    }

    fn insert(&self, db: &Connection, chat: &Chat, text: &str) -> rusqlite::Result<()> {
        let app = chat.app.as_str();
        let mut text = self.redactor.redact(sanitize(text));
        if text.len() > MAX_TEXT_BYTES {
            text = format!("{}\n{}", clip(&text, MAX_TEXT_BYTES), self.words.get("channels.cut"));
        }
        for message in chat.app.split_text(&text) {
            let values = [&random_id("letter"), app, &chat.id, &message];
            db.execute("INSERT INTO outbox (id, app, chat, text) VALUES (?, ?, ?, ?)", values)?;
        }
        let oldest = "SELECT seq FROM outbox WHERE app = ? AND chat = ? ORDER BY seq DESC LIMIT -1 OFFSET ?";
        db.execute(&format!("DELETE FROM outbox WHERE seq IN ({oldest})"), params![app, chat.id, MAX_WAITING]).map(drop)
    }

    /// Returns the oldest waiting message of each chat.
    pub(super) fn next_messages(&self, app: App) -> anyhow::Result<Vec<OutgoingMessage>> {
        let query = "SELECT id, chat, text, min(seq) FROM outbox WHERE app = ? GROUP BY chat ORDER BY min(seq)";
        self.database.rows(query, [app.as_str()], |row| {
            Ok(OutgoingMessage { id: row.get(0)?, chat: row.get(1)?, text: row.get(2)? })
        })
    }

    pub(super) fn remove_from_outbox(&self, message: &OutgoingMessage) -> anyhow::Result<()> {
        self.database.execute("DELETE FROM outbox WHERE id = ?", [&message.id]).map(drop)
    }
}
