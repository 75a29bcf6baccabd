//! The draft: reedline's editor with no screen of its own, plus folded pastes and history.

mod complete;
mod history;
mod layout;

use std::sync::{Arc, Mutex, PoisonError};

use crossterm::event::{Event, KeyEvent};
use reedline::{
    EditCommand, EditMode, Emacs, EventStatus, PromptEditMode, PromptViMode, Reedline, ReedlineEvent, ReedlineRawEvent,
    Vi,
};

use crate::config::{Keys, Words};
pub use complete::{Completion, Files, Fuzzy};
pub use history::History;

const FOLD_PAST_LINES: usize = 8;
const FOLD_PAST_CHARS: usize = 800;
/// A folded paste is one private-use character in the buffer, so no edit can split it.
const FIRST_FOLD: u32 = 0x10_0000;
const MAX_FOLDS: usize = 60_000;

/// The editor reads its cursor rules from its own edit mode, so it shares the one that parses keys.
#[derive(Clone)]
struct SharedMode(Arc<Mutex<Box<dyn EditMode>>>);

impl EditMode for SharedMode {
    fn parse_event(&mut self, event: ReedlineRawEvent) -> ReedlineEvent {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).parse_event(event)
    }

    fn edit_mode(&self) -> PromptEditMode {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).edit_mode()
    }

    fn handle_mode_specific_event(&mut self, event: ReedlineEvent) -> EventStatus {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).handle_mode_specific_event(event)
    }
}

pub struct Composer {
    /// Dropping the editor turns raw mode off, so it must live as long as the interface.
    editor: Reedline,
    mode: SharedMode,
    folds: Vec<String>,
    words: Words,
    /// The width at which the draft was last drawn.
    width: std::cell::Cell<usize>,
    pub history: History,
}

