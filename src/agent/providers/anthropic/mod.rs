//! Writes requests for Anthropic's Messages protocol.

mod reader;

use std::sync::Arc;

use serde_json::{Value, json};

use super::content::{UserContent, non_blank};
use super::schema;
use super::wire::{Reader, Wire};
use crate::config::Model;
use crate::kernel::{Block, Message, Part, Request, ToolSpec};

const DEFAULT_MAX_TOKENS: u64 = 16_384;

pub struct Anthropic;

impl Wire for Anthropic {
    fn path(&self) -> &'static str {
        "messages"
    }

    fn fields(&self, model: &Model, request: Request<'_>) -> Value {
        let mut fields = json!({"system": [{"type": "text", "text": request.epoch.system_text()}]});
        if model.preset.quirks.cache_markers {
            fields["system"][0]["cache_control"] = json!({"type": "ephemeral"});
        }
        if !request.epoch.tools.is_empty() {
            fields["tools"] = request.epoch.tools.iter().map(|spec| tool_definition(model, spec)).collect();
        }
        fields
    }

    fn output_limit<'m>(&self, _model: &'m Model) -> (&'m str, Option<u64>) {
        ("max_tokens", Some(DEFAULT_MAX_TOKENS))
    }

    fn items(&self, model: &Model, group: &[Arc<Message>]) -> Vec<Value> {
        let mut role = "user";
        let mut content = Vec::new();
        for message in group {
            match &**message {
                Message::User { parts, .. } => content.extend(parts.iter().map(|part| user_block(model, part))),
                Message::Tool(result) => {
                    content.push(json!({
                        "type": "tool_result",
                        "tool_use_id": result.call_id,
                        "content": non_blank(&result.text),
                        "is_error": result.is_error,
                    }));
                }
                Message::Assistant { blocks } => {
                    role = "assistant";
                    content.extend(blocks.iter().filter_map(assistant_block));
                    if model.preset.quirks.reasoning_required
                        && !content.iter().any(|block| block["type"] == "thinking")
                    {
                        content.insert(0, json!({"type": "thinking", "thinking": " ", "signature": ""}));
                    }
                }
            }
        }
        vec![json!({"role": role, "content": content})]
    }

    fn cache_marker(&self, model: &Model) -> Option<&'static str> {
        model.preset.quirks.cache_markers.then_some(r#","cache_control":{"type":"ephemeral"}"#)
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::new(reader::MessageReader::default())
    }
}

fn tool_definition(model: &Model, spec: &ToolSpec) -> Value {
    let mut tool =
        json!({"name": spec.name, "description": spec.description, "input_schema": schema::parameters(spec)});
    // Only these two tools have arguments that take minutes to write.
    let has_long_arguments = matches!(&*spec.name, "write_file" | "edit_file");
    if model.stream && model.preset.quirks.eager_tool_input && has_long_arguments {
        tool["eager_input_streaming"] = true.into();
    }
    tool
}

fn user_block(model: &Model, part: &Part) -> Value {
    match UserContent::of(part, model) {
        UserContent::Text(text) => json!({"type": "text", "text": text}),
        UserContent::Image { media_type, data } => {
            json!({"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}})
        }
    }
}

fn assistant_block(block: &Block) -> Option<Value> {
    match block {
        // The API refuses a text block of white space.
        Block::Text { text, .. } if text.trim().is_empty() => None,
        Block::Text { text, .. } => Some(json!({"type": "text", "text": text})),
        Block::Reasoning { sealed, .. } if sealed["data"].is_string() => {
            Some(json!({"type": "redacted_thinking", "data": sealed["data"]}))
        }
        Block::Reasoning { text, sealed } => sealed["signature"]
            .as_str()
            .map(|signature| json!({"type": "thinking", "thinking": text, "signature": signature})),
        Block::Call(call) => {
            let input = serde_json::from_str(&call.arguments).unwrap_or_else(|_| json!({}));
            Some(json!({"type": "tool_use", "id": call.id, "name": call.name, "input": input}))
        }
    }
}
