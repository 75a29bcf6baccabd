//! The error that ends a run early.

use crate::kernel::SessionError;

/// Why a run ends before its work is done.
pub enum Halt {
    Failed(String),
    Limit(String),
    Cancelled,
}

impl From<SessionError> for Halt {
    fn from(error: SessionError) -> Self {
        Self::Failed(error.to_string())
    }
}
