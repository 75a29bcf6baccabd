//! Sends HTTP requests to one model server. It knows the server's address, its key and its timeouts.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use reqwest::{Client, Method, RequestBuilder, Response};
use serde_json::Value;
use tokio::sync::OnceCell;
use tokio::time::timeout;
use url::Url;

use super::dump::Exchange;
use super::failure::Failure;
use super::frames::{Frames, timeout_error};
use crate::config::{KeyHeader, Model, Protocol};
use crate::kernel::{Fault, ProviderError};
use crate::system::net::root_cause;
use crate::system::text::Redactor;

const LISTING_TIMEOUT: Duration = Duration::from_secs(10);
const WINDOW_TIMEOUT: Duration = Duration::from_secs(2);
/// The fields in which llama.cpp, vLLM, LM Studio and Ollama report the size of the context window.
const WINDOW_FIELDS: [&str; 4] = ["/meta/n_ctx", "/max_model_len", "/loaded_context_length", "/context_length"];
const MAX_ERROR_BYTES: usize = 64 << 10;

pub struct Endpoint {
    model: Model,
    redactor: Redactor,
    client: OnceCell<Client>,
    /// A failure to connect is retried only if the server has answered before. Otherwise the address is likely wrong.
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
            // Such a list belongs to the vendor's OpenAI-style API, which takes the key as a bearer token.
            let mut url = self.model.preset.base_url.clone();
            url.set_path(path);
            request = client.get(url);
            if let Some(key) = &self.model.key {
                request = request.bearer_auth(key);
            }
            request = request.headers(self.model.headers.clone());
        }

        let mut response = self.send(request, LISTING_TIMEOUT).await?;
        let body = read_up_to(&mut response, 16 << 20, LISTING_TIMEOUT).await;
        if !response.status().is_success() {
            return Ok(Err(Failure::of_response(&response, &body)));
        }

        let listing: Value = serde_json::from_slice(&body).unwrap_or_default();
        let names = listed(&listing, "data").filter_map(|model| model["id"].as_str());
        let chat_models = names.filter(|name| !name.is_empty() && !name.to_lowercase().contains("embed"));
        Ok(Ok(chat_models.map(str::to_owned).collect()))
    }

    /// The window that a local server has loaded the model with, if it says.
    pub async fn window(&self) -> Option<u64> {
        let preset = &self.model.preset;
        let mut request = self.request(Method::GET, "models").await.ok()?.build().ok()?;
        if let Some(path) = &preset.quirks.window_path {
            request.url_mut().set_path(path);
        }
        let mut response = timeout(WINDOW_TIMEOUT, self.client.get()?.execute(request)).await.ok()?.ok()?;
        let listing: Value = serde_json::from_slice(&read_up_to(&mut response, 1 << 20, WINDOW_TIMEOUT).await).ok()?;

        let windows = listed_windows(&listing);
        let wanted = preset.model.trim_end_matches(":latest");
        if let Some((_, window)) = windows.iter().find(|(name, _)| name.trim_end_matches(":latest") == wanted) {
            return Some(*window);
        }

        // A server that has only one model accepts any name for it.
        if preset.model == "auto" || preset.quirks.window_path.is_none() {
            return windows.first().map(|(_, window)| *window);
        }
        None
    }

    /// Asks for the list of models, which costs no tokens. Not every endpoint has that list, so only no answer or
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
        let recorder = dump.map(|dump| dump.record_response(&response));
        if !response.status().is_success() {
            let body = read_up_to(&mut response, MAX_ERROR_BYTES, LISTING_TIMEOUT).await;
            if let Some(recorder) = &recorder {
                recorder.record(&body);
            }
            return Err(self.explain(&Failure::of_response(&response, &body)));
        }
        Frames::open(response, self.model.read_timeout, recorder).await
    }

    pub(super) fn explain(&self, failure: &Failure) -> ProviderError {
        let mut error = failure.explain(&self.model.preset, &self.redactor);
        error.message = self.redactor.redact(error.message);
        error
    }

    async fn request(&self, method: Method, path: &str) -> Result<RequestBuilder, ProviderError> {
        let client = self.client.get_or_try_init(|| async { self.build_client() }).await?;
        let preset = &self.model.preset;
        let mut request = client.request(method, join_url(&preset.base_url, preset.protocol, path));
        if preset.protocol == Protocol::Anthropic {
            request = request.header("anthropic-version", "2023-06-01");
        }
        request = match (&self.model.key, preset.key_header) {
            (Some(key), KeyHeader::Bearer) => request.bearer_auth(key),
            (Some(key), KeyHeader::XApiKey) => request.header("x-api-key", key),
            (None, _) => request,
        };
        // The preset's own headers replace any of the same name above.
        Ok(request.headers(self.model.headers.clone()))
    }

    fn build_client(&self) -> Result<Client, ProviderError> {
        crate::system::net::client(&self.model.preset.base_url).build().map_err(|error| {
            ProviderError::of_setup(format!(
                "cannot set up HTTP: {}. Check the system's certificates and proxy variables.",
                root_cause(&error)
            ))
        })
    }

    async fn send(&self, request: RequestBuilder, time_limit: Duration) -> Result<Response, ProviderError> {
        let preset = &self.model.preset;
        let started = std::time::Instant::now();
        tracing::debug!(preset = preset.id, "sending a request");
        match timeout(time_limit, request.send()).await.map_err(|_| timeout_error(time_limit))? {
            Ok(response) => {
                tracing::debug!(status = %response.status(), elapsed = ?started.elapsed(), "the response began");
                self.has_answered.store(true, Ordering::Relaxed);
                Ok(response)
            }
            Err(error) => Err(self.connection_error(&error)),
        }
    }

    fn connection_error(&self, error: &reqwest::Error) -> ProviderError {
        let preset = &self.model.preset;
        let address = preset.address();
        let cause = root_cause(error);
        if let Some(advice) = crate::system::net::certificate_advice(&cause) {
            return ProviderError::new(Fault::Unreachable, format!("cannot trust {address}: {cause}; {advice}."));
        }
        if !error.is_connect() || self.has_answered.load(Ordering::Relaxed) {
            return ProviderError::transient(format!("lost the connection to {address}: {cause}."));
        }

        let advice = if preset.is_loopback() {
            "Start its server (`kongming local` starts one), or run `kongming init` to choose another model."
        } else {
            "Check the network and HTTPS_PROXY, or run `kongming init` to choose another model."
        };
        ProviderError::new(
            Fault::Unreachable,
            format!("no model is reachable at {address} (preset \"{}\"): {cause}. {advice}", preset.id),
        )
    }
}

fn listed<'a>(listing: &'a Value, field: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    listing[field].as_array().into_iter().flatten()
}

/// Returns the name and the window of each chat model in a server's list.
fn listed_windows(listing: &Value) -> Vec<(&str, u64)> {
    let mut windows = Vec::new();
    for model in listed(listing, "data").chain(listed(listing, "models")) {
        let Some(window) = WINDOW_FIELDS.iter().find_map(|field| model.pointer(field)?.as_u64()) else { continue };
        let Some(name) = model["id"].as_str().or(model["name"].as_str()) else { continue };
        if !name.contains("embed") && window >= 256 {
            windows.push((name, window));
        }
    }
    windows
}

/// Builds the URL of `path`. People often give a base URL that already ends in `/v1` or in a protocol's path.
fn join_url(base: &Url, protocol: Protocol, path: &str) -> Url {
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

async fn read_up_to(response: &mut Response, limit: usize, time_limit: Duration) -> Vec<u8> {
    let mut body = Vec::new();
    let reading = async {
        while body.len() < limit
            && let Ok(Some(chunk)) = response.chunk().await
        {
            body.extend_from_slice(&chunk);
        }
    };
    let _ = timeout(time_limit, reading).await;
    body
}
