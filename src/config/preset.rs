//! A model as the catalog describes it, and as it is once settings and keys are applied.

use std::collections::BTreeMap;
use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde::Deserialize;
use serde_json::Value;
use url::{Host, Url};

use super::reasoning::Reasoning;
use super::{Config, ConfigError, Effort, Environment, Source, merge};
use crate::kernel::Pricing;
use crate::system::text::choices;

/// The windows assumed when the catalog gives none.
const LOCAL_WINDOW: u64 = 16_384;
const HOSTED_WINDOW: u64 = 128_000;

/// A local model may read a long prompt for this long before its first token.
const PATIENT_TIMEOUT: Duration = Duration::from_secs(1800);

choices!(Protocol { Chat = "openai", Anthropic = "anthropic", Responses = "openai-responses" });
choices!(KeyHeader { XApiKey = "x-api-key", Bearer = "authorization-bearer" });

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
    /// Set if a team's server asks the model for us.
    pub relay: Option<super::Relay>,
}

/// Where an endpoint departs from its protocol.
#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Quirks {
    pub images: bool,
    /// Chat Completions: ask for usage in the stream, which a few gateways refuse.
    pub stream_usage: bool,
    /// Chat Completions: ask for a call's arguments as they are written, or a long one is minutes of silence.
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
    /// Error codes that are final elsewhere and pass here.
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

    /// The variable that is set, and the key in it.
    pub fn key<'a>(&'a self, env: &'a Environment) -> Option<(&'a str, &'a str)> {
        self.key_variables.iter().find_map(|name| Some((name.as_str(), env.get(name)?)))
    }

    /// The variables that hold its key, or go into its headers.
    pub fn secret_variables(&self) -> impl Iterator<Item = String> {
        let in_headers = self.headers.values().flat_map(|value| value.split("${").skip(1));
        let names = in_headers.filter_map(|rest| rest.split(['}', ':']).next());
        self.key_variables.iter().cloned().chain(names.map(str::to_owned))
    }

    fn resolved_headers(&self, env: &Environment) -> Result<HeaderMap, ConfigError> {
        let header = |(name, template): (&String, &String)| {
            let refuse = |why: &str| ConfigError(format!("preset \"{}\": the header {name} {why}.", self.id));
            let value = env.fill(template).map_err(|why| refuse(&format!("cannot be sent: {why}")))?;
            let name =
                HeaderName::try_from(name).map_err(|_| refuse("has no valid name; use letters, digits and -"))?;
            Ok((name, HeaderValue::try_from(value).map_err(|_| refuse("holds a line break or a control character"))?))
        };
        self.headers.iter().map(header).collect()
    }

    /// The variable to set, if the preset cannot be used without a key that it does not have.
    pub fn missing_key(&self, env: &Environment) -> Option<&str> {
        self.key_variables.first().map(String::as_str).filter(|_| !self.is_loopback() && self.key(env).is_none())
    }

    /// The address for people to read: no password, no query.
    pub fn address(&self) -> String {
        format!("{}{}", self.base_url.origin().ascii_serialization(), self.base_url.path().trim_end_matches('/'))
    }
}

/// All that a provider needs to talk to a preset.
#[derive(Clone)]
pub struct Model {
    pub preset: Preset,
    pub key: Option<String>,
    pub headers: HeaderMap,
    pub effort: Option<Effort>,
    /// Reasoning, temperature and quirks, to merge into each request.
    pub body_patch: Value,
    pub stream: bool,
    pub read_timeout: Duration,
}

impl Model {
    pub(super) fn resolve(preset: Preset, effort: Option<Effort>, config: &Config) -> Result<Self, ConfigError> {
        let key_file = config.home.show(&config.env.file);
        if let Some(name) = preset.missing_key(&config.env) {
            return Err(ConfigError(format!(
                "{name} is not set (preset \"{}\"). Add it to {key_file}, or run kongming init.",
                preset.id
            )));
        }
        let key = preset.key(&config.env);
        if let Some((name, _)) = key.filter(|(_, key)| !key.chars().all(|c| c.is_ascii_graphic())) {
            return Err(ConfigError(format!(
                "{name} holds a space or a non-ASCII character, so it is not a key. Copy it again into {key_file}."
            )));
        }
        let key = key.map(|(_, key)| key.to_owned());

        let reasoning = preset.reasoning.clone().unwrap_or_else(|| Reasoning::usual_for(preset.protocol));
        let effort = effort.or(reasoning.default_effort);
        let mut body_patch = serde_json::json!({});
        if let Some(temperature) = preset.temperature {
            body_patch["temperature"] = temperature.into();
        }
        if let Some(effort) = effort {
            merge(
                &mut body_patch,
                &reasoning
                    .patch(effort)
                    .map_err(|problem| ConfigError(format!("preset \"{}\" {problem}.", preset.id)))?,
            );
        }
        merge(&mut body_patch, &preset.quirks.body_patch);

        let stream = &config.settings.stream;
        let is_slow = preset.is_on_local_network() || !stream.enabled;
        let is_set = *config.layers.source("stream.read_timeout") != Source::BuiltIn;
        let read_timeout = if is_slow && !is_set { PATIENT_TIMEOUT } else { stream.read_timeout };
        let headers = preset.resolved_headers(&config.env)?;
        Ok(Self { preset, key, headers, effort, body_patch, stream: stream.enabled, read_timeout })
    }
}
