//! Writes requests for OpenAI's Responses protocol. The server stores nothing, so every item is sent again.

mod reader;

use std::sync::Arc;

use serde_json::{Value, json};

use super::content::{UserContent, non_blank};
use super::schema;
use super::wire::{Reader, Wire};
use crate::config::{Model, merge};
use crate::kernel::{Block, Message, Part, Request};
use crate::system::text::clip;

pub struct Responses;

impl Wire for Responses {
    fn path(&self) -> &'static str {
        "responses"
    }

    fn items_field(&self) -> &'static str {
        "input"
    }

    fn fields(&self, _model: &Model, request: Request<'_>) -> Value {
        let mut fields = json!({
            "store": false,
            "include": ["reasoning.encrypted_content"],
            "prompt_cache_key": clip(request.session_id.as_str(), 64),
            "instructions": request.epoch.system_text(),
        });
        if !request.epoch.tools.is_empty() {
            let tools = request.epoch.tools.iter().map(|spec| {
                json!({
                    "type": "function",
                    "name": spec.name,
                    "description": spec.description,
                    "parameters": schema::parameters(spec),
                    "strict": false,
                })
            });
            fields["tools"] = tools.collect();
        }
        fields
    }

    fn output_limit<'m>(&self, _model: &'m Model) -> (&'m str, Option<u64>) {
        ("max_output_tokens", None)
    }

    fn items(&self, model: &Model, group: &[Arc<Message>]) -> Vec<Value> {
        let items = group.iter().flat_map(|message| match &**message {
            Message::User { parts, .. } => {
                let content: Vec<Value> = parts.iter().map(|part| user_part(model, part)).collect();
                vec![json!({"type": "message", "role": "user", "content": content})]
            }
            Message::Assistant { blocks } => blocks.iter().filter_map(output_item).collect(),
            Message::Tool(result) => {
                let output = non_blank(&result.text);
                vec![json!({"type": "function_call_output", "call_id": result.call_id, "output": output})]
            }
        });
        items.collect()
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::new(reader::ResponseReader::default())
    }
}

fn user_part(model: &Model, part: &Part) -> Value {
    match UserContent::of(part, model) {
        UserContent::Text(text) => json!({"type": "input_text", "text": text}),
        UserContent::Image { media_type, data } => {
            json!({"type": "input_image", "image_url": format!("data:{media_type};base64,{data}")})
        }
    }
}

fn output_item(block: &Block) -> Option<Value> {
    let (mut item, sealed) = match block {
        Block::Reasoning { sealed, .. } => return sealed.get("item").cloned(),
        // A reasoning item is tied to the id of the item after it, so that one goes back even if blank.
        Block::Text { text, sealed } if text.trim().is_empty() && sealed["id"].is_null() => return None,
        Block::Text { text, sealed } => {
            let content = json!([{"type": "output_text", "text": text, "annotations": []}]);
            (json!({"type": "message", "role": "assistant", "content": content}), sealed)
        }
        Block::Call(call) => {
            let item =
                json!({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments});
            (item, &call.sealed)
        }
    };
    merge(&mut item, sealed);
    Some(item)
}
