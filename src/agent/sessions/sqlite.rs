//! Stores sessions in one SQLite file, beside the tables that the Python kongming-agent keeps there.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use rusqlite::types::FromSql;
use rusqlite::{Connection, ErrorCode, OptionalExtension, Params, TransactionBehavior, params};

use super::codec::{decode, encode, lines};
use super::log::Log;
use super::storage::{Outputs, Storage, Stored, lock, storage_error};
use crate::kernel::{Entry, Session, SessionError, SessionId};
use crate::system::fs::{PidLock, sqlite, wait_for_lock};
use crate::system::text::check_version;

/// The version of the tables. It is in a table of ours, since `user_version` belongs to the file that we share. Each
/// entry carries its own version.
const SCHEMA_VERSION: u32 = 1;

/// `position` counts all rows, including damaged ones. It is part of the primary key, so a stale writer's insert fails.
const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS log_schema (version INTEGER PRIMARY KEY);
    CREATE TABLE IF NOT EXISTS log_sessions (
        session_id TEXT PRIMARY KEY, cwd TEXT, updated_ms INTEGER NOT NULL);
    CREATE TABLE IF NOT EXISTS log_outputs (
        session_id TEXT NOT NULL, seq INTEGER NOT NULL, text TEXT NOT NULL, PRIMARY KEY (session_id, seq));
    CREATE TABLE IF NOT EXISTS log_entries (
        session_id TEXT NOT NULL, position INTEGER NOT NULL, entry TEXT NOT NULL,
        PRIMARY KEY (session_id, position));";

const INSERT_ENTRY: &str = "INSERT INTO log_entries VALUES (?, ?, CAST(? AS TEXT))";
const INSERT_OUTPUT: &str = "INSERT OR REPLACE INTO log_outputs VALUES (?, ?, ?)";

pub struct SqliteStore {
    path: PathBuf,
    reader: Mutex<Option<Connection>>,
}

impl SqliteStore {
    pub fn new(path: PathBuf) -> Self {
        Self { path, reader: Mutex::default() }
    }

    fn connect(&self) -> Result<Connection, SessionError> {
        let failed = |error| storage_error(&self.path, error);
        let db = sqlite::open(&self.path).map_err(failed)?;
        check_version(Some(schema_version(&db).map_err(failed)?.into()), SCHEMA_VERSION)
            .map_err(|format| SessionError::Newer { place: self.path.display().to_string(), format })?;
        Ok(db)
    }

    /// Two processes that turn WAL on at once make one fail without waiting, so they take turns.
    fn create_tables(&self, db: &Connection) -> Result<(), SessionError> {
        let lock_error = |error| storage_error(&self.lock_folder(), error);
        let _lock = wait_for_lock(&self.lock_folder().join(".schema")).map_err(lock_error)?;

        let batch = format!(
            "PRAGMA journal_mode = WAL; BEGIN IMMEDIATE; {SCHEMA} INSERT OR IGNORE INTO log_schema VALUES ({SCHEMA_VERSION}); COMMIT;"
        );
        db.execute_batch(&batch).map_err(|error| storage_error(&self.path, error))
    }

    fn lock_folder(&self) -> PathBuf {
        self.path.with_added_extension("locks")
    }

    fn connect_to_write(&self, id: &SessionId) -> Result<(Connection, PidLock), SessionError> {
        let lock = lock(&self.lock_folder(), id.as_str(), id)?;
        sqlite::create(&self.path).map_err(|error| storage_error(&self.path, error))?;
        let db = self.connect()?;
        if self.with_path(schema_version(&db))? < SCHEMA_VERSION {
            self.create_tables(&db)?;
        }
        Ok((db, lock))
    }

    /// Reads through one connection that stays open, because building the index reads every session.
    fn read<T: Default>(&self, query: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T, SessionError> {
        let mut reader = self.reader.lock().unwrap_or_else(PoisonError::into_inner);
        if reader.is_none() && self.path.exists() {
            *reader = Some(self.connect()?);
        }
        match reader.as_ref() {
            Some(db) => self.with_path(query(db)),
            None => Ok(T::default()),
        }
    }

    fn with_path<T>(&self, result: rusqlite::Result<T>) -> Result<T, SessionError> {
        result.map_err(|error| storage_error(&self.path, error))
    }
}

impl Storage for SqliteStore {
    fn place(&self, id: &SessionId) -> String {
        format!("{}, session {id}", self.path.display())
    }

