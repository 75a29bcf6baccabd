//! An Excel workbook in XML: a table for each sheet.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use super::drawing::Drawings;
use super::package::Package;
use super::xml::Element;
use super::{Fault, Reading};
use crate::agent::readers::rich_text::{Marks, RichText, Script};
use crate::agent::readers::sheets::{Format, Formula, Sheet, position};
use crate::agent::readers::symbols;
use crate::system::text::headline;

pub fn read(package: &mut Package, part: &str, root: &Element, shows_formulas: bool) -> Result<Reading, Fault> {
    let links = package.links(part)?;
    let find = |kind, usual| links.of_kind(kind).chain([usual]).find(|part| package.has(part));
    let (strings_part, styles_part) = (find("sharedStrings", "xl/sharedStrings.xml"), find("styles", "xl/styles.xml"));
    let mut strings = Vec::new();
    if let Some(part) = strings_part {
        package.stream(part, &mut |item| (item.name == "si").then(|| strings.push(string(item))).is_some())?;
    }
    let is_1904 = root.at("workbookPr").is_some_and(|it| it.is_set("date1904"));
    let book = Workbook {
        strings,
        styles: Style::all(&package.optional(styles_part)?, is_1904),
        asks_for_calculation: root.at("calcPr").is_some_and(|it| it.is_set("fullCalcOnLoad")),
        shows_formulas,
    };

    let mut sections = Vec::new();
    for about in root.at("sheets").iter().flat_map(|sheets| sheets.named("sheet")) {
        // An old macro sheet has no XML part to read.
        let Some(part) = links.target(about.link()) else { continue };
        let mut sheet = book.sheet(package, part)?;
        sheet.is_hidden = matches!(about.attribute("state"), Some("hidden" | "veryHidden"));
        sheet.notes = notes(package, part)?;
        sections.push(sheet.into_section(about.attribute("name").unwrap_or_default()));
    }
    Ok(sections.into())
}

struct Style {
    format: Format,
    font: String,
    marks: Marks,
}

impl Style {
    const PLAIN: &Self = &Self {
        format: Format::General,
        font: String::new(),
        marks: Marks { script: Script::Normal, is_struck: false },
    };

    fn all(styles: &Element, is_1904: bool) -> Vec<Self> {
        let list = |name| styles.at(name).map_or(Vec::new(), |list| list.elements().collect());
        let codes: HashMap<u32, &str> = list("numFmts")
            .iter()
            .filter_map(|it| Some((it.number("numFmtId")?, it.attribute("formatCode")?)))
            .collect();
        let fonts = list("fonts");
        let style = |style: &Element| {
            let id = style.number("numFmtId").unwrap_or(0);
            let font = fonts.get(style.number("fontId").unwrap_or(0_usize));
            Self {
                format: Format::with_id(id, codes.get(&id).copied(), is_1904),
                font: font.and_then(|font| font.value("name")).unwrap_or_default().to_owned(),
                marks: font.map(|font| marks(font)).unwrap_or_default(),
            }
        };
        list("cellXfs").into_iter().map(style).collect()
    }
}

fn marks(font: &Element) -> Marks {
    Marks {
        script: Script::named(font.value("vertAlign").unwrap_or_default()),
        is_struck: font.flag("strike") == Some(true),
    }
}

struct Workbook {
    strings: Vec<String>,
    styles: Vec<Style>,
    /// A program that cannot calculate formulas saves 0 for each, and asks Excel to calculate when it opens the file.
    asks_for_calculation: bool,
    shows_formulas: bool,
}

/// The formulas that several cells share, by their id. Each has the position of the cell for which it is written.
type SharedFormulas = HashMap<u32, ((u32, u32), String)>;

