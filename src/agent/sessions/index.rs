//! Titles, times and words of every session, so that a list or a search reads few logs.
//!
//! It is a cache: deleting it loses nothing. A writer never opens it, and only leaves a marker; a
//! reader brings it up to date first.

use std::collections::HashSet;
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OptionalExtension, Row, TransactionBehavior, params};

use super::codec::listing;
use super::{Listing, Storage, storage_error};
use crate::kernel::{SessionError, SessionId};
use crate::system::fs::{append_private, sqlite};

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
    Own(#[from] rusqlite::Error),
    #[error(transparent)]
    Session(#[from] SessionError),
}

/// Says that a session is changing, for as long as the file stays open.
pub fn mark(folder: &Path, id: &SessionId) -> Option<File> {
    // A reader removes a marker that it can lock.
    let attempt =
        || append_private(&folder.join(MARKERS).join(id.as_str())).ok().filter(|file| file.lock_shared().is_ok());
    std::iter::from_fn(attempt).find(|file| !file.metadata().is_ok_and(|marker| marker.nlink() == 0))
}

/// Runs a query on an index that is up to date. A damaged index is made anew, and one that cannot
/// be written is made in memory.
pub fn consult<T: Default>(
    storage: &dyn Storage,
    folder: Option<&Path>,
    query: impl Fn(&mut Index<'_>) -> Result<T, IndexError>,
) -> Result<T, SessionError> {
    if storage.generation()?.is_none() {
        return Ok(T::default());
    }
    let attempt = |folder| query(&mut Index::open(storage, folder)?);
    let mut result = attempt(folder);
    if let (Err(IndexError::Own(error)), Some(folder)) = (&result, folder) {
        let is_damaged =
            matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase));
        result = attempt((is_damaged && std::fs::remove_file(folder.join(FILE)).is_ok()).then_some(folder));
    }
    result.map_err(|error| match error {
        IndexError::Own(error) => storage_error(folder.unwrap_or(Path::new("the index of sessions")), error),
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

    fn catch_up(&mut self, markers: Option<PathBuf>) -> Result<(), IndexError> {
        let change = self.db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let mut stale: HashSet<SessionId> = HashSet::new();
        let generation = self.storage.generation()?;
        let indexed: Option<String> =
            change.query_row("SELECT value FROM generation", [], |row| row.get(0)).optional()?;
        if indexed != generation {
            stale.extend(self.storage.ids()?);
            for known in change.prepare("SELECT id FROM sessions")?.query_map([], |row| row.get::<_, String>(0))? {
                if let Some(gone) = known?.parse().ok().filter(|id| !stale.remove(id)) {
                    forget(&change, &gone)?;
                }
            }
            if let Some((then, now)) = indexed.as_ref().zip(generation.as_ref()) {
                stale.extend(self.storage.changed_elsewhere(then, now)?);
            }
            change.execute("DELETE FROM generation", [])?;
            change.execute("INSERT INTO generation VALUES (?)", [generation])?;
        }
        // A marker that is set aside here counts until the change is stored.
        for marker in markers.iter().flat_map(|folder| folder.read_dir()).flatten().flatten() {
            let name = marker.file_name().to_string_lossy().into_owned();
            stale.extend(name.trim_start_matches('+').parse::<SessionId>());
            if let Some(_idle) = File::open(marker.path()).ok().filter(|file| file.try_lock().is_ok()) {
                let _ = std::fs::rename(
                    marker.path(),
                    marker.path().with_file_name(format!("+{}", name.trim_start_matches('+'))),
                );
            }
        }
        for id in &stale {
            // One log that cannot be read must not hide the others.
            let stored = match self.storage.load(id) {
                Err(error @ SessionError::Remote(_)) => return Err(error.into()),
                loaded => loaded.ok().flatten().unwrap_or_default(),
            };
            let (updated, bytes) = (stored.updated_ms as i64, stored.lines.len() as i64);
            let same = "SELECT 1 FROM sessions WHERE id = ? AND updated_ms = ? AND bytes = ?";
            if !change.prepare_cached(same)?.exists(params![id.as_str(), updated, bytes])? {
                forget(&change, id)?;
                let (title, workspace) = listing(id, &stored)
                    .filter(|found| !found.is_child)
                    .map(|found| (found.title, found.workspace))
                    .unzip();
                let insert = "INSERT INTO sessions VALUES (?, ?, ?, ?, ?, NULL)";
                change.prepare_cached(insert)?.execute(params![id.as_str(), title, workspace, updated, bytes])?;
            }
        }
        change.commit()?;
        for (folder, id) in markers.iter().flat_map(|folder| stale.iter().map(move |id| (folder, id))) {
            let _ = std::fs::remove_file(folder.join(format!("+{id}")));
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
        let change = self.db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let behind = "SELECT id, title FROM sessions INDEXED BY by_words WHERE words IS NULL AND title NOT NULL ORDER BY updated_ms";
        let behind: Vec<(String, String)> =
            change.prepare(behind)?.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?.collect::<Result<_, _>>()?;
        for (id, title) in behind {
            let text = id.parse().map(|id| text_of(&id)).unwrap_or_default();
            change.prepare_cached("INSERT INTO texts VALUES (?)")?.execute([spaced(&format!("{title}\n{text}"))])?;
            change.prepare_cached("UPDATE sessions SET words = last_insert_rowid() WHERE id = ?")?.execute([id])?;
        }
        change.commit()?;
        let phrase = |term: &&str| {
            let may_go_on = term.len() >= 3 && term.ends_with(|c: char| c.is_ascii_alphanumeric());
            format!("\"{}\"{}", spaced(term).replace(['"', '\0'], " "), if may_go_on { "*" } else { "" })
        };
        // Rows of `texts` are made in the order in which their sessions changed.
        let query = "SELECT * FROM sessions WHERE words IN (SELECT rowid FROM texts WHERE texts MATCH ?1 ORDER BY rowid DESC LIMIT ?2)
            ORDER BY updated_ms DESC";
        self.listings(query, Some(&terms.iter().map(phrase).collect::<Vec<_>>().join(" ")), limit)
    }

    /// Until its parts are merged, a full-text index keeps the words of rows that were deleted.
    pub fn purge(&self) -> Result<(), IndexError> {
        Ok(self.db.execute_batch("INSERT INTO texts (texts) VALUES ('optimize')")?)
    }

    fn listings(&self, query: &str, argument: Option<&str>, limit: usize) -> Result<Vec<Listing>, IndexError> {
        let read = |row: &Row<'_>| {
            let (title, workspace, updated_ms) = (row.get(1)?, row.get(2)?, row.get::<_, i64>(3)? as u64);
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

fn forget(db: &Connection, id: &SessionId) -> rusqlite::Result<()> {
    let mut delete = db.prepare_cached("DELETE FROM sessions WHERE id = ? RETURNING words")?;
    if let Some(words) = delete.query_row([id.as_str()], |row| row.get::<_, Option<i64>>(0)).optional()?.flatten() {
        db.prepare_cached("DELETE FROM texts WHERE rowid = ?")?.execute([words])?;
    }
    Ok(())
}

/// Chinese has no spaces, so each character is a word, and a word is searched as a phrase.
fn spaced(text: &str) -> String {
    let mut spaced = String::with_capacity(text.len() * 2);
    for c in text.chars() {
        if c >= '\u{2e80}' { spaced.extend([' ', c, ' ']) } else { spaced.push(c) }
    }
    spaced
}
