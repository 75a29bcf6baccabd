//! The state of the interface. Keys change it in `keys.rs`, a line that is sent in `submit.rs`, and the
//! agent's events in `work.rs`; `view.rs` shows it.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::time::Instant;

use tokio::sync::mpsc;

use super::composer::{Completion, Composer, Files, Fuzzy};
use super::driver::Update;
use super::overlay::Overlay;
use super::question::Asking;
use super::transcript::{Cell, Piece, Tone};
use super::work::Work;
use crate::agent::Summary;
use crate::config::Words;
use crate::kernel::{Control, PlanStep};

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
    pub queued: VecDeque<String>,
    pub plan: Vec<PlanStep>,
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
    pub summary: Summary,
    pub composer: Composer,
    pub control: Control,
    /// To the driver.
    pub lines: mpsc::UnboundedSender<String>,
    pub state: State,
}

impl App {
    pub fn show(&mut self, cell: Cell) {
        self.state.pieces.push(Piece::Cell(cell));
    }

    pub fn notice(&mut self, tone: Tone, text: impl Into<String>) {
        self.show(Cell::Notice(tone, text.into()));
    }

    pub fn update(&mut self, update: Update) {
        match update {
            Update::Event(event) => self.event(event),
            Update::Done(done) => self.done(*done),
        }
    }
}
