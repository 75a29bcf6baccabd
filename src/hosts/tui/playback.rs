//! Shows a stored session as the chat would, at its own pace. It has no agent, so it can do nothing.

use std::collections::HashMap;
use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::time::Duration;

use super::painter::Painter;
use super::transcript::{Piece, Preferences, Transcript, cells};
use crate::config::Config;
use crate::kernel::{Entry, History, Message};
use crate::system::text::sanitize;

const LONGEST_PAUSE: Duration = Duration::from_secs(2);
const PIPE_WIDTH: usize = 100;

pub struct Playback {
    /// Times the recorded pace. 0 makes no pauses, and neither does a pipe.
    pub speed: f64,
    pub verbose: bool,
    pub show_reasoning: bool,
}

impl Playback {
    pub fn play(&self, entries: Vec<Entry>, config: &Config) -> io::Result<()> {
        let times: HashMap<u64, u64> = entries.iter().map(|entry| (entry.seq, entry.at_ms)).collect();
        let history = History::new(entries);
        let (sources, messages): (Vec<u64>, Vec<Arc<Message>>) =
            history.transcript().map(|(seq, message)| (seq, message.clone())).unzip();
        let is_terminal = io::stdout().is_terminal();
        let width = crossterm::terminal::size().ok().filter(|&(width, _)| is_terminal && width > 0);
        let preferences =
            Preferences { words: config.words(), show_reasoning: self.show_reasoning, verbose: self.verbose };
        let mut transcript = Transcript::new(preferences, width.map_or(PIPE_WIDTH, |(width, _)| width.into()));
        let painter = Painter::new(config.env.get("NO_COLOR").is_none(), false);

        let (mut shown, mut last_ms) = (0, None);
        for step in messages.chunk_by(|_, next| matches!(**next, Message::Tool(_))) {
            let at_ms = times.get(&sources[shown]).copied();
            shown += step.len();
            if let Some((last, now)) = std::mem::replace(&mut last_ms, at_ms).zip(at_ms).filter(|_| is_terminal) {
                let pause = Duration::from_millis(now.saturating_sub(last)).min(LONGEST_PAUSE);
                std::thread::sleep(Duration::try_from_secs_f64(pause.as_secs_f64() / self.speed).unwrap_or_default());
            }
            let mut out = String::new();
            for row in transcript.take(cells(step).into_iter().map(Piece::Cell)).finished {
                if is_terminal {
                    painter.write(&mut out, &row)
                } else {
                    out.push_str(&sanitize(&row.to_string()))
                }
                out.push('\n');
            }
            io::stdout().write_all(out.as_bytes())?;
        }
        Ok(())
    }
}
