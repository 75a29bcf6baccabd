//! Counts what each caller does in windows of a fixed length, and refuses what goes over a limit.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::http::StatusCode;

use crate::features::support::http::{ApiError, ApiResult};

const MAX_COUNTERS: usize = 100_000;

pub struct RateLimiter {
    limit: u32,
    window: Duration,
    counters: Mutex<HashMap<String, Counter>>,
}

struct Counter {
    window_end: Instant,
    count: u32,
}

impl RateLimiter {
    pub fn new(limit: u32, window: Duration) -> Self {
        Self { limit, window, counters: Mutex::default() }
    }

    /// Counts one use by `key`. `what` names the uses in the plural, for the error message.
    pub fn take(&self, key: &str, what: &str) -> ApiResult<()> {
        let mut counters = self.counters.lock().unwrap_or_else(PoisonError::into_inner);
        let now = Instant::now();
        if counters.len() == counters.capacity() {
            counters.retain(|_, counter| counter.window_end > now);
        }
        let refusal = |wait: Duration| {
            let why = format!("that is over {} {what}. Try again in {} s.", self.limit, wait.as_secs() + 1);
            ApiError(StatusCode::TOO_MANY_REQUESTS, why)
        };
        if counters.len() >= MAX_COUNTERS && !counters.contains_key(key) {
            return Err(refusal(self.window));
        }
        let counter = counters.entry(key.to_owned()).or_insert(Counter { window_end: now, count: 0 });
        if counter.window_end <= now {
            *counter = Counter { window_end: now + self.window, count: 0 };
        }
        if counter.count >= self.limit {
            return Err(refusal(counter.window_end - now));
        }
        counter.count += 1;
        Ok(())
    }

    /// Undoes one [`Self::take`].
    pub fn give_back(&self, key: &str) {
        if let Some(counter) = self.counters.lock().unwrap_or_else(PoisonError::into_inner).get_mut(key) {
            counter.count = counter.count.saturating_sub(1);
        }
    }
}
