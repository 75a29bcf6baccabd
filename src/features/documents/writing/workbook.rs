//! Makes an Excel workbook with a sheet for each table of a Markdown text.

use pulldown_cmark::{Event, Tag, TagEnd};
use rust_xlsxwriter::{ExcelDateTime, Format, FormatBorder, Workbook, Worksheet, XlsxError};

use super::made::Made;
use super::number::{ColumnFormat, number};
use crate::features::support::office_file::mark_as_ours;
use crate::system::text::headline;

const MAX_NAME_CHARACTERS: usize = 27;
/// A formula with one of these can run a program, or send the sheet's data to a server when the file is opened.
const FORBIDDEN: [&str; 9] = ["WEBSERVICE", "HYPERLINK", "IMAGE", "DDE", "RTD", "CALL", "REGISTER", "EXEC", "INDIRECT"];

#[derive(Default)]
struct Cell {
    text: String,
    /// Only code can be a formula, so that a text that was copied from elsewhere never becomes one.
    is_code: bool,
    is_bold: bool,
}

impl Cell {
    fn formula(&self) -> Option<&str> {
        Some(self.text.trim()).filter(|text| self.is_code && text.starts_with('='))
    }
}

#[derive(Default)]
struct Table {
    name: String,
    rows: Vec<Vec<Cell>>,
}

