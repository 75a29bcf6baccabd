//! What earlier runs found out about the models: their real windows, and which fallback is in use.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::kernel::{Parts, Provider};

/// Runs that start within this time of a switch stay with the fallback.
const FALLBACK_DURATION: Duration = Duration::from_secs(600);

#[derive(Default)]
pub struct ModelState {
    /// Windows that proved smaller than declared, by preset.
    pub windows: HashMap<String, u64>,
    /// The index of the fallback in use, and when it took over.
    pub fallback: Option<(usize, Instant)>,
}

impl ModelState {
    pub fn provider<'p>(&self, parts: &'p Parts) -> &'p Arc<dyn Provider> {
        self.fallback.and_then(|(index, _)| parts.fallbacks.get(index)).unwrap_or(&parts.provider)
    }

    pub fn window(&self, parts: &Parts) -> u64 {
        let provider = self.provider(parts);
        self.windows.get(provider.preset_id()).copied().unwrap_or(provider.window())
    }

    /// Returns to the primary model once a fallback has been in use for long enough.
    pub fn expire_fallback(&mut self) {
        self.fallback.take_if(|(_, since)| since.elapsed() > FALLBACK_DURATION);
    }
}
