//! The draft as rows, and where its caret is.

use ratatui::text::Span;
use reedline::{EditCommand, EditMode, PromptEditMode, PromptViMode};
use unicode_segmentation::UnicodeSegmentation;

use super::Composer;
use crate::hosts::tui::theme::{ACCENT, ATTENTION, INVERSE, PLAIN, Row, span};
use crate::hosts::tui::wrap::printable;

const MARGIN: usize = 2;

/// What one caret position shows, and its offset in the buffer.
type Glyph = (usize, Span<'static>);

fn width_of(glyphs: &[Glyph]) -> usize {
    glyphs.iter().map(|(_, shown)| shown.width()).sum()
}

impl Composer {
    /// Returns at most `height` rows around the caret, and the caret's row and column among them.
    pub fn rows(&self, width: usize, height: usize) -> (Vec<Row>, (usize, usize)) {
        self.width.set(width);
        let is_normal_mode =
            matches!(self.mode.edit_mode(), PromptEditMode::Vi(PromptViMode::Normal | PromptViMode::Visual));
        let (lines, (row, column)) = self.lay_out(height);
        let first = (row + 1).saturating_sub(height);
        let rows = lines.into_iter().enumerate().skip(first).take(height).map(|(number, glyphs)| {
            let margin =
                if number > 0 { span("  ", PLAIN) } else { span(if is_normal_mode { ": " } else { "› " }, ACCENT) };
            [margin].into_iter().chain(glyphs.into_iter().map(|(_, shown)| shown)).collect()
        });
        (rows.collect(), (row - first, MARGIN + column))
    }

    /// Moves the caret to the displayed row above or below. Returns false if there is no such row.
    pub(super) fn move_by_row(&mut self, by: isize) -> bool {
        let (lines, (row, column)) = self.lay_out(2);
        let Some(line) = row.checked_add_signed(by).and_then(|row| lines.get(row)) else { return false };
        let nearest =
            (0..line.len()).take_while(|&count| width_of(&line[..count]) <= column).last().map(|count| line[count].0);
        let Some(position) = nearest else { return false };
        self.edit([EditCommand::MoveToPosition { position, select: false }]);
        true
    }

    /// Returns the rows within about `height` of the caret, however long the draft is, and the caret's row and column.
    fn lay_out(&self, height: usize) -> (Vec<Vec<Glyph>>, (usize, usize)) {
        let buffer = self.buffer();
        let caret = self.before_caret().len();
        let text_width = self.width.get().saturating_sub(MARGIN).max(2);
        let context_bytes = text_width * height.max(12) * 4;
        let selection = self.editor.current_selection().unwrap_or_default();
        let start = buffer.floor_char_boundary(caret.saturating_sub(context_bytes));
        let end = buffer.ceil_char_boundary(caret + context_bytes);
        let mut lines = Vec::new();
        let mut line = Vec::<Glyph>::new();
        let mut used = 0;
        // The empty piece at the end is where a caret after the last character goes.
        for (offset, grapheme) in buffer[start..end]
            .grapheme_indices(true)
            .map(|(offset, grapheme)| (start + offset, grapheme))
            .chain([(end, "")])
        {
            let shown = match grapheme.chars().next().and_then(|c| self.fold(c)) {
                Some(pasted) => {
                    span(self.words.fill("paste", &[&pasted.lines().count(), &pasted.chars().count()]), ATTENTION)
                }
                None if grapheme.ends_with('\n') => Span::default(),
                None => span(
                    printable(grapheme),
                    if (selection.0..selection.1).contains(&offset) { INVERSE } else { PLAIN },
                ),
            };
            if used > 0 && used + shown.width().max(1) > text_width {
                // A word that is not finished moves down whole.
                let is_in_word = |shown: &Span<'_>| shown.content.len() == 1 && shown.content != " ";
                let word_start =
                    line.iter().rposition(|(_, earlier)| !is_in_word(earlier)).filter(|_| is_in_word(&shown));
                let carried = line.split_off(word_start.map_or(line.len(), |before| before + 1));
                used = width_of(&carried);
                lines.push(std::mem::replace(&mut line, carried));
            }
            used += shown.width();
            line.push((offset, shown));
            if grapheme.ends_with('\n') || grapheme.is_empty() {
                lines.push(std::mem::take(&mut line));
                used = 0;
            }
        }
        let row = lines.iter().rposition(|line| line.first().is_some_and(|(offset, _)| *offset <= caret)).unwrap_or(0);
        let column = width_of(&lines[row][..lines[row].partition_point(|(offset, _)| *offset < caret)]);
        (lines, (row, column))
    }
}
