//! Fuzz target: any text as Markdown that arrives in chunks, at any width.

use super::markdown::Markdown;
use super::theme::Row;
use super::wrap::{fold, truncate};

/// The first two bytes of `shape` give the width and the size of a chunk.
pub fn markdown(text: &str, shape: &str) {
    let byte = |at: usize, default| shape.as_bytes().get(at).map_or(default, |&byte| usize::from(byte).max(1));
    let width = byte(0, 20);
    let rows = render(text, byte(1, 3), width);
    assert!(rows == render(text, usize::MAX, width), "it depends on where the chunks fall");
    for row in &rows {
        assert!(!row.to_string().contains(|c: char| c.is_control() && c != '\t'), "{row:?}");
        assert!(!fold(row, width).is_empty() && truncate(row, width).spans.len() <= row.spans.len() + 1);
    }
    // A link's title is not shown, and neither is an escape sequence.
    if !text.contains("](") && !text.contains(|c: char| c.is_control() && c != '\n') && !text.contains("&#") {
        let shown: usize = rows.iter().map(|row| row.to_string().matches('字').count()).sum();
        assert!(shown >= text.matches('字').count(), "words are lost");
    }
}

fn render(text: &str, size: usize, width: usize) -> Vec<Row> {
    let mut markdown = Markdown::default();
    let mut rows = Vec::new();
    for (number, chunk) in text.chars().collect::<Vec<_>>().chunks(size).enumerate() {
        rows.extend(markdown.push(&String::from_iter(chunk), width));
        // The screen is drawn less often than chunks arrive.
        if number.is_power_of_two() {
            markdown.open_rows(width);
        }
    }
    rows.extend(markdown.finish(width));
    rows
}
