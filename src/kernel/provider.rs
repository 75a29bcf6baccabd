//! The contract of a model.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::{Answer, Epoch, Message, Pricing, SessionId};

#[async_trait]
pub trait Provider: Send + Sync {
    fn preset_id(&self) -> &str;

    /// Names the model and its protocol. Sealed data goes back only while this stays the same.
    fn identity(&self) -> String;

    fn pricing(&self) -> Option<&Pricing>;

    /// How many tokens the model can hold.
    fn window(&self) -> u64;

    /// Whether it is another agent's program, which parses its own calls and shortens its own conversation.
    fn is_agent(&self) -> bool {
        false
    }

    /// Tells the provider what the run may still spend. It matters to a program that makes many calls for one answer.
    fn limit_cost(&self, _left: f64) {}

    /// Whether its server is the user's own, which may have loaded it with a smaller window than it claims.
    fn is_local(&self) -> bool {
        false
    }

    /// A new instance for another conversation. `None` if this one keeps no state and can be shared.
    fn sibling(&self) -> Option<Arc<dyn Provider>> {
        None
    }

    /// Makes every agent that uses this provider wait for this delay before its next request.
    fn hold(&self, _delay: Duration) {}

    /// One attempt at one answer. Dropping the future abandons the request.
    async fn answer(
        &self,
        request: Request<'_>,
        on_delta: &mut (dyn for<'d> FnMut(Delta<'d>) + Send),
    ) -> Result<Answer, ProviderError>;
}

/// Messages behind an `Arc` never change, so a provider may cache their serialised form by pointer.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub session_id: &'a SessionId,
    pub epoch: &'a Arc<Epoch>,
    pub messages: &'a [Arc<Message>],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Delta<'a> {
    Text(&'a str),
    Reasoning(&'a str),
    /// The text so far was not the answer after all.
    Reset,
}

#[derive(Debug, thiserror::Error, Serialize, Deserialize)]
#[error("{message}")]
pub struct ProviderError {
    pub fault: Fault,
    pub message: String,
    /// Whether the remedy is a change to the preset or its key, which only their owner can make.
    #[serde(default)]
    pub needs_setup: bool,
}

impl ProviderError {
    pub fn new(fault: Fault, message: impl Into<String>) -> Self {
        Self { fault, message: message.into(), needs_setup: false }
    }

    /// An error that only a change to the preset, its key or its server can mend.
    pub fn of_setup(message: impl Into<String>) -> Self {
        Self { needs_setup: true, ..Self::new(Fault::Fatal, message) }
    }

    pub fn transient(message: impl Into<String>) -> Self {
        Self::new(Fault::Transient { retry_after: None }, message)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fault {
    /// The same request may pass later.
    Transient {
        retry_after: Option<Duration>,
    },
    /// Nothing answers at the address.
    Unreachable,
    /// The conversation does not fit the model's window.
    Overflow,
    /// Earlier reasoning is no longer accepted, as after a change of key.
    Stale,
    /// The provider's content filter refuses something in the conversation.
    FilteredRequest,
    /// The content filter stopped the answer. Something in the conversation may be the cause.
    FilteredAnswer,
    /// The provider cannot take a picture in the conversation, or any picture.
    Picture,
    /// No credit is left.
    Exhausted,
    /// A plan's quota is used up, and will come back.
    Quota {
        resets_in: Option<Duration>,
    },
    Fatal,
}
