//! Reads a response body as a series of frames, whether the server streams events or sends one JSON value.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt};
use reqwest::Response;
use serde_json::Value;
use sse_stream::SseByteStream;
use tokio::time::timeout;

use super::dump::Recorder;
use super::json::Json;
use crate::kernel::{Fault, ProviderError};
use crate::system::net::root_cause;
use crate::system::text::headline;

/// A server that holds back a call's arguments is silent for as long as the longest answer takes.
const READ_TIMEOUT_INSIDE_CALL: Duration = Duration::from_secs(1200);
/// This is ten times the size of the longest stream that any model sends.
const MAX_RESPONSE_BYTES: usize = 256 << 20;

pub fn timeout_error(time: Duration) -> ProviderError {
    ProviderError::transient(format!("the model sent nothing for {} s (stream.read_timeout).", time.as_secs_f64()))
}

/// A response body, with a limit on its size and on the wait for each chunk.
struct Chunks {
    response: Response,
    read_timeout: Duration,
    is_inside_call: Arc<AtomicBool>,
    received: usize,
    recorder: Option<Recorder>,
}

impl Chunks {
    async fn next(&mut self) -> Result<Option<Bytes>, ProviderError> {
        let read_timeout = if self.is_inside_call.load(Ordering::Relaxed) {
            self.read_timeout.max(READ_TIMEOUT_INSIDE_CALL)
        } else {
            self.read_timeout
        };
        let chunk = timeout(read_timeout, self.response.chunk()).await.map_err(|_| timeout_error(read_timeout))?;
        let chunk = chunk.map_err(|error| {
            ProviderError::transient(format!(
                "the connection broke in the middle of an answer: {}.",
                root_cause(&error)
            ))
        })?;

        let bytes = chunk.as_deref().unwrap_or_default();
        if let Some(recorder) = &self.recorder {
            recorder.record(bytes);
        }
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
    /// The text of an event, for [`parse_event`].
    Event(String),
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
    /// Decides by the first byte, because servers stream when told not to, and send the wrong content type.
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
        match serde_json::from_slice(&head) {
            Ok(body) => Ok(Self::Whole(Some(body))),
            Err(_) if head[0] == b'<' => Err(ProviderError::of_setup(
                "the server sent a web page, not a model's answer. Check the preset's base URL; most end in /v1.",
            )),
            Err(error) => Err(ProviderError::transient(format!("the server sent broken JSON: {error}."))),
        }
    }
}

impl Frames {
    pub async fn open(
        response: Response,
        read_timeout: Duration,
        recorder: Option<Recorder>,
    ) -> Result<Self, ProviderError> {
        let is_inside_call = Arc::<AtomicBool>::default();
        let chunks = Chunks { response, read_timeout, is_inside_call: is_inside_call.clone(), received: 0, recorder };
        Ok(Self { source: Source::open(chunks).await?, is_inside_call })
    }

    #[cfg(fuzzing)]
    pub(super) fn of_events(bytes: BoxStream<'static, Result<Bytes, ProviderError>>) -> Self {
        Self { source: Source::Events(SseByteStream::new(bytes)), is_inside_call: Arc::default() }
    }

    /// Allows a longer wait for the next chunk while the model writes a tool call.
    pub fn set_inside_call(&self, is_inside_call: bool) {
        self.is_inside_call.store(is_inside_call, Ordering::Relaxed);
    }

    pub async fn next(&mut self) -> Result<Option<Frame>, ProviderError> {
        let events = match &mut self.source {
            Source::Whole(body) => return Ok(body.take().map(Frame::Whole)),
            Source::Events(events) => events,
        };
        while let Some(event) = events.next().await {
            let event = event.map_err(stream_error)?;
            let data = event.data.unwrap_or_default();
            match data.trim() {
                "[DONE]" => return Ok(Some(Frame::Done)),
                json if json.starts_with(['{', '[']) => return Ok(Some(Frame::Event(data))),
                // Gateways keep a connection alive with events of plain words.
                _ => {}
            }
        }
        Ok(None)
    }

    /// Reads the rest in the background, so that the connection can serve the next request.
    pub fn release(self) {
        if let Source::Events(events) = self.source {
            let mut rest = Box::pin(events.count());
            if (&mut rest).now_or_never().is_none() {
                tokio::spawn(timeout(Duration::from_secs(2), rest));
            }
        }
    }
}

pub fn parse_event(json: &str) -> Result<Json<'_>, ProviderError> {
    serde_json::from_str(json.trim()).map_err(|error| {
        ProviderError::transient(format!("the server sent an event that is not JSON ({error}): {}", headline(json, 80)))
    })
}

/// The event parser wraps the errors of `Chunks`, so this unwraps them again.
fn stream_error(error: sse_stream::Error) -> ProviderError {
    match error {
        sse_stream::Error::Body(cause) => match cause.downcast::<ProviderError>() {
            Ok(error) => *error,
            Err(cause) => ProviderError::transient(cause.to_string()),
        },
        other => ProviderError::transient(format!("the server sent a broken stream: {other}.")),
    }
}
