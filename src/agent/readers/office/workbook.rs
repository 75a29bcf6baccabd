//! An Excel workbook: a table for each sheet.

use super::number_format::Format;
use super::package::Package;
use super::xml::Element;
use super::{Fault, Reading};
use crate::agent::readers::Section;
use crate::agent::readers::reading::join;
use crate::agent::readers::table::Table;

pub fn read(package: &mut Package, part: &str, root: &Element) -> Result<Reading, Fault> {
    let links = package.links(part)?;
    let mut strings = Vec::new();
    if let Some(part) = links.of_kind("sharedStrings").find(|part| package.has(part)) {
        package.stream(part, &mut |item| (item.name == "si").then(|| strings.push(string(item))).is_some())?;
    }
    let is_1904 = matches!(root.at("workbookPr").and_then(|it| it.attribute("date1904")), Some("1" | "true"));
    let book = Workbook { strings, formats: Format::all(&package.optional(links.of_kind("styles").next())?, is_1904) };
    let mut sections = Vec::new();
    for sheet in root.at("sheets").iter().flat_map(|sheets| sheets.named("sheet")) {
        // An old macro sheet has no XML part to read.
        let Some(part) = links.target(sheet.link()) else { continue };
        let is_hidden = matches!(sheet.attribute("state"), Some("hidden" | "veryHidden"));
        let blocks =
            is_hidden.then(|| "[This sheet is hidden.]".to_owned()).into_iter().chain(book.sheet(package, part)?);
        sections
            .push(Section::new(Some(format!("sheet {}", sheet.attribute("name").unwrap_or_default())), &join(blocks)));
    }
    Ok(sections.into())
}

struct Workbook {
    strings: Vec<String>,
    formats: Vec<Format>,
}

impl Workbook {
    fn sheet(&self, package: &mut Package, part: &str) -> Result<Vec<String>, Fault> {
        let (mut table, mut row) = (Table::default(), 0);
        // The sheet is read row by row, since its whole tree would be many times the size of its text.
        let rest = package.stream(part, &mut |cells| {
            if cells.name != "row" {
                return false;
            }
            row = cells.number::<u32>("r").map_or(row + 1, |number| number as usize);
            let mut column = 0;
            for cell in cells.named("c") {
                column = cell.attribute("r").and_then(position).map_or(column + 1, |(_, column)| column);
                table.set(row, column, &self.cell(cell));
            }
            true
        })?;
        for merge in rest.all("mergeCell") {
            let corners = merge.attribute("ref").and_then(|range| range.split_once(':'));
            if let Some(((row, column), (last_row, _))) = corners.and_then(|(a, b)| position(a).zip(position(b))) {
                table.merge_down(row, column, last_row);
            }
        }
        let comments = package.links(part)?.of_kind("comments").next().map(str::to_owned);
        let comments = package.optional(comments.as_deref())?;
        let comments = comments.all("comment").into_iter().filter_map(|comment| {
            let text = crate::system::text::headline(&string(comment.at("text")?), 2000);
            Some(format!("[comment on {}: {text}]", comment.attribute("ref")?))
        });
        Ok([table.with_titles()].into_iter().chain(comments).collect())
    }

    fn cell(&self, cell: &Element) -> String {
        let value = cell.at("v").map(Element::all_text).unwrap_or_default();
        match (cell.attribute("t"), value.trim()) {
            (Some("inlineStr"), _) => cell.at("is").map_or(value, string),
            (Some("str"), _) if cell.at("v").is_some() => value,
            // A generated file may hold a formula with no computed value, so the formula itself is shown.
            (_, "") => cell.at("f").map(|formula| format!("={}", formula.all_text())).unwrap_or_default(),
            (Some("s"), index) => {
                index.parse().ok().and_then(|it: usize| self.strings.get(it).cloned()).unwrap_or_default()
            }
            (Some("b"), truth) => if matches!(truth, "1" | "true") { "TRUE" } else { "FALSE" }.to_owned(),
            (Some("d"), stamp) => stamp.trim_end_matches('Z').trim_end_matches("T00:00:00").replace('T', " "),
            (_, number) => match number.parse::<f64>().ok().filter(|number| number.is_finite()) {
                Some(number) => {
                    self.formats.get(cell.number("s").unwrap_or(0_usize)).unwrap_or(&Format::General).show(number)
                }
                None => value,
            },
        }
    }
}

/// The text of a string and its runs, without the phonetic guides that Japanese Excel adds.
fn string(item: &Element) -> String {
    let runs = item.named("t").chain(item.named("r").flat_map(|run| run.named("t")));
    let text: String = runs.map(Element::all_text).collect();
    // `_x000D_` stands for a character that XML cannot hold.
    let mut pieces = text.split("_x");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| {
        let code = piece.get(..5).and_then(|code| u32::from_str_radix(code.strip_suffix('_')?, 16).ok());
        match code.and_then(char::from_u32) {
            Some(c) => format!("{text}{c}{}", &piece[5..]),
            None => text + "_x" + piece,
        }
    })
}

/// The row and column of a reference such as `AB12`.
fn position(reference: &str) -> Option<(usize, usize)> {
    let (letters, digits) =
        reference.split_at(reference.find(|c: char| !c.is_ascii_alphabetic()).filter(|at| *at <= 3)?);
    let column =
        letters.bytes().fold(0, |column, letter| column * 26 + usize::from(letter.to_ascii_uppercase() - b'A') + 1);
    Some((digits.parse::<u32>().ok()? as usize, column))
}
