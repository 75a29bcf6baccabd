//! Reads a Chat Completions answer. Each server deviates from the protocol in its own way.

use serde_json::{Value, json};

use crate::agent::providers::ending::{ended_early, window_exceeded};
use crate::agent::providers::json::{Fields, Json, arguments_text, list, text, update_count};
use crate::agent::providers::think::ThinkSplitter;
use crate::agent::providers::wire::{OnDelta, Reader};
use crate::kernel::{Answer, Block, Delta, ProviderError, Stop, ToolCall, Usage};

#[derive(Default)]
pub struct ChatReader {
    content: ThinkSplitter,
    /// All the content so far, kept only while the server may be sending it cumulatively.
    content_so_far: String,
    reasoning: String,
    reasoning_field: Option<&'static str>,
    details: Vec<Value>,
    is_cumulative: bool,
    /// Each call with the index that it came under.
    calls: Vec<(Option<u64>, ToolCall)>,
    finish_reason: Option<String>,
    usage: Usage,
}

impl Reader for ChatReader {
    fn read_event(&mut self, event: &Json<'_>, on_delta: OnDelta<'_>) -> bool {
        let choice = event.field("choices").get(0);
        self.read_usage(event.field("usage"));
        self.read_usage(choice.field("usage"));
        self.read_delta(choice.field("delta"), on_delta);
        for part in list(choice.field("delta").field("tool_calls")) {
            self.read_call_part(part.field("index").as_u64(), part);
        }
        if let Some(reason) = choice.field("finish_reason").as_str().filter(|reason| !matches!(*reason, "" | "null")) {
            self.finish_reason = Some(reason.to_owned());
        }
        // Usage may still follow the finish reason.
        false
    }

    fn read_whole(&mut self, body: &Json<'_>, on_delta: OnDelta<'_>) {
        let choice = body.field("choices").get(0);
        self.read_usage(body.field("usage"));
        self.read_delta(choice.field("message"), on_delta);
        for (index, call) in (0..).zip(list(choice.field("message").field("tool_calls"))) {
            self.read_call_part(Some(index), call);
        }
        self.finish_reason = choice.is_object().then(|| text(choice.field("finish_reason")).to_owned());
    }

    fn arguments_in<'e>(&self, event: &'e Json<'_>) -> &'e str {
        text(
            event
                .field("choices")
                .get(0)
                .field("delta")
                .field("tool_calls")
                .get(0)
                .field("function")
                .field("arguments"),
        )
    }

    fn mark_done(&mut self) {
        self.finish_reason.get_or_insert_default();
    }

    fn has_ended(&self) -> bool {
        self.finish_reason.is_some()
    }

    fn finish(self: Box<Self>, on_delta: OnDelta<'_>) -> Result<Answer, ProviderError> {
        let reason = self.finish_reason.ok_or_else(ended_early)?.to_lowercase();
        // Gemini adds details after a colon.
        let stop = match reason.split(':').next().unwrap_or_default() {
            "length" | "max_tokens" => Stop::Length,
            "content_filter" | "sensitive" => Stop::Filtered,
            "model_context_window_exceeded" => return Err(window_exceeded()),
            "error" | "abort" | "network_error" | "insufficient_system_resource" => return Err(ended_early()),
            _ => Stop::Done,
        };

        let mut blocks = Vec::new();
        if !self.details.is_empty() {
            blocks.push(Block::Reasoning { text: self.reasoning, sealed: json!({"details": self.details}) });
        } else if let Some(field) = self.reasoning_field {
            blocks.push(Block::Reasoning { text: self.reasoning, sealed: json!({"field": field}) });
        }
        let (tagged_reasoning, answer_text) = self.content.finish(on_delta);
        blocks.extend(tagged_reasoning);
        if !answer_text.is_empty() {
            blocks.push(Block::text(answer_text));
        }
        blocks.extend(self.calls.into_iter().map(|(_, call)| Block::Call(call)));
        Ok(Answer { blocks, stop, usage: self.usage, ..Answer::default() })
    }
}

impl ChatReader {
    fn read_usage(&mut self, usage: &Json<'_>) {
        if usage.is_null() {
            return;
        }
        let details = usage.field("prompt_tokens_details");
        update_count(&mut self.usage.input_tokens, usage.field("prompt_tokens"));
        update_count(&mut self.usage.output_tokens, usage.field("completion_tokens"));
        for cached in
            [usage.field("cached_tokens"), usage.field("prompt_cache_hit_tokens"), details.field("cached_tokens")]
        {
            update_count(&mut self.usage.cached_tokens, cached);
        }
        update_count(&mut self.usage.cache_write_tokens, details.field("cache_write_tokens"));
        update_count(
            &mut self.usage.reasoning_tokens,
            usage.field("completion_tokens_details").field("reasoning_tokens"),
        );

        // Gemini bills for thinking, but counts it only in the total.
        if let [Some(total), Some(input), Some(output)] =
            ["total_tokens", "prompt_tokens", "completion_tokens"].map(|field| usage.field(field).as_u64())
            && input > 0
            && total.saturating_sub(input) > output
        {
            self.usage.output_tokens = total - input;
            self.usage.reasoning_tokens = total - input - output;
        }
    }

