//! Why a call to an app failed, and how long to wait before the next.

use std::time::Duration;

use super::app::App;
use crate::system::backoff::Backoff;

const BACKOFF: Backoff = Backoff { first: Duration::from_millis(500), longest: Duration::from_secs(60) };
const LONGEST_ASKED: Duration = Duration::from_secs(3600);

pub enum Fault {
    /// The app will never take this.
    Refused(String),
    /// An outage, or a setting that somebody may yet put right.
    Transient(String),
    /// Too many calls. The app may say for how many seconds.
    RateLimited(Option<u64>),
}

impl From<anyhow::Error> for Fault {
    fn from(error: anyhow::Error) -> Self {
        Self::Transient(format!("{error:#}"))
    }
}

pub struct Retry {
    app: App,
    warn: fn(&str),
    failures: u32,
    /// Kept so that a fault that lasts is logged only once.
    last_warning: String,
}

impl Retry {
    pub fn new(app: App, warn: fn(&str)) -> Self {
        Self { app, warn, failures: 0, last_warning: String::new() }
    }

    pub fn reset(&mut self) {
        *self = Self::new(self.app, self.warn);
    }

    /// The wait doubles with each fault, and is never shorter than the app asks.
    pub fn after(&mut self, fault: Fault) -> Duration {
        self.failures = self.failures.saturating_add(1);
        let wait = BACKOFF.wait_with_jitter(self.failures);
        match fault {
            Fault::RateLimited(seconds) => Duration::from_secs(seconds.unwrap_or(0)).min(LONGEST_ASKED).max(wait),
            Fault::Refused(why) | Fault::Transient(why) => {
                if why != self.last_warning {
                    (self.warn)(&format!("{}: {why} (trying again)", self.app));
                    self.last_warning = why;
                }
                wait
            }
        }
    }
}
