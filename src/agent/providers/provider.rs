//! The `Provider` that sends a conversation to a model server over HTTP and reads the answer as it streams in.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use tokio::sync::OnceCell;

use super::body::Body;
use super::dump::RawDump;
use super::endpoint::Endpoint;
use super::failure::Failure;
use super::frames::{Frame, Frames, parse_event};
use super::repetition::{self, RepetitionDetector};
use super::wire::{OnDelta, Wire};
use super::{anthropic, chat, json, relay, responses, throttle};
use crate::config::{Model, Protocol};
use crate::kernel::{Answer, Delta, Pricing, Provider, ProviderError, Request, Stop, Usage};
use crate::system::text::Redactor;

/// How long to wait for the usage figures once the answer itself is complete.
const USAGE_TIMEOUT: Duration = Duration::from_secs(2);

pub struct HttpProvider {
    model: Model,
    wire: &'static dyn Wire,
    endpoint: Arc<Endpoint>,
    body: Mutex<Body>,
    /// The model's name. For a preset that says `auto`, the server is asked once.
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

    fn lock_body(&self) -> MutexGuard<'_, Body> {
        self.body.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Reads a response to its end, or until it repeats itself.
    async fn read(&self, mut frames: Frames, on_delta: OnDelta<'_>) -> Result<Answer, ProviderError> {
        let mut reader = self.wire.reader();
        let mut words = RepetitionDetector::new(repetition::TEXT_SPAN_BYTES);
        let mut arguments = RepetitionDetector::new(repetition::ARGUMENTS_SPAN_BYTES);
        let mut is_over = false;

        while !is_over && !words.is_found && !arguments.is_found {
            frames.set_inside_call(reader.is_inside_call());
            let frame = if reader.has_ended() {
                // The answer is complete, so a connection that breaks or stalls now is not an error.
                match tokio::time::timeout(USAGE_TIMEOUT, frames.next()).await {
                    Ok(Ok(frame)) => frame,
                    Ok(Err(_)) | Err(_) => None,
                }
            } else {
                frames.next().await?
            };
            let json = match &frame {
                Some(Frame::Event(text)) if reader.has_ended() => parse_event(text).ok(),
                Some(Frame::Event(text)) => Some(parse_event(text)?),
                Some(Frame::Whole(body)) => Some(json::borrow(body)),
                Some(Frame::Done) | None => None,
            };
            if let Some(failure) = json.as_ref().and_then(Failure::inside) {
                return Err(self.endpoint.explain(&failure));
            }

            let on_checked_delta: OnDelta<'_> = &mut |delta| {
                if let Delta::Text(piece) | Delta::Reasoning(piece) = delta {
                    words.push(piece);
                }
                on_delta(delta);
            };
            match (&frame, &json) {
                (Some(Frame::Event(_)), Some(event)) => {
                    arguments.push(reader.arguments_in(event));
                    is_over = reader.read_event(event, on_checked_delta);
                }
                (Some(Frame::Whole(_)), Some(body)) => reader.read_whole(body, on_checked_delta),
                (Some(Frame::Done), _) => {
                    reader.mark_done();
                    is_over = true;
                }
                _ => is_over = true,
            }
        }

        // A stream that we stop reports no usage, so it is estimated at four bytes to a token.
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

        let models = self.endpoint.chat_models().await?;
        models.into_iter().next().ok_or_else(|| {
            let message = format!("the server at {} has no chat model. Load one there first.", preset.address());
            ProviderError::of_setup(message)
        })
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
        Some(Arc::new(Self {
            model: self.model.clone(),
            wire: self.wire,
            endpoint: self.endpoint.clone(),
            name: self.name.clone(),
            dump: self.dump.clone(),
            body: Mutex::default(),
        }))
    }

    fn hold(&self, delay: Duration) {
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
        let body = self.lock_body().write(self.wire, &self.model, name, request);
        let mut dump = self.dump.as_ref().map(|dump| dump.begin(&self.model, &body));

        let sent_at = Instant::now();
        let mut latency = None;
        let frames = self.endpoint.post(self.wire.path(), body, dump.as_mut()).await?;
        let on_delta: OnDelta<'_> = &mut |delta| {
            latency.get_or_insert_with(|| sent_at.elapsed());
            on_delta(delta);
        };
        let mut answer = self.read(frames, on_delta).await?;

        if answer.stop == Stop::Repeating && answer.usage.input_tokens == 0 {
            // A stream that we stopped never reported its usage, but the provider still bills for it.
            let messages: u64 = request.messages.iter().map(|message| message.tokens()).sum();
            answer.usage.input_tokens = request.epoch.prompt_tokens() + request.epoch.tool_tokens() + messages;
        } else {
            self.lock_body().record_input_tokens(request, answer.usage.input_tokens);
        }

        let duration = sent_at.elapsed();
        let [latency_ms, duration_ms] =
            [latency.unwrap_or(duration), duration].map(|time| Some(time.as_millis() as u64));
        Ok(Answer { latency_ms, duration_ms, ..answer })
    }
}
