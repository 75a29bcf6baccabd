//! Indexes the title, time and words of every session, so that a list or a search reads few logs.
//!
//! It is a cache: deleting it loses nothing. A writer never opens it, and only leaves a marker; a
//! reader brings it up to date first.

use std::collections::HashSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OptionalExtension, Row, TransactionBehavior, params};

use super::codec::listing;
use super::log::Listing;
use super::storage::{Storage, Stored, storage_error};
use crate::kernel::{SessionError, SessionId};
use crate::system::fs::{append_private, sqlite};
use crate::system::platform::{self, Lock};

const FILE: &str = "v1.db";
const MARKERS: &str = "changed";

/// `words` is the session's row in `texts`, and null while that is out of date.
const SCHEMA: &str = "
    PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS generation (value TEXT);
    CREATE TABLE IF NOT EXISTS sessions (
        id TEXT PRIMARY KEY, title TEXT, workspace TEXT, updated_ms INTEGER, bytes INTEGER, words INTEGER);
    CREATE INDEX IF NOT EXISTS by_time ON sessions (updated_ms);
    CREATE INDEX IF NOT EXISTS by_workspace ON sessions (workspace, updated_ms);
    CREATE INDEX IF NOT EXISTS by_words ON sessions (words);
    CREATE VIRTUAL TABLE IF NOT EXISTS texts USING fts5 (text, content = '', contentless_delete = 1);";

#[derive(Debug, thiserror::Error)]
pub enum IndexError {
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Session(#[from] SessionError),
}

/// Creates a marker file, which tells readers that the session is changing for as long as the file stays open.
pub fn mark(folder: &Path, id: &SessionId) -> Option<File> {
    loop {
        let file = append_private(&folder.join(MARKERS).join(id.as_str())).ok()?;
        platform::lock(&file, Lock::Shared).ok()?;
        // A reader removes any marker that it can lock, and may have done so just before we locked this one.
        let is_removed = file.metadata().is_ok_and(|marker| platform::status_of_open(&file, &marker).links == 0);
        if !is_removed {
            return Some(file);
        }
    }
}

/// Runs a query on an index that is up to date. A damaged index is rebuilt, and one that cannot
/// be written is made in memory.
pub fn query<T: Default>(
    storage: &dyn Storage,
    folder: Option<&Path>,
    run: impl Fn(&mut Index<'_>) -> Result<T, IndexError>,
) -> Result<T, SessionError> {
    if storage.generation()?.is_none() {
        return Ok(T::default());
    }
    let attempt = |folder| run(&mut Index::open(storage, folder)?);
    let mut result = attempt(folder);
    if let (Err(IndexError::Sqlite(error)), Some(folder)) = (&result, folder) {
        let is_damaged =
            matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase));
        let can_rebuild = is_damaged && std::fs::remove_file(folder.join(FILE)).is_ok();
        result = attempt(if can_rebuild { Some(folder) } else { None });
    }
    result.map_err(|error| match error {
        IndexError::Sqlite(error) => storage_error(folder.unwrap_or(Path::new("the index of sessions")), error),
        IndexError::Session(error) => error,
    })
}

pub struct Index<'a> {
    db: Connection,
    storage: &'a dyn Storage,
}

impl<'a> Index<'a> {
    fn open(storage: &'a dyn Storage, folder: Option<&Path>) -> Result<Self, IndexError> {
        let db = match folder.map(|folder| folder.join(FILE)) {
            Some(path) if sqlite::create(&path).is_ok() => sqlite::open(&path)?,
            _ => Connection::open_in_memory()?,
        };
        // Another process may be indexing every session, which takes longer than an ordinary write.
        db.busy_timeout(Duration::from_secs(60))?;
        db.execute_batch(SCHEMA)?;
        let mut index = Self { db, storage };
        index.catch_up(folder.map(|folder| folder.join(MARKERS)))?;
        Ok(index)
    }

