//! The system prompt and the tools with which every request begins. This type is a stored format.

use serde::{Deserialize, Serialize};

use super::ToolSpec;
use crate::system::text::estimate_tokens;

/// The fixed beginning of every request. It lasts until the next epoch, so that the provider can cache it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Epoch {
    pub model: String,
    pub prompt: String,
    /// Instructions and lists that may change within the epoch. The first line of each is its topic.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The folder, system, date and branch when the epoch began.
    pub surroundings: String,
    /// What the working folder held at that time, and the tools for it. Changes to it are not sent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<String>,
    pub tools: Vec<ToolSpec>,
}

impl Epoch {
    pub fn system_text(&self) -> String {
        let pieces = [&self.prompt].into_iter().chain(&self.notes).chain([&self.surroundings]);
        let text = pieces.map(String::as_str).collect::<Vec<_>>().join("\n\n");
        self.place.iter().fold(text, |text, place| format!("{text}\n{place}"))
    }

    pub fn prompt_tokens(&self) -> u64 {
        estimate_tokens(self.system_text().as_bytes())
    }

    pub fn tool_tokens(&self) -> u64 {
        self.tools.iter().map(ToolSpec::tokens).sum()
    }
}
