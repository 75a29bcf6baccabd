//! The full transcript, with reasoning and tool output unfolded. It opens at the end.

use crossterm::event::{Event, KeyCode};

use super::close_action::CloseAction;
use crate::config::Words;
use crate::hosts::tui::theme::{DIM, Row, row};
use crate::hosts::tui::wrap::fold;

pub struct Pager {
    lines: Vec<Row>,
    /// The same text as `lines`, wrapped to `width`.
    rows: Vec<Row>,
    width: usize,
    top: usize,
}

impl Pager {
    pub fn new(lines: Vec<Row>) -> Self {
        Self { lines, rows: Vec::new(), width: 0, top: usize::MAX }
    }

    pub fn handle(&mut self, event: &Event, height: usize) -> Option<CloseAction> {
        let page = height.saturating_sub(2).max(1);
        self.top = match event.as_key_event()?.code {
            KeyCode::Char('q') => return Some(CloseAction::Dismissed),
            KeyCode::Up | KeyCode::Char('k') => self.top.saturating_sub(1),
            KeyCode::Down | KeyCode::Enter | KeyCode::Char('j') => self.top.saturating_add(1),
            KeyCode::PageUp | KeyCode::Char('b') => self.top.saturating_sub(page),
            KeyCode::PageDown | KeyCode::Char(' ' | 'f') => self.top.saturating_add(page),
            KeyCode::Home | KeyCode::Char('g') => 0,
            KeyCode::End | KeyCode::Char('G') => usize::MAX,
            _ => self.top,
        };
        None
    }

    pub fn rows(&mut self, width: usize, height: usize, words: Words) -> Vec<Row> {
        if self.width != width {
            self.width = width;
            self.rows = self
                .lines
                .iter()
                .flat_map(|line| if line.width() < width / 2 { vec![line.clone()] } else { fold(line, width) })
                .collect();
        }
        let visible_rows = height.saturating_sub(1);
        self.top = self.top.min(self.rows.len().saturating_sub(visible_rows));
        let mut shown: Vec<Row> = self.rows.iter().skip(self.top).take(visible_rows).cloned().collect();
        let position = format!("{}/{}", self.top + shown.len(), self.rows.len());
        shown.resize(visible_rows, Row::default());
        shown.push(row(format!("{position} · {}", words.get("hint.pager")), DIM));
        shown
    }
}
