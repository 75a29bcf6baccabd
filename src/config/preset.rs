//! A model as the catalog describes it.

use std::collections::BTreeMap;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde::Deserialize;
use serde_json::Value;
use url::{Host, Url};

use super::reasoning::Reasoning;
use super::{ConfigError, Environment, KeyHeader, Protocol, Relay};
use crate::kernel::{OffPeak, Pricing};

/// The windows assumed when the catalog gives none.
const LOCAL_WINDOW: u64 = 16_384;
const HOSTED_WINDOW: u64 = 128_000;

#[derive(Clone)]
pub struct Preset {
    pub id: String,
    pub provider_id: String,
    pub provider_name: String,
    /// Whether its provider's id names it too.
    pub is_default: bool,
    pub model: String,
    pub protocol: Protocol,
    pub base_url: Url,
    /// The first that is set holds the key.
    pub key_variables: Vec<String>,
    pub key_header: KeyHeader,
    /// Sent with every request. A value may name a variable, as `${NAME}`.
    pub headers: BTreeMap<String, String>,
    pub declared_window: Option<u64>,
    pub max_tokens: Option<u64>,
    pub temperature: Option<f64>,
    pub reasoning: Option<Reasoning>,
    pub pricing: Option<Pricing>,
    pub quirks: Quirks,
    pub search: Option<SearchRequest>,
    /// Set if a team's server asks the model for us.
    pub relay: Option<Relay>,
}

/// How to search the web with a model's key. In the body, `$QUERY` and `$MODEL` are filled in.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SearchRequest {
    /// It starts at the base URL, or with a slash at the top of that host.
    pub path: String,
    pub body: Value,
}

/// Where an endpoint departs from its protocol.
#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Quirks {
    pub images: bool,
    /// Chat Completions: ask for usage in the stream, which a few gateways refuse.
    pub stream_usage: bool,
    /// Chat Completions: stream a call's arguments. Otherwise a long call sends nothing for minutes.
    pub tool_stream: bool,
    /// The chat template refuses a user's message that does not follow an answer.
    pub alternate_roles: bool,
    /// Chat Completions: the name of the output limit.
    pub max_tokens_field: String,
    /// Every assistant message must carry reasoning, so one that has none gets a blank.
    pub reasoning_required: bool,
    /// Chat Completions: merged into a tool call that this model did not sign.
    pub unsigned_call_patch: Value,
    /// Anthropic Messages: mark the prefix for caching.
    pub cache_markers: bool,
    /// Anthropic Messages: ask for a long call's arguments as they are written. Other hosts may refuse the field.
    pub eager_tool_input: bool,
    /// Error codes that are final with other providers, but worth a retry with this one.
    pub transient_codes: Vec<String>,
    /// Where a local server tells its window, if not in its list of models.
    pub window_path: Option<String>,
    /// Where the host lists its models, if not under the base URL.
    pub models_path: Option<String>,
    /// Merged into every request.
    pub body_patch: Value,
}

impl Default for Quirks {
    fn default() -> Self {
        Self {
            images: true,
            stream_usage: true,
            tool_stream: false,
            alternate_roles: false,
            max_tokens_field: "max_tokens".to_owned(),
            reasoning_required: false,
            unsigned_call_patch: Value::Null,
            cache_markers: true,
            eager_tool_input: false,
            transient_codes: Vec::new(),
            window_path: None,
            models_path: None,
            body_patch: Value::Null,
        }
    }
}

impl Preset {
    pub fn is_loopback(&self) -> bool {
        crate::system::net::is_loopback(&self.base_url)
    }

    /// On this machine or the private network.
    pub fn is_on_local_network(&self) -> bool {
        self.is_loopback() || matches!(self.base_url.host(), Some(Host::Ipv4(address)) if address.is_private())
    }

    pub fn window(&self) -> u64 {
        self.declared_window.unwrap_or(if self.is_loopback() { LOCAL_WINDOW } else { HOSTED_WINDOW })
    }

    pub fn cheap_hours(&self) -> Result<&OffPeak, ConfigError> {
        self.pricing.as_ref().and_then(|pricing| pricing.off_peak.as_ref()).ok_or_else(|| {
            ConfigError(format!(
                "the preset \"{}\" has no cheap hours to wait for. Leave out --when cheap, choose a preset such as deepseek, or add off_peak to its pricing.",
                self.id
            ))
        })
    }

    /// The variable that is set, and the key in it.
    pub fn key<'a>(&'a self, env: &'a Environment) -> Option<(&'a str, &'a str)> {
        self.key_variables.iter().find_map(|name| Some((name.as_str(), env.get(name)?)))
    }

    /// The variables that hold its key, or go into its headers.
    pub fn secret_variables(&self) -> impl Iterator<Item = &str> {
        let in_headers = self.headers.values().flat_map(|value| value.split("${").skip(1));
        let names = in_headers.filter_map(|rest| rest.split(['}', ':']).next());
        self.key_variables.iter().map(String::as_str).chain(names)
    }

    pub(super) fn resolved_headers(&self, env: &Environment) -> Result<HeaderMap, ConfigError> {
        let mut headers = HeaderMap::new();
        for (name, template) in &self.headers {
            let invalid = |why: &str| ConfigError(format!("preset \"{}\": the header {name} {why}.", self.id));
            let value = env.fill(template).map_err(|why| invalid(&format!("cannot be sent: {why}")))?;
            let name =
                HeaderName::try_from(name).map_err(|_| invalid("has no valid name; use letters, digits and -"))?;
            let value =
                HeaderValue::try_from(value).map_err(|_| invalid("holds a line break or a control character"))?;
            headers.append(name, value);
        }
        Ok(headers)
    }

    /// The variable to set, if the preset cannot be used without a key that it does not have.
    pub fn missing_key(&self, env: &Environment) -> Option<&str> {
        let name = self.key_variables.first()?;
        if self.is_loopback() || self.key(env).is_some() { None } else { Some(name) }
    }

    /// The address for people to read: no password, no query.
    pub fn address(&self) -> String {
        format!("{}{}", self.base_url.origin().ascii_serialization(), self.base_url.path().trim_end_matches('/'))
    }
}
