//! Changes to the index. One process writes at a time, and each change is a transaction of its own.

use std::collections::HashMap;
use std::fs::TryLockError;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use rusqlite::{Connection, params};

use super::chunks::Chunk;
use super::store::{self, Index, SCHEMA, VERSION, bytes, path_at, rows};
use super::terms;
use crate::config::ConfigError;
use crate::system::fs::{append_private, sqlite};
use crate::system::platform::{self, Lock};

/// A path that the user added, or excluded from inside a folder that they added.
#[derive(Clone)]
pub struct Root {
    pub path: PathBuf,
    pub is_excluded: bool,
    pub device: i64,
}

/// Returns the device that holds a path, or that would hold it if it existed.
pub fn device(path: &Path) -> i64 {
    path.ancestors()
        .find_map(|path| Some(platform::status(path, &path.metadata().ok()?).device.cast_signed()))
        .unwrap_or(0)
}

/// One file as it was read.
pub struct ParsedFile {
    pub path: PathBuf,
    pub stamp: String,
    pub recipe: String,
    pub chunks: Result<Vec<Chunk>, String>,
}

pub struct Writer {
    pub(super) index: Index,
    pub(super) db: Connection,
    _lock: std::fs::File,
}

impl Writer {
    /// Creates the index if need be. `on_wait` is called if another process is changing it.
    pub async fn open(index: &Index, on_wait: impl FnOnce()) -> anyhow::Result<Self> {
        Self::with_lock(index, lock_index(index, on_wait).await?)
    }

    /// `None` if another process is changing the index, or if it cannot be written.
    pub(super) fn open_if_free(index: &Index) -> Option<Self> {
        let lock = append_private(&index.path.with_extension("lock")).ok()?;
        platform::try_lock(&lock, Lock::Exclusive).ok().filter(|()| index.exists())?;
        Self::with_lock(index, lock).ok()
    }

    fn with_lock(index: &Index, lock: std::fs::File) -> anyhow::Result<Self> {
        sqlite::create(&index.path).with_context(|| format!("cannot create {}", index.path.display()))?;
        let (db, version) = index.connect()?;
        if version == 0 {
            index.explain(db.pragma_update(None, "page_size", 8192))?;
            index.explain(sqlite::create_tables(&db, SCHEMA, VERSION))?;
        }
        index.explain(db.pragma_update(None, "synchronous", "NORMAL"))?;
        Ok(Self { index: index.clone(), db, _lock: lock })
    }

    /// Deletes the index, also a damaged one, and returns how many files it held.
    pub async fn erase(index: &Index, on_wait: impl FnOnce()) -> anyhow::Result<usize> {
        let _lock = lock_index(index, on_wait).await?;
        match index.read(store::files) {
            Err(newer) if newer.is::<ConfigError>() => Err(newer),
            files => {
                delete(index)?;
                Ok(files.map_or(0, |files| files.len()))
            }
        }
    }

    pub(super) fn transact<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> anyhow::Result<T> {
        let transaction = self.index.explain(self.db.unchecked_transaction())?;
        let value = self.index.explain(work(&transaction))?;
        self.index.explain(transaction.commit())?;
        Ok(value)
    }

    pub(super) fn roots(&self) -> anyhow::Result<Vec<Root>> {
        self.index.explain(rows(&self.db, "SELECT path, is_excluded, device FROM roots ORDER BY path", [], |row| {
            Ok(Root { path: path_at(row, 0)?, is_excluded: row.get(1)?, device: row.get(2)? })
        }))
    }

    pub(super) fn files(&self) -> anyhow::Result<Vec<store::File>> {
        self.index.explain(store::files(&self.db))
    }

    pub(super) fn add_root(&self, path: &Path) -> anyhow::Result<()> {
        let insert = "INSERT OR REPLACE INTO roots VALUES (?, 0, ?)";
        self.transact(|db| db.execute(insert, params![bytes(path), device(path)]).map(drop))
    }

    pub(super) fn store(&self, ParsedFile { path, stamp, recipe, chunks }: &ParsedFile) -> anyhow::Result<()> {
        self.transact(|db| {
            let upsert = "INSERT INTO files (path, stamp, recipe, failure) VALUES (?1, ?2, ?3, ?4)
                ON CONFLICT (path) DO UPDATE SET stamp = ?2, recipe = ?3, failure = ?4 RETURNING id";
            let values = params![bytes(path), stamp, recipe, chunks.as_ref().err()];
            let file_id: i64 = db.prepare_cached(upsert)?.query_row(values, |row| row.get(0))?;

            let new_chunks = reconcile_chunks(db, file_id, path, chunks.as_deref().unwrap_or_default())?;
            insert_chunks(db, file_id, path, &new_chunks)
        })
    }

    pub(super) fn remove_file(&self, file: &store::File) -> anyhow::Result<()> {
        self.transact(|db| delete_file_rows(db, file))
    }

    /// Merges the full-text index, which makes it faster and drops the words of what was removed.
    pub(super) fn compact(&self) -> anyhow::Result<()> {
        self.transact(|db| db.execute("INSERT INTO terms (terms) VALUES ('optimize')", []).map(drop))
    }