    /// Indexes again each session that has changed. `markers` is the folder of the marker files.
    fn catch_up(&mut self, markers: Option<PathBuf>) -> Result<(), IndexError> {
        let transaction = self.db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let mut stale = update_generation(&transaction, self.storage)?;
        if let Some(folder) = &markers {
            collect_markers(folder, &mut stale);
        }
        for id in &stale {
            update_session(&transaction, self.storage, id)?;
        }
        transaction.commit()?;

        if let Some(folder) = &markers {
            for id in &stale {
                let _ = std::fs::remove_file(folder.join(format!("+{id}")));
            }
        }
        Ok(())
    }

    pub fn list(&self, workspace: Option<&str>, limit: usize, is_personal: bool) -> Result<Vec<Listing>, IndexError> {
        let kind = if is_personal { format!("AND id NOT GLOB '{}*'", SessionId::SCHEDULED) } else { String::new() };
        let place = if workspace.is_some() { "workspace = ?1" } else { "?1 IS NULL" };
        let query =
            format!("SELECT * FROM sessions WHERE title NOT NULL AND {place} {kind} ORDER BY updated_ms DESC LIMIT ?2");
        self.listings(&query, workspace, limit)
    }

    /// The sessions that hold every term, latest first. `text_of` gives all that a session holds.
    pub fn search(
        &mut self,
        terms: &[&str],
        limit: usize,
        text_of: impl Fn(&SessionId) -> String,
    ) -> Result<Vec<Listing>, IndexError> {
        self.index_texts(text_of)?;

        let phrases: Vec<String> = terms.iter().map(|term| search_phrase(term)).collect();
        // Rows of `texts` are made in the order in which their sessions changed.
        let query = "SELECT * FROM sessions WHERE words IN (SELECT rowid FROM texts WHERE texts MATCH ?1 ORDER BY rowid DESC LIMIT ?2)
            ORDER BY updated_ms DESC";
        self.listings(query, Some(&phrases.join(" ")), limit)
    }

    /// Adds the words of each changed session to the full-text index. Only a search needs them, so it pays for this.
    fn index_texts(&mut self, text_of: impl Fn(&SessionId) -> String) -> Result<(), IndexError> {
        let transaction = self.db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let query = "SELECT id, title FROM sessions INDEXED BY by_words WHERE words IS NULL AND title NOT NULL ORDER BY updated_ms";
        let unindexed: Vec<(String, String)> = transaction
            .prepare(query)?
            .query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?
            .collect::<Result<_, _>>()?;
        for (id, title) in unindexed {
            let text = id.parse().map(|id| text_of(&id)).unwrap_or_default();
            transaction
                .prepare_cached("INSERT INTO texts VALUES (?)")?
                .execute([space_out_cjk(&format!("{title}\n{text}"))])?;
            transaction
                .prepare_cached("UPDATE sessions SET words = last_insert_rowid() WHERE id = ?")?
                .execute([id])?;
        }
        transaction.commit()?;
        Ok(())
    }

    /// Erases the words of deleted sessions, which a full-text index keeps until its segments are merged.
    pub fn purge(&self) -> Result<(), IndexError> {
        Ok(self.db.execute_batch("INSERT INTO texts (texts) VALUES ('optimize')")?)
    }

    fn listings(&self, query: &str, argument: Option<&str>, limit: usize) -> Result<Vec<Listing>, IndexError> {
        let read = |row: &Row<'_>| {
            let title = row.get(1)?;
            let workspace = row.get(2)?;
            let updated_ms = row.get::<_, i64>(3)? as u64;
            let id = row.get::<_, String>(0)?.parse().ok();
            Ok(id.map(|session_id| Listing {
                session_id,
                title,
                workspace,
                updated_ms,
                excerpt: None,
                is_child: false,
            }))
        };
        let mut statement = self.db.prepare(query)?;
        let found = statement.query_map(params![argument, i64::try_from(limit).unwrap_or(i64::MAX)], read)?;
        Ok(found.filter_map(Result::transpose).collect::<Result<_, _>>()?)
    }
}

