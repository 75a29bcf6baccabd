//! Reads the words inside a grid as the rows of a table.

use std::collections::BTreeMap;

use super::figure::{has_data, is_figure, is_grouped_number};
use super::grid::{Grid, NEAR};
use super::line::{Line, Word, append_line, lines_by_position, without_leaders};
use crate::agent::readers::table::Table;

/// The text of each cell, by the index of its column.
type Row = BTreeMap<usize, String>;

pub struct RuledTable {
    edges: Vec<f64>,
    rows: Vec<Row>,
}

/// The lines between two pairs of rules.
struct Cell {
    column: usize,
    width: f64,
    lines: Vec<Line>,
}

impl RuledTable {
    /// `None` if the table has more columns than its rules show.
    pub fn of(grid: &Grid, words: &[Word]) -> Option<Self> {
        let edges = grid.edges();
        let mut held = BTreeMap::<((usize, usize), i64), Vec<Word>>::new();
        for word in words {
            held.entry((grid.cell(word).unwrap_or_default(), -grid.sides(word).1 as i64))
                .or_default()
                .push(word.clone());
        }
        let mut bands = BTreeMap::<usize, Vec<Cell>>::new();
        for (((band, _), _), words) in held {
            let (left, right) = grid.sides(&words[0]);
            let column = edges.iter().filter(|edge| **edge < left - NEAR).count();
            let cell = Cell { column, width: right - left, lines: lines_by_position(words, &[]) };
            bands.entry(band).or_default().extend(Some(cell).filter(|cell| !cell.lines.is_empty()));
        }
        for cells in bands.values_mut() {
            let has_several_rows = cells.iter().any(|cell| cell.lines.len() > 1 && !cell.has_wrapped_line());
            let is_one_row = !has_several_rows && cells.iter().any(|cell| cell.lines.len() == 1);
            cells.iter_mut().for_each(|cell| cell.join_broken_numbers(has_several_rows, is_one_row));
        }

        let lines = || bands.values().flatten().flat_map(|cell| &cell.lines);
        // Chinese forms spread the characters of a short label over the width of its cell.
        let has_gap = |line: &&Line| line.cells.iter().filter(|cell| cell.text.chars().count() > 1).count() > 1;
        let has_many_gaps = lines().filter(has_gap).count() > (lines().count() / 5).max(3);
        let hides_columns = |line: &Line| {
            let is_across_rules = edges.iter().any(|edge| (line.left..line.right).contains(edge));
            line.cells.iter().filter(|cell| is_figure(&cell.text)).count() > 1
                || (is_across_rules && line.cells.len() > 2)
        };
        if has_many_gaps || lines().any(hides_columns) || bands.values().flatten().any(Cell::is_table) {
            return None;
        }
        let rows = bands.values().enumerate().flat_map(|(index, cells)| rows(cells, index == 0));
        Some(Self { edges, rows: rows.filter(|row| !row.is_empty()).collect() })
    }

    fn header_length(&self) -> usize {
        self.rows.iter().take(4).position(|row| has_data(row.values().map(String::as_str))).unwrap_or(1)
    }

    /// Takes the header of the table that ended the page before, if this one is its rest and has no header itself.
    pub fn continue_from(&mut self, earlier: &Self) -> bool {
        let offsets = |edges: &[f64]| edges.iter().map(|edge| edge - edges[0]).collect::<Vec<_>>();
        let (ours, theirs) = (offsets(&self.edges), offsets(&earlier.edges));
        let has_same_columns = ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| (a - b).abs() < NEAR);
        let header = &earlier.rows[..earlier.header_length().min(earlier.rows.len())];
        let continues = has_same_columns && !header.is_empty() && self.header_length() == 0;
        if continues {
            self.rows.splice(0..0, header.iter().cloned());
        }
        continues
    }

    pub fn is_only_header(&self) -> bool {
        self.rows.len() == 1 && self.header_length() == 1
    }

    pub fn markdown(&self) -> String {
        let mut table = Table::default();
        for (index, row) in self.rows.iter().enumerate() {
            for (column, text) in row {
                table.set(index, *column, text);
            }
        }
        table.markdown()
    }
}

