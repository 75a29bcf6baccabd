//! Searches the web through a model's vendor, with that model's key.

use serde_json::Value;

use super::endpoint::Endpoint;
use super::service::post_json;
use crate::config::{Config, KeyHeader, Preset, Protocol, SearchRequest};
use crate::kernel::{Purpose, Spend, Usage};
use crate::system::process::now_ms;
use crate::system::text::change_strings;

pub struct VendorSearch {
    endpoint: Endpoint,
    preset: Preset,
    request: SearchRequest,
}

impl VendorSearch {
    /// `None` unless the session's model has a key, and a vendor that offers search.
    pub fn of(config: &Config) -> Option<Self> {
        let mut model = config.model().ok().filter(|_| config.settings.guest.name.is_none())?;
        let preset = model.preset.clone();
        let request = preset.search.clone()?;
        model.stream = false;
        // A path from the top of the host is a search API of its own, and none of the model's protocol.
        if request.path.starts_with('/') {
            model.preset.base_url.set_path("");
            model.preset.protocol = Protocol::Chat;
            model.preset.key_header = KeyHeader::Bearer;
        }
        Some(Self { endpoint: Endpoint::new(model, config.redactor()), preset, request })
    }

    /// The vendor's answer, and what its tokens cost if a model did the search.
    pub async fn search(&self, query: &str) -> Result<(Value, Option<Spend>), String> {
        let mut body = self.request.body.clone();
        change_strings(&mut body, &|text| text.replace("$MODEL", &self.preset.model).replace("$QUERY", query));
        let path = self.request.path.trim_start_matches('/');
        let answer = post_json(&self.endpoint, path, &body).await.map_err(|error| error.message)?;
        let spend = self.spend(&answer["usage"]);
        Ok((answer, spend))
    }

    fn spend(&self, usage: &Value) -> Option<Spend> {
        let (input_tokens, output_tokens) = usage["input_tokens"].as_u64().zip(usage["output_tokens"].as_u64())?;
        let usage = Usage { input_tokens, output_tokens, ..Usage::default() };
        let pricing = self.preset.pricing.as_ref();
        Some(Spend {
            preset_id: self.preset.id.clone(),
            purpose: Purpose::Search,
            usage,
            cost: pricing.map(|pricing| pricing.cost(usage, now_ms())),
            currency: pricing.map(|pricing| pricing.currency.clone()),
            ..Spend::default()
        })
    }
}
