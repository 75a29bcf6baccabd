//! Finds the columns of a table that has no rules between them, from the gaps that run down through all its rows.

use super::figure::{has_data, is_figure};
use super::fixed_width;
use super::line::{GUTTER, Line, Word, without_leaders};
use crate::agent::readers::table::Table;

const UNCERTAIN: &str = "[The columns here are uncertain, so the text is laid out as on the page.]";

#[derive(Clone, Copy)]
struct Column {
    left: f64,
    right: f64,
}

impl Column {
    fn overlaps(self, word: &Word) -> bool {
        word.left < self.right && self.left < word.right
    }
}

/// A table if every text has one column, or else the text in its layout.
pub fn markdown(lines: &[Line]) -> String {
    table(lines).unwrap_or_else(|| format!("{UNCERTAIN}\n\n{}", fixed_width::block(lines)))
}

pub fn is_data(line: &Line) -> bool {
    line.cells.len() > 1 && has_data(line.cells.iter().map(|cell| &*cell.text))
}

/// The lines above the first that holds data, unless they are too many to be a header.
pub fn header(lines: &[Line]) -> &[Line] {
    &lines[..lines.iter().take(5).position(is_data).unwrap_or(0)]
}

/// `None` if some text could belong to more than one column.
pub fn table(lines: &[Line]) -> Option<String> {
    let columns = columns(lines);
    let mut table = Table::default();
    let mut rows = Vec::new();
    for (row, line) in lines.iter().enumerate() {
        let cells = cells(line, &columns)?;
        for (column, cell) in &cells {
            table.set(row, *column, &without_leaders(&cell.text));
        }
        rows.push(cells);
    }

    // A header that is aligned left may stand clear of its figures, which are aligned right.
    let (head, body) = rows.split_at(header(lines).len());
    let is_used = |rows: &[Vec<(usize, Word)>], column| rows.iter().flatten().any(|(used, _)| *used == column);
    let has_no_header = |column| !head.is_empty() && !is_used(head, column);
    let has_no_body = (0..columns.len()).any(|column| !is_used(body, column));
    let is_misaligned = has_no_body && (1..columns.len()).any(has_no_header);
    (columns.len() > 1 && !is_misaligned).then(|| table.markdown())
}

/// The stretches of the page's width that the rows cover. A line of one cell may be a title across all of them.
fn columns(lines: &[Line]) -> Vec<Column> {
    let rows = || lines.iter().filter(|line| line.cells.len() > 1);
    let mut pieces: Vec<&Word> = rows().flat_map(|line| &line.pieces).collect();
    pieces.sort_by(|a, b| a.left.total_cmp(&b.left));
    let mut columns = Vec::<Column>::new();
    for piece in pieces {
        match columns.last_mut() {
            Some(column) if piece.left < column.right + 0.1 * piece.size => {
                column.right = column.right.max(piece.right)
            }
            _ => columns.push(Column { left: piece.left, right: piece.right }),
        }
    }

    // A wide space in one cell, as in a Chinese name of two characters, is no gap between columns.
    columns.dedup_by(|next, column| {
        let bridges = |cell: &&Word| column.overlaps(cell) && next.overlaps(cell);
        let bridging = rows().filter(|line| line.cells.iter().any(|cell| bridges(&cell))).count();
        let using = rows().filter(|line| line.cells.iter().any(|cell| next.overlaps(cell))).count();
        let has_figure = rows().flat_map(|line| &line.pieces).any(|it| next.overlaps(it) && is_figure(&it.text));
        let is_one = bridging == using && (using < 3 || !has_figure);
        column.right = if is_one { next.right } else { column.right };
        is_one
    });
    columns
}

/// The text of a line in each column that it uses. `None` if two separate texts fall into one column.
fn cells(line: &Line, columns: &[Column]) -> Option<Vec<(usize, Word)>> {
    let pieces = if line.cells.len() == 1 { &line.cells } else { &line.pieces };
    let mut cells = Vec::<(usize, Word)>::new();
    for piece in pieces {
        let mut covered = (0..columns.len()).filter(|index| columns[*index].overlaps(piece));
        let is_label = piece.right <= columns.get(1)?.left && !is_figure(&piece.text);
        let column = covered.next().or(is_label.then_some(0))?;
        // A text across several columns is a title if it starts with one. Otherwise it is the header of a group.
        if covered.next().is_some() && piece.left > columns[column].left + 2.0 * piece.size {
            return None;
        }
        match cells.last_mut() {
            Some((last, cell)) if *last == column => {
                if cell.gap_to(piece) >= GUTTER || (is_figure(&cell.text) && is_figure(&piece.text)) {
                    return None;
                }
                cell.append(" ", piece);
            }
            _ => cells.push((column, piece.clone())),
        }
    }
    Some(cells)
}
