//! Calls the OpenAI-style endpoints that take one JSON object and answer with one.

use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;

use super::endpoint::Endpoint;
use super::failure::Failure;
use super::frames::Frame;
use crate::config::{Config, ConfigError, Preset, Protocol};
use crate::kernel::{Fault, ProviderError, Purpose, Retries, RetryPolicy, Service, Spend, Usage};
use crate::system::process::now_ms;
use crate::system::text::estimate_tokens;

const MAX_RETRY_DELAY: Duration = Duration::from_secs(60);

pub struct HttpService {
    preset: Preset,
    endpoint: Endpoint,
    retry: RetryPolicy,
    meter: Option<Meter>,
}

/// Takes what each call has used.
pub struct Meter {
    pub purpose: Purpose,
    pub record: Box<dyn Fn(Spend) + Send + Sync>,
}

impl HttpService {
    /// `setting` names the setting that `preset_id` came from, for error messages.
    pub fn new(config: &Config, setting: &str, preset_id: &str, meter: Option<Meter>) -> Result<Self, ConfigError> {
        let setting_error = |why: &dyn std::fmt::Display| ConfigError(format!("{setting}: {why}"));

        // The answer comes in one piece, however long that takes, so the timeout of a stream must not apply.
        let mut unstreamed = config.clone();
        unstreamed.settings.stream.enabled = false;
        let model = unstreamed.model_named(preset_id, None).map_err(|error| setting_error(&error))?;
        if model.preset.protocol == Protocol::Anthropic {
            return Err(setting_error(&format_args!(
                "{preset_id} speaks Anthropic's protocol. Name an OpenAI-style preset."
            )));
        }

        // A local server answers 500 to an input that is too long, and waiting does not help with that.
        let preset = model.preset.clone();
        let retry = config.retry_policy();
        let retry = if preset.is_on_local_network() { retry.with_few_retries() } else { retry };
        let endpoint = Endpoint::new(model, config.redactor());
        Ok(Self { preset, endpoint, retry, meter })
    }

    async fn call_with_retries(&self, path: &str, mut body: Value) -> Result<Value, ProviderError> {
        if let Some(model_proxy) = &self.preset.relay {
            return super::relay::call_service(model_proxy, &self.preset.id, path, body).await;
        }

        body["model"] = self.model().into();
        let mut retries = Retries::new(self.retry);
        loop {
            let answer = post_json(&self.endpoint, path, &body).await;
            let Err(ProviderError { fault: Fault::Transient { retry_after }, .. }) = answer else { return answer };
            let Some(wait) = retries.after_failure(retry_after) else { return answer };
            tokio::time::sleep(wait.min(MAX_RETRY_DELAY)).await;
        }
    }

    /// `estimate` stands for the input tokens if the server does not count them.
    fn spend(&self, purpose: Purpose, answer: &Value, estimate: u64) -> Spend {
        let count = |names: &[&str]| names.iter().find_map(|name| answer["usage"][name].as_u64());
        let usage = Usage {
            input_tokens: count(&["input_tokens", "prompt_tokens", "total_tokens"]).unwrap_or(estimate),
            output_tokens: count(&["output_tokens"]).unwrap_or(0),
            ..Usage::default()
        };
        let pricing = self.preset.pricing.as_ref();
        let per_call = pricing.and_then(|pricing| pricing.per_image).filter(|_| purpose == Purpose::Image);
        Spend {
            preset_id: self.preset.id.clone(),
            purpose,
            usage,
            cost: pricing.map(|pricing| pricing.cost(usage, now_ms()) + per_call.unwrap_or(0.0)),
            currency: pricing.map(|pricing| pricing.currency.clone()),
            ..Spend::default()
        }
    }
}

/// Sends one JSON object, and returns the one with which the server answers.
pub(super) async fn post_json(endpoint: &Endpoint, path: &str, body: &Value) -> Result<Value, ProviderError> {
    let mut frames = endpoint.post(path, body.to_string().into_bytes(), None).await?;
    let Some(Frame::Whole(answer)) = frames.next().await? else {
        return Err(ProviderError::new(Fault::Fatal, format!("the server's answer at /{path} is not JSON.")));
    };
    match Failure::inside(&super::json::borrow(&answer)) {
        Some(failure) => Err(endpoint.explain(&failure)),
        None => Ok(answer),
    }
}

#[async_trait]
impl Service for HttpService {
    fn model(&self) -> &str {
        &self.preset.model
    }

    async fn call(&self, path: &str, body: Value) -> Result<Value, ProviderError> {
        let estimate = estimate_tokens(body.get("input").map(Value::to_string).unwrap_or_default().as_bytes());
        let answer = self.call_with_retries(path, body).await?;
        if let Some(Meter { purpose, record }) = &self.meter {
            record(self.spend(*purpose, &answer, estimate));
        }
        Ok(answer)
    }
}
