//! CSV and TSV. Values stay as they are written; only the separator has to be found.

use std::collections::HashMap;

use super::table::Table;
use super::{Fault, Reading};
use crate::system::text::clip;

/// The likeliest last, since it wins a tie. Commas are also in prose and in numbers, so they come early.
const SEPARATORS: [u8; 4] = [b'|', b',', b';', b'\t'];

pub fn read(text: &str) -> Result<Reading, Fault> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let text = unfenced(text.trim_start_matches('\n').trim_end());
    let hinted = text.split_once('\n').and_then(|(first, rest)| {
        match first.trim_matches(['"', ' ']).to_ascii_lowercase().strip_prefix("sep=")?.as_bytes() {
            [separator] => Some((*separator, rest)),
            _ => None,
        }
    });
    let best = || SEPARATORS.into_iter().max_by_key(|separator| regularity(clip(text, 64 << 10), *separator));
    let (separator, text) = hinted.unwrap_or_else(|| (best().unwrap_or(b','), text));
    let (text, open_quote) = unpadded(text, separator);
    let mut table = Table::default();
    for (row, record) in records(&text, separator, open_quote.is_none()).enumerate() {
        record.iter().enumerate().for_each(|(column, cell)| table.set(row, column, cell));
    }
    let warning =
        open_quote.map(|line| format!("[The quote on line {line} is never closed, so quotes are read as text.]\n\n"));
    Ok(Reading::whole(&(warning.unwrap_or_default() + &table.with_titles())))
}

/// A table that was copied from a chat brings its code fence along.
fn unfenced(text: &str) -> &str {
    let inside = text.strip_prefix("```").and_then(|rest| rest.split_once('\n')?.1.strip_suffix("```"));
    inside.unwrap_or(text)
}

fn records(text: &str, separator: u8, quoting: bool) -> impl Iterator<Item = csv::StringRecord> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true).quoting(quoting);
    builder.from_reader(text.as_bytes()).into_records().flatten()
}

/// How many rows have the commonest width, if that is more than one cell and they are not a few among many.
fn regularity(sample: &str, separator: u8) -> usize {
    let mut widths = HashMap::<usize, usize>::new();
    for record in records(&unpadded(sample, separator).0, separator, true).take(200) {
        *widths.entry(record.len()).or_default() += 1;
    }
    let rows = widths.iter().filter(|(width, _)| **width > 1).map(|(_, rows)| *rows).max().unwrap_or(0);
    if separator == b',' {
        rows.max(1) * 2 - usize::from(rows == 0)
    } else if rows * 4 >= widths.values().sum() {
        rows * 2
    } else {
        0
    }
}

/// Drops the spaces before a cell, after which a quote would not count. Also finds the line of a quote
/// that is never closed, which would swallow the rest of the file.
fn unpadded(text: &str, separator: u8) -> (String, Option<usize>) {
    let (mut kept, mut line, mut opened) = (String::with_capacity(text.len()), 1, None);
    let (mut at_start, mut just_closed) = (true, false);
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
