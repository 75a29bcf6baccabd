//! Models over HTTP. A protocol is a `Wire`; what differs between vendors is data in the catalog.

mod anthropic;
mod body;
mod chat;
mod dump;
mod endpoint;
mod failure;
#[cfg(fuzzing)]
pub mod fuzz;
pub mod relay;
mod repetition;
mod responses;
mod schema;
mod service;
mod think;
mod throttle;

use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use serde_json::Value;
use tokio::sync::OnceCell;

use crate::config::{Model, Protocol};
use crate::kernel::{
    Answer, Block, Delta, Epoch, Fault, Message, Part, Pricing, Provider, ProviderError, Request, Stop, Usage,
};
use crate::system::text::Redactor;
use body::Body;
pub use dump::RawDump;
pub use endpoint::Endpoint;
use endpoint::{Frame, Frames};
use failure::Failure;
use repetition::Repetition;
pub use service::HttpService;

const WAIT_FOR_USAGE: std::time::Duration = std::time::Duration::from_secs(2);

type OnDelta<'a> = &'a mut (dyn for<'d> FnMut(Delta<'d>) + Send);

/// One protocol's way to write a request.
trait Wire: Send + Sync {
    /// What follows the base URL.
    fn path(&self) -> &'static str;

    /// The field that holds the conversation.
    fn items_field(&self) -> &'static str {
        "messages"
    }

    /// Every field but the model, the conversation and the output limit.
    fn fields(&self, model: &Model, request: Request<'_>) -> Value;

    /// The output limit's field, and its value when the protocol needs one and the preset has none.
    fn output_limit<'m>(&self, model: &'m Model) -> (&'m str, Option<u64>);

    /// Items that come before the conversation.
    fn opening(&self, _epoch: &Epoch) -> Vec<Value> {
        Vec::new()
    }

    /// The items for one message, or for all the results of one answer.
    fn items(&self, model: &Model, group: &[Arc<Message>]) -> Vec<Value>;

    /// Text to put inside the last block of a user's item, to have the prefix up to it cached.
    fn cache_marker(&self, _model: &Model) -> Option<&'static str> {
        None
    }

    fn reader(&self) -> Box<dyn Reader>;
}

/// Builds one answer from what a server sends.
trait Reader: Send {
    /// Takes one event of a stream, and says whether it was the last.
    fn event(&mut self, event: &Value, on_delta: OnDelta<'_>) -> bool;

    /// Takes an answer that came in one piece.
    fn whole(&mut self, body: &Value, on_delta: OnDelta<'_>);

    /// The answer has said why it ends, so at most its usage is still to come.
    fn has_ended(&self) -> bool;

    /// What this event adds to the arguments of a call.
    fn arguments_in<'e>(&self, event: &'e Value) -> &'e str;

    /// The model has begun a call, whose arguments the server may hold back until they are whole.
    fn is_inside_call(&self) -> bool {
        false
    }

    /// The stream said `[DONE]`.
    fn done(&mut self) {}

    fn finish(self: Box<Self>, on_delta: OnDelta<'_>) -> Result<Answer, ProviderError>;
}

pub struct HttpProvider {
    model: Model,
    wire: &'static dyn Wire,
    endpoint: Arc<Endpoint>,
    body: Mutex<Body>,
    /// The model's name, once the server has been asked what `auto` is.
    name: OnceCell<String>,
    dump: Option<RawDump>,
}

impl HttpProvider {
    pub fn new(model: Model, redactor: Redactor, dump: Option<RawDump>) -> Self {
        let wire: &dyn Wire = match model.preset.protocol {
            Protocol::Chat => &chat::Chat,
            Protocol::Anthropic => &anthropic::Anthropic,
            Protocol::Responses => &responses::Responses,
        };
        Self {
            endpoint: Arc::new(Endpoint::new(model.clone(), redactor)),
            model,
            wire,
            body: Mutex::default(),
            name: OnceCell::new(),
            dump,
        }
    }

    /// Reads a response to its end, or until it repeats itself.
    async fn read(&self, mut frames: Frames, on_delta: OnDelta<'_>) -> Result<Answer, ProviderError> {
        let mut reader = self.wire.reader();
        let (mut words, mut arguments) =
            (Repetition::new(repetition::IN_WORDS), Repetition::new(repetition::IN_ARGUMENTS));
        let mut is_over = false;
        while !is_over && !words.is_found && !arguments.is_found {
            frames.expect_silence(reader.is_inside_call());
            // Once the answer is whole, a connection that breaks or stalls costs nothing.
            let frame = match reader.has_ended() {
                true => tokio::time::timeout(WAIT_FOR_USAGE, frames.next()).await.ok().and_then(Result::ok).flatten(),
                false => frames.next().await?,
            };
            if let Some(Frame::Event(value) | Frame::Whole(value)) = &frame
                && let Some(failure) = Failure::inside(value)
            {
                return Err(self.endpoint.explain(&failure));
            }
            let watched: OnDelta<'_> = &mut |delta| {
                if let Delta::Text(piece) | Delta::Reasoning(piece) = delta {
                    words.push(piece);
                }
                on_delta(delta);
            };
            match frame {
                Some(Frame::Event(event)) => {
                    arguments.push(reader.arguments_in(&event));
                    is_over = reader.event(&event, watched);
                }
                Some(Frame::Whole(body)) => reader.whole(&body, watched),
                Some(Frame::Done) => {
                    reader.done();
                    is_over = true;
                }
                None => is_over = true,
            }
        }
        let mut usage = Usage { output_tokens: (words.bytes + arguments.bytes) as u64 / 4, ..Usage::default() };
        if is_over {
            frames.release();
            let answer = reader.finish(on_delta)?;
            if answer.stop != Stop::Length || !words.ends_in_a_loop() {
                return Ok(answer);
            }
            usage = answer.usage;
        }
        on_delta(Delta::Reset);
        Ok(Answer { stop: Stop::Repeating, usage, ..Answer::default() })
    }

    async fn model_name(&self) -> Result<String, ProviderError> {
        let preset = &self.model.preset;
        if preset.model != "auto" || !preset.is_loopback() {
            return Ok(preset.model.clone());
        }
        let none = || {
            ProviderError::new(
                Fault::Fatal,
                format!("the server at {} has no chat model. Load one there first.", preset.address()),
            )
        };
        self.endpoint.chat_models().await?.into_iter().next().ok_or_else(none)
    }
}

#[async_trait]
impl Provider for HttpProvider {
    fn preset_id(&self) -> &str {
        &self.model.preset.id
    }

