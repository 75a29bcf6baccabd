//! The pieces of an agent's system prompt.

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
    pub surroundings: String,
    pub place: Option<String>,
    pub workspace: String,
}