impl Workbook {
    fn sheet(&self, package: &mut Package, part: &str) -> Result<Sheet, Fault> {
        let (mut sheet, mut row, mut shared) = (Sheet::new(self.shows_formulas), 0, SharedFormulas::new());
        // An array formula is stored only in the first of its cells.
        let mut uncalculated_arrays = Vec::<(RangeInclusive<usize>, RangeInclusive<usize>, String)>::new();
        // The sheet is read row by row, since its whole tree would be many times the size of its text.
        let rest = package.stream(part, &mut |cells| {
            if cells.name != "row" {
                return false;
            }
            row = cells.number::<u32>("r").map_or(row + 1, |number| number as usize);
            sheet.hidden_rows.extend((cells.is_set("hidden") || cells.number("ht") == Some(0.0)).then_some(row));
            uncalculated_arrays.retain(|(rows, ..)| *rows.end() >= row);
            let mut column = 0;
            for cell in cells.named("c") {
                column = cell.attribute("r").and_then(position).map_or(column + 1, |(_, column)| column);
                let text = cell.at("f").map(|formula| formula_text(formula, (row as u32, column as u32), &mut shared));
                let array = cell.at("f").filter(|it| it.attribute("t") == Some("array") && !self.is_calculated(cell));
                if let Some((last, text)) =
                    array.and_then(|it| position(it.attribute("ref")?.split_once(':')?.1)).zip(text.clone())
                {
                    uncalculated_arrays.push((row..=last.0, column..=last.1, text));
                }
                let array = uncalculated_arrays
                    .iter()
                    .find(|(rows, columns, _)| rows.contains(&row) && columns.contains(&column));
                let text = text.as_ref().or(array.map(|(.., text)| text));
                let formula = text.map(|text| Formula { text, is_calculated: self.is_calculated(cell) });
                sheet.set((row, column), &self.value(cell), formula);
            }
            true
        })?;

        let hidden = rest.all("col").into_iter().filter(|it| it.is_set("hidden") || it.number("width") == Some(0.0));
        sheet.hidden_columns = hidden.filter_map(|it| Some(it.number("min")?..=it.number("max")?)).collect();
        let corners = rest.all("mergeCell").into_iter().filter_map(|merge| merge.attribute("ref")?.split_once(':'));
        sheet.merges = corners.filter_map(|(first, last)| position(first).zip(position(last))).collect();
        Ok(sheet)
    }

    fn is_calculated(&self, cell: &Element) -> bool {
        match cell.at("v").map(Element::all_text).as_deref().map(str::trim) {
            None => cell.at("is").is_some(),
            Some("") => cell.attribute("t") == Some("str") && !self.asks_for_calculation,
            Some(value) => value != "0" || !self.asks_for_calculation,
        }
    }

    fn value(&self, cell: &Element) -> String {
        let style = self.styles.get(cell.number("s").unwrap_or(0_usize)).unwrap_or(Style::PLAIN);
        let value = cell.at("v").map(Element::all_text).unwrap_or_default();
        let text = match (cell.attribute("t"), value.trim()) {
            (Some("inlineStr"), _) => cell.at("is").map_or(value, string),
            (Some("str"), _) | (_, "") => unescape(&value),
            (Some("s"), index) => match index.parse().ok().and_then(|it: usize| self.strings.get(it)) {
                Some(text) => text.clone(),
                None => "[text that could not be read]".to_owned(),
            },
            (Some("b"), truth) => if matches!(truth, "1" | "true") { "TRUE" } else { "FALSE" }.to_owned(),
            (Some("d"), stamp) => stamp.trim_end_matches('Z').trim_end_matches("T00:00:00").replace('T', " "),
            // A cell that holds a picture has an error as its value, for programs that do not know of such cells.
            (Some("e"), _) if cell.attribute("vm").is_some() => format!("{value} [picture or linked data]"),
            (_, number) => {
                number.parse().ok().filter(|it: &f64| it.is_finite()).map_or(value, |it| style.format.show(it))
            }
        };
        let text = if text.chars().count() == 1 { symbols::translate(&style.font, &text) } else { text };
        if text.contains("~~") { text } else { style.marks.apply(&text) }
    }
}

fn formula_text(formula: &Element, at: (u32, u32), shared: &mut SharedFormulas) -> String {
    let text = formula.all_text();
    let Some(id) = formula.number("si") else { return text };
    if !text.is_empty() {
        shared.insert(id, (at, text.clone()));
        return text;
    }
    let moved = shared.get(&id).and_then(|(origin, text)| calamine::expand_shared_formula(text, *origin, at).ok());
    moved.unwrap_or_else(|| "…".to_owned())
}

/// The comments of a sheet, and then its charts, pictures and text boxes.
fn notes(package: &mut Package, part: &str) -> Result<Vec<String>, Fault> {
    let links = package.links(part)?;
    let comments = package.optional(links.of_kind("comments").next())?;
    let comments = comments.all("comment").into_iter().filter_map(|comment| {
        Some(format!("[comment on {}: {}]", comment.attribute("ref")?, headline(&string(comment.at("text")?), 2000)))
    });
    let mut notes: Vec<String> = comments.collect();
    for part in links.of_kind("drawing") {
        notes.extend(Drawings::of(package, part)?.shapes(&package.optional(Some(part))?));
    }
    Ok(notes)
}

/// The text of a string and its runs, without the phonetic guides that Japanese Excel adds.
fn string(item: &Element) -> String {
    let mut text = RichText::default();
    for run in std::iter::once(item).chain(item.named("r")) {
        let words = unescape(&run.named("t").map(Element::all_text).collect::<String>());
        let font = run.value("rPr/rFont").unwrap_or_default();
        text.push_marked(&symbols::translate(font, &words), run.at("rPr").map(marks).unwrap_or_default());
    }
    text.finish()
}

/// `_x000D_` stands for a character that XML cannot hold.
fn unescape(text: &str) -> String {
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
