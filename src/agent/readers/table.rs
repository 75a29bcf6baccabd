//! Builds a Markdown table from cells. They are stored sparsely, since a sheet may have one cell in its far corner.

use std::collections::{BTreeMap, BTreeSet};

use super::reading::{join, plain, tidy};

#[derive(Default)]
pub struct Table {
    rows: BTreeMap<usize, BTreeMap<usize, String>>,
}

impl Table {
    pub fn set(&mut self, row: usize, column: usize, text: &str) {
        let text = text.trim();
        let is_simple = !text.contains(|c: char| c.is_control() || c == '|' || c == '\u{200b}' || c == '\u{feff}');
        let text = if is_simple {
            text.to_owned()
        } else {
            let tidied = tidy(text).replace('\t', " ").replace('|', "\\|");
            tidied.lines().map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>().join("<br>")
        };
        if !text.is_empty() {
            self.rows.entry(row).or_default().insert(column, text);
        }
    }

    /// Repeats a label or a date that spans rows, so that each row can be read alone. An amount is not repeated,
    /// because it would be counted twice.
    pub fn merge_down(&mut self, row: usize, column: usize, last_row: usize) {
        let Some(text) = self.rows.get(&row).and_then(|cells| cells.get(&column)).cloned() else { return };
        if last_row > row && (text.contains(char::is_alphabetic) || text.matches('-').count() == 2) {
            for (_, cells) in self.rows.range_mut(row + 1..=last_row) {
                cells.entry(column).or_insert_with(|| text.clone());
            }
        }
    }

    /// Empty rows and columns are left out, and the first row is the header.
    pub fn markdown(&self) -> String {
        let columns: BTreeSet<usize> = self.rows.values().flat_map(|cells| cells.keys().copied()).collect();
        let mut text = String::new();
        for (index, cells) in self.rows.values().enumerate() {
            for column in &columns {
                text.push('|');
                text.push(' ');
                if let Some(cell) = cells.get(column) {
                    text.push_str(cell);
                    text.push(' ');
                }
            }
            text += "|\n";
            if index == 0 {
                text.extend(["|---".repeat(columns.len()), "|\n".to_owned()]);
            }
        }
        text.pop();
        text
    }

    /// Like [`Self::markdown`], but rows of one cell above the header become paragraphs above the table.
    pub fn with_titles(mut self) -> String {
        let header = self.rows.iter().find(|(_, cells)| cells.len() > 1).map_or(0, |(row, _)| *row);
        let width = self.rows.get(&header).map_or(0, BTreeMap::len);
        let left = self.rows.get(&header).and_then(|cells| cells.keys().next().copied()).unwrap_or(0);

        let mut blocks = Vec::new();
        while let Some(first) = self.rows.first_entry().filter(|first| *first.key() < header && blocks.len() < 20) {
            // Above two columns, a lone cell on the right names its column.
            if width == 2 && first.get().keys().all(|column| *column > left) {
                break;
            }
            blocks.extend(first.remove().values().map(|title| plain(&title.replace("\\|", "|"))));
        }
        join(blocks.into_iter().chain([self.markdown()]))
    }
}
