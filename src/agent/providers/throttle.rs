//! When one agent has to wait for a provider, all wait. A rate limit is the key's, and so the whole process's.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

/// A longer wait is for a quota, which each agent hears of for itself.
const LONGEST: Duration = Duration::from_secs(60);

static HELD_UNTIL: Mutex<BTreeMap<String, Instant>> = Mutex::new(BTreeMap::new());

pub fn hold(provider_id: &str, delay: Duration) {
    let (until, mut held) =
        (Instant::now() + delay.min(LONGEST), HELD_UNTIL.lock().unwrap_or_else(PoisonError::into_inner));
    held.entry(provider_id.to_owned()).and_modify(|known| *known = until.max(*known)).or_insert(until);
}

pub async fn wait(provider_id: &str) {
    let left = || {
        HELD_UNTIL
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .get(provider_id)?
            .checked_duration_since(Instant::now())
    };
    while let Some(left) = left() {
        tokio::time::sleep(left).await;
    }
}
