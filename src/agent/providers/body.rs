//! Writes request bodies. Each message is serialised only once, and a request reuses the bytes of the one before.

use std::sync::Arc;

use serde_json::{Value, json};

use super::wire::Wire;
use crate::config::{Model, merge};
use crate::kernel::{Block, Epoch, Message, Request};
use crate::system::text::estimate_tokens;

/// The output limit never shrinks below this, however full the window seems.
const MIN_OUTPUT_TOKENS: u64 = 1024;
/// The answer that is put between two turns of the user, for servers that require the roles to alternate.
const FILLER: &str = "OK.";

#[derive(Default)]
pub struct Body {
    epoch: Option<Arc<Epoch>>,
    /// The body up to the conversation's opening bracket, then each item and a comma.
    bytes: Vec<u8>,
    written: Vec<Arc<Message>>,
    /// Where a cache marker can go: inside the last block of each of the user's items.
    marker_offsets: Vec<usize>,
    /// The size of the prompt: the provider's last count, and a high estimate of what came since.
    tokens: u64,
}

impl Body {
    pub fn write(&mut self, wire: &dyn Wire, model: &Model, name: &str, request: Request<'_>) -> Vec<u8> {
        if !self.is_prefix_of(request) {
            *self = Self::start(wire, model, name, request);
        }
        let is_result = |message: &Arc<Message>| matches!(**message, Message::Tool(_));
        for group in request.messages[self.written.len()..].chunk_by(|a, b| is_result(a) && is_result(b)) {
            self.add(wire, model, group);
        }

        let mut body = Vec::with_capacity(self.bytes.len() + 200);
        let mut copied = 0;
        if let Some(marker) = wire.cache_marker(model) {
            // The newest marker writes the cache, and the one before it reads what the last request wrote.
            for &offset in &self.marker_offsets[self.marker_offsets.len().saturating_sub(2)..] {
                body.extend_from_slice(&self.bytes[copied..offset]);
                body.extend_from_slice(marker.as_bytes());
                copied = offset;
            }
        }
        let rest = &self.bytes[copied..];
        body.extend_from_slice(rest.strip_suffix(b",").unwrap_or(rest));
        body.push(b']');
        if let Some((field, limit)) = self.output_limit(wire, model) {
            body.extend(format!(",{}:{limit}", json!(field)).bytes());
        }
        body.push(b'}');
        body
    }

    /// Records the provider's token count for a request. Estimates alone would leave no room for an answer
    /// long before the window is full.
    pub fn record_input_tokens(&mut self, request: Request<'_>, input_tokens: u64) {
        if input_tokens > 0 && self.written.len() == request.messages.len() && self.is_prefix_of(request) {
            self.tokens = input_tokens;
        }
    }

    fn is_prefix_of(&self, request: Request<'_>) -> bool {
        self.epoch.as_ref().is_some_and(|epoch| Arc::ptr_eq(epoch, request.epoch))
            && self.written.len() <= request.messages.len()
            && self.written.iter().zip(request.messages).all(|(old, new)| Arc::ptr_eq(old, new))
    }

    fn start(wire: &dyn Wire, model: &Model, name: &str, request: Request<'_>) -> Self {
        let mut fields = json!({"model": name, "stream": model.stream});
        if let (Value::Object(fields), Value::Object(more)) = (&mut fields, wire.fields(model, request)) {
            fields.extend(more);
        }
        merge(&mut fields, &model.body_patch);

        // The closing brace is removed, so that the conversation can follow as one more field.
        let mut bytes = serde_json::to_vec(&fields).unwrap_or_default();
        bytes.pop();
        bytes.extend(format!(",\"{}\":[", wire.items_field()).bytes());

        let mut body = Self { epoch: Some(request.epoch.clone()), bytes, ..Self::default() };
        body.write_items(&wire.leading_items(request.epoch));
        body.add_tokens(estimate_tokens(&body.bytes));
        body
    }

    fn add(&mut self, wire: &dyn Wire, model: &Model, group: &[Arc<Message>]) {
        if model.preset.quirks.alternate_roles
            && matches!(*group[0], Message::User { .. })
            && self.written.last().is_some_and(|last| !matches!(**last, Message::Assistant { .. }))
        {
            self.write_items(&wire.items(model, &[Arc::new(Message::Assistant { blocks: vec![Block::text(FILLER)] })]));
        }

        let start = self.bytes.len();
        let items = wire.items(model, group);
        self.write_items(&items);
        if items.last().is_some_and(|item| item["role"] == "user") && self.bytes.ends_with(b"}]},") {
            self.marker_offsets.push(self.bytes.len() - b"}]},".len());
        }

        let estimate = match &*group[0] {
            Message::User { .. } => group[0].tokens(),
            _ => estimate_tokens(&self.bytes[start..]),
        };
        self.add_tokens(estimate);
        self.written.extend_from_slice(group);
    }

    /// Adds an eighth to the estimate, so that it errs on the high side.
    fn add_tokens(&mut self, estimate: u64) {
        self.tokens = self.tokens.saturating_add(estimate + estimate / 8);
    }

    fn write_items(&mut self, items: &[Value]) {
        for item in items {
            // Writing JSON values to memory cannot fail.
            let _ = serde_json::to_writer(&mut self.bytes, item);
            self.bytes.push(b',');
        }
    }

    /// Several providers count the limit against the window, so it shrinks as the window fills.
    fn output_limit<'m>(&self, wire: &dyn Wire, model: &'m Model) -> Option<(&'m str, u64)> {
        let (field, required) = wire.output_limit(model);
        let wanted = model.preset.max_tokens.or(required)?;
        let room = model.preset.declared_window.unwrap_or(u64::MAX).saturating_sub(self.tokens);
        // A limit that is not above the budget for thinking is refused.
        let budget = model.body_patch["thinking"]["budget_tokens"].as_u64().unwrap_or_default();
        Some((field, wanted.min(room.max(budget.saturating_add(MIN_OUTPUT_TOKENS)))))
    }
}
