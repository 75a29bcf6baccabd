//! A small private SQLite file that several processes share, with its version in `user_version`.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, anyhow};
use rusqlite::{Connection, Params, Row};

use super::sqlite;
use crate::system::text::check_version;

pub struct Database {
    path: PathBuf,
    connection: Mutex<Connection>,
}

impl Database {
    /// A new file gets `schema`.
    pub fn open(path: PathBuf, version: u32, schema: &str) -> anyhow::Result<Self> {
        let open = || {
            // The lock is a separate file, because closing the database file would drop SQLite's own locks.
            let _lock = super::wait_for_lock(&path.with_added_extension("lock"))?;
            sqlite::create(&path)?;
            let connection = sqlite::open(&path)?;
            let found = sqlite::version(&connection)?;
            check_version(Some(found.into()), version).map_err(|newer| anyhow!(newer.explain("it")))?;
            if found == 0 {
                sqlite::create_tables(&connection, schema, version)?;
            }
            connection.pragma_update(None, "synchronous", "NORMAL")?;
            anyhow::Ok(connection)
        };
        let connection = open().with_context(|| format!("cannot use {}", path.display()))?.into();
        Ok(Self { path, connection })
    }

    /// Does the work in one transaction.
    pub fn change<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> anyhow::Result<T> {
        self.with(|connection| {
            let transaction = connection.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
            let result = work(&transaction)?;
            transaction.commit()?;
            Ok(result)
        })
    }

    /// Returns how many rows changed.
    pub fn execute(&self, statement: &str, values: impl Params) -> anyhow::Result<usize> {
        self.with(|connection| connection.prepare_cached(statement)?.execute(values))
    }

    pub fn rows<T>(
        &self,
        query: &str,
        values: impl Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> anyhow::Result<Vec<T>> {
        self.with(|connection| connection.prepare_cached(query)?.query_map(values, read)?.collect())
    }

    fn with<T>(&self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> anyhow::Result<T> {
        let mut connection = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        work(&mut connection).with_context(|| format!("cannot use {}", self.path.display()))
    }
}
