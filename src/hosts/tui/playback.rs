//! Shows a stored session as the chat would, at the recorded pace. There is no agent, so nothing is executed.

use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use super::painter::Painter;
use super::presenter::Presenter;
use super::transcript::{Cell, Preferences, Transcript, Update};
use crate::config::Config;
use crate::conversation::{Event, replay};
use crate::kernel::Entry;
use crate::system::text::sanitize;

const MAX_PAUSE: Duration = Duration::from_secs(2);
const PIPE_WIDTH: usize = 100;

pub struct Playback {
    /// A multiple of the recorded pace. There are no pauses at 0, or when the output is a pipe.
    pub speed: f64,
    pub verbose: bool,
    pub show_reasoning: bool,
}

impl Playback {
    pub fn play(&self, entries: &[Entry], config: &Config) -> io::Result<()> {
        let is_terminal = io::stdout().is_terminal();
        let width = crossterm::terminal::size().ok().filter(|&(width, _)| is_terminal && width > 0);
        let preferences =
            Preferences { words: config.words(), show_reasoning: self.show_reasoning, verbose: self.verbose };
        let mut transcript = Transcript::new(preferences, width.map_or(PIPE_WIDTH, |(width, _)| width.into()));
        let painter = Painter::new(config.env.get("NO_COLOR").is_none(), false);

        let mut print = |updates: Vec<Update>| {
            let mut out = String::new();
            for row in transcript.apply(updates.into_iter()).finished {
                if is_terminal {
                    painter.write(&mut out, &row);
                } else {
                    out.push_str(&sanitize(&row.to_string()));
                }
                out.push('\n');
            }
            io::stdout().write_all(out.as_bytes())
        };
        let mut presenter = Presenter::default();
        let mut last_ms = None;
        for event in replay::all_events(entries) {
            if let Event::Run(event) = &event
                && let Some(last_ms) = last_ms.replace(event.timestamp_ms).filter(|_| is_terminal)
            {
                self.pause(Duration::from_millis(event.timestamp_ms.saturating_sub(last_ms)));
            }
            let mut updates = Vec::new();
            presenter.present(event, config.words(), &mut updates);
            print(updates)?;
        }
        // The chat keeps an unfinished plan in view below the transcript.
        let mut updates = Vec::new();
        if !presenter.plan.is_empty() {
            updates.push(Update::Cell(Cell::Plan(presenter.plan)));
        }
        print(updates)
    }

    fn pause(&self, recorded: Duration) {
        let seconds = recorded.min(MAX_PAUSE).as_secs_f64() / self.speed;
        std::thread::sleep(Duration::try_from_secs_f64(seconds).unwrap_or_default());
    }
}
