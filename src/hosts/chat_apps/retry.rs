//! Why a call to an app failed, and how long to wait before the next.

use std::time::Duration;

use super::app::App;

const FIRST: Duration = Duration::from_millis(500);
const LONGEST: Duration = Duration::from_secs(60);
const LONGEST_ASKED: Duration = Duration::from_secs(3600);

pub enum Fault {
    /// The app will never take this.
    Refused(String),
    /// An outage, or a setting that somebody may yet put right.
    Passing(String),
    /// Too many calls. The app may say for how many seconds.
    Crowded(Option<u64>),
}

impl From<anyhow::Error> for Fault {
    fn from(error: anyhow::Error) -> Self {
        Self::Passing(format!("{error:#}"))
    }
}

pub struct Retry {
    app: App,
    warn: fn(&str),
    wait: Duration,
    /// So that a lasting fault is logged once.
    told: String,
}

impl Retry {
    pub fn new(app: App, warn: fn(&str)) -> Self {
        Self { app, warn, wait: FIRST, told: String::new() }
    }

    pub fn reset(&mut self) {
        *self = Self::new(self.app, self.warn);
    }

    /// The wait doubles with each fault, and is never shorter than the app asks.
    pub fn after(&mut self, fault: Fault) -> Duration {
        let wait = self.wait.mul_f64(1.0 + fastrand::f64() / 4.0);
        self.wait = (self.wait * 2).min(LONGEST);
        match fault {
            Fault::Crowded(seconds) => Duration::from_secs(seconds.unwrap_or(0)).min(LONGEST_ASKED).max(wait),
            Fault::Refused(why) | Fault::Passing(why) => {
                if why != self.told {
                    (self.warn)(&format!("{}: {why} (trying again)", self.app));
                    self.told = why;
                }
                wait
            }
        }
    }
}
