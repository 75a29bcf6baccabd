//! What model calls cost, one by one and in total.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Answer, Provider, Usage};
use crate::system::process::now_ms;
use crate::system::text::choices;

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
        /// Describing a picture for a model that cannot see it.
        Vision = "vision",
        /// Searching the web through a model.
        Search = "search",
        Image = "images",
        Embedding = "embeddings",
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
    /// From the request to the end of its answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<u64>,
}

impl Spend {
    pub fn of(provider: &dyn Provider, answer: &Answer, purpose: Purpose) -> Self {
        let Answer { usage, latency_ms, duration_ms, cost_usd, .. } = *answer;
        let sent_ms = now_ms().saturating_sub(duration_ms.unwrap_or(0));
        let (cost, currency) = match (provider.pricing(), cost_usd) {
            (Some(pricing), _) => (Some(pricing.cost(usage, sent_ms)), Some(pricing.currency.clone())),
            (None, Some(cost)) => (Some(cost), Some("USD".to_owned())),
            (None, None) => (None, None),
        };
        Self { preset_id: provider.preset_id().to_owned(), purpose, usage, cost, currency, latency_ms, duration_ms }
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
    /// The output tokens for each second that was spent waiting for a model. `None` until that is a second in all.
    pub tokens_per_second: Option<u64>,
    /// The output tokens and the milliseconds of the calls that were timed.
    #[serde(skip)]
    pub timed: (u64, u64),
}

impl Tally {
    pub fn add(&mut self, spend: &Spend) {
        self.calls += 1;
        self.usage += spend.usage;
        if let Some(duration_ms) = spend.duration_ms {
            let (tokens, ms) =
                (self.timed.0.saturating_add(spend.usage.output_tokens), self.timed.1.saturating_add(duration_ms));
            self.timed = (tokens, ms);
            self.tokens_per_second = (ms >= 1000).then(|| tokens.saturating_mul(1000) / ms);
        }
        if let (Some(cost), Some(currency)) = (spend.cost, &spend.currency) {
            *self.costs.entry(currency.clone()).or_default() += cost;
            let first_currency = self.currency.get_or_insert_with(|| currency.clone());
            self.cost = self.costs.get(first_currency).copied();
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
