//! The conversation in a form that belongs to no provider. These types are a stored format.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::seen::text_digest;
use super::{Details, FileView, Usage};
use crate::system::text::{Redactor, estimate_tokens};

pub(super) const IMAGE_TOKENS: u64 = 1500;
/// The overhead of the role and the delimiters around a message or a call.
const FRAME_TOKENS: u64 = 8;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub enum Message {
    User { origin: Origin, parts: Vec<Part> },
    Assistant { blocks: Vec<Block> },
    Tool(ToolResult),
}

impl Message {
    pub fn from_runner(text: impl Into<String>) -> Arc<Self> {
        Arc::new(Self::User { origin: Origin::Runner, parts: vec![Part::text(text)] })
    }

    /// An estimate. It leaves out reasoning, which only some models read again.
    pub fn tokens(&self) -> u64 {
        let content_tokens = match self {
            Self::User { parts, .. } => parts.iter().map(Part::tokens).sum(),
            Self::Assistant { blocks } => blocks.iter().map(Block::tokens).sum(),
            Self::Tool(result) => estimate_tokens(result.text.as_bytes()),
        };
        FRAME_TOKENS + content_tokens
    }

    /// Everything in it that can be searched: words, calls and results.
    pub fn plain(&self) -> String {
        let mut pieces = Vec::new();
        match self {
            Self::User { parts, .. } => {
                for part in parts {
                    match part {
                        Part::Text { text, .. } => pieces.push(text.clone()),
                        Part::Image { .. } => pieces.push("[image]".to_owned()),
                    }
                }
            }
            Self::Assistant { blocks } => {
                let text = Block::text_of(blocks);
                if !text.is_empty() {
                    pieces.push(text);
                }
                pieces.extend(Block::calls(blocks).map(|call| format!("{} {}", call.name, call.arguments)));
            }
            Self::Tool(result) => return result.text.clone(),
        }
        pieces.join("\n")
    }

    pub fn speaker(&self) -> &'static str {
        match self {
            Self::User { origin: Origin::Person, .. } => "user",
            Self::User { .. } => "kongming",
            Self::Assistant { .. } => "assistant",
            Self::Tool(_) => "tool",
        }
    }
}

/// Who wrote a message in the user's role.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Person,
    /// The Runner wrote it: a reminder, a failed check, or the output of the user's own command.
    Runner,
    /// A new date, folder or branch.
    Surroundings,
    /// A new text for one of the epoch's notes.
    Note,
    /// The user's instructions for files that the model has touched.
    Instructions,
    /// What another model sees in the pictures that came before.
    Description,
    /// From here on the model may only read.
    PlanBegan,
    PlanEnded,
    /// The summary that replaces the compacted messages.
    Summary,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Part {
    Text {
        text: String,
        /// Set if the text, or some of it, was not written by the user or by kongming.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        attached: Option<Attached>,
    },
    /// `data` is base64.
    Image { media_type: String, data: String },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Attached {
    /// `sha256` is the digest of the text, as [`text_digest`] makes it. It is absent if the text is not all there.
    File { sha256: Option<String> },
    /// Piped input, or what a command printed.
    Output,
    /// A file of the user's instructions.
    Instructions { path: String },
}

impl Part {
    pub const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
    /// In base64 this is 5 MiB, the smallest limit among providers.
    pub const MAX_IMAGE_BYTES: usize = 3840 << 10;

    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into(), attached: None }
    }

    pub fn output(text: impl Into<String>) -> Self {
        Self::Text { text: text.into(), attached: Some(Attached::Output) }
    }

    /// A whole file that comes with a message. `note` says how the text differs from the file, if it does.
    pub fn file(path: &str, note: Option<&str>, text: &str) -> Self {
        let attached = Some(Attached::File { sha256: Some(text_digest(text)) });
        Self::Text { text: in_file_tags(path, note, text), attached }
    }

    /// The start of a file that is too large to attach.
    pub fn file_start(path: &str, note: &str, text: &str) -> Self {
        Self::Text { text: in_file_tags(path, Some(note), text), attached: Some(Attached::File { sha256: None }) }
    }

    fn tokens(&self) -> u64 {
        match self {
            Self::Text { text, .. } => estimate_tokens(text.as_bytes()),
            Self::Image { .. } => IMAGE_TOKENS,
        }
    }

    /// Hides keys. If that changes an attached file, its digest is dropped, since the model has not seen all of it.
    pub fn redact(&mut self, redactor: &Redactor) {
        let Self::Text { text, attached } = self else { return };
        let redacted = redactor.redact(text.clone());
        if let Some(Attached::File { sha256 }) = attached
            && redacted != *text
        {
            *sha256 = None;
        }
        *text = redacted;
    }

    /// What the person typed: the first text of a message. Attachments follow it.
    pub fn typed(parts: &[Self]) -> &str {
        let texts = parts.iter().find_map(|part| match part {
            Self::Text { text, .. } => Some(text.as_str()),
            Self::Image { .. } => None,
        });
        texts.unwrap_or_default()
    }
}

