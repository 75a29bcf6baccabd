//! Reads an answer in Anthropic's Messages protocol.

use serde_json::{Value, json};

use crate::agent::providers::ending::{drop_trailing_reasoning, ended_early, window_exceeded};
use crate::agent::providers::json::{Fields, Json, arguments_text, list, text, update_count};
use crate::agent::providers::think::ThinkSplitter;
use crate::agent::providers::wire::{OnDelta, Reader};
use crate::kernel::{Answer, Block, Delta, ProviderError, Stop, ToolCall, Usage};

#[derive(Default)]
pub struct MessageReader {
    /// Each block with its index. Some servers interleave the deltas of several.
    blocks: Vec<(Option<u64>, PartialBlock)>,
    stop_reason: Option<String>,
    /// Here `input_tokens` leaves out the cached part, until `finish`.
    usage: Usage,
}

enum PartialBlock {
    Text(ThinkSplitter),
    Thinking { text: String, signature: String },
    Redacted(Value),
    Call { call: ToolCall, whole_input: String },
    Other,
}

impl Reader for MessageReader {
    fn read_event(&mut self, event: &Json<'_>, on_delta: OnDelta<'_>) -> bool {
        match text(event.field("type")) {
            "message_start" => self.read_usage(event.field("message").field("usage")),
            "content_block_start" => {
                self.start_block(event.field("index").as_u64(), event.field("content_block"), on_delta)
            }
            "content_block_delta" => self.extend_block(event.field("index").as_u64(), event.field("delta"), on_delta),
            "message_delta" => {
                self.read_usage(event.field("usage"));
                if let Some(reason) = event.field("delta").field("stop_reason").as_str() {
                    self.stop_reason = Some(reason.to_owned());
                }
            }
            "message_stop" => {
                self.stop_reason.get_or_insert_default();
                return true;
            }
            _ => {}
        }
        false
    }

    fn read_whole(&mut self, body: &Json<'_>, on_delta: OnDelta<'_>) {
        self.read_usage(body.field("usage"));
        for (index, block) in (0..).zip(list(body.field("content"))) {
            self.start_block(Some(index), block, on_delta);
        }
        let has_content = body.as_object().is_some_and(|fields| fields.contains_key("content"));
        self.stop_reason = has_content.then(|| text(body.field("stop_reason")).to_owned());
    }

    fn arguments_in<'e>(&self, event: &'e Json<'_>) -> &'e str {
        text(event.field("delta").field("partial_json"))
    }

    fn is_inside_call(&self) -> bool {
        matches!(self.blocks.last(), Some((_, PartialBlock::Call { .. })))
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
        for (_, partial) in self.blocks {
            match partial {
                PartialBlock::Text(splitter) => {
                    let (tagged_reasoning, answer_text) = splitter.finish(on_delta);
                    blocks.extend(tagged_reasoning);
                    blocks.push(Block::text(answer_text));
                }
                PartialBlock::Thinking { text, signature } => {
                    blocks.push(Block::Reasoning { text, sealed: json!({"signature": signature}) })
                }
                PartialBlock::Redacted(data) => {
                    blocks.push(Block::Reasoning { text: String::new(), sealed: json!({"data": data}) })
                }
                PartialBlock::Call { call, whole_input } if call.arguments.is_empty() => {
                    blocks.push(Block::Call(ToolCall { arguments: whole_input, ..call }))
                }
                PartialBlock::Call { call, .. } => blocks.push(Block::Call(call)),
                PartialBlock::Other => {}
            }
        }
        drop_trailing_reasoning(&mut blocks);

        let input_tokens = self
            .usage
            .input_tokens
            .saturating_add(self.usage.cached_tokens)
            .saturating_add(self.usage.cache_write_tokens);
        Ok(Answer { blocks, stop, usage: Usage { input_tokens, ..self.usage }, ..Answer::default() })
    }
}

impl MessageReader {
    fn read_usage(&mut self, usage: &Json<'_>) {
        update_count(&mut self.usage.input_tokens, usage.field("input_tokens"));
        update_count(&mut self.usage.cached_tokens, usage.field("cache_read_input_tokens"));
        update_count(&mut self.usage.cache_write_tokens, usage.field("cache_creation_input_tokens"));
        update_count(&mut self.usage.output_tokens, usage.field("output_tokens"));
        update_count(&mut self.usage.reasoning_tokens, usage.field("output_tokens_details").field("thinking_tokens"));
    }

    fn start_block(&mut self, index: Option<u64>, block: &Json<'_>, on_delta: OnDelta<'_>) {
        let partial = match text(block.field("type")) {
            "text" => PartialBlock::Text(ThinkSplitter::default()),
            "thinking" => PartialBlock::Thinking { text: String::new(), signature: String::new() },
            "redacted_thinking" => PartialBlock::Redacted(block.field("data").into()),
            "tool_use" => {
                let call = ToolCall {
                    id: text(block.field("id")).to_owned(),
                    name: text(block.field("name")).to_owned(),
                    ..ToolCall::default()
                };
                PartialBlock::Call { call, whole_input: arguments_text(block.field("input")) }
            }
            _ => PartialBlock::Other,
        };
        self.blocks.push((index, partial));
        // A block's first content has the same field names as its deltas.
        self.extend_block(index, block, on_delta);
    }

    fn extend_block(&mut self, index: Option<u64>, delta: &Json<'_>, on_delta: OnDelta<'_>) {
        let found = self.blocks.iter_mut().rev().find(|(known, _)| index.is_none() || *known == index);
        match found.map(|(_, partial)| partial) {
            Some(PartialBlock::Text(splitter)) => splitter.push(text(delta.field("text")), on_delta),
            Some(PartialBlock::Thinking { text: thinking, signature }) => {
                signature.push_str(text(delta.field("signature")));
                if let Some(piece) = delta.field("thinking").as_str().filter(|piece| !piece.is_empty()) {
                    thinking.push_str(piece);
                    on_delta(Delta::Reasoning(piece));
                }
            }
            Some(PartialBlock::Call { call, .. }) => call.arguments.push_str(text(delta.field("partial_json"))),
            None if text(delta.field("type")) == "text_delta" => {
                self.blocks.push((index, PartialBlock::Text(ThinkSplitter::default())));
                self.extend_block(index, delta, on_delta);
            }
            _ => {}
        }
    }
}
