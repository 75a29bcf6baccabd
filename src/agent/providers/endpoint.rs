//! HTTP to one model server: addresses, keys, timeouts, and a response as a series of frames.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt};
use reqwest::{Client, Method, RequestBuilder, Response};
use serde_json::Value;
use sse_stream::SseByteStream;
use tokio::sync::OnceCell;
use tokio::time::timeout;
use url::Url;

use super::dump::{Exchange, Recorder};
use super::failure::Failure;
use super::{list, text};
use crate::config::{KeyHeader, Model, Protocol};
use crate::kernel::{Fault, ProviderError};
use crate::system::net::root_cause;
use crate::system::text::{Redactor, headline};

const LISTING_TIMEOUT: Duration = Duration::from_secs(10);
const WINDOW_TIMEOUT: Duration = Duration::from_secs(2);
/// A server that holds back a call's arguments is silent for as long as the longest answer takes.
const SILENCE_INSIDE_CALL: Duration = Duration::from_secs(1200);
/// Those of llama.cpp, vLLM, LM Studio and Ollama.
const WINDOW_FIELDS: [&str; 4] = ["/meta/n_ctx", "/max_model_len", "/loaded_context_length", "/context_length"];
/// Ten times the stream of the longest answer that any model gives.
const MAX_RESPONSE_BYTES: usize = 256 << 20;
const MAX_ERROR_BYTES: usize = 64 << 10;

pub struct Endpoint {
    model: Model,
    redactor: Redactor,
    client: OnceCell<Client>,
    /// An address that has answered before is having trouble; one that never has is wrong.
    has_answered: AtomicBool,
}

impl Endpoint {
    pub fn new(model: Model, redactor: Redactor) -> Self {
        Self { model, redactor, client: OnceCell::new(), has_answered: AtomicBool::new(false) }
    }

    /// The names of the models that the server offers for chat.
    pub async fn chat_models(&self) -> Result<Vec<String>, ProviderError> {
        self.listing().await?.map_err(|failure| self.explain(&failure))
    }

    /// The outer `Err` is for a server that does not answer.
    async fn listing(&self) -> Result<Result<Vec<String>, Failure>, ProviderError> {
        let mut request = self.request(Method::GET, "models").await?;
        if let (Some(path), Some(client)) = (&self.model.preset.quirks.models_path, self.client.get()) {
            // Such a list belongs to the vendor's OpenAI-style API, and takes the key as that does.
            let mut url = self.model.preset.base_url.clone();
            url.set_path(path);
            request = self.model.key.iter().fold(client.get(url), RequestBuilder::bearer_auth);
            request = request.headers(self.model.headers.clone());
        }
        let mut response = self.send(request, LISTING_TIMEOUT).await?;
        let body = read_up_to(&mut response, 16 << 20, LISTING_TIMEOUT).await;
        if !response.status().is_success() {
            return Ok(Err(Failure::of_response(&response, &body)));
        }
        let listing: Value = serde_json::from_slice(&body).unwrap_or_default();
        let names = list(&listing["data"]).iter().map(|model| text(&model["id"]));
        Ok(Ok(names
            .filter(|name| !name.is_empty() && !name.to_lowercase().contains("embed"))
            .map(str::to_owned)
            .collect()))
    }

    /// The window that a local server has loaded the model with, if it says.
    pub async fn window(&self) -> Option<u64> {
        let (preset, mut request) = (&self.model.preset, self.request(Method::GET, "models").await.ok()?.build().ok()?);
        preset.quirks.window_path.iter().for_each(|path| request.url_mut().set_path(path));
        let mut response = timeout(WINDOW_TIMEOUT, self.client.get()?.execute(request)).await.ok()?.ok()?;
        let listing: Value = serde_json::from_slice(&read_up_to(&mut response, 1 << 20, WINDOW_TIMEOUT).await).ok()?;
        let sized = list(&listing["data"]).iter().chain(list(&listing["models"])).filter_map(|model| {
            let window = WINDOW_FIELDS.iter().find_map(|field| model.pointer(field)?.as_u64())?;
            Some((model["id"].as_str().or(model["name"].as_str())?, window))
        });
        let sized: Vec<(&str, u64)> =
            sized.filter(|(name, window)| !name.contains("embed") && *window >= 256).collect();
        let named =
            sized.iter().find(|(name, _)| name.trim_end_matches(":latest") == preset.model.trim_end_matches(":latest"));
        // A server of one model answers to any name.
        named
            .or(sized.first().filter(|_| preset.model == "auto" || preset.quirks.window_path.is_none()))
            .map(|found| found.1)
    }

    /// Asks for the list of models, which costs no tokens. Not every endpoint has that list, so only silence or
    /// a refused key is an error. The inner `Err` is the HTTP status.
    pub async fn probe(&self) -> Result<Result<Vec<String>, u16>, ProviderError> {
        match self.listing().await? {
            Err(failure) if failure.is_about_key() => Err(self.explain(&failure)),
            listing => Ok(listing.map_err(|failure| failure.status.unwrap_or_default())),
        }
    }

