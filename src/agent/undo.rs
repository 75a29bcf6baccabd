//! Undoes file changes within a conversation: restores the files, and tells the model which ones.

use super::Agent;
use crate::agent::checkpoints::{Conflicts, Restored, Step, Undo};

const UNDONE: &str = include_str!("../../config/prompts/undone.md");

impl Agent {
    pub fn undo(&self) -> Undo {
        self.setup.safeguards.recorder.undo(self.secret_filter()).of(self.session_id())
    }

    pub async fn restore(&mut self, step: &Step<'_>, conflicts: Conflicts) -> anyhow::Result<Restored> {
        let restored = self.undo().take(step, conflicts)?;
        // After a rewind the model needs no message, because the conversation no longer holds the changes either.
        if !matches!(step, Step::Rewind(..)) && !restored.restored.is_empty() && !self.history().messages().is_empty() {
            let listed = restored.restored.iter().take(50).map(String::as_str).collect::<Vec<_>>().join("\n");
            self.runner.add_news_message(&format!("{UNDONE}{listed}")).await?;
        }
        Ok(restored)
    }
}
