//! The lines that people have sent and no run has finished, in `jobs.db`. A host that starts takes
//! over those of its kind whose process is gone.

use rusqlite::params;

use crate::config::Home;
use crate::kernel::SessionId;
use crate::system::fs::{Database, PidLock, create_private_dir};
use crate::system::text::random_id;

const VERSION: u32 = 1;
const SCHEMA: &str = "
    CREATE TABLE jobs (
        id TEXT PRIMARY KEY, host TEXT NOT NULL, owner TEXT NOT NULL, thread TEXT NOT NULL, line TEXT NOT NULL,
        first_seq INTEGER);
    CREATE TABLE threads (id TEXT PRIMARY KEY, choices TEXT NOT NULL)";

#[derive(Clone)]
pub struct Job {
    pub id: String,
    pub thread: SessionId,
    pub line: String,
    /// Where the session's log stood when it was begun, if it was.
    pub first_seq: Option<u64>,
}

pub struct Queue {
    database: Database,
    host: &'static str,
    owner: String,
    _lock: PidLock,
}

impl Queue {
    /// Also returns the jobs that were left, oldest first.
    pub fn open(home: &Home, host: &'static str) -> anyhow::Result<(Self, Vec<Job>)> {
        let (database, owner) = (Database::open(home.root.join("jobs.db"), VERSION, SCHEMA)?, random_id(host));
        let folder = home.root.join("jobs.db.owners");
        create_private_dir(&folder)?;
        let _lock =
            PidLock::acquire(&folder.join(&owner)).map_err(|_| anyhow::anyhow!("cannot lock {}", folder.display()))?;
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
            let (id, line, first_seq) = (row.get(0)?, row.get(2)?, row.get::<_, Option<u32>>(3)?.map(u64::from));
            Ok(row.get::<_, String>(1)?.parse().ok().map(|thread| Job { id, thread, line, first_seq }))
        })?;
        Ok((Self { database, host, owner, _lock }, left.into_iter().flatten().collect()))
    }

    pub fn add(&self, thread: &SessionId, line: String) -> anyhow::Result<Job> {
        let job = Job { id: random_id("job"), thread: thread.clone(), line, first_seq: None };
        let values = [&job.id, self.host, &self.owner, thread.as_str(), &job.line];
        self.database.execute("INSERT INTO jobs VALUES (?, ?, ?, ?, ?, NULL)", values).map(|_| job)
    }

    pub fn begin(&self, job: &Job, first_seq: u64) -> anyhow::Result<()> {
        self.database.execute("UPDATE jobs SET first_seq = ? WHERE id = ?", params![first_seq as i64, job.id]).map(drop)
    }

    /// One that cannot be removed is found again at the next start, and then seen to be done.
    pub fn finish(&self, job: &Job) {
        let _ = self.database.execute("DELETE FROM jobs WHERE id = ?", [&job.id]);
    }

    /// What was chosen for a thread, as JSON.
    pub fn choices(&self, thread: &SessionId) -> anyhow::Result<Option<String>> {
        Ok(self.database.rows("SELECT choices FROM threads WHERE id = ?", [thread.as_str()], |row| row.get(0))?.pop())
    }

    pub fn choose(&self, thread: &SessionId, choices: &str) -> anyhow::Result<()> {
        self.database.execute("REPLACE INTO threads VALUES (?, ?)", [thread.as_str(), choices]).map(drop)
    }

    pub fn forget(&self, thread: &SessionId) -> anyhow::Result<()> {
        self.database.execute("DELETE FROM threads WHERE id = ?", [thread.as_str()]).map(drop)
    }
}
