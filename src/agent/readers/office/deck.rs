//! A PowerPoint deck: each slide's text, tables, charts and notes.

use super::alt_text::picture;
use super::package::{Links, Package};
use super::xml::Element;
use super::{Fault, Reading};
use crate::agent::readers::Section;
use crate::agent::readers::reading::{heading, join, plain};
use crate::agent::readers::table::Table;

pub fn read(package: &mut Package, part: &str, root: &Element) -> Result<Reading, Fault> {
    let (links, mut sections, mut has_pictures) = (package.links(part)?, Vec::new(), false);
    for (number, slide) in (1..).zip(root.at("sldIdLst").iter().flat_map(|list| list.named("sldId"))) {
        let part = links.target(slide.link()).ok_or_else(|| Fault::broken(format!("slide {number} is missing")))?;
        let (slide, links) = (package.required(part)?, package.links(part)?);
        let mut blocks = Vec::new();
        shapes(package, &links, &slide, &mut blocks)?;
        blocks.extend(
            matches!(slide.attribute("show"), Some("0" | "false")).then(|| "[This slide is hidden.]".to_owned()),
        );
        let notes = package.optional(links.of_kind("notesSlide").next())?;
        let notes = notes.all("sp").into_iter().filter(|shape| role(shape) == Some("body"));
        let notes = notes.map(|shape| plain(&lines(shape))).collect::<String>();
        blocks.extend((!notes.trim().is_empty()).then(|| format!("Notes: {}", notes.trim())));
        has_pictures |= slide.find("pic").is_some();
        sections.push(Section::new(Some(format!("slide {number}")), &join(blocks)));
    }
    let reading = Reading::from(sections);
    if reading.is_empty() && has_pictures { Err(Fault::Scanned) } else { Ok(reading) }
}

/// The kind of placeholder that a shape fills.
fn role(shape: &Element) -> Option<&str> {
    Some(shape.at("nvSpPr/nvPr/ph")?.attribute("type").unwrap_or("obj"))
}

fn shapes(package: &mut Package, links: &Links, parent: &Element, blocks: &mut Vec<String>) -> Result<(), Fault> {
    for child in &parent.children {
        match (&*child.name, role(child)) {
            ("sp", Some("sldNum" | "dt" | "ftr")) => {}
            ("sp", Some("title" | "ctrTitle")) if !lines(child).trim().is_empty() => {
                blocks.insert(0, heading(1, &lines(child)))
            }
            ("sp", role) => blocks.extend(paragraphs(child, matches!(role, Some("obj" | "body")))),
            ("pic", _) => blocks.push(picture(child.find("cNvPr").and_then(|it| it.attribute("descr")))),
            ("tbl", _) => blocks.push(table(child)),
            ("chart", _) => blocks.push(chart(&package.optional(links.target(child.link()))?)),
            // SmartArt keeps its words in a part of its own.
            ("relIds", _) => blocks.extend(paragraphs(&package.optional(links.target(child.attribute("dm")))?, true)),
            _ => shapes(package, links, child, blocks)?,
        }
    }
    Ok(())
}

fn text(parent: &Element) -> String {
    let pieces = parent.children.iter().map(|child| match &*child.name {
        "t" => child.all_text(),
        "br" => "\n".to_owned(),
        _ => text(child),
    });
    pieces.collect()
}

fn lines(shape: &Element) -> String {
    shape.all("p").into_iter().map(text).collect::<Vec<_>>().join("\n")
}

/// `has_bullets` is the default for a paragraph that does not say whether it has a bullet.
fn paragraphs(shape: &Element, has_bullets: bool) -> Vec<String> {
    let mut counts = [0; 9];
    let paragraphs = shape.all("p").into_iter().filter(|it| !text(it).trim().is_empty()).map(|paragraph| {
        let (depth, words) =
            (paragraph.at("pPr").and_then(|it| it.number("lvl")).unwrap_or(0).min(8), plain(&text(paragraph)));
        let has = |name: &str| paragraph.at("pPr").is_some_and(|it| it.at(name).is_some());
        let first = paragraph.at("pPr/buAutoNum").map(|it| it.number::<u16>("startAt").map_or(1, u32::from));
        counts[depth] = first.map_or(0, |first| first.max(counts[depth] + 1));
        counts[depth + 1..].fill(0);
        let indent = "  ".repeat(depth);
        if first.is_some() {
            format!("{indent}{}. {words}", counts[depth])
        } else if has("buChar") || (has_bullets && !has("buNone")) {
            format!("{indent}- {words}")
        } else {
            words
        }
    });
    paragraphs.collect()
}

fn table(element: &Element) -> String {
    let (mut table, mut merges) = (Table::default(), Vec::new());
    for (row, cells) in element.named("tr").enumerate() {
        for (column, cell) in cells.named("tc").enumerate() {
            table.set(row, column, &lines(cell));
            merges.extend(cell.number::<u16>("rowSpan").map(|span| (row, column, row + usize::from(span.max(1)) - 1)));
        }
    }
    merges.into_iter().for_each(|(row, column, last_row)| table.merge_down(row, column, last_row));
    table.markdown()
}

/// The numbers behind a chart: a row for each category, and a column for each series.
fn chart(root: &Element) -> String {
    let mut table = Table::default();
    for (column, series) in (1..).zip(root.all("ser")) {
        let name = series.at("tx").and_then(|name| name.find("v"));
        table.set(0, column, &name.map_or_else(|| format!("series {column}"), Element::all_text));
        for (name, column) in [("cat", 0), ("xVal", 0), ("val", column), ("yVal", column)] {
            for point in
                series.at(name).map(|points| points.find("lvl").unwrap_or(points).all("pt")).unwrap_or_default()
            {
                table.set(point.number::<u32>("idx").unwrap_or(0) as usize + 1, column, &point.all_text());
            }
        }
    }
    let title = root.at("chart/title").map(lines).filter(|title| !title.trim().is_empty());
    join([title.map_or("[chart]".to_owned(), |title| format!("[chart: {}]", title.trim())), table.markdown()])
}
