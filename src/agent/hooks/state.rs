//! The state of hooks that must survive when the settings are reloaded.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, PoisonError};

use tokio::sync::Semaphore;

const MAX_IN_BACKGROUND: u32 = 32;

pub struct HookState {
    /// The hooks with `once` that have fired, each with its session.
    fired_once: Mutex<HashSet<(String, String)>>,
    /// Each hook that runs in the background holds one permit.
    pub(super) background: Arc<Semaphore>,
}

impl Default for HookState {
    fn default() -> Self {
        Self { fired_once: Mutex::default(), background: Arc::new(Semaphore::new(MAX_IN_BACKGROUND as usize)) }
    }
}

impl HookState {
    /// Records that a hook with `once` fires in a session. Returns false if it has fired there before.
    pub(super) fn mark_fired(&self, hook: String, session_id: String) -> bool {
        self.fired_once.lock().unwrap_or_else(PoisonError::into_inner).insert((hook, session_id))
    }

    /// Waits for the hooks that run in the background. Each has a timeout.
    pub async fn wait_for_background(&self) {
        drop(self.background.acquire_many(MAX_IN_BACKGROUND).await);
    }
}
