//! Fires the user's hooks during a run.

use serde_json::{Value, json};

use super::Run;
use crate::kernel::{HookEvent, Reaction};

impl Run<'_> {
    /// `payload` is a function so that it is built only if a hook listens.
    pub(super) async fn fire_hooks(&self, event: HookEvent, payload: impl FnOnce() -> Value) -> Reaction {
        if !self.parts.hooks.listens(event) {
            return Reaction::default();
        }
        let mut payload = payload();
        payload["session_id"] = json!(self.journal.session.id());
        payload["iteration"] = self.events.turn.into();
        self.parts.hooks.fire(event, payload, &self.cancel, Some(&self.as_parent())).await
    }

    /// Fires hooks whose remarks can wait for the next request.
    pub(super) async fn notify_hooks(&self, event: HookEvent, payload: impl FnOnce() -> Value) {
        for remark in self.fire_hooks(event, payload).await.remarks {
            self.control.post(remark);
        }
    }
}
