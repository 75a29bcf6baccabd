//! Colours code by its grammar's scopes. The grammars load with the first code block.

use std::sync::LazyLock;

use ratatui::style::Style;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use crate::hosts::tui::theme::{ACCENT, BOLD, DIM, GOOD, NOTE, PLAIN, Row, row, span};

/// Past these, code is shown plain: a grammar takes about a millisecond a line.
const MAX_LINES: usize = 600;
const MAX_LINE_BYTES: usize = 400;

static GRAMMARS: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_no_newlines);

/// The first that fits the innermost scope wins.
static STYLES: LazyLock<Vec<(Scope, Style)>> = LazyLock::new(|| {
    let styles = [
        ("comment", DIM),
        ("string", GOOD),
        ("markup.inserted", GOOD),
        ("markup.deleted", crate::hosts::tui::theme::BAD),
        ("keyword.operator", PLAIN),
        ("keyword", NOTE),
        ("storage", NOTE),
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
        let grammar =
            (!matches!(language, "" | "text" | "txt")).then(|| GRAMMARS.find_syntax_by_token(language)).flatten();
        Self { state: grammar.map(|grammar| (ParseState::new(grammar), ScopeStack::new())), lines: 0 }
    }

    pub fn line(&mut self, line: &str) -> Row {
        self.lines += 1;
        let is_affordable = self.lines <= MAX_LINES && line.len() <= MAX_LINE_BYTES;
        is_affordable.then(|| self.colour(line)).flatten().unwrap_or_else(|| row(line, PLAIN))
    }

    fn colour(&mut self, line: &str) -> Option<Row> {
        let (parser, scopes) = self.state.as_mut()?;
        let (mut coloured, mut start) = (Row::default(), 0);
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
