//! OpenAI Responses: the answer. Deltas are only shown; what is kept comes from finished items.

use serde_json::{Map, Value, json};

use crate::agent::providers::think::Splitter;
use crate::agent::providers::{OnDelta, Reader, arguments_text, drop_last_reasoning, ended_early, list, text, update};
use crate::kernel::{Answer, Block, Delta, ProviderError, Stop, ToolCall, Usage};

#[derive(Default)]
pub struct ResponseReader {
    shown: Splitter,
    items: Vec<Value>,
    stop: Option<Stop>,
    usage: Usage,
}

impl Reader for ResponseReader {
    fn event(&mut self, event: &Value, on_delta: OnDelta<'_>) -> bool {
        match text(&event["type"]).trim_start_matches("response.") {
            "output_text.delta" | "refusal.delta" => self.shown.push(text(&event["delta"]), on_delta),
            "reasoning_summary_text.delta" | "reasoning_text.delta" => {
                on_delta(Delta::Reasoning(text(&event["delta"])))
            }
            "reasoning_summary_part.done" => on_delta(Delta::Reasoning("\n\n")),
            "output_item.done" => self.items.push(event["item"].clone()),
            "completed" | "incomplete" | "done" => self.end(&event["response"]),
            _ => {}
        }
        self.stop.is_some()
    }

    fn whole(&mut self, body: &Value, on_delta: OnDelta<'_>) {
        if body["output"].is_array() {
            self.end(body);
        }
        let thoughts = self.items.iter().filter(|item| item["type"] == "reasoning").map(reasoning_text);
        thoughts.filter(|thought| !thought.is_empty()).for_each(|thought| on_delta(Delta::Reasoning(&thought)));
    }

    fn arguments_in<'e>(&self, event: &'e Value) -> &'e str {
        if event["type"] == "response.function_call_arguments.delta" { text(&event["delta"]) } else { "" }
    }

    fn has_ended(&self) -> bool {
        self.stop.is_some()
    }

    fn finish(self: Box<Self>, on_delta: OnDelta<'_>) -> Result<Answer, ProviderError> {
        let stop = self.stop.ok_or_else(ended_early)?;
        let mut blocks: Vec<Block> = self.items.iter().filter_map(block_of).collect();
        let ((_, shown), said) = (self.shown.finish(on_delta), Block::text_of(&blocks));
        if said.is_empty() && !shown.is_empty() {
            // An answer that was cut off may never finish its item.
            let before_calls = blocks.iter().position(|block| matches!(block, Block::Call(_))).unwrap_or(blocks.len());
            blocks.insert(before_calls, Block::text(shown));
        } else if shown.is_empty() && !said.is_empty() {
            on_delta(Delta::Text(&said));
        }
        drop_last_reasoning(&mut blocks);
        Ok(Answer { blocks, stop, usage: self.usage, ..Answer::default() })
    }
}

impl ResponseReader {
    fn end(&mut self, response: &Value) {
        let output = list(&response["output"]);
        if output.len() > self.items.len() {
            self.items = output.to_vec();
        }
        let usage = &response["usage"];
        update(&mut self.usage.input_tokens, &usage["input_tokens"]);
        update(&mut self.usage.cached_tokens, &usage["input_tokens_details"]["cached_tokens"]);
        update(&mut self.usage.cache_write_tokens, &usage["input_tokens_details"]["cache_write_tokens"]);
        update(&mut self.usage.output_tokens, &usage["output_tokens"]);
        update(&mut self.usage.reasoning_tokens, &usage["output_tokens_details"]["reasoning_tokens"]);
        self.stop = Some(match text(&response["incomplete_details"]["reason"]) {
            "content_filter" => Stop::Filtered,
            "" if response["status"] != "incomplete" => Stop::Done,
            _ => Stop::Length,
        });
    }
}

fn block_of(item: &Value) -> Option<Block> {
    let keep = |fields: &[&str]| {
        let kept: Map<String, Value> = fields
            .iter()
            .filter(|field| !item[**field].is_null())
            .map(|field| ((*field).to_owned(), item[*field].clone()))
            .collect();
        if kept.is_empty() { Value::Null } else { kept.into() }
    };
    match text(&item["type"]) {
        "reasoning" => {
            let sealed = json!({"item": keep(&["type", "id", "summary", "content", "encrypted_content"])});
            Some(Block::Reasoning { text: reasoning_text(item), sealed })
        }
        "message" => {
            let mut splitter = Splitter::default();
            for part in list(&item["content"]) {
                splitter.push(part["text"].as_str().unwrap_or(text(&part["refusal"])), &mut |_| {});
            }
            Some(Block::Text { text: splitter.finish(&mut |_| {}).1, sealed: keep(&["id", "status", "phase"]) })
        }
        "function_call" => Some(Block::Call(ToolCall {
            id: text(&item["call_id"]).to_owned(),
            name: text(&item["name"]).to_owned(),
            arguments: arguments_text(&item["arguments"]),
            sealed: keep(&["id"]),
        })),
        _ => None,
    }
}

fn reasoning_text(item: &Value) -> String {
    let parts = list(&item["summary"]).iter().chain(list(&item["content"]));
    parts.map(|part| text(&part["text"])).collect::<Vec<_>>().join("\n\n")
}
