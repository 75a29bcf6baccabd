//! Fits styled text to a width. Lines break where Unicode allows, so none starts with `。` or `，`.

use std::ops::Range;

use ratatui::style::Style;
use ratatui::text::Span;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::theme::{DIM, PLAIN, Row, span};
use crate::system::text::sanitize;

/// Wraps one paragraph. `first_prefix` starts its first row, and `rest_prefix` starts the others.
pub fn wrap(spans: &[Span<'_>], width: usize, first_prefix: &Span<'static>, rest_prefix: &Span<'static>) -> Vec<Row> {
    let pieces: Vec<(String, Style)> = spans.iter().map(|span| (printable(&span.content), span.style)).collect();
    let text: String = pieces.iter().map(|(piece, _)| piece.as_str()).collect();
    let text_width = width.saturating_sub(first_prefix.width()).max(2);
    let mut pieces = pieces.iter().peekable();
    let mut piece_start = 0;
    let rows = break_points(&text, text_width).into_iter().enumerate().map(|(number, (start, end))| {
        let end = start + text[start..end].trim_end().len();
        let mut row = Row::from(if number == 0 { first_prefix.clone() } else { rest_prefix.clone() });
        while let Some((piece, style)) = pieces.peek() {
            let piece_end = piece_start + piece.len();
            if piece_end.min(end) > piece_start.max(start) {
                row.push_span(span(&text[piece_start.max(start)..piece_end.min(end)], *style));
            }
            if piece_end > end {
                break;
            }
            piece_start = piece_end;
            pieces.next();
        }
        row
    });
    rows.collect()
}

/// Wraps text of any number of lines, with a mark before the first.
pub fn paragraph(mark: Span<'static>, text: &str, style: Style, width: usize) -> Vec<Row> {
    let rest_prefix = span(" ".repeat(mark.width()), PLAIN);
    let lines = text.split('\n').enumerate();
    lines
        .flat_map(|(number, line)| {
            wrap(&[Span::styled(line, style)], width, if number == 0 { &mark } else { &rest_prefix }, &rest_prefix)
        })
        .collect()
}

/// Wraps lines that may form a table. Each line continues under the last of its columns that leaves enough room.
pub fn columns(text: &str, width: usize) -> Vec<Row> {
    let rows = text.split('\n').map(printable).flat_map(|line| {
        let starts = line.char_indices().filter(|&(at, c)| c != ' ' && line[..at].ends_with("  ")).map(|(at, _)| at);
        let start = starts.take_while(|&at| line[..at].width() <= width / 2).last().unwrap_or(0);
        let (first_prefix, rest) = line.split_at(start);
        wrap(&[Span::raw(rest)], width, &span(first_prefix, PLAIN), &span(" ".repeat(first_prefix.width()), PLAIN))
    });
    rows.collect()
}

/// Returns the byte range of each row.
fn break_points(text: &str, text_width: usize) -> Vec<(usize, usize)> {
    let mut rows = Vec::new();
    let mut start = 0;
    let mut used = 0;
    let mut word_start = 0;
    for (word_end, _) in unicode_linebreak::linebreaks(text) {
        let word = &text[word_start..word_end];
        let visible = word.trim_end().width();
        if used > 0 && used + visible > text_width {
            rows.push((start, word_start));
            start = word_start;
            used = 0;
        }
        if visible <= text_width {
            used += word.width();
        } else {
            for (offset, grapheme) in word.grapheme_indices(true) {
                if used + grapheme.width() > text_width && grapheme != " " {
                    rows.push((start, word_start + offset));
                    start = word_start + offset;
                    used = 0;
                }
                used += grapheme.width();
            }
        }
        word_start = word_end;
    }
    rows.push((start, text.len()));
    rows
}

/// Removes escapes, tabs and newlines, so that the text has a known width.
pub fn printable(text: &str) -> String {
    sanitize(text).replace('\t', "    ").replace('\n', " ")
}

/// Splits a row wherever it reaches the width, as a terminal would.
pub fn fold(row: &Row, width: usize) -> Vec<Row> {
    let mut rows = Vec::new();
    let mut current = Row::default();
    let mut used = 0;
    for piece in &row.spans {
        let mut text = String::new();
        for grapheme in printable(&piece.content).graphemes(true) {
            if used > 0 && used + grapheme.width() > width {
                current.push_span(span(std::mem::take(&mut text), piece.style));
                rows.push(std::mem::take(&mut current));
                used = 0;
            }
            text.push_str(grapheme);
            used += grapheme.width();
        }
        current.push_span(span(text, piece.style));
    }
    rows.push(current);
    rows
}

/// Adds a style to these byte ranges of the row's text. They are in order, and do not overlap.
pub fn marked(row: &Row, ranges: &[Range<usize>], mark: Style) -> Row {
    let mut result = Row::default();
    let mut piece_start = 0;
    for piece in &row.spans {
        let text = &*piece.content;
        let within = |offset: usize| text.floor_char_boundary(offset.saturating_sub(piece_start));
        let mut done = 0;
        for range in ranges {
            let (start, end) = (within(range.start).max(done), within(range.end));
            if start < end {
                result
                    .extend([span(&text[done..start], piece.style), span(&text[start..end], piece.style.patch(mark))]);
                done = end;
            }
        }
        result.push_span(span(&text[done..], piece.style));
        piece_start += text.len();
    }
    result
}

/// Cuts the row to one line, with an ellipsis if it does not fit.
pub fn truncate(row: &Row, width: usize) -> Row {
    if let [whole] = &fold(row, width)[..] {
        return whole.clone();
    }
    let mut head = fold(row, width.saturating_sub(1)).swap_remove(0);
    head.push_span(span("…", DIM));
    head
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrapping_loses_nothing_and_starts_no_row_with_a_stop() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..500 {
            let words = ["诸葛", "亮，", "孔明。", "word ", "a_very_long_identifier_here ", "e\u{301} ", "👍 "];
            let spans: Vec<Span<'_>> = (0..random.usize(..30))
                .map(|_| span(words[random.usize(..words.len())], if random.bool() { DIM } else { PLAIN }))
                .collect();
            let width = random.usize(8..40);
            let rows: Vec<String> =
                wrap(&spans, width, &Span::default(), &Span::default()).iter().map(Row::to_string).collect();
            assert!(rows.iter().all(|row| row.width() <= width && !row.starts_with(['，', '。'])), "{rows:?}");
            assert_eq!(rows.concat().replace(' ', ""), Row::from(spans).to_string().replace(' ', ""));
        }
    }
}
