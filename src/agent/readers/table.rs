//! Builds a Markdown table from cells. They are stored sparsely, since a sheet may have one cell in its far corner.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use super::reading::{join, plain, tidy};

const MERGED: &str = "[merged with above]";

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

    pub fn get(&self, row: usize, column: usize) -> Option<&str> {
        self.rows.get(&row)?.get(&column).map(String::as_str)
    }

    /// Each cell that holds text in these rows and columns, as its row, its column and that text.
    pub fn cells_mut(
        &mut self,
        rows: RangeInclusive<usize>,
        columns: RangeInclusive<usize>,
    ) -> impl Iterator<Item = (usize, usize, &mut String)> {
        let rows = self.rows.range_mut(rows.start()..).take_while(move |(row, _)| rows.contains(row));
        let cells = rows.flat_map(|(row, cells)| cells.iter_mut().map(|(column, text)| (*row, *column, text)));
        cells.filter(move |(_, column, _)| columns.contains(column))
    }

    /// Repeats a label or a date that spans rows, so that each row can be read alone. Any other text with a digit may
    /// be an amount, which would be counted twice, so the rows below it only say that they are merged.
    pub fn merge_down(&mut self, row: usize, column: usize, last_row: usize) {
        let Some(text) = self.get(row, column).filter(|_| last_row > row) else { return };
        let is_label =
            !text.contains(char::is_numeric) || text.parse::<jiff::civil::Date>().is_ok() && text.contains('-');
        let below = if is_label { text } else { MERGED }.to_owned();
        for (_, cells) in self.rows.range_mut(row + 1..=last_row) {
            cells.entry(column).or_insert_with(|| below.clone());
        }
    }

    fn columns(&self) -> BTreeSet<usize> {
        self.rows.values().flat_map(|cells| cells.keys().copied()).collect()
    }

    /// Empty rows and columns are left out, and the first row is the header.
    pub fn markdown(&self) -> String {
        let columns = self.columns();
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

    /// Puts each column's name into the header, and each row's name into column 0, which must be empty.
    pub fn add_addresses(&mut self, row_name: impl Fn(usize) -> String, column_name: impl Fn(usize) -> String) {
        let columns = self.columns();
        for (index, (row, cells)) in self.rows.iter_mut().enumerate() {
            if index == 0 {
                for column in &columns {
                    let cell = cells.entry(*column).or_default();
                    *cell = format!("{}: {cell}", column_name(*column)).trim_end().to_owned();
                }
            }
            cells.insert(0, if index == 0 { format!("row {}", row_name(*row)) } else { row_name(*row) });
        }
    }

    /// Removes the rows of one cell above the header, and returns the row, column and text of each.
    pub fn take_titles(&mut self) -> Vec<(usize, usize, String)> {
        let header = self.rows.iter().find(|(_, cells)| cells.len() > 1).map_or(0, |(row, _)| *row);
        let width = self.rows.get(&header).map_or(0, BTreeMap::len);
        let left = self.rows.get(&header).and_then(|cells| cells.keys().next().copied()).unwrap_or(0);

        let mut titles = Vec::new();
        while let Some(first) = self.rows.first_entry().filter(|first| *first.key() < header && titles.len() < 20) {
            // Above two columns, a lone cell on the right names its column.
            if width == 2 && first.get().keys().all(|column| *column > left) {
                break;
            }
            let (row, cells) = first.remove_entry();
            titles.extend(cells.into_iter().map(|(column, title)| (row, column, title.replace("\\|", "|"))));
        }
        titles
    }

    /// Like [`Self::markdown`], but rows of one cell above the header become paragraphs above the table.
    pub fn with_titles(mut self) -> String {
        let titles = self.take_titles();
        join(titles.iter().map(|(.., title)| plain(title)).chain([self.markdown()]))
    }
}
