//! The two traits that each protocol implements: one writes a request, and the other reads the answer.

use std::sync::Arc;

use serde_json::Value;

use super::json::Json;
use crate::config::Model;
use crate::kernel::{Answer, Delta, Epoch, Message, ProviderError, Request};

/// Receives each piece of an answer as it arrives.
pub type OnDelta<'a> = &'a mut (dyn for<'d> FnMut(Delta<'d>) + Send);

/// Writes a request in one protocol.
pub trait Wire: Send + Sync {
    /// The path that follows the base URL.
    fn path(&self) -> &'static str;

    /// The field that holds the conversation.
    fn items_field(&self) -> &'static str {
        "messages"
    }

    /// Every field but the model, the conversation and the output limit.
    fn fields(&self, model: &Model, request: Request<'_>) -> Value;

    /// Returns the name of the output limit's field, and a default value if the protocol requires the field.
    fn output_limit<'m>(&self, model: &'m Model) -> (&'m str, Option<u64>);

    /// Items that come before the conversation.
    fn leading_items(&self, _epoch: &Epoch) -> Vec<Value> {
        Vec::new()
    }

    /// The items for one message, or for all the results of one answer.
    fn items(&self, model: &Model, group: &[Arc<Message>]) -> Vec<Value>;

    /// The text that goes inside the last block of a user's item, so that the server caches everything up to there.
    fn cache_marker(&self, _model: &Model) -> Option<&'static str> {
        None
    }

    fn reader(&self) -> Box<dyn Reader>;
}

/// Builds one answer from what a server sends.
pub trait Reader: Send {
    /// Takes one event of a stream, and says whether it was the last.
    fn read_event(&mut self, event: &Json<'_>, on_delta: OnDelta<'_>) -> bool;

    /// Takes an answer that came in one piece.
    fn read_whole(&mut self, body: &Json<'_>, on_delta: OnDelta<'_>);

    /// Whether the stop reason has arrived. After it, only the usage can still follow.
    fn has_ended(&self) -> bool;

    /// Returns the text that this event adds to the arguments of a tool call.
    fn arguments_in<'e>(&self, event: &'e Json<'_>) -> &'e str;

    /// Whether the model has begun a tool call. The server may hold its arguments back until they are complete.
    fn is_inside_call(&self) -> bool {
        false
    }

    /// Called when the stream sends `[DONE]`.
    fn mark_done(&mut self) {}

    fn finish(self: Box<Self>, on_delta: OnDelta<'_>) -> Result<Answer, ProviderError>;
}
