//! The pieces of an agent's system prompt.

use std::path::Path;
use std::sync::Arc;

use super::Part;

/// What the model is told before the conversation.
#[derive(Clone, Default)]
pub struct SystemPrompt {
    pub prompt: String,
    /// Each goes with the tool of that name, as the list of skills does, and is left out if the agent lacks that tool.
    pub tool_notes: Vec<(&'static str, String)>,
    /// What the MCP servers say about themselves.
    pub server_note: Option<String>,
    /// The user's memory and instructions.
    pub user_notes: Vec<String>,
    pub scoped: Option<Arc<dyn ScopedInstructions>>,
    pub surroundings: String,
    pub place: Option<String>,
    pub workspace: String,
}

/// The user's instructions that apply to only some files.
pub trait ScopedInstructions: Send + Sync {
    /// One part for each file of instructions. `workspace` is the agent's, which may be a copy of the user's.
    fn for_file(&self, path: &Path, workspace: &Path) -> Vec<Part>;
}
