//! JSON over HTTP to one app. Some URLs contain a secret, so errors never include the URL.

use std::time::Duration;

use reqwest::header::HeaderMap;
use reqwest::{Client, RequestBuilder, StatusCode};
use serde_json::Value;
use url::Url;

use super::app::App;
use super::retry::Fault;
use crate::config::{Config, ConfigError};
use crate::system::net;
use crate::system::text::{REDACTED, headline};

pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
pub const MAX_BYTES: usize = 4 << 20;

pub struct Api {
    pub base: Url,
    pub secret: String,
    client: Client,
}

pub struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// The body is null if it is not JSON.
    pub body: Value,
}

pub fn required_variable(config: &Config, app: App, name: &str) -> Result<String, ConfigError> {
    config.env.get(name).map(str::to_owned).ok_or_else(|| {
        let file = config.home.show(&config.env.file);
        ConfigError(format!("{name} is not set. Add it to {file}, or set channels.{app}.enabled to false."))
    })
}

pub fn unreachable(error: reqwest::Error) -> Fault {
    Fault::Transient(format!("cannot reach it: {}", net::root_cause(&error.without_url())))
}

impl Api {
    pub fn new(config: &Config, app: App, address: &str, secret_name: &str) -> Result<Self, ConfigError> {
        let unusable = |why: String| ConfigError(format!("cannot use channels.{app}.api_url: {why}"));
        let secret = required_variable(config, app, secret_name)?;
        let base = net::parse(address).map_err(unusable)?;
        let client = net::client(&base).timeout(REQUEST_TIMEOUT).build();
        Ok(Self { client: client.map_err(|error| unusable(net::root_cause(&error)))?, base, secret })
    }

    pub fn post(&self, path: &str, query: &[(&str, &str)], body: &Value) -> RequestBuilder {
        let mut url = self.base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(path.split('/'));
        }
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        self.client.post(url).header("content-type", "application/json; charset=utf-8").body(body.to_string())
    }

    /// Describes the server's error for a log, with the secret redacted.
    pub fn describe_error(&self, response: &Response, code: &str, text: &str) -> String {
        let text = response.body[text].as_str().unwrap_or_default().replace(&self.secret, REDACTED);
        match response.body[code].as_i64() {
            Some(code) => format!("error {code}, {}", headline(&text, 200)),
            None => format!("HTTP {}, with no answer that makes sense", response.status.as_u16()),
        }
    }
}

impl Response {
    pub async fn fetch(request: RequestBuilder) -> Result<Self, Fault> {
        let response = request.send().await.map_err(unreachable)?;
        let status = response.status();
        let headers = response.headers().clone();
        let (bytes, _) = net::body(response, MAX_BYTES).await.map_err(unreachable)?;
        Ok(Self { status, headers, body: serde_json::from_slice(&bytes).unwrap_or_default() })
    }
}