pub fn make(events: &[Event<'_>]) -> Result<Made, String> {
    let (tables, has_prose) = tables(events);
    if tables.is_empty() {
        return Err("it has no table. Write a Markdown table for each sheet, under a heading with its name".to_owned());
    }
    let mut warnings =
        Vec::from_iter(has_prose.then(|| "text outside the tables and headings was left out".to_owned()));
    let (mut book, mut names) = (Workbook::new(), Vec::<String>::new());
    for table in &tables {
        let name = sheet_name(&table.name, &names);
        if name != table.name && !table.name.is_empty() {
            warnings
                .push(format!("the sheet \"{}\" is named \"{name}\", and formulas have to call it that", table.name));
        }
        let sheet = book.add_worksheet().set_name(&name).map_err(|error| format!("{name}: {error}"))?;
        fill(sheet, table, &mut warnings).map_err(|why| format!("{name}: {why}"))?;
        names.push(name);
    }
    let file = book.save_to_buffer().map_err(|error| error.to_string())?;
    Ok(Made { bytes: mark_as_ours(file).map_err(|error| error.to_string())?, warnings })
}

/// Also returns whether there is other text.
fn tables(events: &[Event<'_>]) -> (Vec<Table>, bool) {
    let (mut tables, mut has_prose, mut cell, mut heading) =
        (Vec::<Table>::new(), false, Cell::default(), String::new());
    for event in events {
        match event {
            Event::Start(Tag::Paragraph | Tag::Item | Tag::CodeBlock(_)) => has_prose = true,
            Event::Start(Tag::Heading { .. } | Tag::TableCell) => cell = Cell::default(),
            Event::End(TagEnd::Heading(_)) => heading = cell.text.clone(),
            Event::Start(Tag::Table(_)) => tables.push(Table { name: std::mem::take(&mut heading), rows: Vec::new() }),
            Event::Start(Tag::TableHead | Tag::TableRow) => {
                tables.last_mut().into_iter().for_each(|it| it.rows.push(Vec::new()))
            }
            Event::End(TagEnd::TableCell) => {
                if let Some(row) = tables.last_mut().and_then(|table| table.rows.last_mut()) {
                    row.push(std::mem::take(&mut cell));
                }
            }
            Event::Start(Tag::Strong) => cell.is_bold |= cell.text.is_empty(),
            Event::Start(Tag::Strikethrough) | Event::End(TagEnd::Strikethrough) => cell.text += "~~",
            Event::Code(code) => {
                cell.is_code = cell.text.is_empty();
                cell.text += code;
            }
            Event::InlineHtml(tag) if tag.starts_with("<br") => cell.text.push('\n'),
            Event::Text(text) | Event::InlineHtml(text) => {
                cell.is_code = false;
                cell.text += text;
            }
            _ => {}
        }
    }
    (tables, has_prose)
}

fn sheet_name(wanted: &str, taken: &[String]) -> String {
    let allowed: String = wanted.chars().filter(|c| !"[]:*?/\\'".contains(*c)).take(MAX_NAME_CHARACTERS).collect();
    let stem =
        Some(allowed.trim().to_owned()).filter(|name| !name.is_empty()).unwrap_or(format!("Sheet{}", taken.len() + 1));
    let is_free = |name: &String| !taken.iter().any(|other| other.to_lowercase() == name.to_lowercase());
    crate::system::fs::numbered(&stem).find(is_free).unwrap_or_default()
}

fn fill(sheet: &mut Worksheet, table: &Table, warnings: &mut Vec<String>) -> Result<(), String> {
    // LibreOffice keeps a saved result of 0, and calculates only a formula that has none.
    sheet.set_formula_result_default("");
    let mut column_formats = vec![ColumnFormat::default(); table.rows.first().map_or(0, Vec::len)];
    let mut widths = vec![10; column_formats.len()];
    for (row, cells) in (0..).zip(&table.rows) {
        for (((column, cell), code), width) in (0..=u16::MAX).zip(cells).zip(&mut column_formats).zip(&mut widths) {
            let address = rust_xlsxwriter::utility::row_col_to_cell(row, column);
            if let Some(formula) = cell.formula() {
                check_formula(formula).map_err(|why| format!("the formula in {address} {why}"))?;
            } else {
                *width = unicode_width::UnicodeWidthStr::width(&*cell.text).saturating_add(3).clamp(*width, 60);
            }
            if !cell.is_code && cell.text.starts_with('=') && warnings.len() < 10 {
                warnings.push(format!("{address} is text: {}. Put a formula in backticks", headline(&cell.text, 60)));
            }
            write(sheet, (row, column), cell, code).map_err(|error| format!("{address}: {error}"))?;
        }
    }

    for (column, width) in (0..=u16::MAX).zip(widths) {
        sheet.set_column_width(column, width as f64).map_err(|error| error.to_string())?;
    }
    sheet.set_freeze_panes(1, 0).map(drop).map_err(|error| error.to_string())
}

fn write(
    sheet: &mut Worksheet,
    (row, column): (u32, u16),
    cell: &Cell,
    column_format: &mut ColumnFormat,
) -> Result<(), XlsxError> {
    let mut format = Format::new();
    if row == 0 {
        format = format.set_bold().set_border_bottom(FormatBorder::Thin).set_background_color(0xf2f2f2);
    } else if cell.is_bold {
        format = format.set_bold();
    }

    let text = cell.text.trim();
    let is_value = !cell.is_code && row > 0;
    if cell.formula().is_some() {
        sheet.write_formula_with_format(row, column, text, &format.set_num_format(column_format.for_formula(text)))?;
    } else if is_value && let Some((number, code)) = number(text) {
        column_format.note(&code);
        sheet.write_number_with_format(row, column, number, &format.set_num_format(code))?;
    } else if is_value
        && text.parse::<jiff::civil::Date>().is_ok()
        && let Ok(date) = ExcelDateTime::parse_from_str(text)
    {
        let code = if text.len() > 10 { "yyyy-mm-dd hh:mm" } else { "yyyy-mm-dd" };
        column_format.note(code);
        sheet.write_datetime_with_format(row, column, date, &format.set_num_format(code))?;
    } else {
        let format = if text.contains('\n') || text.len() > 60 { format.set_text_wrap() } else { format };
        sheet.write_string_with_format(row, column, text, &format)?;
    }
    Ok(())
}

/// Excel refuses to open a file with a formula that it cannot parse.
fn check_formula(formula: &str) -> Result<(), String> {
    let code: String = formula.split('"').step_by(2).collect::<String>().to_uppercase();
    if formula.matches('"').count() % 2 == 1
        || code.matches('(').count() != code.matches(')').count()
        || code.trim_end().ends_with(['=', '+', '-', '*', '/', '^', '&', ',', '<', '>', ':']) && !formula.ends_with('"')
    {
        return Err("is incomplete. Close each quote and bracket, and end it with a value".to_owned());
    }
    if code.contains(';') && !code.contains('{') {
        return Err("has a semicolon. Put commas between arguments".to_owned());
    }
    if code.contains(['（', '）', '，', '：', '“', '”']) {
        return Err("has full-width punctuation. Use ( ) , : and \"".to_owned());
    }
    let mut functions = code
        .split_inclusive('(')
        .filter_map(|it| it.strip_suffix('(')?.trim_end().rsplit(|c: char| !c.is_alphanumeric()).next());
    if code.contains(['|', '[', '\\']) || code.contains("://") || functions.any(|name| FORBIDDEN.contains(&name)) {
        return Err("reaches outside the workbook, which is not allowed. Write its value instead".to_owned());
    }
    Ok(())
}
