//! One sheet of a workbook, as a table with the addresses of its cells. Rows and columns count from 1.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use crate::agent::readers::Section;
use crate::agent::readers::reading::join;
use crate::agent::readers::table::Table;

/// A row and a column.
pub type Position = (usize, usize);

#[derive(Default)]
pub struct Sheet {
    table: Table,
    shows_formulas: bool,
    pub is_hidden: bool,
    pub hidden_rows: HashSet<usize>,
    pub hidden_columns: Vec<RangeInclusive<usize>>,
    /// The first and the last cell of each merged range.
    pub merges: Vec<(Position, Position)>,
    /// Comments, charts and the like, which follow the table.
    pub notes: Vec<String>,
}

/// A cell's formula, without its `=`.
pub struct Formula<'a> {
    pub text: &'a str,
    /// Programs that generate workbooks save no result, or a 0 in its place.
    pub is_calculated: bool,
}

impl Sheet {
    pub fn new(shows_formulas: bool) -> Self {
        Self { shows_formulas, ..Self::default() }
    }

    pub fn set(&mut self, (row, column): Position, value: &str, formula: Option<Formula<'_>>) {
        match formula {
            Some(Formula { text, is_calculated: false }) => {
                self.table.set(row, column, &format!("[not calculated: ={text}]"))
            }
            Some(Formula { text, .. }) if self.shows_formulas => {
                self.table.set(row, column, &format!("{value} [={text}]"))
            }
            _ => self.table.set(row, column, value),
        }
    }

    pub fn into_section(mut self, name: &str) -> Section {
        let mut titles = self.table.take_titles();
        for (first, last) in std::mem::take(&mut self.merges) {
            self.merge(first, last);
        }

        let mark = |is_hidden: bool| if is_hidden { " [hidden]" } else { "" };
        let is_column_hidden = |column| self.hidden_columns.iter().any(|hidden| hidden.contains(&column));
        self.table.add_addresses(
            |row| format!("{row}{}", mark(self.hidden_rows.contains(&row))),
            |column| column_name(column) + mark(is_column_hidden(column)),
        );
        let titles = titles.drain(..).map(|(row, column, title)| {
            let hidden = mark(self.hidden_rows.contains(&row) || is_column_hidden(column));
            format!("{}{hidden}: {title}", address((row, column)))
        });

        let mut blocks = Vec::from_iter(self.is_hidden.then(|| "[This sheet is hidden.]".to_owned()));
        blocks.extend(titles.chain([self.table.markdown()]).chain(self.notes));
        Section::new(Some(format!("sheet {name}")), &join(blocks))
    }

    /// Some programs keep values in the cells that a merge covers. A copy of the visible value is not shown again.
    fn merge(&mut self, first: Position, last: Position) {
        let visible = self.table.get(first.0, first.1).unwrap_or_default().to_owned();
        for (row, column, text) in self.table.cells_mut(first.0..=last.0, first.1..=last.1) {
            if (row, column) == first {
                continue;
            }
            *text =
                if *text == visible { format!("[merged with {}]", address(first)) } else { format!("{text} [hidden]") };
        }
        self.table.merge_down(first.0, first.1, last.0);
        if last.1 > first.1 {
            for (.., text) in self.table.cells_mut(first.0..=first.0, first.1..=first.1) {
                *text += &format!(" [merged {}:{}]", address(first), address(last));
            }
        }
    }
}

fn column_name(mut column: usize) -> String {
    let mut name = String::new();
    while let Some(index) = column.checked_sub(1) {
        name.insert(0, char::from(b'A' + (index % 26) as u8));
        column = index / 26;
    }
    name
}

fn address((row, column): Position) -> String {
    format!("{}{row}", column_name(column))
}

/// The row and column of an address such as `AB12`.
pub fn position(address: &str) -> Option<Position> {
    let digits_start = address.find(|c: char| !c.is_ascii_alphabetic()).filter(|at| (1..=3).contains(at))?;
    let (letters, digits) = address.split_at(digits_start);
    let column =
        letters.bytes().fold(0, |column, letter| column * 26 + usize::from(letter.to_ascii_uppercase() - b'A') + 1);
    Some((digits.parse::<u32>().ok()? as usize, column))
}