    pub(super) async fn post(
        &self,
        path: &str,
        body: Vec<u8>,
        dump: Option<&mut Exchange>,
    ) -> Result<Frames, ProviderError> {
        let request = self.request(Method::POST, path).await?.header("content-type", "application/json").body(body);
        let mut response = self.send(request, self.model.read_timeout).await?;
        let recorder = dump.map(|dump| dump.responded(&response));
        if !response.status().is_success() {
            let body = read_up_to(&mut response, MAX_ERROR_BYTES, LISTING_TIMEOUT).await;
            recorder.inspect(|recorder| recorder.record(&body));
            return Err(self.explain(&Failure::of_response(&response, &body)));
        }
        let is_inside_call = Arc::<AtomicBool>::default();
        let chunks = Chunks {
            response,
            silence: self.model.read_timeout,
            is_inside_call: is_inside_call.clone(),
            received: 0,
            recorder,
        };
        Ok(Frames { source: Source::open(chunks).await?, is_inside_call })
    }

    pub(super) fn explain(&self, failure: &Failure) -> ProviderError {
        let mut error = failure.explain(&self.model.preset, &self.redactor);
        error.message = self.redactor.redact(error.message);
        error
    }

    async fn request(&self, method: Method, path: &str) -> Result<RequestBuilder, ProviderError> {
        let client = self.client.get_or_try_init(|| async { self.build_client() }).await?;
        let preset = &self.model.preset;
        let mut request = client.request(method, join(&preset.base_url, preset.protocol, path));
        if preset.protocol == Protocol::Anthropic {
            request = request.header("anthropic-version", "2023-06-01");
        }
        request = match (&self.model.key, preset.key_header) {
            (Some(key), KeyHeader::Bearer) => request.bearer_auth(key),
            (Some(key), KeyHeader::XApiKey) => request.header("x-api-key", key),
            (None, _) => request,
        };
        // These replace any of the same name.
        Ok(request.headers(self.model.headers.clone()))
    }

    fn build_client(&self) -> Result<Client, ProviderError> {
        crate::system::net::client(&self.model.preset.base_url).build().map_err(|error| {
            ProviderError::new(
                Fault::Fatal,
                format!(
                    "cannot set up HTTP: {}. Check the system's certificates and proxy variables.",
                    root_cause(&error)
                ),
            )
        })
    }

    async fn send(&self, request: RequestBuilder, patience: Duration) -> Result<Response, ProviderError> {
        let preset = &self.model.preset;
        let started = std::time::Instant::now();
        tracing::debug!(preset = preset.id, "sending a request");
        let error = match timeout(patience, request.send()).await.map_err(|_| silent(patience))? {
            Ok(response) => {
                tracing::debug!(status = %response.status(), elapsed = ?started.elapsed(), "the response began");
                self.has_answered.store(true, Ordering::Relaxed);
                return Ok(response);
            }
            Err(error) => error,
        };
        let (address, cause) = (preset.address(), root_cause(&error));
        if let Some(advice) = crate::system::net::certificate_advice(&cause) {
            return Err(ProviderError::new(Fault::Unreachable, format!("cannot trust {address}: {cause}; {advice}.")));
        }
        if !error.is_connect() || self.has_answered.load(Ordering::Relaxed) {
            return Err(ProviderError::transient(format!("lost the connection to {address}: {cause}.")));
        }
        let advice = match preset.is_loopback() {
            true => "Start its server (`kongming local` starts one), or run `kongming init` to choose another model.",
            false => "Check the network and HTTPS_PROXY, or run `kongming init` to choose another model.",
        };
        Err(ProviderError::new(
            Fault::Unreachable,
            format!("no model is reachable at {address} (preset \"{}\"): {cause}. {advice}", preset.id),
        ))
    }
}

/// The URL of `path`, however much of it the base already has.
fn join(base: &Url, protocol: Protocol, path: &str) -> Url {
    let root = base.path().trim_end_matches('/');
    let root = ["/chat/completions", "/messages", "/responses"]
        .iter()
        .find_map(|whole| root.strip_suffix(whole))
        .unwrap_or(root);
    let version = if protocol == Protocol::Anthropic && !root.ends_with("/v1") { "/v1" } else { "" };
    let mut url = base.clone();
    url.set_path(&format!("{root}{version}/{path}"));
    url
}

fn silent(time: Duration) -> ProviderError {
    ProviderError::transient(format!("the model sent nothing for {} s (stream.read_timeout).", time.as_secs_f64()))
}

async fn read_up_to(response: &mut Response, limit: usize, patience: Duration) -> Vec<u8> {
    let mut body = Vec::new();
    let reading = async {
        while body.len() < limit
            && let Ok(Some(chunk)) = response.chunk().await
        {
            body.extend_from_slice(&chunk);
        }
    };
    let _ = timeout(patience, reading).await;
    body
}

