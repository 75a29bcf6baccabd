//! Collects one page of a list of results, and tells the model how to get the next page.

use super::positive;
use crate::system::text::clip;

pub struct Page {
    text: String,
    /// The number of the first line wanted, from 1.
    first: usize,
    /// How many lines have been skipped or added so far.
    seen: usize,
    max_lines: usize,
    max_bytes: usize,
    is_cut: bool,
    /// The heading under which the last line stands.
    heading: Option<String>,
}

impl Page {
    pub fn new(offset: Option<i64>, limit: Option<i64>, max_lines: usize, max_bytes: usize) -> Self {
        let max_lines = positive(limit).unwrap_or(max_lines).min(max_lines);
        Self {
            text: String::new(),
            first: positive(offset).unwrap_or(1),
            seen: 0,
            max_lines,
            max_bytes,
            is_cut: false,
            heading: None,
        }
    }

    /// Offers the next line, and returns whether the page has room for more.
    pub fn push(&mut self, line: &str) -> bool {
        self.push_under(None, line)
    }

    /// The same for a line of a group. The heading comes before the group's first line on the page, and is not counted.
    pub fn push_under(&mut self, heading: Option<&str>, line: &str) -> bool {
        if self.seen + 1 >= self.first {
            let new_heading = heading.filter(|_| heading != self.heading.as_deref());
            let gap = if self.text.is_empty() { "" } else { "\n" };
            let line = &new_heading.map_or(line.to_owned(), |heading| format!("{gap}{heading}\n{line}"));
            let is_full = self.seen + 1 - self.first >= self.max_lines || self.text.len() + line.len() > self.max_bytes;
            self.is_cut |= is_full && !self.text.is_empty();
            if self.is_cut {
                return false;
            }
            self.text.push_str(clip(line, self.max_bytes));
            self.text.push('\n');
            self.heading = heading.map(str::to_owned);
        }
        self.seen += 1;
        true
    }

    pub fn finish(self, when_empty: &str) -> String {
        match self.seen {
            0 => when_empty.to_owned(),
            seen if self.text.is_empty() => format!("There are only {seen} results; the offset is past them."),
            seen if self.is_cut => format!(
                "{}[Results {} to {seen}. There are more: narrow the request, or use offset={}.]",
                self.text,
                self.first,
                seen + 1
            ),
            _ => self.text.trim_end().to_owned(),
        }
    }
}
