//! Writes request bodies. Each message is serialised once, so every request extends the last.

use std::sync::Arc;

use serde_json::{Value, json};

use super::Wire;
use crate::config::{Model, merge};
use crate::kernel::{Block, Epoch, Message, Request};
use crate::system::text::estimate_tokens;

/// Room for an answer that is always asked for, however full the window seems.
const MIN_OUTPUT_TOKENS: u64 = 1024;
/// The answer that stands between two turns of the user, where roles must alternate.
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
        if !self.is_start_of(request) {
            *self = Self::start(wire, model, name, request);
        }
        let is_result = |message: &Arc<Message>| matches!(**message, Message::Tool(_));
        for group in request.messages[self.written.len()..].chunk_by(|a, b| is_result(a) && is_result(b)) {
            self.add(wire, model, group);
        }

        let mut body = Vec::with_capacity(self.bytes.len() + 200);
        let mut copied = 0;
        if let Some(marker) = wire.cache_marker(model) {
            // The newest marker writes the cache; the one before finds what the last request wrote.
            for &offset in &self.marker_offsets[self.marker_offsets.len().saturating_sub(2)..] {
                body.extend_from_slice(&self.bytes[copied..offset]);
                body.extend_from_slice(marker.as_bytes());
                copied = offset;
            }
        }
        body.extend_from_slice(self.bytes[copied..].strip_suffix(b",").unwrap_or(&self.bytes[copied..]));
        body.push(b']');
        if let Some((field, limit)) = self.output_limit(wire, model) {
            body.extend(format!(",{}:{limit}", json!(field)).bytes());
        }
        body.push(b'}');
        body
    }

    /// Takes the provider's count of a request. Estimates alone would leave no room for an answer
    /// long before the window is full.
    pub fn counted(&mut self, request: Request<'_>, input_tokens: u64) {
        if input_tokens > 0 && self.written.len() == request.messages.len() && self.is_start_of(request) {
            self.tokens = input_tokens;
        }
    }

    fn is_start_of(&self, request: Request<'_>) -> bool {
        self.epoch.as_ref().is_some_and(|epoch| Arc::ptr_eq(epoch, request.epoch))
            && self.written.len() <= request.messages.len()
            && self.written.iter().zip(request.messages).all(|(old, new)| Arc::ptr_eq(old, new))
    }

    fn start(wire: &dyn Wire, model: &Model, name: &str, request: Request<'_>) -> Self {
        let mut fields = json!({"model": name, "stream": model.stream});
        merge(&mut fields, &wire.fields(model, request));
        merge(&mut fields, &model.body_patch);
        let mut bytes = fields.to_string().into_bytes();
        bytes.pop();
        bytes.extend(format!(",\"{}\":[", wire.items_field()).bytes());
        let mut body = Self { epoch: Some(request.epoch.clone()), bytes, ..Self::default() };
        body.push(&wire.opening(request.epoch));
        body.grow(estimate_tokens(&body.bytes));
        body
    }

    fn add(&mut self, wire: &dyn Wire, model: &Model, group: &[Arc<Message>]) {
        if model.preset.quirks.alternate_roles
            && matches!(*group[0], Message::User { .. })
            && self.written.last().is_some_and(|last| !matches!(**last, Message::Assistant { .. }))
        {
            self.push(&wire.items(model, &[Arc::new(Message::Assistant { blocks: vec![Block::text(FILLER)] })]));
        }
        let start = self.bytes.len();
        let items = wire.items(model, group);
        self.push(&items);
        if items.last().is_some_and(|item| item["role"] == "user") && self.bytes.ends_with(b"}]},") {
            self.marker_offsets.push(self.bytes.len() - b"}]},".len());
        }
        self.grow(match &*group[0] {
            Message::User { .. } => group[0].tokens(),
            _ => estimate_tokens(&self.bytes[start..]),
        });
        self.written.extend_from_slice(group);
    }

    fn grow(&mut self, estimate: u64) {
        self.tokens = self.tokens.saturating_add(estimate + estimate / 8);
    }

    fn push(&mut self, items: &[Value]) {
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
