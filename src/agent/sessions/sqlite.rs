//! Sessions in one SQLite file, beside the tables that the Python kongming-agent keeps there.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use rusqlite::types::FromSql;
use rusqlite::{Connection, ErrorCode, OptionalExtension, Params, TransactionBehavior, params};

use super::codec::{decode, encode, lines};
use super::{Log, Outputs, Storage, Stored, lock, storage_error};
use crate::kernel::{Entry, Session, SessionError, SessionId};
use crate::system::fs::{PidLock, sqlite};
use crate::system::text::check_version;

/// The version of the tables. It is in a table of ours, since `user_version` belongs to the file that we share. Each
/// entry carries its own version.
const SCHEMA_VERSION: u32 = 1;

/// `position` counts rows, damaged ones too, so its key is what stops a stale writer.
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
        let turn = crate::system::fs::append_private(&self.locks().join(".schema"))
            .and_then(|file| file.lock().map(|()| file));
        let _turn = turn.map_err(|error| storage_error(&self.locks(), error))?;
        let batch = format!(
            "PRAGMA journal_mode = WAL; BEGIN IMMEDIATE; {SCHEMA} INSERT OR IGNORE INTO log_schema VALUES ({SCHEMA_VERSION}); COMMIT;"
        );
        db.execute_batch(&batch).map_err(|error| storage_error(&self.path, error))
    }

    fn locks(&self) -> PathBuf {
        self.path.with_added_extension("locks")
    }

    fn connect_to_write(&self, id: &SessionId) -> Result<(Connection, PidLock), SessionError> {
        let lock = lock(&self.locks(), id.as_str(), id)?;
        sqlite::create(&self.path).map_err(|error| storage_error(&self.path, error))?;
        let db = self.connect()?;
        if self.checked(schema_version(&db))? < SCHEMA_VERSION {
            self.create_tables(&db)?;
        }
        Ok((db, lock))
    }

    /// Reads through one connection, which is kept: an index of many sessions reads them all.
    fn read<T: Default>(&self, query: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T, SessionError> {
        let mut reader = self.reader.lock().unwrap_or_else(PoisonError::into_inner);
        if reader.is_none() && self.path.exists() {
            *reader = Some(self.connect()?);
        }
        reader.as_ref().map_or(Ok(T::default()), |db| self.checked(query(db)))
    }

    fn checked<T>(&self, result: rusqlite::Result<T>) -> Result<T, SessionError> {
        result.map_err(|error| storage_error(&self.path, error))
    }
}

impl Storage for SqliteStore {
    fn place(&self, id: &SessionId) -> String {
        format!("{}, session {id}", self.path.display())
    }

    fn open(&self, id: &SessionId) -> Result<(Box<dyn Session>, Log), SessionError> {
        let (db, lock) = self.connect_to_write(id)?;
        self.checked(db.pragma_update(None, "synchronous", "NORMAL"))?;
        let log = decode(&self.checked(load(&db, id))?.unwrap_or_default().lines, self.place(id))?;
        let last = "SELECT coalesce(max(position), 0) FROM log_entries WHERE session_id = ?";
        let session = SqliteSession {
            id: id.clone(),
            path: self.path.clone(),
            position: self.checked(db.query_row(last, [id.as_str()], |row| row.get(0)))?,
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
        Ok(self.read(|db| column::<u32>(db, "log_outputs", query, [id.as_str()]))?.into_iter().map(u64::from).collect())
    }

    fn put(&self, id: &SessionId, stored: &Stored, outputs: Outputs<'_>) -> Result<(), SessionError> {
        let (mut db, _lock) = self.connect_to_write(id)?;
        let change = self.checked(db.transaction_with_behavior(TransactionBehavior::Immediate))?;
        self.checked(erase(&change, id))?;
        for (line, position) in lines(&stored.lines).zip(1..) {
            let row = params![id.as_str(), position, line];
            self.checked(change.prepare_cached(INSERT_ENTRY).and_then(|mut insert| insert.execute(row)))?;
        }
        for output in outputs {
            let (seq, text) = output?;
            self.checked(change.execute(INSERT_OUTPUT, params![id.as_str(), seq as i64, text]))?;
        }
        let row = params![id.as_str(), stored.cwd, stored.updated_ms as i64];
        self.checked(change.execute("INSERT INTO log_sessions VALUES (?, ?, ?)", row).and_then(|_| change.commit()))
    }

    fn remove(&self, id: &SessionId) -> Result<(), SessionError> {
        let (mut db, _lock) = self.connect_to_write(id)?;
        let change = self.checked(db.transaction_with_behavior(TransactionBehavior::Immediate))?;
        self.checked(erase(&change, id).and_then(|()| change.commit()))
    }

    fn ids(&self) -> Result<Vec<SessionId>, SessionError> {
        let of = |db: &Connection, table| column::<String>(db, table, &format!("SELECT session_id FROM {table}"), []);
        let mut ids = self.read(|db| Ok([of(db, "log_sessions")?, of(db, "sessions")?].concat()))?;
        ids.sort_unstable();
        ids.dedup();
        Ok(ids.iter().filter_map(|id| id.parse().ok()).collect())
    }

    fn generation(&self) -> Result<Option<String>, SessionError> {
        let of = |db: &Connection, table| column::<i64>(db, table, &format!("SELECT count(*) FROM {table}"), []);
        self.read(|db| Ok(Some(format!("{:?}", [of(db, "log_sessions")?, of(db, "sessions")?]))))
    }
}

/// 0 for a file without our tables.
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

/// The rows of the Python kongming-agent, then ours.
fn load(db: &Connection, id: &SessionId) -> rusqlite::Result<Option<Stored>> {
    let mut stored = Stored::default();
    for (table, text, order) in [("messages", "payload", "seq"), ("log_entries", "entry", "position")] {
        let query =
            format!("SELECT coalesce(CAST({text} AS BLOB), x'3f') FROM {table} WHERE session_id = ? ORDER BY {order}");
        for mut line in column::<Vec<u8>>(db, table, &query, [id.as_str()])? {
            // In JSON, a bare newline is only white space.
            line.iter_mut().filter(|byte| **byte == b'\n').for_each(|byte| *byte = b' ');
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
        (self.position, self.next_seq) = (self.position + 1, entry.seq + 1);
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

    /// A commit under `synchronous = FULL` syncs the write-ahead log, and all before it with it.
    async fn sync(&mut self) -> Result<(), SessionError> {
        let (db, id) = (self.db.clone(), self.id.clone());
        let synced = tokio::task::spawn_blocking(move || {
            let db = db.lock().unwrap_or_else(PoisonError::into_inner);
            db.pragma_update(None, "synchronous", "FULL")?;
            let touched =
                db.execute("UPDATE log_sessions SET updated_ms = updated_ms + 1 WHERE session_id = ?", [id.as_str()]);
            db.pragma_update(None, "synchronous", "NORMAL").and(touched)
        });
        synced
            .await
            .map_err(|panic| storage_error(&self.path, panic))?
            .map(drop)
            .map_err(|error| storage_error(&self.path, error))
    }
}