    fn open(&self, id: &SessionId) -> Result<(Box<dyn Session>, Log), SessionError> {
        let (db, lock) = self.connect_to_write(id)?;
        self.with_path(db.pragma_update(None, "synchronous", "NORMAL"))?;
        let stored = self.with_path(load(&db, id))?.unwrap_or_default();
        let log = decode(&stored.lines, self.place(id))?;

        let last_position = "SELECT coalesce(max(position), 0) FROM log_entries WHERE session_id = ?";
        let session = SqliteSession {
            id: id.clone(),
            path: self.path.clone(),
            position: self.with_path(db.query_row(last_position, [id.as_str()], |row| row.get(0)))?,
            next_seq: log.entries.last().map_or(1, |entry| entry.seq + 1),
            db: Arc::new(Mutex::new(db)),
            _lock: lock,
        };
        Ok((Box::new(session), log))
    }

    fn load(&self, id: &SessionId) -> Result<Option<Stored>, SessionError> {
        self.read(|db| load(db, id))
    }

    fn output(&self, id: &SessionId, seq: u64) -> Result<Option<String>, SessionError> {
        let query = "SELECT text FROM log_outputs WHERE session_id = ? AND seq = ?";
        self.read(|db| Ok(column(db, "log_outputs", query, params![id.as_str(), seq as i64])?.pop()))
    }

    fn outputs(&self, id: &SessionId) -> Result<Vec<u64>, SessionError> {
        let query = "SELECT seq FROM log_outputs WHERE session_id = ?";
        let seqs = self.read(|db| column::<u32>(db, "log_outputs", query, [id.as_str()]))?;
        Ok(seqs.into_iter().map(u64::from).collect())
    }

    fn put(&self, id: &SessionId, stored: &Stored, outputs: Outputs<'_>) -> Result<(), SessionError> {
        let (mut db, _lock) = self.connect_to_write(id)?;
        let transaction = self.with_path(db.transaction_with_behavior(TransactionBehavior::Immediate))?;
        self.with_path(erase(&transaction, id))?;

        for (line, position) in lines(&stored.lines).zip(1..) {
            let row = params![id.as_str(), position, line];
            self.with_path(transaction.prepare_cached(INSERT_ENTRY).and_then(|mut insert| insert.execute(row)))?;
        }
        for output in outputs {
            let (seq, text) = output?;
            self.with_path(transaction.execute(INSERT_OUTPUT, params![id.as_str(), seq as i64, text]))?;
        }

        let row = params![id.as_str(), stored.cwd, stored.updated_ms as i64];
        self.with_path(transaction.execute("INSERT INTO log_sessions VALUES (?, ?, ?)", row))?;
        self.with_path(transaction.commit())
    }

    fn remove(&self, id: &SessionId) -> Result<(), SessionError> {
        let (mut db, _lock) = self.connect_to_write(id)?;
        let transaction = self.with_path(db.transaction_with_behavior(TransactionBehavior::Immediate))?;
        self.with_path(erase(&transaction, id))?;
        self.with_path(transaction.commit())
    }

    fn ids(&self) -> Result<Vec<SessionId>, SessionError> {
        let ids_in =
            |db: &Connection, table| column::<String>(db, table, &format!("SELECT session_id FROM {table}"), []);
        let mut ids = self.read(|db| Ok([ids_in(db, "log_sessions")?, ids_in(db, "sessions")?].concat()))?;
        ids.sort_unstable();
        ids.dedup();
        Ok(ids.iter().filter_map(|id| id.parse().ok()).collect())
    }

