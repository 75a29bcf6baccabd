//! Writes requests for OpenAI's Chat Completions protocol, which most other servers speak too.

mod reader;

use std::sync::Arc;

use serde_json::{Value, json};

use super::content::{UserContent, non_blank};
use super::schema;
use super::wire::{Reader, Wire};
use crate::config::{Model, merge};
use crate::kernel::{Block, Epoch, Message, Part, Request};

pub struct Chat;

impl Wire for Chat {
    fn path(&self) -> &'static str {
        "chat/completions"
    }

    fn fields(&self, model: &Model, request: Request<'_>) -> Value {
        let mut fields = json!({});
        if model.stream && model.preset.quirks.stream_usage {
            fields["stream_options"] = json!({"include_usage": true});
        }
        if !request.epoch.tools.is_empty() {
            let tools = request.epoch.tools.iter().map(|spec| {
                // `json!` would copy the schema.
                let mut tool =
                    json!({"type": "function", "function": {"name": spec.name, "description": spec.description}});
                tool["function"]["parameters"] = schema::parameters(spec);
                tool
            });
            fields["tools"] = tools.collect();
            if model.stream && model.preset.quirks.tool_stream {
                fields["tool_stream"] = true.into();
            }
        }
        fields
    }

    fn output_limit<'m>(&self, model: &'m Model) -> (&'m str, Option<u64>) {
        (&model.preset.quirks.max_tokens_field, None)
    }

    fn leading_items(&self, epoch: &Epoch) -> Vec<Value> {
        vec![json!({"role": "system", "content": epoch.system_text()})]
    }

    fn items(&self, model: &Model, group: &[Arc<Message>]) -> Vec<Value> {
        let items = group.iter().map(|message| match &**message {
            Message::User { parts, .. } => json!({"role": "user", "content": user_content(model, parts)}),
            Message::Assistant { blocks } => assistant_message(model, blocks),
            Message::Tool(result) => {
                json!({"role": "tool", "tool_call_id": result.call_id, "content": non_blank(&result.text)})
            }
        });
        items.collect()
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::new(reader::ChatReader::default())
    }
}

fn user_content(model: &Model, parts: &[Part]) -> Value {
    let parts = parts.iter().map(|part| match UserContent::of(part, model) {
        UserContent::Text(text) => json!({"type": "text", "text": text}),
        UserContent::Image { media_type, data } => {
            json!({"type": "image_url", "image_url": {"url": format!("data:{media_type};base64,{data}")}})
        }
    });
    let parts: Vec<Value> = parts.collect();
    // Servers without vision often take only a string.
    let texts: Option<Vec<&str>> = parts.iter().map(|part| part["text"].as_str()).collect();
    match texts {
        Some(texts) => texts.join("\n\n").into(),
        None => parts.into(),
    }
}

/// Reasoning goes back in the form that it came in: a field, a list of details, or tagged text.
fn assistant_message(model: &Model, blocks: &[Block]) -> Value {
    let quirks = &model.preset.quirks;
    let mut message = json!({"role": "assistant", "content": ""});
    if quirks.reasoning_required {
        message["reasoning_content"] = " ".into();
    }

    let mut content = String::new();
    let mut calls = Vec::new();
    for block in blocks {
        match block {
            Block::Text { text, .. } => content.push_str(text),
            Block::Reasoning { text, sealed } => {
                if let Some(tag) = sealed["tag"].as_str() {
                    content.push_str(&format!("<{tag}>{text}</{tag}>\n\n"));
                } else if sealed["details"].is_array() {
                    message["reasoning_details"] = sealed["details"].clone();
                } else {
                    let field = sealed["field"].as_str().unwrap_or("reasoning_content");
                    message[field] = text.as_str().into();
                }
            }
            Block::Call(call) => {
                let mut item = json!({
                    "id": call.id,
                    "type": "function",
                    "function": {"name": call.name, "arguments": call.arguments},
                });
                // Of several calls in one answer, only the first is signed.
                let is_unsigned = call.sealed.is_null() && calls.is_empty();
                merge(&mut item, if is_unsigned { &quirks.unsigned_call_patch } else { &call.sealed });
                calls.push(item);
            }
        }
    }

    message["content"] = content.into();
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    message
}
