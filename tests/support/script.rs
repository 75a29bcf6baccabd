//! What the scripted model says, and how each protocol spells it.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use serde_json::{Value, json};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Ending {
    #[default]
    Clean,
    /// The socket drops in the middle of the body.
    Cut,
    /// The socket stays open and silent.
    Hang,
}

#[derive(Clone, Default)]
pub struct Reply {
    pub text: String,
    pub reasoning: String,
    /// A tool and its arguments as text, which need not be JSON.
    pub calls: Vec<(String, String)>,
    pub cut_off: bool,
    /// Chat Completions: the count to report in place of 100.
    pub input_tokens: Option<usize>,
    /// 0 is 200.
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    /// Replaces the body; each piece is written on its own.
    pub pieces: Option<Vec<Vec<u8>>>,
    /// Before each piece, and also before each but the first.
    pub pause: Duration,
    pub later_pause: Duration,
    pub ending: Ending,
}

pub fn say(text: &str) -> Reply {
    Reply { text: text.to_owned(), ..Reply::default() }
}

pub fn call(tool: &str, arguments: Value) -> Reply {
    calls([(tool, arguments)])
}

pub fn calls<'a>(calls: impl IntoIterator<Item = (&'a str, Value)>) -> Reply {
    let spelled = |arguments: Value| arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned);
    Reply {
        calls: calls.into_iter().map(|(tool, arguments)| (tool.to_owned(), spelled(arguments))).collect(),
        ..Reply::default()
    }
}

pub fn fail(status: u16, body: Value) -> Reply {
    Reply { status, ..stream([body.to_string()]) }
}

pub fn stream<T: Into<Vec<u8>>>(pieces: impl IntoIterator<Item = T>) -> Reply {
    Reply { pieces: Some(pieces.into_iter().map(Into::into).collect()), ..Reply::default() }
}

pub fn event(data: Value) -> String {
    format!("data: {data}\n\n")
}

/// One Chat Completions chunk.
pub fn chunk(delta: Value, finish_reason: Option<&str>) -> String {
    event(json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}))
}

fn fresh_id() -> String {
    static LAST: AtomicU64 = AtomicU64::new(0);
    format!("call_{}", LAST.fetch_add(1, Ordering::Relaxed))
}

fn halves(text: &str) -> impl Iterator<Item = &str> {
    let (head, tail) = text.split_at(text.floor_char_boundary(text.len() / 2));
    [head, tail].into_iter().filter(|half| !half.is_empty())
}

/// Every scripted answer reports 100 tokens in, 40 of them cached, and 10 out.
impl Reply {
    pub fn thinking(self, reasoning: &str) -> Self {
        Self { reasoning: reasoning.to_owned(), ..self }
    }

