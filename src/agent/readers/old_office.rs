//! Word's `.doc` and PowerPoint's `.ppt`. office_oxide parses them, and this writes its tree as our Markdown.

use std::io::Cursor;

use office_oxide::ir::{self, Element, InlineContent, ListStyle, VerticalAlign};
use office_oxide::{Document, DocumentFormat, OfficeError};

use super::office::spell;
use super::reading::{heading, join, page_margin, picture, plain};
use super::rich_text::{Marks, RichText, Script};
use super::table::Table;
use super::{Fault, Reading, Section, symbols};
use crate::system::text::headline;

const COUNTED_LISTS: &str = "[The numbers of lists are counted here, and may differ from the printed ones.]";

pub fn read(bytes: &[u8], format: DocumentFormat) -> Result<Reading, Fault> {
    let document = Document::from_reader(Cursor::new(bytes.to_vec()), format).map_err(|error| match error {
        OfficeError::Doc(office_oxide::doc::DocError::Encrypted)
        | OfficeError::Ppt(office_oxide::ppt::PptError::Encrypted) => Fault::Encrypted,
        error => Fault::broken(error),
    })?;
    let sections = document.to_ir().sections;
    let mut reading: Reading = if format == DocumentFormat::Ppt {
        (1..).zip(&sections).map(|(number, it)| slide(number, it)).collect::<Vec<_>>().into()
    } else {
        let elements = || sections.iter().flat_map(|section| &section.elements);
        let is_numbered = elements().any(|element| matches!(element, Element::List(list) if list.ordered));
        let note = is_numbered.then(|| COUNTED_LISTS.to_owned());
        let mut margins: Vec<String> = sections.iter().flat_map(margins).collect();
        margins.dedup();
        Reading::whole(&join(note.into_iter().chain(elements().map(block)).chain(margins)))
    };
    let loss = document.damage().into_iter().find(|damage| damage.is_loss());
    reading.warning = loss.map(|loss| format!("a part of it could not be read ({})", headline(&loss.detail, 200)));
    if reading.is_only_pictures() { Err(Fault::Scanned) } else { Ok(reading) }
}

fn margins(section: &ir::Section) -> impl Iterator<Item = String> {
    let margins = [("header", &section.header), ("footer", &section.footer)];
    margins.into_iter().filter_map(|(kind, margin)| page_margin(kind, &blocks(&margin.as_ref()?.content)))
}

fn slide(number: usize, slide: &ir::Section) -> Section {
    let hidden = slide.hidden.then(|| "[This slide is hidden.]".to_owned());
    let notes = slide.speaker_notes.as_deref().map(blocks).filter(|notes| !notes.is_empty());
    let parts = [Some(blocks(&slide.elements)), hidden, notes.map(|notes| format!("Notes: {notes}"))];
    Section::new(Some(format!("slide {number}")), &join(parts.into_iter().flatten()))
}

fn blocks(elements: &[Element]) -> String {
    join(elements.iter().map(block))
}

fn block(element: &Element) -> String {
    match element {
        Element::Heading(title) => heading(title.level.into(), &text(&title.content)),
        Element::Paragraph(paragraph) => plain(&text(&paragraph.content)),
        Element::Table(rows) => table(rows),
        Element::List(items) => list(items, 0),
        Element::Image(image) => picture(image.alt_text.as_deref()),
        Element::TextBox(text_box) => blocks(&text_box.content),
        Element::Footnote(note) => format!("[^{}]: {}", note.id, blocks(&note.content)),
        Element::Endnote(note) => format!("[^e{}]: {}", note.id, blocks(&note.content)),
        Element::CodeBlock(code) => plain(&code.content),
        _ => String::new(),
    }
}

fn text(content: &[InlineContent]) -> String {
    let mut text = RichText::default();
    for piece in content {
        match piece {
            InlineContent::Text(span) => {
                let script = match span.vertical_align {
                    Some(VerticalAlign::Superscript) => Script::Super,
                    Some(VerticalAlign::Subscript) => Script::Sub,
                    _ => Script::Normal,
                };
                let words = symbols::translate(span.font_name.as_deref().unwrap_or_default(), &span.text);
                text.push_marked(&words, Marks { script, is_struck: span.strikethrough });
            }
            InlineContent::LineBreak => text.push("\n"),
            InlineContent::FootnoteRef(note) => text.push(&format!("[^{}]", note.note_id)),
            InlineContent::EndnoteRef(note) => text.push(&format!("[^e{}]", note.note_id)),
            _ => {}
        }
    }
    text.finish()
}

fn list(items: &ir::List, depth: usize) -> String {
    let numerals = match items.style {
        Some(ListStyle::LowerAlpha) => "lowerLetter",
        Some(ListStyle::UpperAlpha) => "upperLetter",
        Some(ListStyle::LowerRoman) => "lowerRoman",
        Some(ListStyle::UpperRoman) => "upperRoman",
        _ => "decimal",
    };
    let mut lines = Vec::new();
    for (index, item) in (0..).zip(&items.items) {
        let number = items.start_number.unwrap_or(1).saturating_add(index);
        let label = if items.ordered { spell(number, numerals) + "." } else { "-".to_owned() };
        lines.push(format!("{}{label} {}", "  ".repeat(depth), blocks(&item.content)));
        lines.extend(item.nested.as_ref().map(|nested| list(nested, depth + 1)));
    }
    lines.join("\n")
}

/// A row lists only the cells that start in it.
fn table(source: &ir::Table) -> String {
    let (mut table, mut merges) = (Table::default(), Vec::<(usize, std::ops::Range<usize>, usize)>::new());
    for (row, cells) in source.rows.iter().enumerate() {
        let mut column = 0;
        for cell in &cells.cells {
            while let Some((_, taken, _)) =
                merges.iter().find(|(_, taken, last)| *last >= row && taken.contains(&column))
            {
                column = taken.end;
            }
            table.set(row, column, &blocks(&cell.content));
            let end = column + cell.col_span.max(1) as usize;
            merges.extend((cell.row_span > 1).then(|| (row, column..end, row + cell.row_span as usize - 1)));
            column = end;
        }
    }
    for (row, columns, last_row) in merges {
        table.merge_down(row, columns.start, last_row);
    }
    table.markdown()
}
