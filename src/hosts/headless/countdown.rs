//! Shows the seconds until a retry on the last line of a terminal.

use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use tokio::task::JoinHandle;
use tokio::time::Instant;

const ERASE_LINE: &str = "\r\x1b[K";

/// Dropping a countdown erases its line.
pub struct Countdown(JoinHandle<()>);

impl Countdown {
    /// Returns `None` if stderr is not a terminal, or if the wait is too short to count down.
    pub fn start(wait: Duration) -> Option<Self> {
        let end = Instant::now() + wait;
        let counting = async move {
            for left in (1..=wait.as_millis().div_ceil(1000) as u64).rev() {
                draw(&format!("Trying again in {left} s. Ctrl-C stops."));
                tokio::time::sleep_until(end - Duration::from_secs(left - 1)).await;
            }
            draw("");
        };
        if !io::stderr().is_terminal() || wait <= Duration::from_secs(2) {
            return None;
        }
        Some(Self(tokio::spawn(counting)))
    }
}

impl Drop for Countdown {
    fn drop(&mut self) {
        if !self.0.is_finished() {
            self.0.abort();
            draw("");
        }
    }
}

fn draw(line: &str) {
    let _ = write!(io::stderr(), "{ERASE_LINE}{line}");
}