    fn read_delta(&mut self, delta: &Json<'_>, on_delta: OnDelta<'_>) {
        self.read_reasoning(delta, on_delta);
        self.read_content(delta, on_delta);
    }

    fn read_reasoning(&mut self, delta: &Json<'_>, on_delta: OnDelta<'_>) {
        // OpenRouter sends the same words in a field and in the details, and never repeats them.
        let may_repeat = text(delta.field("reasoning")).is_empty();
        let mut from_details = String::new();
        for detail in list(delta.field("reasoning_details")) {
            from_details.push_str(&self.read_detail(&detail.into(), may_repeat));
        }

        let field = ["reasoning_content", "reasoning"].into_iter().find(|&field| !text(delta.field(field)).is_empty());
        self.reasoning_field = self.reasoning_field.or(field);
        let reasoning = match field {
            Some(field) if from_details.is_empty() => text(delta.field(field)),
            _ => &from_details,
        };
        if !reasoning.is_empty() {
            self.reasoning.push_str(reasoning);
            on_delta(Delta::Reasoning(reasoning));
        }
    }

    fn read_content(&mut self, delta: &Json<'_>, on_delta: OnDelta<'_>) {
        let parts: String = list(delta.field("content")).iter().map(|part| text(part.field("text"))).collect();
        let mut piece = [text(delta.field("content")), &parts, text(delta.field("refusal"))]
            .into_iter()
            .find(|piece| !piece.is_empty())
            .unwrap_or_default();
        if self.is_cumulative {
            piece = piece.strip_prefix(&self.content_so_far).unwrap_or(piece);
            self.content_so_far.push_str(piece);
        }
        self.content.push(piece, on_delta);
    }

    /// Joins the pieces of one detail, and returns the words that are new.
    fn read_detail(&mut self, detail: &Value, may_repeat: bool) -> String {
        let field = if detail["summary"].is_string() { "summary" } else { "text" };
        let piece = detail[field].as_str().unwrap_or_default();
        let continues = |last: &&mut Value| {
            last["type"] == detail["type"] && last["index"] == detail["index"] && last[field].is_string()
        };
        let Some(last) = self.details.last_mut().filter(continues) else {
            if detail.is_object() {
                self.details.push(detail.clone());
            }
            return piece.to_owned();
        };
        let Value::String(mut so_far) = last[field].take() else { return String::new() };

        // MiniMax may send all the text so far in each chunk, in place of what is new.
        let repeated = piece
            .strip_prefix(&so_far)
            .filter(|new| self.is_cumulative || (may_repeat && so_far.len() > 1 && !new.is_empty()));
        self.is_cumulative |= repeated.is_some();

        let new = repeated.unwrap_or(piece);
        so_far.push_str(new);
        crate::config::merge(last, detail);
        last[field] = so_far.into();
        new.to_owned()
    }

    fn read_call_part(&mut self, index: Option<u64>, part: &Json<'_>) {
        let id = text(part.field("id"));
        let name = text(part.field("function").field("name"));
        let arguments = arguments_text(part.field("function").field("arguments"));
        let position = match self.continued_call(index, id, name, &arguments) {
            Some(position) => position,
            None => {
                self.calls.push((index, ToolCall::default()));
                self.calls.len() - 1
            }
        };

        let call = &mut self.calls[position].1;
        if call.id.is_empty() {
            call.id.push_str(id);
        }
        if call.name != name {
            call.name.push_str(name);
        }
        call.arguments.push_str(&arguments);
        if part.field("extra_content").is_object() {
            call.sealed = json!({"extra_content": part.field("extra_content")});
        }
    }

    /// Returns the position of the call that a part continues, or `None` if the part starts a new call.
    fn continued_call(&self, index: Option<u64>, id: &str, name: &str, arguments: &str) -> Option<usize> {
        let has_same_index = |known: Option<u64>| index.is_none() || known == index;
        let by_id =
            self.calls.iter().rposition(|(known, call)| !id.is_empty() && call.id == id && has_same_index(*known));
        let position = by_id.or_else(|| self.calls.iter().rposition(|(known, _)| has_same_index(*known)))?;

        let (_, call) = &self.calls[position];
        let has_new_id = !id.is_empty() && !call.id.is_empty() && call.id != id;
        // When ids are missing or all alike, a name after complete arguments is the only sign of a new call.
        let starts_over = !name.is_empty()
            && !call.name.is_empty()
            && (name != call.name || arguments.trim_start().starts_with('{'))
            && serde_json::from_str::<serde::de::IgnoredAny>(&call.arguments).is_ok();
        if has_new_id || starts_over { None } else { Some(position) }
    }
}
