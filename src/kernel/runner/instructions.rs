//! Gives the model the instructions for the files that it has just touched. They arrive as a message, which keeps the
//! provider's cache.

use super::{Halt, Run};
use crate::kernel::{Message, Origin, Part};

const INTRODUCTION: &str = include_str!("../../../config/prompts/more-instructions.md");

impl Run<'_> {
    /// Instructions are sent again only if they have changed, or if a summary has replaced them.
    pub(super) async fn add_scoped_instructions(&mut self) -> Result<(), Halt> {
        let touched = std::mem::take(&mut self.touched_files);
        let prompt = &self.parts.system_prompt;
        let Some(scoped) = &prompt.scoped else { return Ok(()) };

        let is_known = |part: &Part| {
            self.journal.history.messages().iter().any(|message| {
                matches!(&**message, Message::User { origin: Origin::Instructions, parts } if parts.contains(part))
            })
        };
        let mut parts = Vec::new();
        for part in touched.iter().flat_map(|path| scoped.for_file(path, prompt.workspace.as_ref())) {
            if !parts.contains(&part) && !is_known(&part) {
                parts.push(part);
            }
        }
        if !parts.is_empty() {
            parts.insert(0, Part::text(INTRODUCTION.trim()));
            self.journal.user_message(Origin::Instructions, parts).await?;
        }
        Ok(())
    }
}