    fn identity(&self) -> String {
        let preset = &self.model.preset;
        format!("{}/{}/{}", preset.provider_id, preset.protocol, preset.model)
    }

    fn pricing(&self) -> Option<&Pricing> {
        self.model.preset.pricing.as_ref()
    }

    fn window(&self) -> u64 {
        self.model.preset.window()
    }

    fn is_local(&self) -> bool {
        self.model.preset.is_on_local_network()
    }

    fn sibling(&self) -> Option<Arc<dyn Provider>> {
        let Self { model, wire, endpoint, name, dump, .. } = self;
        let (model, endpoint, name, dump) = (model.clone(), endpoint.clone(), name.clone(), dump.clone());
        Some(Arc::new(Self { model, wire: *wire, endpoint, name, dump, body: Mutex::default() }))
    }

    fn hold(&self, delay: std::time::Duration) {
        throttle::hold(&self.model.preset.provider_id, delay);
    }

    async fn answer(
        &self,
        request: Request<'_>,
        on_delta: &mut (dyn for<'d> FnMut(Delta<'d>) + Send),
    ) -> Result<Answer, ProviderError> {
        throttle::wait(&self.model.preset.provider_id).await;
        if let Some(model_proxy) = &self.model.preset.relay {
            return Box::pin(relay::answer(model_proxy, &self.model, request, on_delta)).await;
        }
        let name = self.name.get_or_try_init(|| self.model_name()).await?;
        let body =
            self.body.lock().unwrap_or_else(PoisonError::into_inner).write(self.wire, &self.model, name, request);
        let mut dump = self.dump.as_ref().map(|dump| dump.begin(&self.model, &body));
        let (sent, mut latency) = (std::time::Instant::now(), None);
        let frames = self.endpoint.post(self.wire.path(), body, dump.as_mut()).await?;
        let on_delta: OnDelta<'_> = &mut |delta| {
            latency.get_or_insert_with(|| sent.elapsed());
            on_delta(delta);
        };
        let mut answer = self.read(frames, on_delta).await?;
        if answer.stop == Stop::Repeating && answer.usage.input_tokens == 0 {
            // A stream that was stopped never gave its usage, and is billed all the same.
            let messages: u64 = request.messages.iter().map(|message| message.tokens()).sum();
            answer.usage.input_tokens = request.epoch.prompt_tokens() + request.epoch.tool_tokens() + messages;
        } else {
            self.body.lock().unwrap_or_else(PoisonError::into_inner).counted(request, answer.usage.input_tokens);
        }
        Ok(Answer { latency_ms: Some(latency.unwrap_or_else(|| sent.elapsed()).as_millis() as u64), ..answer })
    }
}

fn ended_early() -> ProviderError {
    ProviderError::transient("the model's answer ended before it was complete.")
}

fn window_exceeded() -> ProviderError {
    ProviderError::new(Fault::Overflow, "the conversation no longer fits the model's window.")
}

/// A string field, or nothing for one that is null, absent or of another type.
fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Servers repeat usage, zero it mid-stream and leave fields out; the last real figure is right.
fn update(count: &mut u64, reported: &Value) {
    if let Some(reported) = reported.as_u64().filter(|&reported| reported > 0) {
        *count = reported;
    }
}

/// Tool arguments as JSON text, whether they came as text or as an object.
fn arguments_text(arguments: &Value) -> String {
    match arguments {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// Providers refuse blank text, and would then refuse every later request of the session.
fn filled(text: &str) -> &str {
    if text.trim().is_empty() { "[empty]" } else { text }
}

/// A part of a user's message as this model can take it.
enum Sent<'a> {
    Text(&'a str),
    Image { media_type: &'a str, data: &'a str },
}

impl<'a> Sent<'a> {
    fn of(part: &'a Part, model: &Model) -> Self {
        match part {
            Part::Text { text, .. } => Self::Text(filled(text)),
            Part::Image { media_type, data } if model.preset.quirks.images => Self::Image { media_type, data },
            Part::Image { .. } => Self::Text("[An image is left out here: this model cannot see images.]"),
        }
    }
}

/// Drops the reasoning in which an answer was cut off: it is refused when nothing follows it. An answer of
/// reasoning alone is never sent back as it is, and may hold a call.
fn drop_last_reasoning(blocks: &mut Vec<Block>) {
    while !Block::are_empty(blocks) && blocks.last().is_some_and(|last| Block::are_empty(std::slice::from_ref(last))) {
        blocks.pop();
    }
}
