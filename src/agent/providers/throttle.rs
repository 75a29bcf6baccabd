//! Makes all agents wait when a provider tells one of them to. A rate limit belongs to the key, which the whole
//! process shares.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

/// A longer delay means that a quota is used up. Each agent should get that error itself, and not wait.
const MAX_DELAY: Duration = Duration::from_secs(60);

static HELD_UNTIL: Mutex<BTreeMap<String, Instant>> = Mutex::new(BTreeMap::new());

pub fn hold(provider_id: &str, delay: Duration) {
    let until = Instant::now() + delay.min(MAX_DELAY);
    let mut held = HELD_UNTIL.lock().unwrap_or_else(PoisonError::into_inner);
    held.entry(provider_id.to_owned()).and_modify(|known| *known = until.max(*known)).or_insert(until);
}

pub async fn wait(provider_id: &str) {
    while let Some(delay) = remaining_delay(provider_id) {
        tokio::time::sleep(delay).await;
    }
}

fn remaining_delay(provider_id: &str) -> Option<Duration> {
    let held = HELD_UNTIL.lock().unwrap_or_else(PoisonError::into_inner);
    held.get(provider_id)?.checked_duration_since(Instant::now())
}
