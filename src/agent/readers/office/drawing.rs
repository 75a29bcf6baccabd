//! The shapes, pictures, tables and charts that PowerPoint, Word and Excel all describe in the same way.

use std::collections::HashMap;

use super::list_numbers::spell;
use super::package::Package;
use super::shape_text::{lines, text};
use super::xml::Element;
use super::{Fault, chart};
use crate::agent::readers::reading::{heading, join, picture, plain, unread};
use crate::agent::readers::symbols;
use crate::agent::readers::table::Table;

/// The charts and diagrams of one part, as Markdown, by the id of the link to each.
#[derive(Default)]
pub struct Drawings(HashMap<String, String>);

impl Drawings {
    pub fn of(package: &mut Package, part: &str) -> Result<Self, Fault> {
        let mut drawings = HashMap::new();
        for [id, kind, target] in package.links(part)?.iter() {
            let markdown = match &**kind {
                _ if !package.has(target) => continue,
                "chart" => chart::markdown(&package.required(target)?),
                "diagramData" => join(paragraphs(&package.required(target)?, true)),
                _ => continue,
            };
            drawings.insert(id.clone(), markdown);
        }
        Ok(Self(drawings))
    }

    /// What stands for an element that holds no text of its own, or `None` if it is no such element.
    pub fn object(&self, element: &Element) -> Option<String> {
        let linked = |id: Option<&str>, what| id.and_then(|id| self.0.get(id)).cloned().unwrap_or_else(|| unread(what));
        Some(match &*element.name {
            "chart" => linked(element.link(), "chart"),
            "relIds" => linked(element.attribute("dm"), "diagram"),
            "oleObj" | "OLEObject" => match element.attribute("progId").or(element.attribute("ProgID")) {
                Some(program) if program.starts_with("Equation") => unread("equation"),
                Some(program) => unread(&format!("embedded {program} object")),
                None => unread("embedded object"),
            },
            "contentPart" => unread("handwriting"),
            "altChunk" => unread("embedded document"),
            _ => return None,
        })
    }

    /// The blocks of a slide or of a sheet's drawing, with the title first.
    pub fn shapes(&self, parent: &Element) -> Vec<String> {
        let mut blocks = Vec::new();
        self.add_shapes(parent, &mut blocks);
        blocks
    }

    fn add_shapes(&self, parent: &Element, blocks: &mut Vec<String>) {
        for child in parent.elements() {
            match (&*child.name, role(child)) {
                ("sp", Some("sldNum" | "dt" | "ftr")) => {}
                ("sp", Some("title" | "ctrTitle")) if !lines(child).trim().is_empty() => {
                    blocks.insert(0, heading(1, &lines(child)))
                }
                ("sp", role) => blocks.extend(paragraphs(child, matches!(role, Some("obj" | "body")))),
                ("pic", _) => blocks.push(picture(child.find("cNvPr").and_then(|it| it.attribute("descr")))),
                ("tbl", _) => blocks.push(table(child)),
                _ => match self.object(child) {
                    Some(object) => blocks.push(object),
                    None => self.add_shapes(child, blocks),
                },
            }
        }
    }
}

/// The kind of placeholder that a shape fills.
pub fn role(shape: &Element) -> Option<&str> {
    Some(shape.at("nvSpPr/nvPr/ph")?.attribute("type").unwrap_or("obj"))
}

/// `has_bullets` is the default for a paragraph that does not say whether it has a bullet.
fn paragraphs(shape: &Element, has_bullets: bool) -> Vec<String> {
    let mut counts = [0; 9];
    let paragraphs = shape.all("p").into_iter().filter(|it| !text(it).trim().is_empty()).map(|paragraph| {
        let depth = paragraph.at("pPr").and_then(|it| it.number("lvl")).unwrap_or(0).min(8);
        let (indent, words) = ("  ".repeat(depth), plain(&text(paragraph)));
        let numbering = paragraph.at("pPr/buAutoNum");
        let first = numbering.map(|it| it.number::<u16>("startAt").map_or(1, u32::from));
        counts[depth] = first.map_or(0, |first| first.max(counts[depth] + 1));
        counts[depth + 1..].fill(0);

        if let Some(numbering) = numbering {
            format!("{indent}{} {words}", label(counts[depth], numbering.attribute("type").unwrap_or_default()))
        } else if let Some(bullet) = paragraph.at("pPr/buChar") {
            let font = paragraph.at("pPr/buFont").and_then(|font| font.attribute("typeface")).unwrap_or_default();
            format!("{indent}{} {words}", symbols::bullet(font, bullet.attribute("char").unwrap_or_default()))
        } else if has_bullets && paragraph.at("pPr/buNone").is_none() {
            format!("{indent}- {words}")
        } else {
            words
        }
    });
    paragraphs.collect()
}

/// `scheme` names the numerals and then the punctuation, as in `alphaLcParenR`.
fn label(number: u32, scheme: &str) -> String {
    let numerals = [
        ("alphaLc", "lowerLetter"),
        ("alphaUc", "upperLetter"),
        ("romanLc", "lowerRoman"),
        ("romanUc", "upperRoman"),
        ("circleNum", "decimalEnclosedCircle"),
        ("ea1", "chineseCounting"),
    ];
    let number = spell(number, numerals.iter().find(|(start, _)| scheme.starts_with(start)).map_or("", |(_, it)| it));
    match scheme {
        _ if scheme.ends_with("ParenBoth") => format!("({number})"),
        _ if scheme.ends_with("ParenR") => format!("{number})"),
        _ if scheme.ends_with("Plain") => number,
        _ => format!("{number}."),
    }
}

fn table(element: &Element) -> String {
    let (mut table, mut merges) = (Table::default(), Vec::new());
    for (row, cells) in element.named("tr").enumerate() {
        let is_visible = |(_, cell): &(usize, &Element)| !cell.is_set("hMerge") && !cell.is_set("vMerge");
        for (column, cell) in cells.named("tc").enumerate().filter(is_visible) {
            table.set(row, column, &lines(cell));
            merges.extend(cell.number::<u16>("rowSpan").map(|span| (row, column, row + usize::from(span.max(1)) - 1)));
        }
    }
    for (row, column, last_row) in merges {
        table.merge_down(row, column, last_row);
    }
    table.markdown()
}
