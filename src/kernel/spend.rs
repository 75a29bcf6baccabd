//! What model calls cost, one by one and in total.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Answer, Provider, Usage};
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
    pub fn of(provider: &dyn Provider, answer: &Answer, purpose: Purpose) -> Self {
        let Answer { usage, latency_ms, cost_usd, .. } = *answer;
        let (cost, currency) = match (provider.pricing(), cost_usd) {
            (Some(pricing), _) => (Some(pricing.cost(usage)), Some(pricing.currency.clone())),
            (None, Some(cost)) => (Some(cost), Some("USD".to_owned())),
            (None, None) => (None, None),
        };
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
