//! The state of the interface. Keys change it in `keys.rs`, and the conversation's events in `events.rs`. `view.rs`
//! shows it.

use std::path::PathBuf;
use std::time::Instant;

use super::composer::{Completion, Composer, Files, Fuzzy};
use super::overlay::Overlay;
use super::presenter::Presenter;
use super::question::PendingQuestion;
use super::transcript::{Cell, Tone, Update};
use super::work::Work;
use crate::agent::AgentState;
use crate::config::Words;
use crate::conversation::{Conversation, Line, Op};
use crate::system::text::headline;

/// An action that the event loop performs, because it owns the terminal.
pub enum TerminalAction {
    Bell,
    Clear,
    Copy(String),
    Edit,
    PastePicture,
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
    pub presenter: Presenter,
    pub pending_question: Option<PendingQuestion>,
    pub overlay: Option<Overlay>,
    pub completion: Option<Completion>,
    pub files: FileIndex,
    pub fuzzy: Fuzzy,
    pub shows_keys: bool,
    /// The key of the phrase that says what pressing the last key again would do.
    pub repeat_key_hint: Option<&'static str>,
    pub typed_at: Option<Instant>,
    pub answered_at: Option<Instant>,
    /// Updates that have yet to be sent to the transcript's thread.
    pub updates: Vec<Update>,
    pub terminal_actions: Vec<TerminalAction>,
}

pub struct App {
    pub words: Words,
    pub cwd: PathBuf,
    /// The agent's state as of the conversation's last event.
    pub agent: AgentState,
    pub composer: Composer,
    pub conversation: Conversation,
    pub state: State,
}

impl App {
    pub fn show(&mut self, cell: Cell) {
        self.state.updates.push(Update::Cell(cell));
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
            self.restore_to_draft(&line);
        }
    }

    /// Moves every line that is waiting back into the draft.
    pub fn take_back(&mut self) {
        for line in self.conversation.take_back().iter().rev() {
            self.restore_to_draft(line);
        }
    }

    /// Puts a line in front of the draft. Prose that is joined to a command would run as shell code, so in that case the
    /// line goes into the history instead.
    pub fn restore_to_draft(&mut self, line: &str) {
        let is_message = |text: &str| matches!(Line::parse(text), Line::Message);
        if self.composer.is_empty() || (is_message(line) && is_message(&self.composer.text())) {
            self.composer.restore(line);
        } else {
            self.composer.history.add(line);
            self.notice(Tone::Quiet, self.words.fill("in_history", &[&headline(line, 60)]));
        }
    }

    /// Closes the question, and restores a draft that was stashed for a note. Returns the question's id.
    pub fn close_question(&mut self) -> Option<u64> {
        let pending = self.state.pending_question.take()?;
        self.state.answered_at = Some(Instant::now());
        if let Some(draft) = pending.stashed_draft.as_ref().filter(|draft| !draft.is_empty()) {
            self.restore_to_draft(draft);
        }
        Some(pending.id)
    }
}
