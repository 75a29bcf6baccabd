//! A line that the person has sent: where it goes, how it comes back to the draft, and its effect.

use std::time::Duration;

use super::app::{App, FileIndex, TerminalAction};
use super::driver::Done;
use super::overlay::{Overlay, Picker};
use super::transcript::{Cell, Piece, Tone};
use super::work::Work;
use crate::conversation::commands::{self, Effect, Line, mentions, retell};
use crate::kernel::{Command, Outcome, Part, Status};
use crate::system::process::{local_time, now_ms};

/// After a turn this long the person may have looked away.
const LONG_TURN: Duration = Duration::from_secs(10);

impl App {
    /// Acts on a line now if it can, steers the run with it if it is a message, or else queues it.
    pub fn submit(&mut self, line: String) {
        if let Some(effect) = commands::without_agent(&line, &self.summary, self.words) {
            self.show(Cell::User(line));
            return self.apply(effect);
        }
        match (&self.state.work, Line::parse(&line)) {
            (None, parsed) => {
                if matches!(parsed, Line::Slash { .. }) {
                    self.show(Cell::User(line.clone()));
                }
                self.control.reset();
                let _ = self.lines.send(line.clone());
                self.state.work = Some(Work::new(line));
            }
            (Some(_), Line::Message) if !mentions::is_slow(&self.summary.attacher, &line) => {
                match mentions::message(&self.summary.attacher, &line, self.words, &Default::default()) {
                    Ok((message, warning)) => {
                        warning.into_iter().for_each(|warning| self.notice(Tone::Warning, warning));
                        self.control.send(Command::Steer(message));
                    }
                    Err(error) => {
                        self.notice(Tone::Error, error.0);
                        self.give_back(&line);
                    }
                }
            }
            (Some(_), _) => self.state.queued.push_back(line),
        }
    }

    /// Moves every message that is waiting back into the draft.
    pub fn take_back(&mut self) {
        let steering = self.control.take_steering().into_iter().map(|parts| Part::typed(&parts).to_owned());
        let waiting: Vec<String> = steering.chain(self.state.queued.drain(..)).collect();
        waiting.iter().rev().for_each(|line| self.give_back(line));
    }

    /// Puts a line in front of the draft. Joined to a command, prose would run as shell code, so
    /// then the line waits in the history instead.
    pub fn give_back(&mut self, line: &str) {
        let is_message = |text: &str| matches!(Line::parse(text), Line::Message);
        if self.composer.is_empty() || (is_message(line) && is_message(&self.composer.text())) {
            self.composer.restore(line);
        } else {
            self.composer.history.add(line);
            self.notice(Tone::Quiet, self.words.fill("in_history", &[&crate::system::text::headline(line, 60)]));
        }
    }

    pub fn done(&mut self, Done { effect, summary, notices }: Done) {
        let Some(work) = self.state.work.take() else { return };
        self.close_question();
        (self.summary, self.state.files) = (summary, FileIndex::Unread);
        notices.into_iter().for_each(|notice| self.notice(Tone::Warning, notice));
        let goes_on = match &effect {
            Ok(Effect::Ran(outcome)) => matches!(outcome.status, Status::Completed | Status::Blocked),
            Ok(Effect::Draft { .. }) | Err(_) => false,
            Ok(_) => true,
        };
        if !goes_on {
            self.take_back();
        }
        match effect {
            Ok(effect) => self.apply(effect),
            Err(error) => {
                self.notice(Tone::Error, error);
                if !matches!(Line::parse(&work.line), Line::Slash { .. }) {
                    self.give_back(&work.line);
                }
            }
        }
        if goes_on && work.started.elapsed() >= LONG_TURN {
            let took =
                self.words.fill("took", &[&super::view::duration(work.started.elapsed()), &local_time(now_ms()).time]);
            self.notice(Tone::Quiet, took);
        }
        self.state.terminal_actions.extend((work.started.elapsed() >= LONG_TURN).then_some(TerminalAction::Bell));
        // Steering that came too late for the run starts the next one.
        for late in self.control.take_steering().into_iter().rev() {
            self.state.queued.push_front(Part::typed(&late).to_owned());
        }
        while self.state.work.is_none()
            && let Some(next) = self.state.queued.pop_front()
        {
            self.submit(next);
        }
    }

    fn apply(&mut self, effect: Effect) {
        match effect {
            Effect::Ran(Outcome { status: Status::Cancelled, .. }) => {
                self.notice(Tone::Quiet, self.words.get("interrupted"))
            }
            Effect::Ran(outcome) => {
                outcome.error.into_iter().for_each(|error| self.notice(Tone::Error, retell::notice(&error, self.words)))
            }
            Effect::Text(text) => self.notice(Tone::Plain, text),
            Effect::Markdown(text) => self.show(Cell::Answer(text)),
            Effect::Several(effects) => effects.into_iter().for_each(|effect| self.apply(effect)),
            Effect::Diffs(diffs) => diffs.into_iter().for_each(|(path, diff)| self.show(Cell::Diff { path, diff })),
            Effect::Pick(menu) => self.state.overlay = Some(Overlay::Picker(Box::new(Picker::new(menu)))),
            Effect::Opened { notice, messages, clears_screen } => {
                self.state.plan.clear();
                self.state.terminal_actions.extend(clears_screen.then_some(TerminalAction::Clear));
                self.state.pieces.push(Piece::Replay(messages));
                self.notice(Tone::Quiet, notice);
            }
            Effect::Draft { notice, text } => {
                self.notice(Tone::Quiet, notice);
                self.give_back(&text);
            }
            Effect::Copy(text) => {
                self.state.terminal_actions.push(TerminalAction::Copy(text));
                self.notice(Tone::Quiet, self.words.get("copied"));
            }
            Effect::Quit => self.state.terminal_actions.push(TerminalAction::Quit(0)),
        }
    }
}
