//! Colours code by its grammar's scopes. The grammars load with the first code block.

use std::sync::LazyLock;

use ratatui::style::Style;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use crate::hosts::tui::theme::{ACCENT, ATTENTION, BOLD, DIM, PLAIN, Row, SUCCESS, row, span};

/// Code beyond these limits is not coloured, because a grammar takes about a millisecond per line.
const MAX_LINES: usize = 600;
const MAX_LINE_BYTES: usize = 400;

static GRAMMARS: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_no_newlines);

/// The first entry that matches the innermost scope gives the style.
static STYLES: LazyLock<Vec<(Scope, Style)>> = LazyLock::new(|| {
    let styles = [
        ("comment", DIM),
        ("string", SUCCESS),
        ("markup.inserted", SUCCESS),
        ("markup.deleted", crate::hosts::tui::theme::ERROR),
        ("keyword.operator", PLAIN),
        ("keyword", ATTENTION),
        ("storage", ATTENTION),
        ("constant", ACCENT),
        ("support", ACCENT),
        ("entity.name", BOLD),
    ];
    styles.into_iter().filter_map(|(name, style)| Some((Scope::new(name).ok()?, style))).collect()
});

pub struct Highlighter {
    state: Option<(ParseState, ScopeStack)>,
    lines: usize,
}

impl Highlighter {
    pub fn new(language: &str) -> Self {
        let language = if matches!(language, "shell" | "console" | "zsh") { "bash" } else { language };
        let grammar = match language {
            "" | "text" | "txt" => None,
            _ => GRAMMARS.find_syntax_by_token(language),
        };
        Self { state: grammar.map(|grammar| (ParseState::new(grammar), ScopeStack::new())), lines: 0 }
    }

    pub fn line(&mut self, line: &str) -> Row {
        self.lines += 1;
        let is_within_limits = self.lines <= MAX_LINES && line.len() <= MAX_LINE_BYTES;
        if is_within_limits && let Some(coloured) = self.colour(line) {
            return coloured;
        }
        row(line, PLAIN)
    }

    fn colour(&mut self, line: &str) -> Option<Row> {
        let (parser, scopes) = self.state.as_mut()?;
        let mut coloured = Row::default();
        let mut start = 0;
        for (end, operation) in parser.parse_line(line, &GRAMMARS).ok()? {
            if end > start {
                coloured.push_span(span(line.get(start..end)?, style_of(scopes)));
                start = end;
            }
            scopes.apply(&operation).ok()?;
        }
        coloured.push_span(span(line.get(start..)?, style_of(scopes)));
        Some(coloured)
    }
}

fn style_of(scopes: &ScopeStack) -> Style {
    let styled = |scope: &Scope| STYLES.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope));
    scopes.as_slice().iter().rev().find_map(styled).map_or(PLAIN, |(_, style)| *style)
}
