//! OpenAI-style endpoints that take one JSON object and answer with one.

use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;

use super::Endpoint;
use super::endpoint::Frame;
use super::failure::Failure;
use crate::config::{Config, ConfigError, Preset, Protocol};
use crate::kernel::{Fault, ProviderError, Retries, RetryPolicy, Service};

const LONGEST_WAIT: Duration = Duration::from_secs(60);

pub struct HttpService {
    preset: Preset,
    endpoint: Endpoint,
    retry: RetryPolicy,
}

impl HttpService {
    /// `setting` is where `preset_id` came from.
    pub fn new(config: &Config, setting: &str, preset_id: &str) -> Result<Self, ConfigError> {
        let refused = |why: &dyn std::fmt::Display| ConfigError(format!("{setting}: {why}"));
        // Its answer comes whole, however long that takes.
        let mut unstreamed = config.clone();
        unstreamed.settings.stream.enabled = false;
        let model = unstreamed.model_named(preset_id, None).map_err(|error| refused(&error))?;
        if model.preset.protocol == Protocol::Anthropic {
            return Err(refused(&format_args!(
                "{preset_id} speaks Anthropic's protocol. Name an OpenAI-style preset."
            )));
        }
        // A local server answers 500 to an input that is too long, which no waiting mends.
        let (preset, retry) = (model.preset.clone(), config.retry_policy());
        let retry = if preset.is_on_local_network() { retry.impatient() } else { retry };
        let endpoint = Endpoint::new(model, config.redactor());
        Ok(Self { preset, endpoint, retry })
    }

    async fn attempt(&self, path: &str, body: &Value) -> Result<Value, ProviderError> {
        match self.endpoint.post(path, body.to_string().into_bytes(), None).await?.next().await? {
            Some(Frame::Whole(answer)) => {
                Failure::inside(&answer).map_or(Ok(answer), |it| Err(self.endpoint.explain(&it)))
            }
            _ => Err(ProviderError::new(Fault::Fatal, format!("the server's answer at /{path} is not JSON."))),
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
            return super::relay::serve(model_proxy, &self.preset.id, path, body).await;
        }
        body["model"] = self.model().into();
        let mut retries = Retries::new(self.retry);
        loop {
            let answer = self.attempt(path, &body).await;
            let Err(ProviderError { fault: Fault::Transient { retry_after }, .. }) = answer else { return answer };
            let Some(wait) = retries.after_failure(retry_after) else { return answer };
            tokio::time::sleep(wait.min(LONGEST_WAIT)).await;
        }
    }
}
