//! Fires the person's hooks at the moments of a run.

use serde_json::{Value, json};

use super::Run;
use crate::kernel::{HookEvent, Reaction};

impl Run<'_> {
    pub(super) async fn consult_hooks(&self, moment: HookEvent, facts: impl FnOnce() -> Value) -> Reaction {
        if !self.parts.hooks.listens(moment) {
            return Reaction::default();
        }
        let mut facts = facts();
        facts["session_id"] = json!(self.journal.session.id());
        facts["iteration"] = self.events.turn.into();
        self.parts.hooks.fire(moment, facts, &self.cancel, Some(&self.as_parent())).await
    }

    /// Fires hooks whose remarks can wait for the next request.
    pub(super) async fn notify_hooks(&self, moment: HookEvent, facts: impl FnOnce() -> Value) {
        self.consult_hooks(moment, facts).await.remarks.into_iter().for_each(|remark| self.control.post(remark));
    }
}
