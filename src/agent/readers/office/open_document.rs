//! An OpenDocument text, spreadsheet or deck. All three share their paragraphs, lists and tables.

use super::xml::Element;
use super::{Fault, Reading, UnpackBudget};
use crate::agent::readers::Section;
use crate::agent::readers::reading::{heading, join, plain};
use crate::agent::readers::table::Table;

pub fn read(root: &Element, allowance: UnpackBudget) -> Result<Reading, Fault> {
    let (mut walk, mut sections) = (Walk(allowance), Vec::new());
    for sheet in root.at("body/spreadsheet").iter().flat_map(|book| book.named("table")) {
        let place = format!("sheet {}", sheet.attribute("name").unwrap_or_default());
        sections.push(Section::new(Some(place), &walk.table(sheet)?.with_titles()));
    }
    for (number, slide) in (1..).zip(root.at("body/presentation").iter().flat_map(|deck| deck.named("page"))) {
        sections.push(Section::new(Some(format!("slide {number}")), &walk.blocks(slide, 0)?));
    }
    if let Some(text) = root.at("body/text") {
        sections.push(Section::new(None, &walk.blocks(text, 0)?));
    }
    Ok(sections.into())
}

/// A cell can say that it repeats a million times, which counts as unpacking.
struct Walk(UnpackBudget);

impl Walk {
    /// `depth` counts the lists that it is in.
    fn blocks(&mut self, parent: &Element, depth: usize) -> Result<String, Fault> {
        let mut blocks = Vec::new();
        for child in &parent.children {
            let titled =
                |level, text: String| if text.trim().is_empty() { String::new() } else { heading(level, &text) };
            blocks.push(match (&*child.name, child.attribute("class")) {
                ("h", _) => titled(child.number("outline-level").unwrap_or(1), text(child)),
                ("p", _) => plain(&text(child)),
                ("frame", Some("title")) => titled(1, self.blocks(child, 0)?),
                ("frame", Some("page-number" | "date-time" | "footer")) | ("tracked-changes" | "annotation", _) => {
                    continue;
                }
                ("table", _) => self.table(child)?.markdown(),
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

    fn table(&mut self, element: &Element) -> Result<Table, Fault> {
        let count = |element: &Element, name| element.number::<u32>(name).unwrap_or(1).max(1) as usize;
        let (mut table, mut merges, mut row) = (Table::default(), Vec::new(), 0);
        for cells in element.all("table-row") {
            let (rows, mut column) = (count(cells, "number-rows-repeated"), 0);
            for cell in cells.children.iter().filter(|cell| cell.name.ends_with("table-cell")) {
                let columns = count(cell, "number-columns-repeated");
                let text = match cell.attribute("date-value") {
                    Some(stamp) => stamp.trim_end_matches("T00:00:00").replace('T', " "),
                    None => self.blocks(cell, 0)?,
                };
                if !text.is_empty() {
                    self.0.spend((rows as u64 * columns as u64 - 1).saturating_mul(text.len() as u64 + 64))?;
                    (0..rows * columns).for_each(|at| table.set(row + at / columns, column + at % columns, &text));
                    merges.push((row, column, row + count(cell, "number-rows-spanned") - 1));
                }
                column += columns;
            }
            row += rows;
        }
        merges.into_iter().for_each(|(row, column, last_row)| table.merge_down(row, column, last_row));
        Ok(table)
    }
}

fn text(parent: &Element) -> String {
    let pieces = parent.children.iter().map(|child| match &*child.name {
        "" => child.text.replace('\n', " "),
        "s" => " ".repeat(child.number("c").unwrap_or(1).min(80)),
        "tab" => "\t".to_owned(),
        "line-break" => "\n".to_owned(),
        "p" | "h" => text(child) + " ",
        "note" | "annotation" => {
            format!(" [note: {}]", child.all("p").into_iter().map(text).collect::<Vec<_>>().join(" "))
        }
        "binary-data" => String::new(),
        _ => text(child),
    });
    pieces.collect()
}
