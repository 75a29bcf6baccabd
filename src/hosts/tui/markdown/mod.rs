//! Renders Markdown while it streams in. Each source line is rendered once, when it is complete, so the cost is linear
//! and finished rows can be written permanently to the terminal's scrollback.

pub(super) mod highlight;
mod inline;
mod table;

use unicode_width::UnicodeWidthStr;

use super::theme::{DIM, PLAIN, Row, row};
use super::wrap::fold;
use crate::system::text::{clip, sanitize};
use highlight::Highlighter;

/// An unfinished line that is taller than this is broken at the end of a sentence, so that its start does not scroll
/// out of view unread.
const MAX_OPEN_ROWS: usize = 10;
/// The height of an unfinished line is checked at this interval of bytes, and not at the end of each chunk, so that the
/// rows do not depend on how the text was split into chunks.
const HEIGHT_CHECK_BYTES: usize = 32;

#[derive(Default)]
pub struct Markdown {
    open_line: String,
    fence: Option<Fence>,
    /// The lines of the current table, which are held back because the column widths depend on all of them.
    table: Vec<String>,
    has_printed: bool,
    has_pending_blank: bool,
}

struct Fence {
    marker: String,
    indent: usize,
    highlighter: Highlighter,
}

impl Markdown {
    /// Adds `text`, and returns the rows that it completes.
    pub fn push(&mut self, text: &str, width: usize) -> Vec<Row> {
        let mut rows = Vec::new();
        for c in text.chars() {
            self.open_line.push(c);
            if c == '\n' {
                let line = std::mem::take(&mut self.open_line);
                self.render_line(&line, width, &mut rows);
            } else if self.open_line.len() % HEIGHT_CHECK_BYTES < c.len_utf8()
                && let Some(end) = self.break_position(width)
            {
                let line: String = self.open_line.drain(..end).collect();
                // The rest keeps the indent of the list item or quote that it belongs to.
                let indent = inline::continuation(&line);
                self.open_line = format!("{}{}", clip(&indent, width / 2), self.open_line.trim_start());
                self.render_line(&line, width, &mut rows);
            }
        }
        rows
    }

    pub fn finish(mut self, width: usize) -> Vec<Row> {
        let mut rows = Vec::new();
        let line = std::mem::take(&mut self.open_line);
        if !line.is_empty() {
            self.render_line(&line, width, &mut rows);
        }
        self.end_table(width, &mut rows);
        rows
    }

    /// Renders the unfinished part as it stands so far.
    pub fn open_rows(&self, width: usize) -> Vec<Row> {
        let tail_start = self.open_line.len().saturating_sub(width * 4 * MAX_OPEN_ROWS);
        let line = sanitize(&self.open_line[self.open_line.ceil_char_boundary(tail_start)..]);
        let mut rows = match &self.fence {
            _ if !self.table.is_empty() => {
                let header_end = self.table.len().min(2);
                let recent_start = self.table.len().saturating_sub(MAX_OPEN_ROWS).max(header_end);
                table::render(&[&self.table[..header_end], &self.table[recent_start..]].concat(), width)
            }
            _ if line.trim().is_empty() => return Vec::new(),
            Some(_) => fold(&row(line, PLAIN), width),
            None => inline::block(&line, width),
        };
        if self.has_pending_blank {
            rows.insert(0, Row::default());
        }
        rows.split_off(rows.len().saturating_sub(MAX_OPEN_ROWS + 2))
    }

    fn break_position(&self, width: usize) -> Option<usize> {
        let line = &self.open_line;
        if self.fence.is_some() || line.starts_with('|') || line.len() < width * MAX_OPEN_ROWS {
            return None;
        }
        // Zero-width characters count a little, because otherwise a line of them would never be broken.
        let size = line.width().max(line.len() / 8);
        if size < width * MAX_OPEN_ROWS {
            return None;
        }
        let is_outside_markup =
            |&end: &usize| ["`", "**"].iter().all(|mark| line[..end].matches(mark).count().is_multiple_of(2));
        let last = |stops: &[&str]| {
            let ends = stops.iter().filter_map(|stop| Some(line.rfind(stop)? + stop.len()));
            ends.filter(|&end| end > line.len() / 4).filter(is_outside_markup).max()
        };
        // If there is no good place to break the line, wait until it is twice as tall, and then cut it anywhere.
        last(&["。", "！", "？", ". ", "! ", "? "])
            .or_else(|| last(&["，", "；", " "]))
            .or((size > 2 * width * MAX_OPEN_ROWS).then_some(line.len()))
    }

    fn render_line(&mut self, line: &str, width: usize, rows: &mut Vec<Row>) {
        let line = sanitize(line.trim_end_matches(['\n', '\r']));
        let content = line.trim_start();
        let indent = line.len() - content.len();
        if let Some(fence) = &mut self.fence {
            if content.starts_with(&fence.marker)
                && content.trim_end().trim_matches(['`', '~']).is_empty()
                && indent < fence.indent + 4
            {
                self.fence = None;
                rows.push(row(content.trim_end(), DIM));
            } else {
                // Code is neither indented nor wrapped, so that the user can copy it as it was written.
                let padding = line.bytes().take(fence.indent).take_while(|&byte| byte == b' ').count();
                rows.push(fence.highlighter.line(&line[padding..]));
            }
        } else if content.starts_with('|') {
            self.table.push(content.to_owned());
        } else if content.contains(" | ") && (!self.table.is_empty() || inline::continuation(&line).is_empty()) {
            // The line may belong to a table without outer bars. If no rule follows it, it is printed as plain text.
            self.table.push(content.to_owned());
        } else {
            self.end_table(width, rows);
            if content.is_empty() {
                self.has_pending_blank = self.has_printed;
            } else if let Some((marker, language)) = line
                .get(inline::continuation(&line).len().max(indent)..)
                .filter(|_| !content.starts_with('>'))
                .and_then(opening_fence)
            {
                let indent = inline::continuation(&line).len().max(indent);
                self.fence = Some(Fence { marker: marker.to_owned(), indent, highlighter: Highlighter::new(language) });
                self.print(vec![row(content, DIM)], rows);
            } else {
                self.print(inline::block(&line, width), rows);
            }
        }
    }

