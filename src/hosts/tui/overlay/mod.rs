//! Views that briefly take the whole screen. They use the alternate screen, so that the scrollback is untouched.

mod close_action;
mod pager;
mod picker;

use crossterm::event::{Event, KeyCode, KeyModifiers};

use super::theme::Row;
use crate::config::Words;
pub use close_action::CloseAction;
pub use pager::Pager;
pub use picker::Picker;

pub enum Overlay {
    Pager(Pager),
    Picker(Box<Picker>),
}

impl Overlay {
    /// Returns `Some` when the event closes the overlay.
    pub fn handle(&mut self, event: &Event, height: usize) -> Option<CloseAction> {
        if let Event::Key(key) = event
            && ((key.code == KeyCode::Esc && !matches!(self, Self::Pager(pager) if pager.wants_escape()))
                || (key.modifiers == KeyModifiers::CONTROL && matches!(key.code, KeyCode::Char('c' | 'o' | 'd'))))
        {
            return Some(CloseAction::Dismissed);
        }
        match self {
            Self::Pager(pager) => pager.handle(event, height),
            Self::Picker(picker) => picker.handle(event),
        }
    }

    /// Returns the screen's rows, and the cursor's row and column if the cursor is visible.
    pub fn rows(&mut self, width: usize, height: usize, words: Words) -> (Vec<Row>, Option<(usize, usize)>) {
        match self {
            Self::Pager(pager) => pager.rows(width, height, words),
            Self::Picker(picker) => picker.rows(width, height, words),
        }
    }
}
