//! Anthropic Messages: the answer.

use serde_json::{Value, json};

use crate::agent::providers::think::Splitter;
use crate::agent::providers::{
    OnDelta, Reader, arguments_text, drop_last_reasoning, ended_early, list, text, update, window_exceeded,
};
use crate::kernel::{Answer, Block, Delta, ProviderError, Stop, ToolCall, Usage};

#[derive(Default)]
pub struct MessageReader {
    /// Each block with its index. Some servers interleave the deltas of several.
    blocks: Vec<(Option<u64>, Open)>,
    stop_reason: Option<String>,
    /// Here `input_tokens` leaves out the cached part, until `finish`.
    usage: Usage,
}

enum Open {
    Text(Splitter),
    Thinking { text: String, signature: String },
    Redacted(Value),
    Call { call: ToolCall, whole_input: String },
    Other,
}

impl Reader for MessageReader {
    fn event(&mut self, event: &Value, on_delta: OnDelta<'_>) -> bool {
        match text(&event["type"]) {
            "message_start" => self.count(&event["message"]["usage"]),
            "content_block_start" => self.start(event["index"].as_u64(), &event["content_block"], on_delta),
            "content_block_delta" => self.extend(event["index"].as_u64(), &event["delta"], on_delta),
            "message_delta" => {
                self.count(&event["usage"]);
                self.stop_reason =
                    event["delta"]["stop_reason"].as_str().map(str::to_owned).or(self.stop_reason.take());
            }
            "message_stop" => {
                self.stop_reason.get_or_insert_default();
                return true;
            }
            _ => {}
        }
        false
    }

    fn whole(&mut self, body: &Value, on_delta: OnDelta<'_>) {
        self.count(&body["usage"]);
        for (index, block) in (0..).zip(list(&body["content"])) {
            self.start(Some(index), block, on_delta);
        }
        self.stop_reason = body.get("content").map(|_| text(&body["stop_reason"]).to_owned());
    }

    fn arguments_in<'e>(&self, event: &'e Value) -> &'e str {
        text(&event["delta"]["partial_json"])
    }

    fn is_inside_call(&self) -> bool {
        matches!(self.blocks.last(), Some((_, Open::Call { .. })))
    }

    fn has_ended(&self) -> bool {
        self.stop_reason.is_some()
    }

    fn finish(self: Box<Self>, on_delta: OnDelta<'_>) -> Result<Answer, ProviderError> {
        let stop = match self.stop_reason.ok_or_else(ended_early)?.as_str() {
            "max_tokens" => Stop::Length,
            "pause_turn" => Stop::Paused,
            "refusal" | "sensitive" => Stop::Filtered,
            "model_context_window_exceeded" => return Err(window_exceeded()),
            _ => Stop::Done,
        };
        let mut blocks = Vec::new();
        for (_, open) in self.blocks {
            match open {
                Open::Text(splitter) => {
                    let (tagged, said) = splitter.finish(on_delta);
                    blocks.extend(tagged.into_iter().chain([Block::text(said)]));
                }
                Open::Thinking { text, signature } => {
                    blocks.push(Block::Reasoning { text, sealed: json!({"signature": signature}) })
                }
                Open::Redacted(data) => {
                    blocks.push(Block::Reasoning { text: String::new(), sealed: json!({"data": data}) })
                }
                Open::Call { call, whole_input } if call.arguments.is_empty() => {
                    blocks.push(Block::Call(ToolCall { arguments: whole_input, ..call }))
                }
                Open::Call { call, .. } => blocks.push(Block::Call(call)),
                Open::Other => {}
            }
        }
        drop_last_reasoning(&mut blocks);
        let input_tokens = self
            .usage
            .input_tokens
            .saturating_add(self.usage.cached_tokens)
            .saturating_add(self.usage.cache_write_tokens);
        Ok(Answer { blocks, stop, usage: Usage { input_tokens, ..self.usage }, ..Answer::default() })
    }
}

impl MessageReader {
    fn count(&mut self, usage: &Value) {
        update(&mut self.usage.input_tokens, &usage["input_tokens"]);
        update(&mut self.usage.cached_tokens, &usage["cache_read_input_tokens"]);
        update(&mut self.usage.cache_write_tokens, &usage["cache_creation_input_tokens"]);
        update(&mut self.usage.output_tokens, &usage["output_tokens"]);
        update(&mut self.usage.reasoning_tokens, &usage["output_tokens_details"]["thinking_tokens"]);
    }

    fn start(&mut self, index: Option<u64>, block: &Value, on_delta: OnDelta<'_>) {
        let open = match text(&block["type"]) {
            "text" => Open::Text(Splitter::default()),
            "thinking" => Open::Thinking { text: String::new(), signature: String::new() },
            "redacted_thinking" => Open::Redacted(block["data"].clone()),
            "tool_use" => {
                let call = ToolCall {
                    id: text(&block["id"]).to_owned(),
                    name: text(&block["name"]).to_owned(),
                    ..ToolCall::default()
                };
                Open::Call { call, whole_input: arguments_text(&block["input"]) }
            }
            _ => Open::Other,
        };
        self.blocks.push((index, open));
        // A block's first content has the same field names as its deltas.
        self.extend(index, block, on_delta);
    }

    fn extend(&mut self, index: Option<u64>, delta: &Value, on_delta: OnDelta<'_>) {
        match self.blocks.iter_mut().rev().find(|(place, _)| index.is_none() || *place == index).map(|(_, open)| open) {
            Some(Open::Text(splitter)) => splitter.push(text(&delta["text"]), on_delta),
            Some(Open::Thinking { text: thinking, signature }) => {
                signature.push_str(text(&delta["signature"]));
                if let Some(piece) = delta["thinking"].as_str().filter(|piece| !piece.is_empty()) {
                    thinking.push_str(piece);
                    on_delta(Delta::Reasoning(piece));
                }
            }
            Some(Open::Call { call, .. }) => call.arguments.push_str(text(&delta["partial_json"])),
            None if delta["type"] == "text_delta" => {
                self.start(index, &json!({"type": "text", "text": delta["text"]}), on_delta)
            }
            _ => {}
        }
    }
}
