//! A Word file, as it reads with its tracked changes accepted.

use std::collections::HashMap;

use super::alt_text::picture;
use super::list_numbers::ListNumbers;
use super::package::{Links, Package};
use super::xml::Element;
use super::{Fault, Reading};
use crate::agent::readers::Section;
use crate::agent::readers::reading::{heading, join, plain};
use crate::agent::readers::table::Table;

/// Where a page began when Word last laid the file out.
const PAGE_MARK: &str = "lastRenderedPageBreak";
const NEW_PAGE: char = '\u{c}';

pub fn read(package: &mut Package, part: &str, root: &Element) -> Result<Reading, Fault> {
    let links = package.links(part)?;
    let styles = package.optional(links.of_kind("styles").next())?;
    let numbering = package.optional(links.of_kind("numbering").next())?;
    let pages = package.optional(Some("docProps/app.xml"))?.at("Pages").and_then(|it| it.all_text().parse().ok());
    let mut extras = Vec::new();
    for kind in ["footnotes", "endnotes", "comments", "header", "footer"] {
        for part in links.of_kind(kind) {
            extras.push((kind, package.optional(Some(part))?));
        }
    }
    // A wrong page in a citation is worse than none, so the marks must agree with Word's own count.
    let is_paged = page_marks(root) > 0 && pages == Some(page_marks(root) + 1);
    let styles = styles.named("style").filter_map(|style| Some((style.attribute("styleId")?, style))).collect();
    let mut word = Word { styles, numbers: ListNumbers::new(&numbering), links, is_paged };
    let body = word.blocks(root);
    (word.is_paged, word.links) = (false, Links::default());
    let mut notes: Vec<String> = extras.iter().flat_map(|(kind, root)| word.notes(kind, root)).collect();
    notes.dedup();
    if !is_paged {
        return Ok(Reading::whole(&join([body, join(notes)])));
    }
    let mut reading = Reading::pages(body.split(NEW_PAGE));
    reading.sections.extend((!notes.is_empty()).then(|| Section::new(Some("notes".to_owned()), &join(notes))));
    Ok(reading)
}

/// Counts the page breaks. Each cell of a table row has a mark for the same break, which must count only once.
fn page_marks(element: &Element) -> usize {
    match &*element.name {
        PAGE_MARK => 1,
        "tr" => element.find(PAGE_MARK).is_some().into(),
        _ => element.children.iter().map(page_marks).sum(),
    }
}

struct Word<'a> {
    styles: HashMap<&'a str, &'a Element>,
    numbers: ListNumbers<'a>,
    links: Links,
    is_paged: bool,
}

impl<'a> Word<'a> {
    fn blocks(&mut self, parent: &Element) -> String {
        let blocks = parent.children.iter().map(|child| match &*child.name {
            "p" => self.paragraph(child),
            "tbl" => self.table(child),
            "del" | "moveFrom" => String::new(),
            _ => self.blocks(child),
        });
        join(blocks)
    }

