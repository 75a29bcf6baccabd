//! The paired users, the codes that pair them, and the thread that each user is in.

use rusqlite::params;
use serde::Serialize;

use super::app::{App, Chat, Incoming};
use super::store::{Store, app_of, now};
use crate::kernel::SessionId;
use crate::system::process::secret;
use crate::system::text::{headline, sanitize, sha256};

pub const CODE_MINUTES: i64 = 10;
const CODE_LENGTH: usize = 10;

#[derive(Serialize)]
pub struct PairedUser {
    pub app: App,
    pub id: String,
    pub name: String,
    pub thread: Option<SessionId>,
    pub paired_ms: i64,
    #[serde(skip)]
    pub(super) chat: Chat,
}

impl Store {
    pub fn new_code(&self) -> anyhow::Result<String> {
        let code = secret(CODE_LENGTH)?;
        self.database.change(|db| {
            db.execute("DELETE FROM codes WHERE until_ms < ?", [now()])?;
            db.execute("INSERT INTO codes VALUES (?, ?)", params![sha256(&code), now() + CODE_MINUTES * 60_000])
        })?;
        Ok(code)
    }

    /// Pairs the sender and uses up the code. Returns whether the code was valid.
    pub(super) fn pair(&self, message: &Incoming, code: &str) -> anyhow::Result<bool> {
        let Incoming { chat, sender, name, .. } = message;
        let hash = sha256(code.to_lowercase());
        self.database.change(|db| {
            let is_valid =
                db.execute("DELETE FROM codes WHERE sha256 = ? AND until_ms >= ?", params![hash, now()])? > 0;
            if is_valid {
                let user = params![chat.app.as_str(), sender, chat.id, headline(&sanitize(name), 60), now()];
                db.execute("REPLACE INTO people VALUES (?, ?, ?, ?, NULL, ?)", user)?;
            }
            Ok(is_valid)
        })
    }

    /// Also deletes the messages that were waiting to be sent to the user.
    pub fn unpair(&self, user: &PairedUser) -> anyhow::Result<()> {
        let chat = [user.app.as_str(), &user.chat.id];
        self.database.change(|db| {
            db.execute("DELETE FROM people WHERE app = ? AND id = ?", [user.app.as_str(), &user.id])?;
            db.execute("DELETE FROM outbox WHERE app = ? AND chat = ?", chat)?;
            db.execute("DELETE FROM told WHERE app = ? AND chat = ?", chat).map(drop)
        })
    }

    pub fn paired_users(&self) -> anyhow::Result<Vec<PairedUser>> {
        self.database.rows("SELECT * FROM people ORDER BY paired_ms", [], |row| {
            Ok(PairedUser {
                app: app_of(row)?,
                id: row.get("id")?,
                name: row.get("name")?,
                thread: row.get::<_, Option<String>>("thread")?.and_then(|id| id.parse().ok()),
                paired_ms: row.get("paired_ms")?,
                chat: Chat { app: app_of(row)?, id: row.get("chat")? },
            })
        })
    }

    /// Returns the chats of the users who match, in the apps that are switched on.
    pub(super) fn chats(&self, matches: impl Fn(&PairedUser) -> bool) -> anyhow::Result<Vec<Chat>> {
        let paired_users =
            self.paired_users()?.into_iter().filter(|user| self.apps.contains(&user.app) && matches(user));
        Ok(paired_users.map(|user| user.chat).collect())
    }

    /// Returns the chats of all paired users, and that of the WeCom robot.
    pub(super) fn audience(&self) -> anyhow::Result<Vec<Chat>> {
        let robot = self.apps.contains(&App::Wecom).then(|| Chat { app: App::Wecom, id: String::new() });
        Ok(self.chats(|_| true)?.into_iter().chain(robot).collect())
    }

    pub(super) fn set_thread(&self, user: &PairedUser, thread: &SessionId) -> anyhow::Result<()> {
        let values = [thread.as_str(), user.app.as_str(), &user.id];
        self.database.execute("UPDATE people SET thread = ? WHERE app = ? AND id = ?", values).map(drop)
    }

    pub(super) fn move_users(&self, from: &SessionId, to: &SessionId) -> anyhow::Result<()> {
        self.database.execute("UPDATE people SET thread = ? WHERE thread = ?", [to.as_str(), from.as_str()]).map(drop)
    }
}
