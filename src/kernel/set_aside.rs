//! Removes from the conversation what a provider refuses to read, and old tool output. The session's log still keeps it.

use serde::{Deserialize, Serialize};

use super::{Block, Message, Origin, Part, ToolCall, ToolResult};

const PICTURE_PLACEHOLDER: &str = "[A picture is left out here: the provider refused it. Do not ask for it again.]";
const TEXT_PLACEHOLDER: &str = "[This is left out: the provider's content filter refused it, or something beside it.]";

/// A part of the message in one entry. This type is a stored format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SetAside {
    pub entry: u64,
    pub part: Portion,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Portion {
    Pictures,
    /// All but the words that a person typed.
    Untyped,
    All,
    /// The text of a tool's result, which is masked to make room.
    Output,
}

impl SetAside {
    /// The message without this part.
    pub fn apply_to(self, message: &Message) -> Message {
        match (self.part, message) {
            (Portion::Output, Message::Tool(result)) => {
                let text = format!("[Old output is left out. It is entry {} for recall.]", self.entry);
                Message::Tool(ToolResult { text, ..result.clone() })
            }
            (Portion::Output, _) => message.clone(),
            (portion, _) => portion.taken_from(message),
        }
    }
}

impl Portion {
    /// The message without this portion. Calls and results stay paired.
    pub fn taken_from(self, message: &Message) -> Message {
        match (self, message) {
            (_, Message::User { origin, parts }) => {
                let typed = parts.iter().position(|part| matches!(part, Part::Text { .. }));
                let kept = parts.iter().enumerate().map(|(position, part)| match (self, part) {
                    (Self::Pictures, Part::Image { .. }) => Part::text(PICTURE_PLACEHOLDER),
                    (Self::Pictures, _) => part.clone(),
                    (Self::Untyped, _) if *origin == Origin::Person && Some(position) == typed => part.clone(),
                    _ => Part::text(TEXT_PLACEHOLDER),
                });
                Message::User { origin: *origin, parts: kept.collect() }
            }
            (Self::Pictures, _) => message.clone(),
            (_, Message::Tool(result)) => {
                Message::Tool(ToolResult { text: TEXT_PLACEHOLDER.to_owned(), file: None, ..result.clone() })
            }
            (_, Message::Assistant { blocks }) => {
                let calls = Block::calls(blocks).map(|call| ToolCall { arguments: "{}".to_owned(), ..call.clone() });
                Message::Assistant {
                    blocks: [Block::text(TEXT_PLACEHOLDER)].into_iter().chain(calls.map(Block::Call)).collect(),
                }
            }
        }
    }
}
