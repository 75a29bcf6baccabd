//! Sessions: where their logs are kept, how they are found and moved, and what they cost.

mod codec;
mod export;
mod file;
#[cfg(fuzzing)]
pub mod fuzz;
mod index;
mod ledger;
mod memory;
#[cfg(feature = "cluster")]
mod nats;
mod python;
mod sqlite;
mod store;
#[cfg(all(test, feature = "cluster"))]
mod suite;
mod trace;
mod upgrade;

use std::path::Path;

use serde::Serialize;

use crate::kernel::{Entry, Session, SessionError, SessionId};
use crate::system::fs::{LockError, PidLock};
pub use codec::decode;
pub use export::{Export, ExportFormat};
pub use ledger::{Grouping, Ledger, Report};
pub use store::{Copied, Store};
pub use trace::{Detail, Trace};

/// One place to keep logs. It knows lines, and not what they mean.
trait Storage: Send + Sync {
    /// Names a log in messages.
    fn place(&self, id: &SessionId) -> String;

    /// Opens a session for writing, creating it if need be. It has one writer at a time.
    fn open(&self, id: &SessionId) -> Result<(Box<dyn Session>, Log), SessionError>;

    /// Reads a session that another process may be writing.
    fn load(&self, id: &SessionId) -> Result<Option<Stored>, SessionError>;

    fn output(&self, id: &SessionId, seq: u64) -> Result<Option<String>, SessionError>;

    /// The entries that have an output.
    fn outputs(&self, id: &SessionId) -> Result<Vec<u64>, SessionError>;

    /// Replaces a whole log, all or nothing.
    fn put(&self, id: &SessionId, stored: &Stored, outputs: Outputs<'_>) -> Result<(), SessionError>;

    fn remove(&self, id: &SessionId) -> Result<(), SessionError>;

    fn ids(&self) -> Result<Vec<SessionId>, SessionError>;

    /// Changes when a session appears or goes. `None` if nothing was ever stored here.
    fn generation(&self) -> Result<Option<String>, SessionError>;

    /// What other machines have written between two generations. Writers on this one leave a marker.
    fn changed_elsewhere(&self, _then: &str, _now: &str) -> Result<Vec<SessionId>, SessionError> {
        Ok(Vec::new())
    }
}

type Outputs<'a> = &'a mut dyn Iterator<Item = Result<(u64, String), SessionError>>;

/// A log as it is stored, with any damaged lines.
#[derive(Clone, Default)]
struct Stored {
    lines: Vec<u8>,
    /// The folder of a session of the Python kongming-agent, whose log does not name it.
    cwd: Option<String>,
    updated_ms: u64,
}

/// What could be read of a session.
#[derive(Default)]
pub struct Log {
    pub entries: Vec<Entry>,
    /// Says which entries were damaged, if any.
    pub warning: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Listing {
    pub session_id: SessionId,
    pub title: String,
    pub workspace: String,
    pub updated_ms: u64,
    /// In a search, the text around the first match.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub excerpt: Option<String>,
    /// Lists and searches leave these out.
    #[serde(skip)]
    pub is_child: bool,
}

fn storage_error(path: &Path, cause: impl std::fmt::Display) -> SessionError {
    SessionError::Storage { place: path.display().to_string(), cause: cause.to_string() }
}

fn lock(folder: &Path, name: &str, id: &SessionId) -> Result<PidLock, SessionError> {
    crate::system::fs::create_private_dir(folder).map_err(|error| storage_error(folder, error))?;
    PidLock::acquire(&folder.join(name)).map_err(|error| match error {
        LockError::Held { pid } => SessionError::Held { id: id.clone(), pid },
        LockError::Io(error) => storage_error(folder, error),
    })
}
