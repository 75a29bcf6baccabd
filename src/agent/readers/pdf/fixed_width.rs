//! Sets lines in a block of fixed-width text, in which whatever stood in one column on the page still does.

use unicode_width::UnicodeWidthStr;

use super::line::{Line, Word};

/// No line is made wider than this by the gaps on the page alone.
const MAX_COLUMNS: f64 = 300.0;

pub fn block(lines: &[Line]) -> String {
    let mut pieces: Vec<(usize, &Word)> =
        lines.iter().enumerate().flat_map(|(row, line)| line.pieces.iter().map(move |piece| (row, piece))).collect();
    pieces.sort_by(|a, b| a.1.left.total_cmp(&b.1.left));
    let left = pieces.first().map_or(0.0, |(_, piece)| piece.left);
    let right = lines.iter().fold(left, |right, line| right.max(line.right));
    let is_code = lines.iter().all(|line| line.is_code);
    let unit = (character_width(&pieces) * if is_code { 1.0 } else { 0.9 }).max((right - left) / MAX_COLUMNS).max(0.1);

    // When a text needs more room than it had on the page, all that stands further right moves along in every line.
    let (mut rows, mut shift) = (vec![String::new(); lines.len()], 0);
    for aligned in pieces.chunk_by(|a, b| b.1.left - a.1.left < 0.5) {
        let on_page = ((aligned[0].1.left - left) / unit).round() as usize;
        let free = |row: &String| if row.is_empty() { 0 } else { row.width() + 2 };
        let column = aligned.iter().map(|(row, _)| free(&rows[*row])).fold(on_page + shift, usize::max);
        shift = column - on_page;
        for (row, piece) in aligned {
            let row = &mut rows[*row];
            *row += &" ".repeat(column.max(free(row)) - row.width());
            *row += &piece.text;
        }
    }

    let text = rows.join("\n");
    let fence = if text.contains("```") { "~~~~" } else { "```" };
    format!("{fence}\n{text}\n{fence}")
}

/// The median width of a character on the page.
fn character_width(pieces: &[(usize, &Word)]) -> f64 {
    let mut widths: Vec<f64> =
        pieces.iter().map(|(_, it)| (it.right - it.left) / it.text.width().max(1) as f64).collect();
    widths.sort_by(f64::total_cmp);
    widths.get(widths.len() / 2).copied().unwrap_or(1.0)
}