    /// Returns the first of these paths at or under which nothing has been added.
    pub fn first_unknown<'a>(&self, paths: &'a [PathBuf]) -> anyhow::Result<Option<&'a PathBuf>> {
        let roots = self.roots()?.into_iter().filter(|root| !root.is_excluded).map(|root| root.path);
        let known: Vec<PathBuf> = roots.chain(self.files()?.into_iter().map(|file| file.path)).collect();
        Ok(paths.iter().find(|path| !known.iter().any(|known| known.starts_with(path))))
    }

    /// Removes everything at or under these paths, and returns how many files that was. A path inside a folder that
    /// stays is recorded as excluded, or the next refresh would bring it back.
    pub fn remove(self, paths: &[PathBuf]) -> anyhow::Result<usize> {
        let is_named = |path: &Path| paths.iter().any(|named| path.starts_with(named));
        let (leaving, staying): (Vec<Root>, Vec<Root>) =
            self.roots()?.into_iter().partition(|root| is_named(&root.path));
        let mut files = self.files()?;
        files.retain(|file| is_named(&file.path));
        if staying.iter().all(|root| root.is_excluded) {
            self.discard()?;
            return Ok(files.len());
        }

        self.transact(|db| {
            for file in &files {
                delete_file_rows(db, file)?;
            }
            for root in leaving {
                db.execute("DELETE FROM roots WHERE path = ?", [bytes(&root.path)])?;
            }
            for path in paths.iter().filter(|path| staying.iter().any(|root| path.starts_with(&root.path))) {
                db.execute("INSERT OR REPLACE INTO roots VALUES (?, 1, 0)", [bytes(path)])?;
            }
            Ok(())
        })?;
        self.compact()?;
        Ok(files.len())
    }

    /// An empty index is deleted, so that the agent is not offered a tool that has nothing to search.
    fn discard(self) -> anyhow::Result<()> {
        drop(self.db);
        delete(&self.index)
    }
}

async fn lock_index(index: &Index, on_wait: impl FnOnce()) -> anyhow::Result<std::fs::File> {
    let path = index.path.with_extension("lock");
    let mut on_wait = Some(on_wait);
    let failed = || format!("cannot lock {}", path.display());
    let lock = append_private(&path).with_context(failed)?;
    loop {
        match platform::try_lock(&lock, Lock::Exclusive) {
            Ok(()) => return Ok(lock),
            Err(TryLockError::Error(error)) => return Err(error).with_context(failed),
            Err(TryLockError::WouldBlock) => {
                if let Some(on_wait) = on_wait.take() {
                    on_wait();
                }
            }
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

fn delete(index: &Index) -> anyhow::Result<()> {
    for extension in ["db-wal", "db-shm", "db"] {
        let file = index.path.with_extension(extension);
        match std::fs::remove_file(&file) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {}
            removed => removed.with_context(|| format!("cannot delete {}", file.display()))?,
        }
    }
    Ok(())
}

/// Deletes the stored chunks that the file no longer has, and returns the chunks that are not stored yet. The others
/// keep their rows, and so their vectors.
fn reconcile_chunks<'a>(
    db: &Connection,
    file_id: i64,
    path: &Path,
    chunks: &'a [Chunk],
) -> rusqlite::Result<Vec<&'a Chunk>> {
    let stored = passages(db, file_id)?;
    let mut unmatched: HashMap<(&str, &str), Vec<i64>> = HashMap::new();
    for (id, heading, text) in &stored {
        unmatched.entry((heading, text)).or_default().push(*id);
    }

    let mut new_chunks = Vec::new();
    for chunk in chunks {
        match unmatched.get_mut(&(&*chunk.heading, &*chunk.text)).and_then(Vec::pop) {
            Some(id) => {
                let moved = "UPDATE chunks SET place = ?2 WHERE id = ?1 AND place IS NOT ?2";
                db.prepare_cached(moved)?.execute(params![id, chunk.place])?;
            }
            None => new_chunks.push(chunk),
        }
    }

    // FTS5 writes a segment each time that an id is lower than the last, so chunks are deleted in id order.
    for (id, heading, text) in &stored {
        if unmatched.get(&(&**heading, &**text)).is_some_and(|ids| ids.binary_search(id).is_ok()) {
            delete_chunk_rows(db, *id, &searchable(path, heading, text))?;
        }
    }
    Ok(new_chunks)
}

fn insert_chunks(db: &Connection, file_id: i64, path: &Path, chunks: &[&Chunk]) -> rusqlite::Result<()> {
    let mut insert = db.prepare_cached("INSERT INTO chunks VALUES (NULL, ?, ?, ?, ?)")?;
    let mut insert_terms = db.prepare_cached("INSERT INTO terms (rowid, text) VALUES (?, ?)")?;
    for Chunk { place, heading, text } in chunks {
        let id = insert.insert(params![file_id, place, heading, text])?;
        insert_terms.execute(params![id, searchable(path, heading, text)])?;
    }
    Ok(())
}

/// The file's name is indexed with each chunk, because it often says what the text leaves out.
fn searchable(path: &Path, heading: &str, text: &str) -> String {
    terms::indexed(&format!("{}. {heading}. {text}", path.file_stem().unwrap_or_default().display()))
}

fn passages(db: &Connection, file_id: i64) -> rusqlite::Result<Vec<(i64, String, String)>> {
    let query = "SELECT id, heading, text FROM chunks WHERE file_id = ? ORDER BY id";
    rows(db, query, [file_id], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))
}

fn delete_chunk_rows(db: &Connection, id: i64, terms: &str) -> rusqlite::Result<()> {
    db.prepare_cached("INSERT INTO terms (terms, rowid, text) VALUES ('delete', ?, ?)")?.execute(params![id, terms])?;
    db.prepare_cached("DELETE FROM vectors WHERE chunk_id = ?")?.execute([id])?;
    db.prepare_cached("DELETE FROM chunks WHERE id = ?")?.execute([id]).map(drop)
}

fn delete_file_rows(db: &Connection, file: &store::File) -> rusqlite::Result<()> {
    for (id, heading, text) in passages(db, file.id)? {
        delete_chunk_rows(db, id, &searchable(&file.path, &heading, &text))?;
    }
    db.execute("DELETE FROM files WHERE id = ?", [file.id]).map(drop)
}
