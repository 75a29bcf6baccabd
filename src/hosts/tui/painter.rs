//! Writes finished rows into the terminal's scrollback, and redraws the live rows below them.
//!
//! It moves the cursor only relatively and never asks where it is. To survive a resize it has to
//! know how many rows lie between the cursor and the top of the live area, after the terminal
//! has rewrapped them.

use std::fmt::Write;

use ratatui::style::{Color, Modifier, Style};

use super::theme::Row;
use super::wrap::truncate;
use crate::system::text::sanitize;

/// The rows below the transcript.
#[derive(Clone, Default, PartialEq)]
pub struct LiveArea {
    pub rows: Vec<Row>,
    /// The cursor's row and column. `None` hides the cursor at the top, where no rewrapping can move it.
    pub cursor: Option<(usize, usize)>,
}

pub struct Painter {
    pub has_colour: bool,
    /// Whether the terminal rewraps its rows when it gets narrower, or cuts them.
    rewraps: bool,
    painted: LiveArea,
    size: (usize, usize),
}

impl Painter {
    pub fn new(has_colour: bool, rewraps: bool) -> Self {
        Self { has_colour, rewraps, painted: LiveArea::default(), size: (0, 0) }
    }

    /// Returns the bytes of one frame, which are empty if nothing has changed.
    pub fn frame(&mut self, finished: &[Row], mut live: LiveArea, (width, height): (usize, usize)) -> String {
        live.rows = live.rows.iter().map(|row| truncate(row, width)).collect();
        let is_resized = self.size != (width, height);
        self.size = (width, height);
        if finished.is_empty() && live == self.painted && !is_resized {
            return String::new();
        }
        let mut out = String::from("\x1b[?2026h\x1b[?25l");
        move_up(&mut out, self.rows_above_cursor(width));
        // Erasing downward from the home cell makes tmux copy the screen into its history.
        out.push_str("\r\x1b[2K\x1b[C\x1b[J\r");
        for row in finished {
            self.write(&mut out, row);
            out.push_str("\r\n");
        }
        // With autowrap off, a row is one row even if the terminal has just got narrower.
        out.push_str("\x1b[?7l");
        for (number, row) in live.rows.iter().enumerate() {
            if number > 0 {
                out.push_str("\r\n");
            }
            self.write(&mut out, row);
        }
        let (row, column) = live.cursor.unwrap_or_default();
        move_up(&mut out, live.rows.len().saturating_sub(row + 1));
        let _ = write!(
            out,
            "\x1b[{}G\x1b[?7h{}\x1b[?2026l",
            column + 1,
            if live.cursor.is_some() { "\x1b[?25h" } else { "" }
        );
        self.painted = live;
        out
    }

    fn rows_above_cursor(&self, width: usize) -> usize {
        let (row, column) = self.painted.cursor.unwrap_or_default();
        if !self.rewraps {
            return row;
        }
        let above = self.painted.rows.iter().take(row).map(|row| super::wrap::fold(row, width).len());
        // A cursor just past the end of its row stays on that row.
        let own_width = self.painted.rows.get(row).map_or(0, Row::width);
        above.sum::<usize>() + column.min(own_width.saturating_sub(1)) / width.max(1)
    }

    /// This is the last place where text from a model or a tool could carry an escape, so the text is sanitised here
    /// too.
    pub fn write(&self, out: &mut String, row: &Row) {
        let mut current = Style::new();
        for span in row.spans.iter().filter(|span| !span.content.is_empty()) {
            if current != span.style {
                current = span.style;
                self.switch_to(out, span.style);
            }
            out.push_str(&sanitize(&span.content).replace('\n', " "));
        }
        if current != Style::new() {
            out.push_str("\x1b[0m");
        }
    }

    fn switch_to(&self, out: &mut String, style: Style) {
        const ATTRIBUTES: [(Modifier, &str); 6] = [
            (Modifier::BOLD, ";1"),
            (Modifier::DIM, ";2"),
            (Modifier::ITALIC, ";3"),
            (Modifier::UNDERLINED, ";4"),
            (Modifier::REVERSED, ";7"),
            (Modifier::CROSSED_OUT, ";9"),
        ];
        out.push_str("\x1b[0");
        out.extend(
            ATTRIBUTES.iter().filter(|(attribute, _)| style.add_modifier.contains(*attribute)).map(|(_, code)| *code),
        );
        out.push_str(match style.fg.filter(|_| self.has_colour) {
            Some(Color::Red) => ";31m",
            Some(Color::Green) => ";32m",
            Some(Color::Magenta) => ";35m",
            Some(Color::Cyan) => ";36m",
            _ => "m",
        });
    }
}

fn move_up(out: &mut String, rows: usize) {
    if rows > 0 {
        let _ = write!(out, "\x1b[{rows}A");
    }
}
