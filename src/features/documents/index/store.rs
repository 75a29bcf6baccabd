//! The index's file: its tables, its version, and what it says about the files that it holds.

use std::fs::Metadata;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, ErrorCode, Row};
use serde::{Serialize, Serializer};

use crate::config::{Config, ConfigError};
use crate::system::fs::sqlite;
use crate::system::platform;
use crate::system::text::{check_version, choices};

pub const VERSION: u32 = 1;

/// Paths are bytes, as the system has them. A chunk's id is never used again, so one that a search still
/// holds cannot come to mean another passage.
pub const SCHEMA: &str = "
    CREATE TABLE roots (path BLOB PRIMARY KEY, is_excluded INTEGER NOT NULL, device INTEGER NOT NULL);
    CREATE TABLE files (
        id INTEGER PRIMARY KEY, path BLOB NOT NULL UNIQUE, stamp TEXT NOT NULL, recipe TEXT NOT NULL, failure TEXT);
    CREATE TABLE chunks (
        id INTEGER PRIMARY KEY AUTOINCREMENT, file_id INTEGER NOT NULL, place TEXT,
        heading TEXT NOT NULL, text TEXT NOT NULL);
    CREATE INDEX chunks_of_file ON chunks (file_id);
    CREATE VIRTUAL TABLE terms USING fts5 (text, content = '', tokenize = 'porter unicode61 remove_diacritics 2');
    CREATE TABLE vectors (chunk_id INTEGER PRIMARY KEY, scale REAL NOT NULL, vector BLOB NOT NULL);
    CREATE TABLE model (name TEXT NOT NULL, scale REAL NOT NULL, vector BLOB NOT NULL);";

choices!(
    /// How a file compares with what it was when it was indexed.
    State { Current = "current", Changed = "changed", Missing = "missing" }
);

impl State {
    pub fn of(path: &Path, stamped: &str) -> Self {
        match path.metadata() {
            Ok(file) if stamp(&file) == stamped => Self::Current,
            Ok(_) => Self::Changed,
            Err(_) => Self::Missing,
        }
    }
}

/// Returns a file's size and time of modification, which together tell whether it has changed.
pub fn stamp(file: &Metadata) -> String {
    let [seconds, nanoseconds] = crate::system::fs::modified_time(file);
    format!("{} {seconds}.{nanoseconds:09}", file.len())
}

pub fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}

pub fn path_at(row: &Row<'_>, column: usize) -> rusqlite::Result<PathBuf> {
    Ok(platform::path_from_bytes(row.get_ref(column)?.as_bytes()?))
}

pub fn serialize_lossy<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

pub fn rows<T>(
    db: &Connection,
    query: &str,
    values: impl rusqlite::Params,
    read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
) -> rusqlite::Result<Vec<T>> {
    db.prepare_cached(query)?.query_map(values, read)?.collect()
}

pub struct File {
    pub id: i64,
    pub path: PathBuf,
    pub stamp: String,
    /// Encodes everything else that the file's chunks, or its failure, depend on.
    pub recipe: String,
    pub failure: Option<String>,
}

pub fn files(db: &Connection) -> rusqlite::Result<Vec<File>> {
    rows(db, "SELECT id, path, stamp, recipe, failure FROM files ORDER BY path", [], |row| {
        Ok(File {
            id: row.get(0)?,
            path: path_at(row, 1)?,
            stamp: row.get(2)?,
            recipe: row.get(3)?,
            failure: row.get(4)?,
        })
    })
}

pub fn chunk_ids(db: &Connection, file_id: i64) -> rusqlite::Result<Vec<i64>> {
    rows(db, "SELECT id FROM chunks WHERE file_id = ? ORDER BY id", [file_id], |row| row.get(0))
}

#[derive(Serialize)]
pub struct ListedFile {
    #[serde(serialize_with = "serialize_lossy")]
    pub path: PathBuf,
    pub passages: u32,
    pub embedded: u32,
    pub state: State,
    /// Why it could not be read.
    pub error: Option<String>,
}

#[derive(Clone)]
pub struct Index {
    pub(super) path: PathBuf,
}

impl Index {
    pub fn new(config: &Config) -> Self {
        Self { path: config.home.root.join("documents.db") }
    }

    pub fn exists(&self) -> bool {
        self.path.exists()
    }

    /// Returns a connection and the version of the tables, which is 0 before there are any.
    pub(super) fn connect(&self) -> anyhow::Result<(Connection, u32)> {
        let db = self.explain(sqlite::open(&self.path))?;
        let version = self.explain(sqlite::version(&db))?;
        check_version(Some(version.into()), VERSION)
            .map_err(|newer| ConfigError(newer.explain(self.path.display())))?;
        Ok((db, version))
    }

    /// Runs a query on a snapshot of the index, whatever a writer does meanwhile. A missing index reads as empty.
    pub(super) fn read<T: Default>(&self, query: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> anyhow::Result<T> {
        if !self.exists() {
            return Ok(T::default());
        }
        let (mut db, version) = self.connect()?;
        if version != VERSION {
            return Ok(T::default());
        }
        let snapshot = self.explain(db.transaction())?;
        self.explain(query(&snapshot))
    }

    /// Turns an error of SQLite into a message that tells the user what to do.
    pub(super) fn explain<T>(&self, result: rusqlite::Result<T>) -> anyhow::Result<T> {
        result.map_err(|error| {
            let advice = match error.sqlite_error_code() {
                Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => "Check that its disk has room.",
                Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly) => "Check that you may write to it and its folder.",
                Some(ErrorCode::DatabaseBusy) => "Another program holds it; try again.",
                _ => "Delete it with `kongming docs remove --all`, and add your documents again.",
            };
            anyhow::anyhow!("cannot use the index {}: {error}. {advice}", self.path.display())
        })
    }

    pub fn list(&self) -> anyhow::Result<Vec<ListedFile>> {
        let counts =
            "SELECT count(*), count(nullif(scale, 0)) FROM chunks LEFT JOIN vectors ON chunk_id = id WHERE file_id = ?";
        self.read(|db| {
            let mut counts = db.prepare(counts)?;
            let mut listed = Vec::new();
            for File { id, path, stamp, failure, .. } in files(db)? {
                let (passages, embedded) = counts.query_row([id], |row| Ok((row.get(0)?, row.get(1)?)))?;
                listed.push(ListedFile { state: State::of(&path, &stamp), path, passages, embedded, error: failure });
            }
            Ok(listed)
        })
    }
}
