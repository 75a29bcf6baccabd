//! The daily cap on all unattended work, shared by every process.

use serde::{Deserialize, Serialize};

use super::Result;
use super::store::{self, Store};
use crate::config::{Config, Home};
use crate::kernel::{Outcome, Usage};
use crate::system::process::{local_time, now_ms};

const FILE: &str = "budget.json";

/// The spending of one day.
#[derive(Default, Serialize, Deserialize)]
pub struct Budget {
    date: String,
    cost: f64,
    /// Only the tokens of models without prices are counted here.
    tokens: u64,
    /// Whether the user has been told that the budget is spent.
    is_announced: bool,
}

impl Budget {
    fn today(home: &Home) -> Result<Self> {
        let date = local_time(now_ms()).date;
        let stored = store::read::<Self>(&store::folder(home).join(FILE))?;
        Ok(stored.filter(|stored| stored.date == date).unwrap_or(Self { date, ..Self::default() }))
    }

    fn update<T>(home: &Home, change: impl FnOnce(&mut Self) -> T) -> Result<T> {
        let store = Store::lock(home)?;
        let mut today = Self::today(home)?;
        let result = change(&mut today);
        store::write(&store.root.join(FILE), &[today])?;
        Ok(result)
    }

    /// Says why no more may be spent, if that is so. A budget file that cannot be read counts as spent.
    pub fn refusal(config: &Config) -> Option<String> {
        let caps = &config.settings.scheduler;
        let today = match Self::today(&config.home) {
            Ok(today) => today,
            Err(error) => return Some(error.0),
        };

        let max_tokens = u64::from(caps.daily_max_tokens);
        let setting = if caps.daily_max_cost.is_some_and(|cap| today.cost >= cap) {
            "daily_max_cost"
        } else if max_tokens > 0 && today.tokens >= max_tokens {
            "daily_max_tokens"
        } else {
            return None;
        };
        Some(format!("today's budget for unattended work is spent. Wait for tomorrow, or raise scheduler.{setting}."))
    }

    pub fn is_spent(config: &Config) -> bool {
        Self::refusal(config).is_some()
    }

    pub fn cost_left(config: &Config) -> Option<f64> {
        Some(config.settings.scheduler.daily_max_cost? - Self::today(&config.home).ok()?.cost)
    }

    pub fn charge(config: &Config, outcome: &Outcome) {
        Self::spend(config, outcome.usage, outcome.cost);
    }

    pub fn spend(config: &Config, usage: Usage, cost: Option<f64>) {
        let _ = Self::update(&config.home, |today| match cost {
            Some(cost) => today.cost += cost.clamp(0.0, 1e12),
            None => today.tokens = today.tokens.saturating_add(usage.input_tokens).saturating_add(usage.output_tokens),
        });
    }

    /// Returns true only for the first call of a day, so that the user hears of a spent budget once.
    pub(super) fn should_announce(home: &Home) -> bool {
        Self::update(home, |today| !std::mem::replace(&mut today.is_announced, true)).unwrap_or(true)
    }
}
