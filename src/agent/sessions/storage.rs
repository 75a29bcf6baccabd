//! The trait that each backend implements, and what the backends share.

use std::path::Path;

use super::log::Log;
use crate::kernel::{Session, SessionError, SessionId};
use crate::system::fs::{LockError, PidLock};

/// A backend that keeps logs. It stores lines, and does not interpret them.
pub trait Storage: Send + Sync {
    /// Names a log in messages.
    fn place(&self, id: &SessionId) -> String;

    /// Opens a session for writing, creating it if need be. It has one writer at a time.
    fn open(&self, id: &SessionId) -> Result<(Box<dyn Session>, Log), SessionError>;

    /// Reads a session that another process may be writing.
    fn load(&self, id: &SessionId) -> Result<Option<Stored>, SessionError>;

    fn output(&self, id: &SessionId, seq: u64) -> Result<Option<String>, SessionError>;

    /// Lists the sequence numbers of the entries that have a stored output.
    fn outputs(&self, id: &SessionId) -> Result<Vec<u64>, SessionError>;

    /// Replaces a whole log, all or nothing.
    fn put(&self, id: &SessionId, stored: &Stored, outputs: Outputs<'_>) -> Result<(), SessionError>;

    fn remove(&self, id: &SessionId) -> Result<(), SessionError>;

    fn ids(&self) -> Result<Vec<SessionId>, SessionError>;

    /// Returns a value that changes when a session is added or removed. It is `None` if nothing was ever stored here.
    fn generation(&self) -> Result<Option<String>, SessionError>;

    /// Lists the sessions that other machines have written between two generations. A writer on this machine leaves a
    /// marker file for the index instead.
    fn changed_elsewhere(&self, _then: &str, _now: &str) -> Result<Vec<SessionId>, SessionError> {
        Ok(Vec::new())
    }
}

/// The large outputs of a session, each with the sequence number of its entry.
pub type Outputs<'a> = &'a mut dyn Iterator<Item = Result<(u64, String), SessionError>>;

/// A log as it is stored, with any damaged lines.
#[derive(Clone, Default)]
pub struct Stored {
    pub lines: Vec<u8>,
    /// The folder of a session of the Python kongming-agent, whose log does not name it.
    pub cwd: Option<String>,
    pub updated_ms: u64,
}

pub fn storage_error(path: &Path, cause: impl std::fmt::Display) -> SessionError {
    SessionError::Storage { place: path.display().to_string(), cause: cause.to_string() }
}

pub fn lock(folder: &Path, name: &str, id: &SessionId) -> Result<PidLock, SessionError> {
    crate::system::fs::create_private_dir(folder).map_err(|error| storage_error(folder, error))?;
    PidLock::acquire(&folder.join(name)).map_err(|error| match error {
        LockError::Held { pid } => SessionError::Held { id: id.clone(), pid },
        LockError::Io(error) => storage_error(folder, error),
    })
}
