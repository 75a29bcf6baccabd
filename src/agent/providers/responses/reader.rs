//! Reads an answer in OpenAI's Responses protocol. Deltas are only shown, and what is stored comes from finished items.

use serde_json::{Map, Value, json};

use crate::agent::providers::ending::{drop_trailing_reasoning, ended_early};
use crate::agent::providers::json::{Fields, Json, arguments_text, borrow, list, text, update_count};
use crate::agent::providers::think::ThinkSplitter;
use crate::agent::providers::wire::{OnDelta, Reader};
use crate::kernel::{Answer, Block, Delta, ProviderError, Stop, ToolCall, Usage};

#[derive(Default)]
pub struct ResponseReader {
    shown: ThinkSplitter,
    items: Vec<Value>,
    stop: Option<Stop>,
    usage: Usage,
}

impl Reader for ResponseReader {
    fn read_event(&mut self, event: &Json<'_>, on_delta: OnDelta<'_>) -> bool {
        match text(event.field("type")).trim_start_matches("response.") {
            "output_text.delta" | "refusal.delta" => self.shown.push(text(event.field("delta")), on_delta),
            "reasoning_summary_text.delta" | "reasoning_text.delta" => {
                on_delta(Delta::Reasoning(text(event.field("delta"))))
            }
            "reasoning_summary_part.done" => on_delta(Delta::Reasoning("\n\n")),
            "output_item.done" => self.items.push(event.field("item").into()),
            "completed" | "incomplete" | "done" => self.read_final_response(event.field("response")),
            _ => {}
        }
        self.stop.is_some()
    }

    fn read_whole(&mut self, body: &Json<'_>, on_delta: OnDelta<'_>) {
        if body.field("output").is_array() {
            self.read_final_response(body);
        }
        for item in self.items.iter().filter(|item| item["type"] == "reasoning") {
            let reasoning = reasoning_text(&borrow(item));
            if !reasoning.is_empty() {
                on_delta(Delta::Reasoning(&reasoning));
            }
        }
    }

    fn arguments_in<'e>(&self, event: &'e Json<'_>) -> &'e str {
        if text(event.field("type")) == "response.function_call_arguments.delta" {
            text(event.field("delta"))
        } else {
            ""
        }
    }

    fn has_ended(&self) -> bool {
        self.stop.is_some()
    }

    fn finish(self: Box<Self>, on_delta: OnDelta<'_>) -> Result<Answer, ProviderError> {
        let stop = self.stop.ok_or_else(ended_early)?;
        let mut blocks: Vec<Block> = self.items.iter().filter_map(|item| block_of(&borrow(item))).collect();

        let (_, shown) = self.shown.finish(on_delta);
        let finished_text = Block::text_of(&blocks);
        if finished_text.is_empty() && !shown.is_empty() {
            // An answer that was cut off may never finish its item.
            let before_calls = blocks.iter().position(|block| matches!(block, Block::Call(_))).unwrap_or(blocks.len());
            blocks.insert(before_calls, Block::text(shown));
        } else if shown.is_empty() && !finished_text.is_empty() {
            on_delta(Delta::Text(&finished_text));
        }

        drop_trailing_reasoning(&mut blocks);
        Ok(Answer { blocks, stop, usage: self.usage, ..Answer::default() })
    }
}

impl ResponseReader {
    fn read_final_response(&mut self, response: &Json<'_>) {
        let output = list(response.field("output"));
        if output.len() > self.items.len() {
            self.items = output.iter().map(Value::from).collect();
        }

        let usage = response.field("usage");
        update_count(&mut self.usage.input_tokens, usage.field("input_tokens"));
        update_count(&mut self.usage.cached_tokens, usage.field("input_tokens_details").field("cached_tokens"));
        update_count(
            &mut self.usage.cache_write_tokens,
            usage.field("input_tokens_details").field("cache_write_tokens"),
        );
        update_count(&mut self.usage.output_tokens, usage.field("output_tokens"));
        update_count(&mut self.usage.reasoning_tokens, usage.field("output_tokens_details").field("reasoning_tokens"));

        self.stop = Some(match text(response.field("incomplete_details").field("reason")) {
            "content_filter" => Stop::Filtered,
            "" if text(response.field("status")) != "incomplete" => Stop::Done,
            _ => Stop::Length,
        });
    }
}

fn block_of(item: &Json<'_>) -> Option<Block> {
    match text(item.field("type")) {
        "reasoning" => {
            let sealed =
                json!({"item": select_fields(item, &["type", "id", "summary", "content", "encrypted_content"])});
            Some(Block::Reasoning { text: reasoning_text(item), sealed })
        }
        "message" => {
            let mut splitter = ThinkSplitter::default();
            for part in list(item.field("content")) {
                splitter.push(part.field("text").as_str().unwrap_or(text(part.field("refusal"))), &mut |_| {});
            }
            let (_, text) = splitter.finish(&mut |_| {});
            Some(Block::Text { text, sealed: select_fields(item, &["id", "status", "phase"]) })
        }
        "function_call" => Some(Block::Call(ToolCall {
            id: text(item.field("call_id")).to_owned(),
            name: text(item.field("name")).to_owned(),
            arguments: arguments_text(item.field("arguments")),
            sealed: select_fields(item, &["id"]),
        })),
        _ => None,
    }
}

/// Copies those of the fields that the item has. The result is null if it has none of them.
fn select_fields(item: &Json<'_>, fields: &[&str]) -> Value {
    let mut selected = Map::new();
    for &field in fields {
        if !item.field(field).is_null() {
            selected.insert(field.to_owned(), item.field(field).into());
        }
    }
    if selected.is_empty() { Value::Null } else { selected.into() }
}

fn reasoning_text(item: &Json<'_>) -> String {
    let parts = list(item.field("summary")).iter().chain(list(item.field("content")));
    parts.map(|part| text(part.field("text"))).collect::<Vec<_>>().join("\n\n")
}
