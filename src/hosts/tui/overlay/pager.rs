//! The full transcript, with reasoning and tool output unfolded. It opens at the end, and can be searched.

use std::ops::Range;

use crossterm::event::{Event, KeyCode};
use unicode_width::UnicodeWidthStr;

use super::close_action::CloseAction;
use crate::config::Words;
use crate::hosts::tui::theme::{DIM, INVERSE, PLAIN, Row, row};
use crate::hosts::tui::wrap::{fold, marked, printable, truncate};
use crate::system::text::find_all;

/// A match is shown this many rows below the top, so that what leads up to it can be read.
const ROWS_ABOVE_MATCH: usize = 3;

pub struct Pager {
    lines: Vec<Row>,
    /// The same text as `lines`, with the matches marked, and wrapped to `width`.
    rows: Vec<Row>,
    width: usize,
    top: usize,
    query: String,
    is_typing: bool,
    /// The row of each match.
    matches: Vec<usize>,
    /// The position in `matches` of the one that was last shown.
    current: usize,
}

impl Pager {
    pub fn new(lines: Vec<Row>) -> Self {
        Self {
            lines,
            rows: Vec::new(),
            width: 0,
            top: usize::MAX,
            query: String::new(),
            is_typing: false,
            matches: Vec::new(),
            current: 0,
        }
    }

    /// While a search is being typed, Esc ends that and leaves the pager open.
    pub fn wants_escape(&self) -> bool {
        self.is_typing
    }

    pub fn handle(&mut self, event: &Event, height: usize) -> Option<CloseAction> {
        if self.is_typing {
            self.edit_query(event);
            return None;
        }
        let page = height.saturating_sub(2).max(1);
        match event.as_key_event()?.code {
            KeyCode::Char('q') => return Some(CloseAction::Dismissed),
            KeyCode::Char('/' | '／' | '、') => (self.is_typing, self.query) = (true, String::new()),
            // The transcript is searched from its end, so the next match is the one before.
            KeyCode::Char('n') => self.show_match(self.current + self.matches.len().saturating_sub(1)),
            KeyCode::Char('N') => self.show_match(self.current + 1),
            KeyCode::Up | KeyCode::Char('k') => self.top = self.top.saturating_sub(1),
            KeyCode::Down | KeyCode::Enter | KeyCode::Char('j') => self.top = self.top.saturating_add(1),
            KeyCode::PageUp | KeyCode::Char('b') => self.top = self.top.saturating_sub(page),
            KeyCode::PageDown | KeyCode::Char(' ' | 'f') => self.top = self.top.saturating_add(page),
            KeyCode::Home | KeyCode::Char('g') => self.top = 0,
            KeyCode::End | KeyCode::Char('G') => self.top = usize::MAX,
            _ => {}
        }
        None
    }

    fn edit_query(&mut self, event: &Event) {
        if let Event::Paste(text) = event {
            self.query += &printable(text);
        }
        match event.as_key_event().map(|key| key.code) {
            Some(KeyCode::Char(character)) => self.query.push(character),
            Some(KeyCode::Backspace) => drop(self.query.pop()),
            Some(key @ (KeyCode::Enter | KeyCode::Esc)) => {
                if key == KeyCode::Esc {
                    self.query.clear();
                }
                self.is_typing = false;
                self.lay_out();
                self.show_match(self.matches.len().saturating_sub(1));
            }
            _ => {}
        }
    }

    fn show_match(&mut self, position: usize) {
        if let Some(position) = position.checked_rem(self.matches.len()) {
            self.current = position;
            self.top = self.matches[position].saturating_sub(ROWS_ABOVE_MATCH);
        }
    }

    fn lay_out(&mut self) {
        self.rows.clear();
        self.matches.clear();
        for line in &self.lines {
            let text = if self.query.is_empty() { String::new() } else { line.to_string() };
            let found: Vec<Range<usize>> =
                find_all(&text, &self.query).map(|start| start..start + self.query.len()).collect();
            let row_of = |found: &Range<usize>| {
                self.rows.len() + text.get(..found.start).map_or(0, str::width) / self.width.max(1)
            };
            self.matches.extend(found.iter().map(row_of));
            let line = marked(line, &found, INVERSE);
            self.rows.extend(if line.width() < self.width / 2 { vec![line] } else { fold(&line, self.width) });
        }
    }

    /// Returns the screen's rows, and the cursor's place while a search is being typed.
    pub fn rows(&mut self, width: usize, height: usize, words: Words) -> (Vec<Row>, Option<(usize, usize)>) {
        if self.width != width {
            self.width = width;
            self.lay_out();
        }
        let visible_rows = height.saturating_sub(1);
        self.top = self.top.min(self.rows.len().saturating_sub(visible_rows));
        let mut shown: Vec<Row> = self.rows.iter().skip(self.top).take(visible_rows).cloned().collect();
        let position = format!("{}/{}", self.top + shown.len(), self.rows.len());
        shown.resize(visible_rows, Row::default());

        let hint = match (self.query.is_empty(), self.matches.len()) {
            (true, _) => words.get("hint.pager").to_owned(),
            (false, 0) => words.fill("pager.no_match", &[&self.query]),
            (false, count) => words.fill("pager.matches", &[&self.query, &(self.current + 1), &count]),
        };
        let status = if self.is_typing {
            row(format!("/{}", self.query), PLAIN)
        } else {
            row(format!("{position} · {hint}"), DIM)
        };
        let status = truncate(&status, width.saturating_sub(1));
        let cursor = self.is_typing.then(|| (visible_rows, status.width()));
        shown.push(status);
        (shown, cursor)
    }
}
