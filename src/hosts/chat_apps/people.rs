//! Who is paired, the codes that pair them, and the thread that each is in.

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
pub struct Person {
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

    /// Spends the code on the sender, and says whether it was good.
    pub(super) fn pair(&self, message: &Incoming, code: &str) -> anyhow::Result<bool> {
        let (Incoming { chat, sender, name, .. }, hash) = (message, sha256(code.to_lowercase()));
        self.database.change(|db| {
            let is_good = db.execute("DELETE FROM codes WHERE sha256 = ? AND until_ms >= ?", params![hash, now()])? > 0;
            if is_good {
                let person = params![chat.app.as_str(), sender, chat.id, headline(&sanitize(name), 60), now()];
                db.execute("REPLACE INTO people VALUES (?, ?, ?, ?, NULL, ?)", person)?;
            }
            Ok(is_good)
        })
    }

    /// What was still to be sent to them goes too.
    pub fn unpair(&self, person: &Person) -> anyhow::Result<()> {
        let chat = [person.app.as_str(), &person.chat.id];
        self.database.change(|db| {
            db.execute("DELETE FROM people WHERE app = ? AND id = ?", [person.app.as_str(), &person.id])?;
            db.execute("DELETE FROM outbox WHERE app = ? AND chat = ?", chat)?;
            db.execute("DELETE FROM told WHERE app = ? AND chat = ?", chat).map(drop)
        })
    }

    pub fn people(&self) -> anyhow::Result<Vec<Person>> {
        self.database.rows("SELECT * FROM people ORDER BY paired_ms", [], |row| {
            Ok(Person {
                app: app_of(row)?,
                id: row.get("id")?,
                name: row.get("name")?,
                thread: row.get::<_, Option<String>>("thread")?.and_then(|id| id.parse().ok()),
                paired_ms: row.get("paired_ms")?,
                chat: Chat { app: app_of(row)?, id: row.get("chat")? },
            })
        })
    }

    /// The chats of the people who fit, in the apps that are switched on.
    pub(super) fn chats(&self, fits: impl Fn(&Person) -> bool) -> anyhow::Result<Vec<Chat>> {
        let people = self.people()?.into_iter().filter(|person| self.apps.contains(&person.app) && fits(person));
        Ok(people.map(|person| person.chat).collect())
    }

    /// Everybody, and the robot.
    pub(super) fn audience(&self) -> anyhow::Result<Vec<Chat>> {
        let robot = self.apps.contains(&App::Wecom).then(|| Chat { app: App::Wecom, id: String::new() });
        Ok(self.chats(|_| true)?.into_iter().chain(robot).collect())
    }

    pub(super) fn seat(&self, person: &Person, thread: &SessionId) -> anyhow::Result<()> {
        let values = [thread.as_str(), person.app.as_str(), &person.id];
        self.database.execute("UPDATE people SET thread = ? WHERE app = ? AND id = ?", values).map(drop)
    }

    pub(super) fn reseat(&self, from: &SessionId, to: &SessionId) -> anyhow::Result<()> {
        self.database.execute("UPDATE people SET thread = ? WHERE thread = ?", [to.as_str(), from.as_str()]).map(drop)
    }
}