    fn generation(&self) -> Result<Option<String>, SessionError> {
        let count_rows =
            |db: &Connection, table| column::<i64>(db, table, &format!("SELECT count(*) FROM {table}"), []);
        self.read(|db| Ok(Some(format!("{:?}", [count_rows(db, "log_sessions")?, count_rows(db, "sessions")?]))))
    }
}

/// Returns 0 for a file without our tables.
fn schema_version(db: &Connection) -> rusqlite::Result<u32> {
    if !db.table_exists(None, "log_schema")? {
        return Ok(0);
    }
    db.query_row("SELECT coalesce(max(version), 0) FROM log_schema", [], |row| row.get(0))
}

/// The first column of a query on a table that may not exist.
fn column<T: FromSql>(db: &Connection, table: &str, query: &str, params: impl Params) -> rusqlite::Result<Vec<T>> {
    if !db.table_exists(None, table)? {
        return Ok(Vec::new());
    }
    db.prepare_cached(query)?.query_map(params, |row| row.get(0))?.collect()
}

/// Reads the rows that the Python kongming-agent wrote, and then ours.
fn load(db: &Connection, id: &SessionId) -> rusqlite::Result<Option<Stored>> {
    let mut stored = Stored::default();
    for (table, text, order) in [("messages", "payload", "seq"), ("log_entries", "entry", "position")] {
        // A null row reads as `?` (x'3f'), so that it is reported as a damaged line.
        let query =
            format!("SELECT coalesce(CAST({text} AS BLOB), x'3f') FROM {table} WHERE session_id = ? ORDER BY {order}");
        for mut line in column::<Vec<u8>>(db, table, &query, [id.as_str()])? {
            // A row must stay one line. In JSON, a bare newline is only white space.
            for byte in &mut line {
                if *byte == b'\n' {
                    *byte = b' ';
                }
            }
            stored.lines.append(&mut line);
            stored.lines.push(b'\n');
        }
    }

    for (table, updated) in [("sessions", "CAST(updated_at * 1000 AS INTEGER)"), ("log_sessions", "updated_ms")] {
        if db.table_exists(None, table)? {
            let mut query = db.prepare_cached(&format!("SELECT cwd, {updated} FROM {table} WHERE session_id = ?"))?;
            let row = query.query_row([id.as_str()], |row| Ok((row.get(0)?, row.get(1)?))).optional()?;
            let (cwd, updated_ms): (Option<String>, Option<i64>) = row.unwrap_or_default();
            stored.cwd = stored.cwd.or(cwd);
            stored.updated_ms = stored.updated_ms.max(updated_ms.unwrap_or(0).max(0) as u64);
        }
    }
    Ok((!stored.lines.is_empty()).then_some(stored))
}

fn erase(db: &Connection, id: &SessionId) -> rusqlite::Result<()> {
    for table in ["messages", "sessions", "log_entries", "log_outputs", "log_sessions"] {
        if db.table_exists(None, table)? {
            db.execute(&format!("DELETE FROM {table} WHERE session_id = ?"), [id.as_str()])?;
        }
    }
    Ok(())
}

struct SqliteSession {
    id: SessionId,
    path: PathBuf,
    db: Arc<Mutex<Connection>>,
    position: i64,
    next_seq: u64,
    _lock: PidLock,
}

impl SqliteSession {
    fn insert(&self, entry: &Entry) -> rusqlite::Result<()> {
        let mut db = self.db.lock().unwrap_or_else(PoisonError::into_inner);
        let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        transaction.prepare_cached(INSERT_ENTRY)?.execute(params![
            self.id.as_str(),
            self.position + 1,
            encode(entry)
        ])?;
        let touch = "INSERT INTO log_sessions VALUES (?1, NULL, ?2) ON CONFLICT DO UPDATE SET updated_ms = ?2";
        transaction.prepare_cached(touch)?.execute(params![self.id.as_str(), entry.at_ms as i64])?;
        transaction.commit()
    }
}

#[async_trait]
impl Session for SqliteSession {
    fn id(&self) -> &SessionId {
        &self.id
    }

    async fn append(&mut self, entry: &Entry) -> Result<(), SessionError> {
        if entry.seq != self.next_seq {
            return Err(SessionError::Stale(self.id.clone()));
        }
        self.insert(entry).map_err(|error| match error.sqlite_error_code() {
            Some(ErrorCode::ConstraintViolation) => SessionError::Stale(self.id.clone()),
            _ => storage_error(&self.path, error),
        })?;
        self.position += 1;
        self.next_seq = entry.seq + 1;
        Ok(())
    }

    async fn store_output(&mut self, seq: u64, text: &str) -> Result<(), SessionError> {
        let db = self.db.lock().unwrap_or_else(PoisonError::into_inner);
        let inserted = db.execute(INSERT_OUTPUT, params![self.id.as_str(), seq as i64, text]);
        inserted.map(drop).map_err(|error| storage_error(&self.path, error))
    }

    async fn drop_output(&mut self, seq: u64) -> Result<(), SessionError> {
        let db = self.db.lock().unwrap_or_else(PoisonError::into_inner);
        let row = params![self.id.as_str(), seq as i64];
        let deleted = db.execute("DELETE FROM log_outputs WHERE session_id = ? AND seq = ?", row);
        deleted.map(drop).map_err(|error| storage_error(&self.path, error))
    }

    /// A commit under `synchronous = FULL` syncs the write-ahead log, including all earlier commits.
    async fn sync(&mut self) -> Result<(), SessionError> {
        let db = self.db.clone();
        let id = self.id.clone();
        let synced = tokio::task::spawn_blocking(move || {
            let db = db.lock().unwrap_or_else(PoisonError::into_inner);
            db.pragma_update(None, "synchronous", "FULL")?;
            let touched =
                db.execute("UPDATE log_sessions SET updated_ms = updated_ms + 1 WHERE session_id = ?", [id.as_str()]);
            db.pragma_update(None, "synchronous", "NORMAL").and(touched)
        });
        let updated = synced.await.map_err(|panic| storage_error(&self.path, panic))?;
        updated.map(drop).map_err(|error| storage_error(&self.path, error))
    }
}
