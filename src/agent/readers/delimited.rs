//! Reads CSV and TSV as a Markdown table. Values stay as they are written; only the separator has to be found.

use std::collections::HashMap;

use super::table::Table;
use super::{Fault, Reading};
use crate::system::text::clip;

/// The last one wins a tie, so the likeliest is last. Commas also occur in prose and in numbers, so they come early.
const SEPARATORS: [u8; 4] = [b'|', b',', b';', b'\t'];

pub fn read(text: &str) -> Result<Reading, Fault> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let text = strip_code_fence(text.trim_start_matches('\n').trim_end());
    let (separator, text) = declared_separator(text).unwrap_or_else(|| (guess_separator(text), text));
    let (text, open_quote) = strip_padding(text, separator);

    let mut table = Table::default();
    for (row, record) in records(&text, separator, open_quote.is_none()).enumerate() {
        for (column, cell) in record.iter().enumerate() {
            table.set(row, column, cell);
        }
    }

    let warning =
        open_quote.map(|line| format!("[The quote on line {line} is never closed, so quotes are read as text.]\n\n"));
    Ok(Reading::whole(&(warning.unwrap_or_default() + &table.with_titles())))
}

/// Excel lets a first line such as `sep=;` name the separator. Returns it with the text after that line.
fn declared_separator(text: &str) -> Option<(u8, &str)> {
    let (first, rest) = text.split_once('\n')?;
    match first.trim_matches(['"', ' ']).to_ascii_lowercase().strip_prefix("sep=")?.as_bytes() {
        [separator] => Some((*separator, rest)),
        _ => None,
    }
}

fn guess_separator(text: &str) -> u8 {
    let sample = clip(text, 64 << 10);
    SEPARATORS.into_iter().max_by_key(|separator| separator_score(sample, *separator)).unwrap_or(b',')
}

/// A table that was copied from a chat often still has its code fence.
fn strip_code_fence(text: &str) -> &str {
    let inside = text.strip_prefix("```").and_then(|rest| rest.split_once('\n')?.1.strip_suffix("```"));
    inside.unwrap_or(text)
}

fn records(text: &str, separator: u8, quoting: bool) -> impl Iterator<Item = csv::StringRecord> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true).quoting(quoting);
    builder.from_reader(text.as_bytes()).into_records().flatten()
}

/// Scores a separator by how many rows have the most common width, counting only widths above one cell.
fn separator_score(sample: &str, separator: u8) -> usize {
    let mut widths = HashMap::<usize, usize>::new();
    for record in records(&strip_padding(sample, separator).0, separator, true).take(200) {
        let cells: Vec<&str> = record.iter().collect();
        let is_digit = |c: char| c.is_ascii_digit();
        let has_decimal_commas = separator == b','
            && record.as_slice().contains([';', '\t'])
            && cells.windows(2).all(|pair| pair[0].ends_with(is_digit) && pair[1].starts_with(is_digit));
        *widths.entry(if has_decimal_commas { 1 } else { cells.len() }).or_default() += 1;
    }
    let rows = widths.iter().filter(|(width, _)| **width > 1).map(|(_, rows)| *rows).max().unwrap_or(0);

    if separator == b',' {
        // The comma wins if no separator splits any row.
        if rows == 0 { 1 } else { rows * 2 }
    } else if rows * 4 >= widths.values().sum() {
        rows * 2
    } else {
        // A separator that fits under a quarter of the rows is probably part of the text.
        0
    }
}

/// Drops the spaces before each cell, because the CSV parser ignores a quote that follows them. Also returns the line
/// of a quote that is never closed, which would make the rest of the file one cell.
fn strip_padding(text: &str, separator: u8) -> (String, Option<usize>) {
    let mut kept = String::with_capacity(text.len());
    let mut line = 1;
    let mut opened = None;
    let mut at_start = true;
    let mut just_closed = false;
    for c in text.chars().filter(|c| *c != '\0') {
        if c == ' ' && at_start {
            continue;
        }
        let was_open = opened.is_some();
        if c == '"' {
            opened = (!was_open && (at_start || just_closed)).then_some(line);
        }
        just_closed = was_open && opened.is_none();
        at_start = opened.is_none() && (c == '\n' || c == char::from(separator));
        line += usize::from(c == '\n');
        kept.push(c);
    }
    (kept, opened)
}