    pub fn with_header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.to_owned()));
        self
    }

    pub(super) fn spell(&self, protocol: &str, streamed: bool) -> String {
        let (whole, events) = match protocol {
            "anthropic" => self.as_message(),
            "openai-responses" => self.as_response(),
            _ => self.as_completion(),
        };
        if streamed { events } else { whole.to_string() }
    }

    fn as_completion(&self) -> (Value, String) {
        let finish = if self.cut_off {
            "length"
        } else if self.calls.is_empty() {
            "stop"
        } else {
            "tool_calls"
        };
        let usage = json!({"prompt_tokens": self.input_tokens.unwrap_or(100), "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 40}});
        let mut events: String =
            halves(&self.reasoning).map(|half| chunk(json!({"reasoning_content": half}), None)).collect();
        events.extend(halves(&self.text).map(|half| chunk(json!({"content": half}), None)));
        let mut calls = Vec::new();
        for (index, (name, arguments)) in self.calls.iter().enumerate() {
            let id = fresh_id();
            events += &chunk(json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name}}]}), None);
            events.extend(
                halves(arguments).map(|half| {
                    chunk(json!({"tool_calls": [{"index": index, "function": {"arguments": half}}]}), None)
                }),
            );
            calls.push(json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}));
        }
        events += &[
            chunk(json!({}), Some(finish)),
            event(json!({"choices": [], "usage": usage})),
            "data: [DONE]\n\n".to_owned(),
        ]
        .concat();
        let message = json!({"role": "assistant", "content": self.text, "reasoning_content": self.reasoning, "tool_calls": calls});
        (json!({"choices": [{"message": message, "finish_reason": finish}], "usage": usage}), events)
    }

    fn as_message(&self) -> (Value, String) {
        let usage = json!({"input_tokens": self.input_tokens.unwrap_or(100).saturating_sub(40), "cache_read_input_tokens": 40, "output_tokens": 10});
        let stop = if self.cut_off { "max_tokens" } else { "end_turn" };
        // Each block: whole, as it starts, and its deltas.
        let mut blocks: Vec<(Value, Value, Vec<Value>)> = Vec::new();
        if !self.reasoning.is_empty() {
            let deltas = halves(&self.reasoning).map(|half| json!({"type": "thinking_delta", "thinking": half}));
            let deltas = deltas.chain([json!({"type": "signature_delta", "signature": "SEALED"})]).collect();
            blocks.push((
                json!({"type": "thinking", "thinking": self.reasoning, "signature": "SEALED"}),
                json!({"type": "thinking"}),
                deltas,
            ));
        }
        if !self.text.is_empty() {
            let deltas = halves(&self.text).map(|half| json!({"type": "text_delta", "text": half})).collect();
            blocks.push((json!({"type": "text", "text": self.text}), json!({"type": "text", "text": ""}), deltas));
        }
        for (name, arguments) in &self.calls {
            let (id, input) = (fresh_id(), serde_json::from_str::<Value>(arguments).unwrap_or_default());
            let block = |input| json!({"type": "tool_use", "id": id, "name": name, "input": input});
            let deltas =
                halves(arguments).map(|half| json!({"type": "input_json_delta", "partial_json": half})).collect();
            blocks.push((block(input), block(json!({})), deltas));
        }
        let mut events = event(json!({"type": "message_start", "message": {"usage": usage}}));
        for (index, (_, start, deltas)) in blocks.iter().enumerate() {
            events += &event(json!({"type": "content_block_start", "index": index, "content_block": start}));
            events.extend(
                deltas
                    .iter()
                    .map(|delta| event(json!({"type": "content_block_delta", "index": index, "delta": delta}))),
            );
        }
        events +=
            &event(json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 10}}));
        events += &event(json!({"type": "message_stop"}));
        (
            json!({"content": blocks.iter().map(|block| &block.0).collect::<Vec<_>>(), "stop_reason": stop, "usage": usage}),
            events,
        )
    }

    fn as_response(&self) -> (Value, String) {
        let (mut items, mut events) = (Vec::new(), String::new());
        if !self.reasoning.is_empty() {
            events += &event(json!({"type": "response.reasoning_summary_text.delta", "delta": self.reasoning}));
            items.push(json!({"type": "reasoning", "id": "rs", "summary": [{"type": "summary_text", "text": self.reasoning}], "encrypted_content": "SEALED"}));
        }
        if !self.text.is_empty() {
            events.extend(
                halves(&self.text).map(|half| event(json!({"type": "response.output_text.delta", "delta": half}))),
            );
            items.push(json!({"type": "message", "role": "assistant", "phase": "commentary", "content": [{"type": "output_text", "text": self.text}]}));
        }
        items.extend(self.calls.iter().map(|(name, arguments)| json!({"type": "function_call", "call_id": fresh_id(), "name": name, "arguments": arguments})));
        events.extend(items.iter().map(|item| event(json!({"type": "response.output_item.done", "item": item}))));
        let status = if self.cut_off { "incomplete" } else { "completed" };
        let usage = json!({"input_tokens": self.input_tokens.unwrap_or(100), "input_tokens_details": {"cached_tokens": 40}, "output_tokens": 10});
        let whole = json!({"status": status, "error": null, "output": items, "usage": usage});
        events += &event(json!({"type": format!("response.{status}"), "response": whole}));
        (whole, events)
    }
}

/// An answer that says this much and then never ends.
pub fn stall(text: &str) -> Reply {
    Reply { ending: Ending::Hang, ..stream([chunk(json!({"content": text}), None)]) }
}
