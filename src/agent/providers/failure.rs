//! Reads a provider's error: what it said, whether to try again, and what the person can do.

use std::time::{Duration, SystemTime};

use serde::Deserialize;

use super::json::{Fields, Json, list, text};
use crate::config::Preset;
use crate::kernel::{Fault, ProviderError};
use crate::system::text::{Decoder, Redactor, built_in, headline};

/// The patterns for each kind of error, from `config/provider-errors.yaml`.
#[derive(Default, Deserialize)]
struct ErrorPatterns {
    quota: Pattern,
    exhausted: Pattern,
    overflow: Pattern,
    stale: Pattern,
    filtered: Pattern,
    picture: Pattern,
    transient: Pattern,
    fatal: Pattern,
}

#[derive(Default, Deserialize)]
struct Pattern {
    codes: Vec<String>,
    phrases: Vec<String>,
}

#[derive(Default)]
pub struct Failure {
    /// `None` for an error inside a successful response that names no status of its own.
    pub status: Option<u16>,
    message: String,
    codes: Vec<String>,
    lower_case_body: String,
    retry_after: Option<Duration>,
    should_retry: Option<bool>,
}

impl Failure {
    pub fn of_response(response: &reqwest::Response, body: &[u8]) -> Self {
        let header = |name: &str| response.headers().get(name)?.to_str().ok();
        let body = Decoder::default().decode(body);
        let from_body = Self::of_body(&serde_json::from_str(&body).unwrap_or(Json::from(body.as_str())));

        let message = match header("location") {
            Some(location) => format!("moved to {location}"),
            None => from_body.message,
        };
        let retry_after = header("retry-after-ms")
            .and_then(seconds)
            .map(|time| time / 1000)
            .or_else(|| header("retry-after").and_then(parse_retry_after))
            .or(from_body.retry_after);
        Self {
            status: Some(response.status().as_u16()),
            message,
            retry_after,
            should_retry: header("x-should-retry").and_then(|word| word.parse().ok()),
            ..from_body
        }
    }

