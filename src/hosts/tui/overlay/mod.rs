//! What takes the whole screen for a moment, on the alternate screen so that scrollback is untouched.

mod pager;
mod picker;

use crossterm::event::{Event, KeyCode, KeyModifiers};

use super::theme::Row;
use crate::config::Words;
pub use pager::Pager;
pub use picker::Picker;

pub enum Overlay {
    Pager(Pager),
    Picker(Box<Picker>),
}

pub enum Closing {
    Dismissed,
    Submit(String),
    Draft(String),
}

impl Overlay {
    /// `Some` when the event closes it.
    pub fn handle(&mut self, event: &Event, height: usize) -> Option<Closing> {
        if let Event::Key(key) = event
            && (key.code == KeyCode::Esc
                || (key.modifiers == KeyModifiers::CONTROL && matches!(key.code, KeyCode::Char('c' | 'o' | 'd'))))
        {
            return Some(Closing::Dismissed);
        }
        match self {
            Self::Pager(pager) => pager.handle(event, height),
            Self::Picker(picker) => picker.handle(event),
        }
    }

    /// The screen's rows, and the cursor's row and column if it shows.
    pub fn rows(&mut self, width: usize, height: usize, words: Words) -> (Vec<Row>, Option<(usize, usize)>) {
        match self {
            Self::Pager(pager) => (pager.rows(width, height, words), None),
            Self::Picker(picker) => picker.rows(width, height, words),
        }
    }
}
