//! Gives the current time as a timestamp, and formats timestamps in the user's time zone.

use std::time::{SystemTime, UNIX_EPOCH};

pub fn now_ms() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as u64)
}

/// A moment on the user's wall clock.
pub struct LocalTime {
    /// `2026-12-25`
    pub date: String,
    /// `16:05`
    pub time: String,
}

impl std::fmt::Display for LocalTime {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.date, self.time)
    }
}

pub fn local_time(ms: u64) -> LocalTime {
    let [year, month, day, hour, minute] = crate::system::platform::wall_clock((ms / 1000) as i64);
    LocalTime { date: format!("{year:04}-{month:02}-{day:02}"), time: format!("{hour:02}:{minute:02}") }
}