    /// The error in a body or an event of a response whose status was 200, if it holds one.
    pub fn inside(value: &Json<'_>) -> Option<Self> {
        let value = list(value).first().unwrap_or(value);
        let is_error = |error: &Json<'_>| {
            error.as_object().is_some_and(|fields| !fields.is_empty())
                || error.as_str().is_some_and(|text| !text.is_empty())
        };
        let holder = [value, value.field("response"), value.field("choices").get(0)]
            .into_iter()
            .find(|holder| is_error(holder.field("error")));
        let is_bare_error = matches!(value.field("type").as_str(), Some("error" | "response.failed"))
            || text(value.field("object")) == "error"
            || value.field("success").as_bool() == Some(false)
            || value.field("base_resp").field("status_code").as_i64().is_some_and(|code| code != 0);
        match holder {
            Some(holder) => Some(Self::of_body(holder)),
            None if is_bare_error => Some(Self::of_body(value)),
            None => None,
        }
    }

    fn of_body(body: &Json<'_>) -> Self {
        let body = list(body).first().unwrap_or(body);
        let error = body.field("error");
        let base = body.field("base_resp");

        // OpenRouter's own message says only that its upstream provider failed. That provider's message is in `raw`.
        let raw = error.field("metadata").field("raw");
        let upstream: Json<'_> = serde_json::from_str(text(raw)).unwrap_or_default();
        let messages = [
            upstream.field("error").field("message"),
            raw,
            error.field("message"),
            error,
            base.field("status_msg"),
            body.field("message"),
            body.field("msg"),
            body.field("detail"),
            body,
        ];
        let message = match messages.iter().find_map(|message| message.as_str()) {
            Some(message) => message.to_owned(),
            None => body.to_string(),
        };

        let codes = [
            error.field("code"),
            error.field("type"),
            error.field("status"),
            error.field("details").field("error_code"),
            base.field("status_code"),
            body.field("code"),
        ];
        let codes: Vec<String> = codes
            .iter()
            .filter(|code| !code.is_null())
            .map(|code| code.to_string().trim_matches('"').to_lowercase())
            .collect();
        let status = codes.iter().filter_map(|code| code.parse().ok()).find(|code| (400..600).contains(code));

        let retry_after = list(error.field("details"))
            .iter()
            .find_map(|detail| seconds(detail.field("retryDelay").as_str()?.trim_end_matches('s')));
        Self {
            status,
            message,
            codes,
            lower_case_body: body.to_string().to_lowercase(),
            retry_after,
            should_retry: None,
        }
    }

    /// Classifies the error. The order of the arms matters, since one error can match several patterns.
    fn fault(&self, preset: &Preset) -> Fault {
        let patterns: ErrorPatterns = built_in!("provider-errors");
        let has_code = |codes: &[String]| codes.iter().any(|code| self.codes.contains(code));
        let matches = |pattern: &Pattern| {
            has_code(&pattern.codes) || pattern.phrases.iter().any(|phrase| self.lower_case_body.contains(phrase))
        };
        let transient = Fault::Transient { retry_after: self.retry_after };

        match self.status {
            Some(429) | None if has_code(&preset.quirks.transient_codes) => transient,
            Some(402) if self.retry_after.is_some() => transient,
            Some(402) => Fault::Exhausted,
            // A rate limit may also mention too many tokens, so a 429 is never taken for an overflow.
            status if status != Some(429) && matches(&patterns.overflow) => Fault::Overflow,
            _ if matches(&patterns.exhausted) => Fault::Exhausted,
            // A limit that ends within a minute is a rate limit, whatever it is called.
            Some(429)
                if self.retry_after.is_some_and(|wait| wait.as_secs() < 60) && !has_code(&patterns.quota.codes) =>
            {
                transient
            }
            _ if matches(&patterns.quota) => Fault::Quota { resets_in: self.retry_after },
            Some(413) => Fault::Overflow,
            Some(400) | None if matches(&patterns.stale) => Fault::Stale,
            _ if matches(&patterns.filtered) => Fault::FilteredRequest,
            // A gateway may mention its own keys when its upstream is down.
            status if self.is_about_key() && (status == Some(401) || !matches(&patterns.transient)) => Fault::Fatal,
            _ if self.should_retry == Some(false) => Fault::Fatal,
            _ if self.should_retry == Some(true) => transient,
            Some(408 | 409 | 429) => transient,
            _ if matches(&patterns.picture) => Fault::Picture,
            Some(500..) => transient,
            // A gateway reports an upstream failure under any status, so the message decides.
            Some(400 | 404 | 422 | 424) | None if matches(&patterns.transient) => transient,
            Some(400 | 415 | 422) | None if self.message.to_lowercase().contains("image") => Fault::Picture,
            None if !matches(&patterns.fatal) => transient,
            _ => Fault::Fatal,
        }
    }

    /// Gemini refuses a key with 400, and GLM and MiniMax may do so inside a 200.
    pub fn is_about_key(&self) -> bool {
        let message = self.message.to_lowercase();
        self.status == Some(401)
            || (matches!(self.status, Some(400) | None)
                && ["api key", "api secret key", "authorization"].iter().any(|words| message.contains(words)))
    }

    pub fn explain(&self, preset: &Preset, redactor: &Redactor) -> ProviderError {
        let fault = self.fault(preset);
        let advice = self.advice(fault, preset);
        let status = self.status.map_or("an error".to_owned(), |status| format!("HTTP {status}"));

        // Secrets are redacted before the message is cut, or half of a key could remain.
        let message = headline(&redactor.redact(self.message.clone()), 400);
        let message = if message.is_empty() { "no message" } else { message.trim_end_matches(['.', '。']) };
        let message = format!("{} answered with {status}: {message}. {advice}", preset.id);
        let needs_setup = fault == Fault::Fatal && !advice.is_empty();
        ProviderError { needs_setup, ..ProviderError::new(fault, message.trim_end()) }
    }

    fn refuses_key(&self) -> bool {
        self.status == Some(403) || self.is_about_key()
    }

    /// Says what the user can do about the error. It is empty if there is nothing to suggest.
    fn advice(&self, fault: Fault, preset: &Preset) -> String {
        let mentions = |words: &str| self.lower_case_body.contains(words);
        match (fault, self.status) {
            (Fault::Quota { .. }, _) => "The plan's quota is used up.".to_owned(),
            (Fault::Exhausted, _) => {
                "The account has no credit or quota left: top it up, or choose another preset.".to_owned()
            }
            (Fault::Fatal, _) if self.refuses_key() => match preset.key_variables.first() {
                Some(name) => format!("Check the key in {name}, or run `kongming init`."),
                None => "The preset has no key: give it an api_key_env in model-providers.yaml.".to_owned(),
            },
            (Fault::Fatal, Some(300..=399 | 404 | 405)) => {
                format!("Check the base URL ({}) and the model's name ({}).", preset.address(), preset.model)
            }
            _ if mentions("roles must alternate") => "Set quirks.alternate_roles to true for this preset.".to_owned(),
            _ => String::new(),
        }
    }
}

/// The header holds either a number of seconds or a date.
fn parse_retry_after(value: &str) -> Option<Duration> {
    seconds(value).or_else(|| httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).ok())
}

fn seconds(number: &str) -> Option<Duration> {
    const YEAR: f64 = 365.0 * 86_400.0;
    let seconds: f64 = number.trim().parse().ok()?;
    if seconds.is_nan() {
        return None;
    }
    Duration::try_from_secs_f64(seconds.min(YEAR)).ok()
}
