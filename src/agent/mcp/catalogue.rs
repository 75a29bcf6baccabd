//! What a server offers: its tools, its prompts and its instructions.

use std::sync::Arc;

use crate::kernel::Offered;

#[derive(Default)]
pub struct Catalogue {
    pub tools: Arc<Offered>,
    pub prompts: Vec<Prompt>,
    pub instructions: Option<String>,
}

#[derive(Clone)]
pub struct Prompt {
    /// The slash command.
    pub command: String,
    pub description: String,
    /// The name of each argument, and whether it is required.
    pub arguments: Vec<(String, bool)>,
    /// The server's own name for the prompt.
    pub(super) name: String,
}