    fn end_table(&mut self, width: usize, rows: &mut Vec<Row>) {
        if !self.table.is_empty() {
            let table = table::render(&std::mem::take(&mut self.table), width);
            self.print(table, rows);
        }
    }

    fn print(&mut self, new: Vec<Row>, rows: &mut Vec<Row>) {
        if self.has_pending_blank {
            rows.push(Row::default());
            self.has_pending_blank = false;
        }
        rows.extend(new);
        self.has_printed = true;
    }
}

fn opening_fence(line: &str) -> Option<(&str, &str)> {
    let mark = line.chars().next().filter(|c| matches!(c, '`' | '~'))?;
    let (marker, info) = line.split_at(line.len() - line.trim_start_matches(mark).len());
    (marker.len() >= 3 && !info.contains('`'))
        .then(|| (marker, info.split([' ', ',', ':']).find(|word| !word.is_empty()).unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: &str = "# 方案\n\n这是**重点：**后面还有`code`和[链接](https://example.com)。\n\n\n1. first item that is long enough to wrap around\n   - nested\n- [x] done\n\n> quoted\n\n---\n| 名字 | size |\n|---|--:|\n| 孔明 | 12 |\n| a `|` b | 3 |\n\n  ```rust\n  fn main() {\n  \tlet x = \"**\";\n\n  }\n  ```\na &#27;[2J <b>tag</b> 2 * 3 * 4";

    fn render(text: &str, chunk: usize, width: usize) -> Vec<Row> {
        let mut markdown = Markdown::default();
        let mut rows = Vec::new();
        for piece in text.chars().collect::<Vec<_>>().chunks(chunk) {
            rows.extend(markdown.push(&piece.iter().collect::<String>(), width));
            assert!(markdown.open_rows(width).len() <= MAX_OPEN_ROWS + 2);
        }
        rows.extend(markdown.finish(width));
        rows
    }

    fn text(rows: &[Row]) -> String {
        rows.iter().map(Row::to_string).collect::<Vec<_>>().join("\n")
    }

    #[test]
    fn it_looks_the_same_wherever_the_chunks_fall() {
        let whole = render(SAMPLE, usize::MAX, 36);
        insta::assert_snapshot!(text(&whole));
        for chunk in 1..12 {
            assert_eq!(render(SAMPLE, chunk, 36), whole);
        }
    }

    #[test]
    fn bold_closes_after_chinese_punctuation() {
        for (source, bold) in [
            ("这是**重点：**后面", "重点："),
            ("有**50%**的", "50%"),
            ("**注意:**后面", "注意:"),
            ("是**\"引\"**后", "\"引\""),
            ("前面**“引号”**后面", "“引号”"),
            ("**注意。**然后", "注意。"),
        ] {
            let spans = render(source, 99, 80).remove(0).spans;
            let bolded: String = spans
                .iter()
                .filter(|span| span.style == crate::hosts::tui::theme::BOLD)
                .map(|span| &*span.content)
                .collect();
            assert_eq!(bolded, bold);
        }
    }

    #[test]
    fn paths_and_arithmetic_keep_their_characters() {
        for source in [
            "__init__.py",
            "src/*.rs, tests/*.rs",
            "2*3*4",
            r"C:\Users\me\.ssh",
            "a | b",
            "2. ```bash\nrm a*b*c # x\n```",
        ] {
            assert_eq!(text(&render(source, 3, 80)), source);
        }
        assert_eq!(text(&render("a | b\n--- | ---\n1 | 2", 3, 80)), "a   b\n──  ──\n1   2");
    }

    #[test]
    fn a_narrow_table_wraps_and_then_becomes_a_list() {
        let table = "| option | meaning |\n|-|-|\n| verbose | shows tool results and token counts |";
        insta::assert_snapshot!([36, 16].map(|width| text(&render(table, 99, width))).join("\n\n"));
    }

    #[test]
    fn random_markup_never_panics_or_loses_words() {
        let mut random = fastrand::Rng::with_seed(11);
        for _ in 0..400 {
            let pieces = [
                "**", "`", "```\n", "\n", "|", "|-|\n", "- ", "1. ", "> ", "# ", "字", "字。", " ", "\t", "\u{3000}",
                "*", "~~",
            ];
            let source: String = (0..random.usize(..80)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let shown = text(&render(&source, random.usize(1..9), random.usize(1..40)));
            assert!(shown.matches('字').count() >= source.matches('字').count(), "{source:?}");
        }
    }

    #[test]
    fn a_tall_line_is_cut_in_the_same_places_and_shown_once() {
        for unit in ["One **bold word**. ", "字，", ">", " ", "> ", "\u{200b}"] {
            let source = format!("{}end", unit.repeat(3000));
            let whole = render(&source, usize::MAX, 20);
            assert!(whole.len() < source.len() / 4 && text(&whole).matches("end").count() <= 1, "{unit:?}");
            for chunk in [1, 7, 500] {
                assert!(render(&source, chunk, 20) == whole, "{unit:?} by {chunk}");
            }
        }
    }

    #[test]
    fn a_list_keeps_a_heading_that_has_no_cell() {
        assert_eq!(text(&render("| a | b |\n|-|-|\n| 1 |", 99, 8)), "- a: 1\n  b:");
    }
}
