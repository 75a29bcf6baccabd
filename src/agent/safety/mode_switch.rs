//! Shares the current approval mode between the gate and the user interface.

use std::sync::{Arc, Mutex, PoisonError};

use crate::config::ApprovalMode;

/// The approval mode, which the user may change in the middle of a run.
#[derive(Clone)]
pub struct ModeSwitch(Arc<Mutex<ApprovalMode>>);

impl ModeSwitch {
    pub fn new(mode: ApprovalMode) -> Self {
        Self(Arc::new(Mutex::new(mode)))
    }

    pub fn get(&self) -> ApprovalMode {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn set(&self, mode: ApprovalMode) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = mode;
    }
}