/// A response body, bounded in size and in silence.
struct Chunks {
    response: Response,
    silence: Duration,
    is_inside_call: Arc<AtomicBool>,
    received: usize,
    recorder: Option<Recorder>,
}

impl Chunks {
    async fn next(&mut self) -> Result<Option<Bytes>, ProviderError> {
        let least = if self.is_inside_call.load(Ordering::Relaxed) { SILENCE_INSIDE_CALL } else { Duration::ZERO };
        let silence = self.silence.max(least);
        let chunk = timeout(silence, self.response.chunk()).await.map_err(|_| silent(silence))?;
        let chunk = chunk.map_err(|error| {
            ProviderError::transient(format!(
                "the connection broke in the middle of an answer: {}.",
                root_cause(&error)
            ))
        })?;
        let bytes = chunk.as_deref().unwrap_or_default();
        self.recorder.as_ref().inspect(|recorder| recorder.record(bytes));
        self.received += bytes.len();
        if self.received > MAX_RESPONSE_BYTES {
            return Err(ProviderError::new(
                Fault::Fatal,
                format!("the model's answer passed the limit of {} MiB.", MAX_RESPONSE_BYTES >> 20),
            ));
        }
        Ok(chunk)
    }
}

pub enum Frame {
    Event(Value),
    Whole(Value),
    Done,
}

pub struct Frames {
    source: Source,
    is_inside_call: Arc<AtomicBool>,
}

enum Source {
    Events(SseByteStream<BoxStream<'static, Result<Bytes, ProviderError>>>),
    Whole(Option<Value>),
}

impl Source {
    /// Goes by the first byte: servers stream when told not to, and label either kind as the other.
    async fn open(mut chunks: Chunks) -> Result<Self, ProviderError> {
        let mut head = Vec::new();
        while head.is_empty()
            && let Some(chunk) = chunks.next().await?
        {
            head.extend_from_slice(chunk.trim_ascii_start());
        }
        if !matches!(head.first(), Some(b'{' | b'[' | b'<')) {
            let rest = stream::try_unfold(chunks, |mut chunks| async {
                Ok(chunks.next().await?.map(|chunk| (chunk, chunks)))
            });
            // The blank line completes a last event that the server left open.
            let bytes =
                stream::iter([Ok(head.into())]).chain(rest).chain(stream::iter([Ok(Bytes::from_static(b"\n\n"))]));
            return Ok(Self::Events(SseByteStream::new(bytes.boxed())));
        }
        while let Some(chunk) = chunks.next().await? {
            head.extend_from_slice(&chunk);
        }
        serde_json::from_slice(&head).map(|body| Self::Whole(Some(body))).map_err(|error| match head[0] {
            b'<' => ProviderError::new(
                Fault::Fatal,
                "the server sent a web page, not a model's answer. Check the preset's base URL; most end in /v1.",
            ),
            _ => ProviderError::transient(format!("the server sent broken JSON: {error}.")),
        })
    }
}

impl Frames {
    #[cfg(fuzzing)]
    pub(super) fn of_events(bytes: BoxStream<'static, Result<Bytes, ProviderError>>) -> Self {
        Self { source: Source::Events(SseByteStream::new(bytes)), is_inside_call: Arc::default() }
    }

    /// Allows a longer silence while the model writes a call.
    pub fn expect_silence(&self, is_inside_call: bool) {
        self.is_inside_call.store(is_inside_call, Ordering::Relaxed);
    }

    pub async fn next(&mut self) -> Result<Option<Frame>, ProviderError> {
        let events = match &mut self.source {
            Source::Whole(body) => return Ok(body.take().map(Frame::Whole)),
            Source::Events(events) => events,
        };
        while let Some(event) = events.next().await {
            let event = event.map_err(|error| match error {
                sse_stream::Error::Body(cause) => {
                    cause.downcast().map_or_else(|cause| ProviderError::transient(cause.to_string()), |ours| *ours)
                }
                other => ProviderError::transient(format!("the server sent a broken stream: {other}.")),
            })?;
            let data = event.data.unwrap_or_default();
            match data.trim() {
                "[DONE]" => return Ok(Some(Frame::Done)),
                json if json.starts_with(['{', '[']) => {
                    let broken = |error| {
                        ProviderError::transient(format!(
                            "the server sent an event that is not JSON ({error}): {}",
                            headline(json, 80)
                        ))
                    };
                    return serde_json::from_str(json).map(|event| Some(Frame::Event(event))).map_err(broken);
                }
                // Gateways keep a connection alive with events of plain words.
                _ => {}
            }
        }
        Ok(None)
    }

    /// Reads to the end without waiting for it, so that the connection can serve the next request.
    pub fn release(self) {
        if let Source::Events(events) = self.source {
            let mut rest = Box::pin(events.count());
            if (&mut rest).now_or_never().is_none() {
                tokio::spawn(timeout(Duration::from_secs(2), rest));
            }
        }
    }
}
