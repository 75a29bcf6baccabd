//! An OpenDocument text, spreadsheet or deck. All three share their paragraphs, lists and tables.

use std::collections::HashMap;

use super::xml::Element;
use super::{Fault, Reading, UnpackBudget};
use crate::agent::readers::Section;
use crate::agent::readers::reading::{TRACKED_CHANGES, heading, join, picture, plain, unread};
use crate::agent::readers::rich_text::{Marks, RichText, Script};
use crate::agent::readers::sheets::{Formula, Sheet, with_stored_value};
use crate::agent::readers::table::Table;

/// A run of hidden rows may claim to be longer than a sheet can be.
const MAX_ROWS: usize = 1 << 20;

pub fn read(root: &Element, allowance: UnpackBudget, shows_formulas: bool) -> Result<Reading, Fault> {
    let styles = root.at("automatic-styles").into_iter().flat_map(|styles| styles.named("style"));
    let styles = styles.filter_map(|style| Some((style.attribute("name")?, style))).collect();
    let (mut walk, mut sections) = (Walk { allowance, styles }, Vec::new());
    for sheet in root.at("body/spreadsheet").iter().flat_map(|book| book.named("table")) {
        sections.push(walk.sheet(sheet, shows_formulas)?.into_section(sheet.attribute("name").unwrap_or_default()));
    }
    for (number, slide) in (1..).zip(root.at("body/presentation").iter().flat_map(|deck| deck.named("page"))) {
        sections.push(Section::new(Some(format!("slide {number}")), &walk.blocks(slide, 0)?));
    }
    if let Some(text) = root.at("body/text") {
        let note = text.find("changed-region").map(|_| TRACKED_CHANGES.to_owned());
        sections.push(Section::new(None, &join(note.into_iter().chain([walk.blocks(text, 0)?]))));
    }
    Ok(sections.into())
}

struct Walk<'a> {
    /// A cell can say that it repeats a million times, which counts as unpacking.
    allowance: UnpackBudget,
    styles: HashMap<&'a str, &'a Element>,
}

/// A cell that holds something. Its row and column count from 1.
struct Cell<'e> {
    row: usize,
    column: usize,
    element: &'e Element,
    text: String,
}

impl Cell<'_> {
    /// The last row and column that it spans.
    fn end(&self) -> (usize, usize) {
        let more = |name| count(self.element, name) - 1;
        (self.row + more("number-rows-spanned"), self.column + more("number-columns-spanned"))
    }
}

fn count(element: &Element, name: &str) -> usize {
    element.number::<u32>(name).unwrap_or(1).max(1) as usize
}

