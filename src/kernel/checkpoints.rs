//! The contract of what watches a run's changes, so that they can be undone.

use std::path::PathBuf;

use async_trait::async_trait;

use super::{Access, SecretFilter, SessionId};

pub enum Coverage {
    Whole,
    /// One file that no checkpoint holds.
    Lacks(PathBuf),
    /// The user has turned checkpoints off.
    Off,
}

#[async_trait]
pub trait Checkpoints: Send + Sync {
    /// Starts a turn, whose first message is the entry `seq`. It does not block.
    fn begin(&self, session_id: &SessionId, seq: u64, secret_filter: SecretFilter);

    /// Returns when what this call may change is saved. `Some` is something to tell the person.
    async fn before(&self, access: &Access) -> Option<String>;

    /// Returns when the call's changes are stored, so that no crash loses those of a call that has a result.
    async fn after(&self, access: &Access);

    /// Returns when the turn's record is stored. `Some` is something to tell the person.
    async fn end(&self) -> Option<String>;

    /// Whether undo could bring back all that is under these paths.
    async fn coverage(&self, paths: &[PathBuf]) -> Coverage;
}
