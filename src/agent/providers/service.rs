//! Calls the OpenAI-style endpoints that take one JSON object and answer with one.

use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;

use super::endpoint::Endpoint;
use super::failure::Failure;
use super::frames::Frame;
use crate::config::{Config, ConfigError, Preset, Protocol};
use crate::kernel::{Fault, ProviderError, Retries, RetryPolicy, Service};

const MAX_RETRY_DELAY: Duration = Duration::from_secs(60);

pub struct HttpService {
    preset: Preset,
    endpoint: Endpoint,
    retry: RetryPolicy,
}

impl HttpService {
    /// `setting` names the setting that `preset_id` came from, for error messages.
    pub fn new(config: &Config, setting: &str, preset_id: &str) -> Result<Self, ConfigError> {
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
        Ok(Self { preset, endpoint, retry })
    }

    async fn attempt(&self, path: &str, body: &Value) -> Result<Value, ProviderError> {
        let mut frames = self.endpoint.post(path, body.to_string().into_bytes(), None).await?;
        let Some(Frame::Whole(answer)) = frames.next().await? else {
            return Err(ProviderError::new(Fault::Fatal, format!("the server's answer at /{path} is not JSON.")));
        };
        match Failure::inside(&answer) {
            Some(failure) => Err(self.endpoint.explain(&failure)),
            None => Ok(answer),
        }
    }
}

#[async_trait]
impl Service for HttpService {
    fn model(&self) -> &str {
        &self.preset.model
    }

    async fn call(&self, path: &str, mut body: Value) -> Result<Value, ProviderError> {
        if let Some(model_proxy) = &self.preset.relay {
            return super::relay::call_service(model_proxy, &self.preset.id, path, body).await;
        }

        body["model"] = self.model().into();
        let mut retries = Retries::new(self.retry);
        loop {
            let answer = self.attempt(path, &body).await;
            let Err(ProviderError { fault: Fault::Transient { retry_after }, .. }) = answer else { return answer };
            let Some(wait) = retries.after_failure(retry_after) else { return answer };
            tokio::time::sleep(wait.min(MAX_RETRY_DELAY)).await;
        }
    }
}