    /// A style, and those that it is based on.
    fn lineage(&self, id: &str) -> impl Iterator<Item = &'a Element> {
        let parent = |style: &&'a Element| self.styles.get(style.value("basedOn")?).copied();
        std::iter::successors(self.styles.get(id).copied(), parent).take(16)
    }

    fn paragraph(&mut self, paragraph: &Element) -> String {
        let style = paragraph.value("pPr/pStyle").unwrap_or_default();
        let lineage: Vec<&Element> = self.lineage(style).collect();
        let property = |path| [paragraph].iter().chain(&lineage).find_map(|holder| holder.value(path));
        let name = lineage.first().and_then(|style| style.value("name")).unwrap_or(style).to_lowercase();
        let outline =
            property("pPr/outlineLvl").and_then(|level| level.parse::<usize>().ok()).filter(|level| *level < 9);
        let level = name.strip_prefix("heading").and_then(|level| level.trim().parse().ok());
        let level = level.or(outline.map(|level| level + 1)).or((name == "title").then_some(1));
        let depth = property("pPr/numPr/ilvl").and_then(|depth| depth.parse().ok()).unwrap_or(0).min(8);
        let label = property("pPr/numPr/numId").and_then(|list| self.numbers.next(list, depth));

        let mut text = String::new();
        self.runs(paragraph, &mut text);
        let mut is_first = true;
        let pieces = text.split(NEW_PAGE).map(|piece| match (piece.trim(), level, &label) {
            ("", ..) => String::new(),
            (piece, ..) if !std::mem::take(&mut is_first) => plain(piece),
            (piece, Some(level), label) => heading(level, &format!("{} {piece}", label.as_deref().unwrap_or_default())),
            (piece, None, Some(label)) => format!("{}{label} {}", "  ".repeat(depth), plain(piece)),
            (piece, None, None) => plain(piece),
        });
        pieces.collect::<Vec<_>>().join(&NEW_PAGE.to_string())
    }

    fn runs(&mut self, parent: &Element, text: &mut String) {
        for child in &parent.children {
            let id = || child.attribute("id").unwrap_or_default();
            match &*child.name {
                "t" => *text += &child.all_text().replace(NEW_PAGE, "\n"),
                "tab" | "ptab" => text.push('\t'),
                "br" | "cr" => text.push('\n'),
                "noBreakHyphen" => text.push('-'),
                PAGE_MARK if self.is_paged => text.push(NEW_PAGE),
                "footnoteReference" => *text += &format!("[^{}]", id()),
                "endnoteReference" => *text += &format!("[^e{}]", id()),
                "commentReference" => *text += &format!("[^c{}]", id()),
                "docPr" => *text += &picture(child.attribute("descr")),
                "txbxContent" => *text += &format!("\n{}\n", self.blocks(child)),
                "hyperlink" if self.links.target(child.link()).is_some() => {
                    let mut label = String::new();
                    self.runs(child, &mut label);
                    let address = self.links.target(child.link()).unwrap_or_default();
                    *text += &if label == address { label } else { format!("[{label}]({address})") };
                }
                "r" if child.at("rPr/vanish").is_some_and(|it| !matches!(it.attribute("val"), Some("0" | "false"))) => {
                }
                "del" | "moveFrom" if self.is_paged => text.extend(std::iter::repeat_n(NEW_PAGE, page_marks(child))),
                "pPr" | "del" | "moveFrom" | "rt" => {}
                _ => self.runs(child, text),
            }
        }
    }

    fn table(&mut self, element: &Element) -> String {
        let is_paged = std::mem::take(&mut self.is_paged);
        let (mut table, mut text, mut merges) = (Table::default(), String::new(), Vec::new());
        let mut header = Vec::<(usize, String)>::new();
        let mut finish = |mut table: Table, merges: Vec<(usize, usize)>| {
            merges.into_iter().for_each(|(row, column)| table.merge_down(row - 1, column, row));
            text += &table.markdown();
            text.push(NEW_PAGE);
        };
        for (row, cells) in (1..).zip(element.all("tr")) {
            if is_paged && cells.find(PAGE_MARK).is_some() {
                finish(std::mem::take(&mut table), std::mem::take(&mut merges));
                header.iter().for_each(|(column, text)| table.set(0, *column, text));
            }
            let count =
                |holder: &Element, path| holder.value(path).and_then(|it| it.parse::<u16>().ok()).map(usize::from);
            let mut column = count(cells, "trPr/gridBefore").unwrap_or(0);
            for cell in cells.all("tc") {
                let content = self.blocks(cell);
                table.set(row, column, &content);
                header.extend((row == 1).then_some((column, content)));
                if cell.at("tcPr/vMerge").is_some_and(|merge| merge.attribute("val") != Some("restart")) {
                    merges.push((row, column));
                }
                column += count(cell, "tcPr/gridSpan").unwrap_or(1);
            }
        }
        finish(table, merges);
        text.pop();
        self.is_paged = is_paged;
        text
    }

    fn notes(&mut self, kind: &str, root: &Element) -> Vec<String> {
        let prefix = match kind {
            "footnotes" => "",
            "endnotes" => "e",
            "comments" => "c",
            _ => {
                let text = crate::system::text::headline(&self.blocks(root), 1000);
                return Vec::from_iter(text.contains(char::is_alphabetic).then(|| format!("[{kind}: {text}]")));
            }
        };
        let notes = root.children.iter().filter_map(|note| {
            let (id, text) = (note.attribute("id")?, self.blocks(note));
            let author = note.attribute("author").map(|author| format!("{author}: ")).unwrap_or_default();
            (!text.is_empty()).then(|| format!("[^{prefix}{id}]: {author}{text}"))
        });
        notes.collect()
    }
}
