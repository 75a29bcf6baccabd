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

/// Uses the C library, which reads one time zone file. A time zone crate would index them all.
pub fn local_time(ms: u64) -> LocalTime {
    let seconds = (ms / 1000) as libc::time_t;
    // SAFETY: `tm` is plain data, and both pointers are valid for the call.
    let tm = unsafe {
        let mut tm: libc::tm = std::mem::zeroed();
        libc::localtime_r(&seconds, &mut tm);
        tm
    };
    LocalTime {
        date: format!("{:04}-{:02}-{:02}", tm.tm_year + 1900, tm.tm_mon + 1, tm.tm_mday),
        time: format!("{:02}:{:02}", tm.tm_hour, tm.tm_min),
    }
}
