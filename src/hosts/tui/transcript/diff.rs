//! A unified diff, in colour and with line numbers.

use ratatui::text::Span;

use crate::hosts::tui::theme::{DIM, ERROR, PLAIN, Row, SUCCESS, row, span};
use crate::hosts::tui::wrap::fold;
use crate::system::text::reveal;

pub fn counts(diff: &str) -> [Span<'static>; 2] {
    let count = |sign: char| diff.lines().filter(|line| line.starts_with(sign)).count();
    [span(format!(" +{}", count('+')), SUCCESS), span(format!(" -{}", count('-')), ERROR)]
}

pub fn rows(diff: &str, width: usize) -> Vec<Row> {
    let mut numbered: Vec<Option<(usize, &str)>> = Vec::new();
    let mut old = 0;
    let mut new = 0;
    for line in diff.lines() {
        if line.starts_with("@@") {
            let start = |sign: char| {
                line.split(sign).nth(1).and_then(|range| range.split([',', ' ']).next()?.parse().ok()).unwrap_or(1)
            };
            old = start('-');
            new = start('+');
            if !numbered.is_empty() {
                numbered.push(None);
            }
        } else {
            numbered.push(Some((if line.starts_with('-') { old } else { new }, line)));
            old += usize::from(!line.starts_with('+'));
            new += usize::from(!line.starts_with('-'));
        }
    }
    // A diff from an old log has no line numbers.
    let has_numbers = diff.starts_with("@@ -");
    let digits = old.max(new).to_string().len() + 2;
    let rows = numbered.into_iter().flat_map(|entry| {
        let Some((number, line)) = entry else { return vec![row(format!("{:>digits$}", "⋮"), DIM)] };
        let (sign, text) = line.split_at(line.ceil_char_boundary(1));
        let style = match sign {
            "+" => SUCCESS,
            "-" => ERROR,
            _ => PLAIN,
        };
        let parts = fold(&row(reveal(text), style), width.saturating_sub(digits + 3).max(4)).into_iter().enumerate();
        let gutter = |part: usize| {
            [
                span(if part == 0 && has_numbers { format!("{number:>digits$}") } else { " ".repeat(digits) }, DIM),
                span(format!(" {sign} "), style),
            ]
        };
        parts.map(|(part, text)| gutter(part).into_iter().chain(text.spans).collect()).collect()
    });
    rows.collect()
}