impl Composer {
    pub fn new(keys: Keys, history: History, words: Words) -> Self {
        let mode: Box<dyn EditMode> = if keys == Keys::Vi { Box::<Vi>::default() } else { Box::<Emacs>::default() };
        let mode = SharedMode(Arc::new(Mutex::new(mode)));
        Self {
            editor: Reedline::create().with_edit_mode(Box::new(mode.clone())),
            mode,
            folds: Vec::new(),
            words,
            width: 80.into(),
            history,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.buffer().is_empty()
    }

    /// The draft, with its pastes unfolded.
    pub fn text(&self) -> String {
        let mut text = String::new();
        for c in self.buffer().chars() {
            match self.fold(c) {
                Some(pasted) => text.push_str(pasted),
                None => text.push(c),
            }
        }
        text
    }

    pub fn take(&mut self) -> String {
        let text = self.text();
        self.set("");
        self.history.stop_browsing();
        self.mode.handle_mode_specific_event(ReedlineEvent::SwitchMode(PromptEditMode::Vi(PromptViMode::Insert)));
        text
    }

    pub fn set(&mut self, text: &str) {
        self.edit([EditCommand::Clear, EditCommand::InsertString(text.to_owned())]);
    }

    /// Puts text that was taken back in front of the draft.
    pub fn restore(&mut self, text: &str) {
        let draft = self.buffer().to_owned();
        self.set(&if draft.is_empty() { text.to_owned() } else { format!("{text}\n{draft}") });
    }

    pub fn insert(&mut self, text: &str) {
        self.edit([EditCommand::InsertString(text.to_owned())]);
    }

    /// Pasting the same text again unfolds it.
    pub fn paste(&mut self, text: &str) {
        let text = crate::system::text::sanitize(&text.replace("\r\n", "\n").replace('\r', "\n"));
        self.keep_paste_as_text(&text);
        if self.fold_at_caret() == Some(&text) {
            self.unfold();
        } else if (text.lines().count() > FOLD_PAST_LINES || text.chars().count() > FOLD_PAST_CHARS)
            && self.folds.len() < MAX_FOLDS
        {
            self.insert(&String::from_iter(char::from_u32(FIRST_FOLD + self.folds.len() as u32)));
            self.folds.push(text);
        } else {
            self.insert(&text);
        }
    }

    /// A pasted `!` would make a shell command of the whole draft. After a space it is text.
    pub fn keep_paste_as_text(&mut self, pasted: &str) {
        if self.before_caret().is_empty() && pasted.starts_with(['!', '！']) {
            self.insert(" ");
        }
    }

    pub fn fold_at_caret(&self) -> Option<&String> {
        self.fold(self.before_caret().chars().next_back()?)
    }

    pub fn unfold(&mut self) {
        if let Some(pasted) = self.fold_at_caret().cloned() {
            self.edit([EditCommand::Backspace, EditCommand::InsertString(pasted)]);
        }
    }

    pub fn before_caret(&self) -> &str {
        &self.buffer()[..self.editor.current_insertion_point()]
    }

    /// Replaces the text from `start` to the caret.
    pub fn replace_back_to(&mut self, start: usize, text: &str) {
        let before = self.buffer()[..start].to_owned();
        let after = self.buffer()[self.before_caret().len()..].to_owned();
        self.set(&format!("{before}{text}{after}"));
        self.edit([EditCommand::MoveToPosition { position: start + text.len(), select: false }]);
    }

    /// In vi's insert or visual mode, Esc belongs to the editor.
    pub fn wants_escape(&self) -> bool {
        !self.is_empty()
            && matches!(self.mode.edit_mode(), PromptEditMode::Vi(PromptViMode::Insert | PromptViMode::Visual))
    }

    pub fn key(&mut self, key: KeyEvent) {
        if let Ok(raw) = ReedlineRawEvent::try_from(Event::Key(key)) {
            let event = self.mode.parse_event(raw);
            self.dispatch(event);
        }
    }

    pub fn edit<const N: usize>(&mut self, commands: [EditCommand; N]) {
        self.editor.run_edit_commands(&commands);
    }

    /// Applies the event, and returns whether it had an effect. This exists because reedline's own dispatcher is
    /// private.
    fn dispatch(&mut self, event: ReedlineEvent) -> bool {
        match event {
            ReedlineEvent::Edit(commands) => self.editor.run_edit_commands(&commands),
            ReedlineEvent::Multiple(events) => {
                for event in events {
                    self.dispatch(event);
                }
            }
            ReedlineEvent::UntilFound(events) => return events.into_iter().any(|event| self.dispatch(event)),
            ReedlineEvent::Left => self.edit([EditCommand::MoveLeft { select: false }]),
            ReedlineEvent::Right => self.edit([EditCommand::MoveRight { select: false }]),
            ReedlineEvent::ToStart => self.edit([EditCommand::MoveToStart { select: false }]),
            ReedlineEvent::ToEnd => self.edit([EditCommand::MoveToEnd { select: false }]),
            ReedlineEvent::Up if self.move_by_row(-1) => {}
            ReedlineEvent::Down if self.move_by_row(1) => {}
            ReedlineEvent::Up | ReedlineEvent::PreviousHistory => {
                let draft = self.text();
                if let Some(older) = self.history.older(draft) {
                    self.set(&older);
                }
            }
            ReedlineEvent::Down | ReedlineEvent::NextHistory => {
                if let Some(newer) = self.history.newer() {
                    self.set(&newer);
                }
            }
            ReedlineEvent::Esc => {
                self.edit([EditCommand::MoveToPosition { position: self.before_caret().len(), select: false }])
            }
            switch @ ReedlineEvent::SwitchMode(_) => _ = self.mode.handle_mode_specific_event(switch),
            _ => return false,
        }
        true
    }

    fn buffer(&self) -> &str {
        self.editor.current_buffer_contents()
    }

    fn fold(&self, c: char) -> Option<&String> {
        self.folds.get(u32::from(c).checked_sub(FIRST_FOLD)? as usize)
    }
}
