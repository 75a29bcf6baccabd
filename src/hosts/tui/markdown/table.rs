//! Renders a table in columns, which wrap if necessary. If even wrapped columns do not fit, it becomes a list of
//! records.

use ratatui::text::Span;

use super::inline;
use crate::hosts::tui::theme::{BOLD, DIM, PLAIN, Row, row, span};
use crate::hosts::tui::wrap::wrap;

const GAP: usize = 2;
const MIN_COLUMN_WIDTH: usize = 10;
const MAX_COLUMNS: usize = 64;

type Cell = Vec<Span<'static>>;

pub fn render(lines: &[String], width: usize) -> Vec<Row> {
    let rule = lines.get(1).filter(|rule| rule.contains('-') && rule.trim_matches(['|', '-', ':', ' ']).is_empty());
    let Some(rule) = rule.filter(|_| lines.iter().all(|line| line.matches('|').count() <= MAX_COLUMNS)) else {
        return lines.iter().flat_map(|line| inline::block(line, width)).collect();
    };
    let cells = |line: &String, style| split(line).iter().map(|cell| inline::spans(cell, style)).collect::<Vec<Cell>>();
    let table: Vec<Vec<Cell>> =
        [cells(&lines[0], BOLD)].into_iter().chain(lines[2..].iter().map(|line| cells(line, PLAIN))).collect();
    let Some(widths) = fit(&table, width) else { return records(&table, width) };
    let is_right_aligned: Vec<bool> =
        split(rule).iter().map(|cell| cell.ends_with(':') && !cell.starts_with(':')).collect();
    let mut rows = columns(&table[0], &widths, &is_right_aligned);
    rows.push(row(widths.iter().map(|&width| "─".repeat(width)).collect::<Vec<_>>().join(&" ".repeat(GAP)), DIM));
    rows.extend(table[1..].iter().flat_map(|cells| columns(cells, &widths, &is_right_aligned)));
    rows
}

/// A bar that is escaped, or inside code, belongs to its cell.
fn split(line: &str) -> Vec<String> {
    let mut cells = Vec::new();
    let mut cell = String::new();
    let has_paired_ticks = line.matches('`').count().is_multiple_of(2);
    for c in line.trim_end().strip_prefix('|').unwrap_or(line).chars() {
        if c == '|' && cell.ends_with('\\') {
            cell.pop();
        } else if c == '|' && !(has_paired_ticks && cell.matches('`').count() % 2 == 1) {
            cells.push(std::mem::take(&mut cell).trim().to_owned());
            continue;
        }
        cell.push(c);
    }
    if !cell.is_empty() {
        cells.push(cell.trim().to_owned());
    }
    cells
}

/// Narrows the widest columns until all fit. Returns `None` if they would be too narrow to read.
fn fit(table: &[Vec<Cell>], width: usize) -> Option<Vec<usize>> {
    let count = table.iter().map(Vec::len).max()?;
    let widest = |column: usize| {
        table
            .iter()
            .filter_map(|cells| cells.get(column))
            .map(|cell| cell.iter().map(Span::width).sum())
            .max()
            .unwrap_or(0)
            .max(2)
    };
    let natural: Vec<usize> = (0..count).map(widest).collect();
    let capped = |cap: usize| natural.iter().map(|&width| width.min(cap)).collect::<Vec<usize>>();
    (MIN_COLUMN_WIDTH..=width)
        .rev()
        .map(capped)
        .find(|widths| widths.iter().sum::<usize>() + GAP * count.saturating_sub(1) <= width)
}

fn columns(cells: &[Cell], widths: &[usize], is_right_aligned: &[bool]) -> Vec<Row> {
    let wrapped: Vec<Vec<Row>> =
        cells.iter().zip(widths).map(|(cell, &width)| wrap(cell, width, &Span::default(), &Span::default())).collect();
    let rows = (0..wrapped.iter().map(Vec::len).max().unwrap_or(0)).map(|number| {
        let mut row = Row::default();
        let mut pending_spaces = 0;
        for (column, cell) in wrapped.iter().enumerate() {
            let part = cell.get(number).cloned().unwrap_or_default();
            let spare = widths[column].saturating_sub(part.width());
            let before = if is_right_aligned.get(column) == Some(&true) { spare } else { 0 };
            pending_spaces += before;
            if part.width() > 0 {
                row.push_span(span(" ".repeat(std::mem::take(&mut pending_spaces)), PLAIN));
                row.extend(part.spans);
            }
            pending_spaces += spare - before + GAP;
        }
        row
    });
    rows.collect()
}

fn records(table: &[Vec<Cell>], width: usize) -> Vec<Row> {
    let headings = &table[0];
    let hanging_indent = span("  ", PLAIN);
    let field = |(column, cell): (usize, &Cell)| {
        let heading =
            headings.get(column).filter(|_| table.len() > 1).map(|heading| [&heading[..], &[span(": ", DIM)]].concat());
        wrap(
            &[heading.unwrap_or_default(), cell.clone()].concat(),
            width,
            &if column == 0 { span("- ", DIM) } else { hanging_indent.clone() },
            &hanging_indent,
        )
    };
    // A short row is padded with blank cells, because otherwise a heading that has no cell in any row would be lost.
    let blank = Cell::new();
    let record = |cells: &Vec<Cell>| {
        let columns = 0..cells.len().max(headings.len());
        columns.flat_map(|column| field((column, cells.get(column).unwrap_or(&blank)))).collect::<Vec<_>>()
    };
    table[usize::from(table.len() > 1)..].iter().flat_map(record).collect()
}
