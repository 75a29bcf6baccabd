//! The one way to open an SQLite file, and to give a new one its tables.

use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, OpenFlags};

/// How long a statement waits for another process to finish its write.
const BUSY_TIMEOUT: Duration = Duration::from_secs(10);

/// Makes an empty file that only the user can read, unless the file exists. SQLite would make it readable by all, and
/// its journals copy the file's mode.
pub fn create(path: &Path) -> std::io::Result<()> {
    // Opening and closing a file that exists would drop the locks that SQLite holds on it in this process.
    if !path.exists() {
        super::write::append_private(path)?;
    }
    Ok(())
}

/// Opens a file that exists. Deleted text is overwritten, so that what a user deletes does not stay in the file.
pub fn open(path: &Path) -> rusqlite::Result<Connection> {
    tracing::debug!(?path, "opening SQLite");
    let connection =
        Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.pragma_update(None, "secure_delete", true)?;
    Ok(connection)
}

/// The version that [`create_tables`] has stored, or 0 for a file without tables.
pub fn version(connection: &Connection) -> rusqlite::Result<u32> {
    connection.pragma_query_value(None, "user_version", |row| row.get(0))
}

/// The caller must hold a lock against other processes. When two turn on write-ahead logging at once, one of them
/// fails without waiting.
pub fn create_tables(connection: &Connection, schema: &str, version: u32) -> rusqlite::Result<()> {
    connection.execute_batch(&format!(
        "PRAGMA journal_mode = WAL; BEGIN IMMEDIATE; {schema}; PRAGMA user_version = {version}; COMMIT"
    ))
}
