//! The state of the interface. Keys change it in `keys.rs`, and the conversation's events in `events.rs`. `view.rs`
//! shows it.

use std::path::PathBuf;
use std::time::Instant;

use super::composer::{Completion, Composer, Files, Fuzzy};
use super::drawing::Drawing;
use super::overlay::Overlay;
use super::question::Asking;
use super::transcript::{Cell, Piece, Tone};
use super::work::Work;
use crate::agent::AgentState;
use crate::config::Words;
use crate::conversation::{Conversation, Line, Op};
use crate::system::text::headline;

/// What only the owner of the terminal can do.
pub enum TerminalAction {
    Bell,
    Clear,
    Copy(String),
    Edit,
    ScanFiles(PathBuf),
    Suspend,
    Quit(u8),
}

#[derive(Default)]
pub enum FileIndex {
    #[default]
    Unread,
    Scanning,
    Ready(Files),
}

/// The part of the state that starts empty.
#[derive(Default)]
pub struct State {
    pub work: Option<Work>,
    pub drawing: Drawing,
    pub asking: Option<Asking>,
    pub overlay: Option<Overlay>,
    pub completion: Option<Completion>,
    pub files: FileIndex,
    pub fuzzy: Fuzzy,
    pub shows_keys: bool,
    /// The phrase that says what pressing the last key again would do.
    pub again: Option<&'static str>,
    pub typed_at: Option<Instant>,
    pub answered_at: Option<Instant>,
    /// For the transcript's thread.
    pub pieces: Vec<Piece>,
    pub terminal_actions: Vec<TerminalAction>,
}

pub struct App {
    pub words: Words,
    pub cwd: PathBuf,
    /// As of the conversation's last event.
    pub agent: AgentState,
    pub composer: Composer,
    pub conversation: Conversation,
    pub state: State,
}

impl App {
    pub fn show(&mut self, cell: Cell) {
        self.state.pieces.push(Piece::Cell(cell));
    }

    pub fn notice(&mut self, tone: Tone, text: impl Into<String>) {
        self.show(Cell::Notice(tone, text.into()));
    }

    pub fn submit(&mut self, line: String) {
        self.send_line(line, Op::Submit);
    }

    /// A line that the conversation refuses goes back into the draft.
    pub fn send_line(&mut self, line: String, op: fn(String) -> Op) {
        if let Err(refusal) = self.conversation.send(op(line.clone())) {
            self.notice(Tone::Error, format!("{refusal:#}"));
            self.give_back(&line);
        }
    }

    /// Moves every line that is waiting back into the draft.
    pub fn take_back(&mut self) {
        for line in self.conversation.take_back().iter().rev() {
            self.give_back(line);
        }
    }

    /// Puts a line in front of the draft. Prose that is joined to a command would run as shell code, so in that case the
    /// line goes into the history instead.
    pub fn give_back(&mut self, line: &str) {
        let is_message = |text: &str| matches!(Line::parse(text), Line::Message);
        if self.composer.is_empty() || (is_message(line) && is_message(&self.composer.text())) {
            self.composer.restore(line);
        } else {
            self.composer.history.add(line);
            self.notice(Tone::Quiet, self.words.fill("in_history", &[&headline(line, 60)]));
        }
    }

    /// Ends the question, and brings back a draft that made way for a note. Returns the question's id.
    pub fn close_question(&mut self) -> Option<u64> {
        let asking = self.state.asking.take()?;
        self.state.answered_at = Some(Instant::now());
        if let Some(draft) = asking.stashed_draft.as_ref().filter(|draft| !draft.is_empty()) {
            self.give_back(draft);
        }
        Some(asking.id)
    }
}