impl Walk<'_> {
    /// `depth` counts the lists that it is in.
    fn blocks(&mut self, parent: &Element, depth: usize) -> Result<String, Fault> {
        let mut blocks = Vec::new();
        for child in &parent.children {
            let titled =
                |level, text: String| if text.trim().is_empty() { String::new() } else { heading(level, &text) };
            blocks.push(match (&*child.name, child.attribute("class")) {
                ("h", _) => titled(child.number("outline-level").unwrap_or(1), self.text(child)),
                ("p", _) => plain(&self.text(child)),
                ("frame", Some("title")) => titled(1, self.blocks(child, 0)?),
                ("frame", Some("page-number" | "date-time" | "footer")) | ("tracked-changes", _) => continue,
                ("frame", _) if let Some(object) = object(child) => object,
                ("annotation", _) => self.note(child),
                ("table", _) => self.table(child)?,
                ("list-item", _) => match self.blocks(child, depth + 1)? {
                    item if item.is_empty() || item.starts_with('#') || item.trim_start().starts_with("- ") => item,
                    item => format!("{}- {}", "  ".repeat(depth), item.replace("\n\n", "\n")),
                },
                ("notes", _) => match self.blocks(child, 0)? {
                    notes if notes.is_empty() => notes,
                    notes => format!("Notes: {notes}"),
                },
                _ => self.blocks(child, depth)?,
            });
        }
        Ok(join(blocks))
    }

    fn for_each_cell(&mut self, table: &Element, mut take: impl FnMut(&Cell<'_>)) -> Result<(), Fault> {
        let mut row = 1;
        for cells in table.all("table-row") {
            let (rows, mut column) = (count(cells, "number-rows-repeated"), 1);
            for element in cells.elements().filter(|cell| cell.name.ends_with("table-cell")) {
                let columns = count(element, "number-columns-repeated");
                let mut cell = Cell { row, column, element, text: self.value(element)? };
                if !cell.text.is_empty() || element.attribute("formula").is_some() {
                    let copies = rows as u64 * columns as u64 - 1;
                    self.allowance.spend(copies.saturating_mul(cell.text.len() as u64 + 64))?;
                    for index in 0..rows * columns {
                        (cell.row, cell.column) = (row + index / columns, column + index % columns);
                        take(&cell);
                    }
                }
                column += columns;
            }
            row += rows;
        }
        Ok(())
    }

    fn value(&mut self, cell: &Element) -> Result<String, Fault> {
        if let Some(stamp) = cell.attribute("date-value") {
            return Ok(stamp.trim_end_matches("T00:00:00").replace('T', " "));
        }
        if cell.at("table").or(cell.at("list")).or(cell.at("h")).is_some() {
            return self.blocks(cell, 0);
        }
        let shown = cell.named("p").map(|it| self.text(it)).collect::<Vec<_>>().join("\n");
        let is_number = matches!(cell.attribute("value-type"), Some("float" | "percentage" | "currency"));
        // A cell that shows an error has 0 as its number.
        let number = cell.number::<f64>("value").filter(|it| is_number && it.is_finite() && !shown.starts_with('#'));
        let value = number.map_or_else(|| shown.clone(), |number| with_stored_value(&shown, number));

        let mut parts = vec![self.marks(cell, Marks::default()).apply(&value)];
        parts
            .extend(cell.named("annotation").map(|note| self.note(note)).chain(cell.named("frame").filter_map(object)));
        Ok(parts.join(" ").trim().to_owned())
    }

    fn table(&mut self, element: &Element) -> Result<String, Fault> {
        let (mut table, mut merges) = (Table::default(), Vec::new());
        self.for_each_cell(element, |cell| {
            if cell.element.name != "covered-table-cell" {
                table.set(cell.row, cell.column, &cell.text);
                merges.push((cell.row, cell.column, cell.end().0));
            }
        })?;
        for (row, column, last_row) in merges {
            table.merge_down(row, column, last_row);
        }
        Ok(table.markdown())
    }

    fn sheet(&mut self, element: &Element, shows_formulas: bool) -> Result<Sheet, Fault> {
        let mut sheet = Sheet::new(shows_formulas);
        self.for_each_cell(element, |cell| {
            let is_calculated = !cell.text.is_empty() || cell.element.at("p").is_some();
            let text = cell.element.attribute("formula").map(|it| it.split_once('=').map_or(it, |(_, text)| text));
            sheet.set((cell.row, cell.column), &cell.text, text.map(|text| Formula { text, is_calculated }));
            sheet.merges.extend(Some(((cell.row, cell.column), cell.end())).filter(|(first, last)| first != last));
        })?;

        let hidden = |name: &str, repeats: &str| {
            let (mut ranges, mut next) = (Vec::new(), 1);
            for line in element.all(name) {
                let first = next;
                next += count(line, repeats);
                if matches!(line.attribute("visibility"), Some("collapse" | "filter")) {
                    ranges.push(first..=MAX_ROWS.min(next - 1));
                }
            }
            ranges
        };
        sheet.hidden_rows = hidden("table-row", "number-rows-repeated").into_iter().flatten().collect();
        sheet.hidden_columns = hidden("table-column", "number-columns-repeated");
        let properties = self.style(element).and_then(|style| style.at("table-properties"));
        sheet.is_hidden = properties.and_then(|it| it.attribute("display")) == Some("false");
        Ok(sheet)
    }

    fn style(&self, element: &Element) -> Option<&Element> {
        self.styles.get(element.attribute("style-name")?).copied()
    }

    fn marks(&self, element: &Element, outer: Marks) -> Marks {
        let property = |name| self.style(element)?.at("text-properties")?.attribute(name);
        let script = |position: &str| match position.split([' ', '%']).next().unwrap_or_default() {
            "super" => Script::Super,
            "sub" => Script::Sub,
            percent => Script::raised_by(percent.parse().unwrap_or(0.0)),
        };
        Marks {
            script: property("text-position").map_or(outer.script, script),
            is_struck: property("text-line-through-style").map_or(outer.is_struck, |line| line != "none"),
        }
    }

    fn text(&self, paragraph: &Element) -> String {
        let mut text = RichText::default();
        self.add_runs(paragraph, Marks::default(), &mut text);
        text.finish()
    }

    fn add_runs(&self, parent: &Element, outer: Marks, text: &mut RichText) {
        if self.style(parent).and_then(|style| style.at("text-properties")?.attribute("display")) == Some("none") {
            return;
        }
        let marks = self.marks(parent, outer);
        for child in &parent.children {
            match &*child.name {
                "" => text.push_marked(&child.text.replace('\n', " "), marks),
                "s" => text.push_marked(&" ".repeat(child.number("c").unwrap_or(1).min(80)), marks),
                "tab" => text.push("\t"),
                "line-break" => text.push("\n"),
                "p" | "h" => text.push(&(self.text(child) + " ")),
                "note" | "annotation" => text.push(&format!(" {}", self.note(child))),
                "frame" if let Some(object) = object(child) => text.push(&object),
                "binary-data" => {}
                _ => self.add_runs(child, marks, text),
            }
        }
    }

    fn note(&self, note: &Element) -> String {
        format!("[note: {}]", note.all("p").into_iter().map(|it| self.text(it)).collect::<Vec<_>>().join(" "))
    }
}

/// What stands for a frame that holds no text. A table on a slide also has a picture of itself.
fn object(frame: &Element) -> Option<String> {
    if frame.at("object").or(frame.at("object-ole")).is_some() {
        return Some(unread("chart, equation or other object"));
    }
    frame.at("image").filter(|_| frame.at("table").is_none())?;
    Some(picture(frame.at("desc").or(frame.at("title")).map(Element::all_text).as_deref()))
}
