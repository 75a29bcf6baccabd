//! Holds a guest's turn while it is paused at a tool call. The provider and the proxy tools hand it to each other.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::process::{GuestProcess, GuestRequest};

/// A guest's turn that is paused at one of our tool calls.
pub struct Turn {
    pub process: GuestProcess,
    pub call_id: String,
    pub diff: Option<String>,
    pub waiting: Option<Waiting>,
}

pub enum Waiting {
    /// The call has not run yet. The steps that are left in the request come after it.
    Gate(GuestRequest),
    /// The call was allowed, and the request has more steps that must pass the gate.
    NextStep(GuestRequest),
    /// The guest acted without asking, and this is the result.
    Report(Result<String, String>),
}

/// Whoever awaits the turn takes it out of here, so that an interrupt drops it and ends the process.
#[derive(Default)]
pub struct TurnSlot(Mutex<Option<Turn>>);

impl TurnSlot {
    pub fn lock(&self) -> MutexGuard<'_, Option<Turn>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
