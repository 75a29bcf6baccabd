//! The lines that people have sent and no run has finished, in `jobs.db`. A host that starts takes
//! over those of its kind whose process is gone.

use rusqlite::params;

use super::op::{Author, Input};
use super::state::Job;
use crate::config::{Choices, Home};
use crate::kernel::SessionId;
use crate::system::fs::{Database, PidLock, create_private_dir};
use crate::system::text::random_id;

const VERSION: u32 = 1;
const SCHEMA: &str = "
    CREATE TABLE jobs (
        id TEXT PRIMARY KEY, host TEXT NOT NULL, owner TEXT NOT NULL, thread TEXT NOT NULL, line TEXT NOT NULL,
        first_seq INTEGER);
    CREATE TABLE threads (id TEXT PRIMARY KEY, choices TEXT NOT NULL)";

pub struct Queue {
    database: Database,
    host: &'static str,
    owner: String,
    _lock: PidLock,
}

impl Queue {
    /// Also returns the jobs that were left, each with its thread, oldest first.
    pub fn open(home: &Home, host: &'static str) -> anyhow::Result<(Self, Vec<(SessionId, Job)>)> {
        let database = Database::open(home.root.join("jobs.db"), VERSION, SCHEMA)?;
        let owner = random_id(host);
        let folder = home.root.join("jobs.db.owners");
        create_private_dir(&folder)?;
        let _lock =
            PidLock::acquire(&folder.join(&owner)).map_err(|_| anyhow::anyhow!("cannot lock {}", folder.display()))?;

        // An owner whose lock can be taken has died, so its jobs become ours.
        let mut others =
            database.rows("SELECT owner FROM jobs WHERE host = ?", [host], |row| row.get::<_, String>(0))?;
        others.extend(folder.read_dir()?.flatten().filter_map(|entry| entry.file_name().into_string().ok()));
        for other in others.iter().filter(|other| other.starts_with(host)) {
            if let Ok(_gone) = PidLock::acquire(&folder.join(other)) {
                database.execute("UPDATE jobs SET owner = ? WHERE owner = ?", [&owner, other])?;
            }
        }

        let query = "SELECT id, thread, line, first_seq FROM jobs WHERE owner = ? ORDER BY rowid";
        let left = database.rows(query, [&owner], |row| {
            let id = row.get(0)?;
            let line = row.get(2)?;
            let first_seq = row.get::<_, Option<u32>>(3)?.map(u64::from);
            let job = Job { id, first_seq, ..Job::new(Input::line(line, Author::Person)) };
            Ok(row.get::<_, String>(1)?.parse().ok().map(|thread| (thread, job)))
        })?;
        Ok((Self { database, host, owner, _lock }, left.into_iter().flatten().collect()))
    }

    pub fn add(&self, thread: &SessionId, job: &Job) -> anyhow::Result<()> {
        let values = [&job.id, self.host, &self.owner, thread.as_str(), job.input.text()];
        self.database.execute("INSERT INTO jobs VALUES (?, ?, ?, ?, ?, NULL)", values).map(drop)
    }

    pub fn move_to(&self, thread: &SessionId, job: &Job) -> anyhow::Result<()> {
        self.database.execute("UPDATE jobs SET thread = ? WHERE id = ?", [thread.as_str(), &job.id]).map(drop)
    }

    pub fn begin(&self, job: &Job, first_seq: u64) -> anyhow::Result<()> {
        self.database.execute("UPDATE jobs SET first_seq = ? WHERE id = ?", params![first_seq as i64, job.id]).map(drop)
    }

    /// A job that cannot be removed is found again at the next start, and then seen to be done.
    pub fn finish(&self, job: &Job) {
        let _ = self.database.execute("DELETE FROM jobs WHERE id = ?", [&job.id]);
    }

    pub fn choices(&self, thread: &SessionId) -> anyhow::Result<Option<Choices>> {
        let query = "SELECT choices FROM threads WHERE id = ?";
        let stored: Option<String> = self.database.rows(query, [thread.as_str()], |row| row.get(0))?.pop();
        Ok(stored.map(|json| serde_json::from_str(&json)).transpose()?)
    }

    pub fn save_choices(&self, thread: &SessionId, choices: &Choices) -> anyhow::Result<()> {
        let json = serde_json::to_string(choices)?;
        self.database.execute("REPLACE INTO threads VALUES (?, ?)", [thread.as_str(), &json]).map(drop)
    }

    pub fn forget(&self, thread: &SessionId) -> anyhow::Result<()> {
        self.database.execute("DELETE FROM threads WHERE id = ?", [thread.as_str()]).map(drop)
    }
}
