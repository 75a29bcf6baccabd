//! A list that narrows as the user types, with a preview of the selected item.

use crossterm::event::{Event, KeyCode, KeyModifiers};
use ratatui::text::Span;
use unicode_width::UnicodeWidthStr;

use super::close_action::CloseAction;
use crate::config::Words;
use crate::conversation::Menu;
use crate::hosts::tui::composer::Fuzzy;
use crate::hosts::tui::theme::{ACCENT, BOLD, DIM, PLAIN, Row, SELECTED, row, span};
use crate::hosts::tui::wrap::{paragraph, printable, truncate};

const MIN_DETAIL_WIDTH: usize = 8;

pub struct Picker {
    /// If the menu has no command, the chosen value becomes the draft.
    menu: Menu,
    searchable: Vec<String>,
    query: String,
    matches: Vec<usize>,
    selected: usize,
    /// The item that was last previewed, and its preview.
    preview: Option<(usize, String)>,
    fuzzy: Fuzzy,
}

impl Picker {
    pub fn new(menu: Menu) -> Self {
        let searchable = menu.items.iter().map(|item| format!("{} {}", item.label, item.detail)).collect();
        let selected = menu.items.iter().position(|item| Some(&item.value) == menu.current.as_ref()).unwrap_or(0);
        Self {
            matches: (0..menu.items.len()).collect(),
            menu,
            searchable,
            query: String::new(),
            selected,
            preview: None,
            fuzzy: Fuzzy::default(),
        }
    }

    pub fn handle(&mut self, event: &Event) -> Option<CloseAction> {
        let before = self.query.clone();
        match event {
            Event::Paste(text) => self.query.push_str(&printable(text)),
            Event::Key(key) => match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
                (KeyCode::Enter, _) => {
                    let value = self.menu.items[*self.matches.get(self.selected)?].value.clone();
                    return Some(if self.menu.command.is_empty() {
                        CloseAction::Draft(value)
                    } else {
                        CloseAction::Submit(format!("/{} {value}", self.menu.command))
                    });
                }
                (KeyCode::Up, _) | (KeyCode::Char('p'), true) => self.step(-1),
                (KeyCode::Down, _) | (KeyCode::Char('n' | 'r'), true) => self.step(1),
                (KeyCode::PageUp, _) => self.step(-10),
                (KeyCode::PageDown, _) => self.step(10),
                (KeyCode::Backspace, _) => drop(self.query.pop()),
                (KeyCode::Char('u' | 'w'), true) => self.query.clear(),
                (KeyCode::Char(c), false) => self.query.push(c),
                _ => {}
            },
            _ => {}
        }
        if self.query != before {
            self.matches = self.fuzzy.rank(&self.query, self.searchable.iter().map(String::as_str));
            self.selected = 0;
        }
        None
    }

    fn step(&mut self, by: isize) {
        self.selected = self.selected.saturating_add_signed(by).min(self.matches.len().saturating_sub(1));
    }

    pub fn rows(&mut self, width: usize, height: usize, words: Words) -> (Vec<Row>, Option<(usize, usize)>) {
        let mut title = self.menu.title.clone();
        if let Some(initial) = title.get_mut(..1) {
            initial.make_ascii_uppercase();
        }
        let mut rows =
            vec![row(title, BOLD), Row::from(vec![span("› ", ACCENT), span(&self.query, PLAIN)]), Row::default()];
        let available_rows = height.saturating_sub(rows.len() + 1).max(1);
        let list_rows = if self.menu.preview.is_some() { available_rows.div_ceil(2) } else { available_rows };
        let label_width = self.matches.iter().map(|&item| self.menu.items[item].label.width()).max().unwrap_or(0) + 2;
        let has_details = self.menu.items.iter().any(|item| !item.detail.is_empty());
        let label_width = label_width.min(if has_details && width >= 60 { width / 2 } else { width });
        for (position, &item) in
            self.matches.iter().enumerate().skip((self.selected + 1).saturating_sub(list_rows)).take(list_rows)
        {
            let item = &self.menu.items[item];
            let (mark, style) = if position == self.selected { ("→", SELECTED) } else { (" ", PLAIN) };
            let mut line = truncate(&row(format!("{mark} {}", item.label), style), label_width);
            // A detail that does not fit is left out, because it would show only as an ellipsis.
            if !item.detail.is_empty() && label_width + MIN_DETAIL_WIDTH <= width {
                let gap = " ".repeat(label_width.saturating_sub(line.width()));
                line.push_span(span(format!("{gap}  {}", item.detail), DIM));
            }
            rows.push(line);
        }
        if self.matches.is_empty() {
            rows.push(row(format!("  {}", words.get("no_match")), DIM));
        }
        if let Some(preview) = self.preview() {
            rows.extend([Row::default(), row("─".repeat(width), DIM)]);
            rows.extend(paragraph(Span::default(), preview, PLAIN, width));
        }
        rows.resize(height.saturating_sub(1), Row::default());
        rows.push(row(words.get("hint.picker"), DIM));
        (rows, Some((1, 2 + self.query.width())))
    }

    fn preview(&mut self) -> Option<&str> {
        let item = *self.matches.get(self.selected)?;
        let load_preview = self.menu.preview.as_ref()?;
        self.preview.take_if(|(previewed, _)| *previewed != item);
        Some(&self.preview.get_or_insert_with(|| (item, load_preview(&self.menu.items[item].value))).1)
    }
}