/// The rows between two horizontal rules. Many tables have rules only under their header and above their total.
fn rows(cells: &[Cell], is_first: bool) -> Vec<Row> {
    // The header of a group of columns may have no rule under it. It comes before the first cell that it spans.
    let is_group = |index: &usize| cells.get(index + 1).is_some_and(|next| next.column == cells[*index].column);
    let (groups, cells): (Vec<_>, Vec<_>) = cells.iter().enumerate().partition(|(index, _)| is_group(index));
    let mut above = Row::new();
    for (_, group) in groups {
        append_line(above.entry(group.column).or_default(), &group.text());
    }
    let cells: Vec<&Cell> = cells.into_iter().map(|(_, cell)| cell).collect();
    [above].into_iter().chain(split(&cells, is_first)).collect()
}

fn split(cells: &[&Cell], is_first: bool) -> Vec<Row> {
    let tall: Vec<&Cell> = cells.iter().copied().filter(|cell| cell.lines.len() > 1).collect();
    let is_entry = |line: &&Line| {
        has_data(line.cells.iter().map(|it| &*it.text)) || line.text().ends_with("....") || line.text() == "-"
    };
    let has_figures = |cell: &&Cell| cell.lines.iter().filter(is_entry).count() > 1;
    let is_list = |cell: &&Cell| cell.lines.len() == tall[0].lines.len().max(3) && !cell.has_wrapped_line();
    let has_several = tall.len() > 1 && (tall.iter().any(has_figures) || (!is_first && tall.iter().all(is_list)));
    if !has_several {
        return vec![cells.iter().map(|cell| (cell.column, cell.text())).collect()];
    }

    let mut lines: Vec<(usize, &Line)> =
        cells.iter().flat_map(|cell| cell.lines.iter().map(|line| (cell.column, line))).collect();
    lines.sort_by(|a, b| a.1.y.total_cmp(&b.1.y));
    let mut rows = Vec::<(f64, Row)>::new();
    for (column, line) in lines {
        let text = without_leaders(&line.text());
        match rows.last_mut() {
            Some((y, row)) if line.y - *y < 0.55 * line.size && !row.contains_key(&column) => {
                drop(row.insert(column, text))
            }
            _ => rows.push((line.y, Row::from([(column, text)]))),
        }
    }
    rows.into_iter().map(|(_, row)| row).collect()
}

impl Cell {
    /// Whether the line leaves less room than this many times its font's size, apart from the cell's padding.
    fn is_full(&self, line: &Line, needed: f64) -> bool {
        line.right - line.left + (needed + 1.5) * line.size > self.width
    }

    fn has_wrapped_line(&self) -> bool {
        self.lines.windows(2).any(|pair| self.is_full(&pair[0], pair[1].first_word_width()))
    }

    /// Whether labels and figures stand in columns inside it.
    fn is_table(&self) -> bool {
        let is_row = |line: &&Line| line.cells.iter().skip(1).any(|cell| is_figure(&cell.text));
        self.lines.iter().filter(is_row).count() > 2
    }

    /// A narrow column breaks a long amount at any digit, or after its minus sign. Where several rows share the cell, a
    /// dash is more likely to be a row of its own, which stands for no amount.
    fn join_broken_numbers(&mut self, has_several_rows: bool, is_one_row: bool) {
        let may_have_sign = !has_several_rows && self.lines.len() == 2;
        for line in std::mem::take(&mut self.lines) {
            let is_rest = self.lines.last().is_some_and(|before| {
                let (start, rest) = (before.text(), line.text());
                let whole = format!("{start}{rest}");
                if start == "-" {
                    return may_have_sign && self.is_full(&line, 0.5) && is_grouped_number(&whole);
                }
                let is_decimal = whole.contains('.') && whole.replace(',', "").parse::<f64>().is_ok();
                self.is_full(before, 0.5) && (is_grouped_number(&whole) || (is_one_row && is_decimal))
            });
            match self.lines.last_mut().filter(|_| is_rest) {
                Some(before) => before.cells[0].append("", &line.cells[0]),
                None => self.lines.push(line),
            }
        }
    }

    /// Two figures on separate lines stay on separate lines, since a space between them could part groups of digits.
    fn text(&self) -> String {
        let mut text = String::new();
        for line in self.lines.iter().map(|line| without_leaders(&line.text())) {
            if text.ends_with(|c: char| c.is_ascii_digit()) && line.starts_with(|c: char| c.is_ascii_digit()) {
                text += &format!("\n{line}");
            } else {
                append_line(&mut text, &line);
            }
        }
        text
    }
}
