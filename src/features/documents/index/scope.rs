//! Limits a search to the chunks of certain files.

use std::collections::HashSet;

use rusqlite::Connection;

use super::store;

/// The chunks that a search may find. The default allows all of them.
#[derive(Clone, Default)]
pub struct Scope(Option<HashSet<i64>>);

impl Scope {
    pub fn of_files(db: &Connection, is_wanted: impl Fn(&store::File) -> bool) -> rusqlite::Result<Self> {
        let mut ids = HashSet::new();
        for file in store::files(db)?.iter().filter(|file| is_wanted(file)) {
            ids.extend(store::chunk_ids(db, file.id)?);
        }
        Ok(Self(Some(ids)))
    }

    pub fn contains(&self, chunk_id: i64) -> bool {
        self.0.as_ref().is_none_or(|ids| ids.contains(&chunk_id))
    }

    /// Whether the scope lists any chunk by its id. The default scope lists none.
    pub fn lists_chunks(&self) -> bool {
        self.0.as_ref().is_some_and(|ids| !ids.is_empty())
    }
}
