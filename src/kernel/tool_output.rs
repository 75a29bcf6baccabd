//! What a tool call returns.

use super::{Details, FileView, Part};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolOutput {
    /// What the model gets.
    pub text: String,
    /// Set by a tool that has failed and has details to give. Any other failure is simply an `Err`.
    pub is_error: bool,
    pub details: Details,
    /// They follow the step's results as a message, since not every protocol has images in a result.
    pub images: Vec<Part>,
    /// Allow rules for the rest of the run.
    pub grants: Vec<String>,
    /// What the model knows of a file once it has this result.
    pub file: Option<FileView>,
    /// The command has moved to the background, and what it changes there still belongs to this turn.
    pub keeps_running: bool,
}

impl ToolOutput {
    pub fn failed(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_error: true, ..Self::default() }
    }

    /// The text, as an `Err` if the call failed.
    pub fn into_text(self) -> Result<String, String> {
        if self.is_error { Err(self.text) } else { Ok(self.text) }
    }
}

impl From<String> for ToolOutput {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}
