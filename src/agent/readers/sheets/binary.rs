//! Excel's two binary formats, `.xls` and `.xlsb`. calamine reads the values and formulas, and `records` the rest.

use std::io::Cursor;

use calamine::{Data, Dimensions, Range, Reader, SheetType, SheetVisible, Xls, XlsError, Xlsb};

use super::records::{self, Appearance, SheetAppearance};
use super::{Format, Formula, Sheet};
use crate::agent::readers::{Fault, Package, Reading};

type Source<'a> = Cursor<&'a [u8]>;

/// `stream` is the file's stream `Workbook`.
pub fn read_xls(file: &[u8], stream: &[u8], shows_formulas: bool) -> Result<Reading, Fault> {
    let mut book = Xls::new(Cursor::new(file)).map_err(|error| match error {
        XlsError::Password => Fault::Encrypted,
        error => Fault::broken(error),
    })?;
    let appearance = records::of_xls(stream, book.has_1904_epoch());
    read(&mut book, appearance, shows_formulas, |book, name| book.merge_cells_by_sheet_name(name).ok())
}

pub fn read_xlsb(file: &[u8], package: &mut Package, part: &str, shows_formulas: bool) -> Result<Reading, Fault> {
    // This goes first, because it holds the parts to the limit on unpacking.
    let parts = records::XlsbParts::unpack(package, part)?;
    let mut book = Xlsb::new(Cursor::new(file)).map_err(Fault::broken)?;
    let appearance = parts.appearance(book.has_1904_epoch());
    read(&mut book, appearance, shows_formulas, |book, name| book.merge_cells_by_sheet_name(name).ok())
}

fn read<'a, Book: Reader<Source<'a>, Error: std::fmt::Display>>(
    book: &mut Book,
    Appearance { formats, mut sheets }: Appearance,
    shows_formulas: bool,
    merges_of: fn(&mut Book, &str) -> Option<Vec<Dimensions>>,
) -> Result<Reading, Fault> {
    let mut sections = Vec::new();
    for (index, about) in book.sheets_metadata().to_vec().into_iter().enumerate() {
        let SheetAppearance { styles, hidden_rows, hidden_columns } = sheets.remove(&index).unwrap_or_default();
        let mut sheet = Sheet::new(shows_formulas);
        sheet.is_hidden = about.visible != SheetVisible::Visible;
        sheet.hidden_rows = hidden_rows;
        sheet.hidden_columns = hidden_columns;

        if about.typ == SheetType::ChartSheet {
            sheet.notes.push("[chart that could not be read]".to_owned());
        } else if about.typ != SheetType::Vba {
            let values = book.worksheet_range(&about.name).map_err(Fault::broken)?;
            let formulas = book.worksheet_formula(&about.name).unwrap_or_default();
            for (at, value) in cells(&values) {
                let format = styles.get(&at).and_then(|style| formats.get(*style));
                let text = formulas.get_value(at).filter(|text| !text.is_empty());
                let formula = text.map(|text| Formula { text, is_calculated: true });
                sheet.set(from_one(at), &show(value, format.unwrap_or(&Format::General)), formula);
            }
            let merges = merges_of(book, &about.name).unwrap_or_default();
            sheet.merges = merges.iter().map(|range| (from_one(range.start), from_one(range.end))).collect();
        }
        sections.push(sheet.into_section(&about.name));
    }
    Ok(sections.into())
}

fn cells(values: &Range<Data>) -> impl Iterator<Item = ((u32, u32), &Data)> {
    let (top, left) = values.start().unwrap_or_default();
    values.used_cells().map(move |(row, column, value)| ((top + row as u32, left + column as u32), value))
}

fn from_one((row, column): (u32, u32)) -> (usize, usize) {
    (row as usize + 1, column as usize + 1)
}

fn show(value: &Data, format: &Format) -> String {
    match value {
        Data::Int(number) => format.show(*number as f64),
        Data::Float(number) => format.show(*number),
        Data::DateTime(moment) => format.show(moment.as_f64()),
        Data::Bool(truth) => truth.to_string().to_uppercase(),
        other => other.to_string(),
    }
}