/// If the storage's generation has changed, this drops the sessions that are gone and records the new generation.
/// Returns the sessions that are new, or that another machine has changed.
fn update_generation(db: &Connection, storage: &dyn Storage) -> Result<HashSet<SessionId>, IndexError> {
    let generation = storage.generation()?;
    let indexed: Option<String> = db.query_row("SELECT value FROM generation", [], |row| row.get(0)).optional()?;
    if indexed == generation {
        return Ok(HashSet::new());
    }

    let mut stale: HashSet<SessionId> = storage.ids()?.into_iter().collect();
    for known in db.prepare("SELECT id FROM sessions")?.query_map([], |row| row.get::<_, String>(0))? {
        let Ok(id) = known?.parse::<SessionId>() else { continue };
        let still_exists = stale.remove(&id);
        if !still_exists {
            delete_session(db, &id)?;
        }
    }
    if let (Some(then), Some(now)) = (&indexed, &generation) {
        stale.extend(storage.changed_elsewhere(then, now)?);
    }

    db.execute("DELETE FROM generation", [])?;
    db.execute("INSERT INTO generation VALUES (?)", [generation])?;
    Ok(stale)
}

/// Adds each session that has a marker to `stale`. A marker that no writer holds is renamed to `+ID`. It is removed
/// only after the commit, so that it still counts if this process dies first.
fn collect_markers(folder: &Path, stale: &mut HashSet<SessionId>) {
    let Ok(markers) = folder.read_dir() else { return };
    for marker in markers.flatten() {
        let name = marker.file_name().to_string_lossy().into_owned();
        let id = name.trim_start_matches('+');
        if let Ok(id) = id.parse() {
            stale.insert(id);
        }

        let path = marker.path();
        if let Ok(file) = File::open(&path)
            && platform::try_lock(&file, Lock::Exclusive).is_ok()
        {
            let _ = std::fs::rename(&path, path.with_file_name(format!("+{id}")));
        }
    }
}

/// Replaces the session's row, unless its time and size are unchanged.
fn update_session(db: &Connection, storage: &dyn Storage, id: &SessionId) -> Result<(), IndexError> {
    let stored = match storage.load(id) {
        Ok(stored) => stored.unwrap_or_default(),
        Err(error @ SessionError::Remote(_)) => return Err(error.into()),
        // One log that cannot be read must not hide the others.
        Err(_) => Stored::default(),
    };
    let updated = stored.updated_ms as i64;
    let bytes = stored.lines.len() as i64;
    let unchanged = "SELECT 1 FROM sessions WHERE id = ? AND updated_ms = ? AND bytes = ?";
    if db.prepare_cached(unchanged)?.exists(params![id.as_str(), updated, bytes])? {
        return Ok(());
    }

    delete_session(db, id)?;
    // A row without a title is left out of lists and searches.
    let (title, workspace) = match listing(id, &stored) {
        Some(found) if !found.is_child => (Some(found.title), Some(found.workspace)),
        _ => (None, None),
    };
    let insert = "INSERT INTO sessions VALUES (?, ?, ?, ?, ?, NULL)";
    db.prepare_cached(insert)?.execute(params![id.as_str(), title, workspace, updated, bytes])?;
    Ok(())
}

fn delete_session(db: &Connection, id: &SessionId) -> rusqlite::Result<()> {
    let mut delete = db.prepare_cached("DELETE FROM sessions WHERE id = ? RETURNING words")?;
    if let Some(words) = delete.query_row([id.as_str()], |row| row.get::<_, Option<i64>>(0)).optional()?.flatten() {
        db.prepare_cached("DELETE FROM texts WHERE rowid = ?")?.execute([words])?;
    }
    Ok(())
}

/// Quotes a term for FTS5. A term of three or more bytes that ends in an ASCII letter or digit matches as a prefix.
fn search_phrase(term: &str) -> String {
    let is_prefix = term.len() >= 3 && term.ends_with(|c: char| c.is_ascii_alphanumeric());
    let wildcard = if is_prefix { "*" } else { "" };
    format!("\"{}\"{wildcard}", space_out_cjk(term).replace(['"', '\0'], " "))
}

/// Chinese has no spaces, so each character is a word, and a word is searched as a phrase.
fn space_out_cjk(text: &str) -> String {
    let mut spaced = String::with_capacity(text.len() * 2);
    for c in text.chars() {
        if c >= '\u{2e80}' { spaced.extend([' ', c, ' ']) } else { spaced.push(c) }
    }
    spaced
}