fn in_file_tags(path: &str, note: Option<&str>, text: &str) -> String {
    let note = note.map(|note| format!(" as={note:?}")).unwrap_or_default();
    format!("<file path={path:?}{note}>\n{}\n</file>", text.trim_end())
}

/// `sealed` is whatever the provider needs back as it came: a signature, an encrypted item.
/// It means nothing to any other model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Block {
    Text {
        text: String,
        #[serde(default, skip_serializing_if = "Value::is_null")]
        sealed: Value,
    },
    Reasoning {
        text: String,
        #[serde(default, skip_serializing_if = "Value::is_null")]
        sealed: Value,
    },
    Call(ToolCall),
}

impl Block {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into(), sealed: Value::Null }
    }

    fn tokens(&self) -> u64 {
        match self {
            Self::Text { text, .. } => estimate_tokens(text.as_bytes()),
            Self::Reasoning { .. } => 0,
            Self::Call(call) => {
                FRAME_TOKENS + estimate_tokens(call.name.as_bytes()) + estimate_tokens(call.arguments.as_bytes())
            }
        }
    }

    /// The text of these blocks, without their reasoning and calls.
    pub fn text_of(blocks: &[Self]) -> String {
        let texts = blocks.iter().filter_map(|block| match block {
            Self::Text { text, .. } => Some(text.as_str()),
            _ => None,
        });
        texts.collect()
    }

    pub fn calls(blocks: &[Self]) -> impl Iterator<Item = &ToolCall> {
        blocks.iter().filter_map(|block| match block {
            Self::Call(call) => Some(call),
            _ => None,
        })
    }

    /// Providers refuse an assistant message with neither words nor calls.
    pub fn are_empty(blocks: &[Self]) -> bool {
        blocks.iter().all(|block| match block {
            Self::Text { text, .. } => text.trim().is_empty(),
            Self::Reasoning { .. } => true,
            Self::Call(_) => false,
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// JSON text. From a provider it may be anything; once stored it is an object.
    pub arguments: String,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub sealed: Value,
}

impl ToolCall {
    /// A summary for a stored call whose tool gave none: the argument that tells the call apart, or else all of them.
    pub fn guess_summary(&self) -> String {
        let arguments: Value = serde_json::from_str(&self.arguments).unwrap_or_default();
        let names = ["command", "pattern", "skill", "path", "question", "prompt", "url", "query", "mode", "action"];
        match names.iter().find_map(|name| arguments[name].as_str()) {
            Some(argument) => argument.to_owned(),
            None if arguments.as_object().is_some_and(|all| !all.is_empty()) => arguments.to_string(),
            None => String::new(),
        }
    }

    /// Makes an id in a form that every provider accepts.
    pub fn random_id() -> String {
        format!("call_{:016x}", fastrand::u64(..))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolResult {
    pub call_id: String,
    pub text: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_error: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<FileView>,
    /// Whether the tool declares that its results hold nobody else's words.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_trusted: bool,
    #[serde(default)]
    pub details: Box<Details>,
}

/// One whole answer of a model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub blocks: Vec<Block>,
    pub stop: Stop,
    pub usage: Usage,
    pub latency_ms: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<u64>,
    /// What another agent's program says that it cost, in US dollars.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stop {
    #[default]
    Done,
    /// Cut off by the output limit.
    Length,
    /// The provider paused a long turn, and wants to be asked again.
    Paused,
    /// The provider's content filter ended it.
    Filtered,
    /// It wrote the same passage over and over, so none of it is kept.
    Repeating,
}
