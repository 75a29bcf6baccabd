//! Tokens and what they cost.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::system::text::choices;

/// `input_tokens` is the whole prompt, cached part included; `output_tokens` includes reasoning.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Usage {
    pub input_tokens: u64,
    pub cached_tokens: u64,
    pub cache_write_tokens: u64,
    pub output_tokens: u64,
    pub reasoning_tokens: u64,
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(more.cached_tokens);
        self.cache_write_tokens = self.cache_write_tokens.saturating_add(more.cache_write_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
        self.reasoning_tokens = self.reasoning_tokens.saturating_add(more.reasoning_tokens);
    }
}

/// Prices for a million tokens. A cache price that is not given is the input price.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pricing {
    #[serde(default = "dollars")]
    pub currency: String,
    pub input_per_mtok: f64,
    #[serde(alias = "cache_read_per_mtok")]
    pub cached_per_mtok: Option<f64>,
    pub cache_write_per_mtok: Option<f64>,
    pub output_per_mtok: f64,
}

fn dollars() -> String {
    "USD".to_owned()
}

impl Pricing {
    pub fn cost(&self, usage: Usage) -> f64 {
        let fresh = usage.input_tokens.saturating_sub(usage.cached_tokens).saturating_sub(usage.cache_write_tokens);
        let millionths = fresh as f64 * self.input_per_mtok
            + usage.cached_tokens as f64 * self.cached_per_mtok.unwrap_or(self.input_per_mtok)
            + usage.cache_write_tokens as f64 * self.cache_write_per_mtok.unwrap_or(self.input_per_mtok)
            + usage.output_tokens as f64 * self.output_per_mtok;
        millionths / 1e6
    }
}

choices!(
    /// Why a model was called.
    #[derive(Default)]
    Purpose {
        #[default]
        Chat = "chat",
        Compaction = "compaction",
        Judge = "judge",
        Review = "review",
        Child = "children",
    }
);

/// What one model call used.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Spend {
    pub preset_id: String,
    #[serde(default)]
    pub purpose: Purpose,
    #[serde(flatten)]
    pub usage: Usage,
    pub cost: Option<f64>,
    pub currency: Option<String>,
    /// From the request to the first word of its answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub latency_ms: Option<u64>,
}

impl Spend {
    pub fn of(provider: &dyn super::Provider, answer: &super::Answer, purpose: Purpose) -> Self {
        let super::Answer { usage, latency_ms, cost_usd, .. } = *answer;
        let (cost, currency) = provider
            .pricing()
            .map(|pricing| (pricing.cost(usage), pricing.currency.clone()))
            .or(cost_usd.map(|cost| (cost, "USD".to_owned())))
            .unzip();
        Self { preset_id: provider.preset_id().to_owned(), purpose, usage, cost, currency, latency_ms }
    }
}

/// The sum of some model calls.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Tally {
    pub calls: u64,
    #[serde(flatten)]
    pub usage: Usage,
    /// In `currency`, which is the first that was spent. `None` without prices.
    pub cost: Option<f64>,
    pub currency: Option<String>,
    /// By currency.
    pub costs: BTreeMap<String, f64>,
}

impl Tally {
    pub fn add(&mut self, spend: &Spend) {
        self.calls += 1;
        self.usage += spend.usage;
        if let (Some(cost), Some(currency)) = (spend.cost, &spend.currency) {
            *self.costs.entry(currency.clone()).or_default() += cost;
            self.cost = self.costs.get(self.currency.get_or_insert_with(|| currency.clone())).copied();
        }
    }

    pub fn cache_percent(&self) -> u64 {
        self.usage.cached_tokens.saturating_mul(100) / self.usage.input_tokens.max(1)
    }

    /// Such as `$0.0123`; empty without prices.
    pub fn money(&self) -> String {
        let amounts = self.costs.iter().map(|(currency, cost)| {
            let digits = if *cost < 1.0 { 4 } else { 2 };
            match currency.as_str() {
                "USD" => format!("${cost:.digits$}"),
                "CNY" => format!("¥{cost:.digits$}"),
                other => format!("{cost:.digits$} {other}"),
            }
        });
        amounts.collect::<Vec<_>>().join(" + ")
    }
}
