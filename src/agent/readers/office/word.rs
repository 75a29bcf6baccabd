//! A Word file, as it reads with its tracked changes accepted.

use std::collections::HashMap;

use super::drawing::Drawings;
use super::list_numbers::ListNumbers;
use super::package::{Links, Package};
use super::xml::Element;
use super::{Fault, Reading, equation};
use crate::agent::readers::Section;
use crate::agent::readers::reading::{TRACKED_CHANGES, heading, join, page_margin, picture, plain, unread};
use crate::agent::readers::rich_text::{Marks, RichText, Script};
use crate::agent::readers::symbols;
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
    let drawings = Drawings::of(package, part)?;
    let mut word = Word { styles, numbers: ListNumbers::new(&numbering), links, drawings, is_paged };
    let is_tracked = ["ins", "del", "moveTo"].iter().any(|name| root.find(name).is_some());
    let body = join(is_tracked.then(|| TRACKED_CHANGES.to_owned()).into_iter().chain([word.blocks(root)]));
    (word.is_paged, word.links, word.drawings) = (false, Links::default(), Drawings::default());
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
    drawings: Drawings,
    is_paged: bool,
}

impl<'a> Word<'a> {
    fn blocks(&mut self, parent: &Element) -> String {
        let (mut blocks, mut text) = (Vec::new(), RichText::default());
        let mut children = parent.elements().peekable();
        while let Some(child) = children.next() {
            blocks.push(match &*child.name {
                "p" => {
                    self.runs(child, child, &mut text);
                    // When the end of a paragraph is deleted, what is left of it joins the next, and it has no number.
                    let is_end_deleted = ["pPr/rPr/del", "pPr/rPr/moveFrom"].iter().any(|it| child.at(it).is_some());
                    if is_end_deleted && children.peek().is_some_and(|next| next.name == "p") {
                        continue;
                    }
                    let text = std::mem::take(&mut text).finish();
                    if is_end_deleted && text.trim().is_empty() { text } else { self.paragraph(child, &text) }
                }
                "tbl" => self.table(child),
                "del" | "moveFrom" => continue,
                _ => self.drawings.object(child).unwrap_or_else(|| self.blocks(child)),
            });
        }
        join(blocks)
    }

    /// A style, and those that it is based on.
    fn lineage(&self, id: &str) -> impl Iterator<Item = &'a Element> + use<'a, '_> {
        let parent = |style: &&'a Element| self.styles.get(style.value("basedOn")?).copied();
        std::iter::successors(self.styles.get(id).copied(), parent).take(16)
    }

    fn paragraph(&mut self, paragraph: &Element, text: &str) -> String {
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

    /// The formatting of a run: its own, then that of its style, then that of its paragraph's style.
    fn formatting<'e>(&self, run: &'e Element, paragraph: &Element) -> Vec<&'e Element>
    where
        'a: 'e,
    {
        let ids = [run.value("rPr/rStyle"), paragraph.value("pPr/pStyle")];
        let styles = ids.into_iter().flatten().flat_map(|id| self.lineage(id)).filter_map(|style| style.at("rPr"));
        run.at("rPr").into_iter().chain(styles.map(|it| -> &'e Element { it })).collect()
    }

    fn runs(&mut self, parent: &Element, paragraph: &Element, text: &mut RichText) {
        let formatting = if parent.name == "r" { self.formatting(parent, paragraph) } else { Vec::new() };
        let flag = |name| formatting.iter().find_map(|it| it.flag(name)) == Some(true);
        if flag("vanish") {
            return;
        }
        // The position is in half points. Longer texts are moved only to align them with a picture.
        let position = formatting.iter().find_map(|it| it.value("position")?.parse::<f64>().ok());
        let script = match position.filter(|position| position.abs() >= 4.0 && parent.all_text().chars().count() < 5) {
            Some(position) => Script::raised_by(position),
            None => Script::named(formatting.iter().find_map(|it| it.value("vertAlign")).unwrap_or_default()),
        };
        let marks = Marks { script, is_struck: flag("strike") || flag("dstrike") };
        let font = formatting.iter().find_map(|it| it.at("rFonts")?.attribute("ascii")).unwrap_or_default();

        for child in parent.elements() {
            let id = || child.attribute("id").unwrap_or_default();
            match &*child.name {
                "t" => text.push_marked(&symbols::translate(font, &child.all_text().replace(NEW_PAGE, "\n")), marks),
                "sym" => text.push_marked(&symbol(child), marks),
                "tab" | "ptab" => text.push("\t"),
                "br" | "cr" => text.push("\n"),
                "noBreakHyphen" => text.push_marked("-", marks),
                PAGE_MARK if self.is_paged => text.push(&NEW_PAGE.to_string()),
                "footnoteReference" => text.push(&format!("[^{}]", id())),
                "endnoteReference" => text.push(&format!("[^e{}]", id())),
                "commentReference" => text.push(&format!("[^c{}]", id())),
                "oMath" => text.push(&equation::latex(child)),
                "ffData" => text.push(&form_field(child)),
                // This field draws a fraction or the like from its instruction, and has no result.
                "instrText" if child.all_text().trim_start().to_lowercase().starts_with("eq ") => {
                    text.push(&unread(&format!("equation field ({})", child.all_text().trim())))
                }
                "docPr" if parent.find("pic").is_some() || child.attribute("descr").is_some() => {
                    text.push(&picture(child.attribute("descr")))
                }
                "shape" if child.at("imagedata").is_some() && parent.name != "object" => {
                    text.push(&picture(child.attribute("alt")))
                }
                "txbxContent" => text.push(&format!("\n{}\n", self.blocks(child))),
                "hyperlink" if self.links.target(child.link()).is_some() => {
                    let mut label = RichText::default();
                    self.runs(child, paragraph, &mut label);
                    let (label, address) = (label.finish(), self.links.target(child.link()).unwrap_or_default());
                    text.push(&if label == address { label } else { format!("[{label}]({address})") });
                }
                "del" | "moveFrom" if self.is_paged => text.push(&NEW_PAGE.to_string().repeat(page_marks(child))),
                "pPr" | "rPr" | "del" | "moveFrom" | "rt" => {}
                _ => match self.drawings.object(child) {
                    Some(object) if object.contains('\n') => text.push(&format!("\n\n{object}\n\n")),
                    Some(object) => text.push(&object),
                    None => self.runs(child, paragraph, text),
                },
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
            if cells.at("trPr/del").is_some() {
                continue;
            }
            let count =
                |holder: &Element, path| holder.value(path).and_then(|it| it.parse::<u16>().ok()).map(usize::from);
            let mut column = count(cells, "trPr/gridBefore").unwrap_or(0);
            for cell in cells.all("tc") {
                let content = self.blocks(cell);
                if row > 1 && cell.at("tcPr/vMerge").is_some_and(|merge| merge.attribute("val") != Some("restart")) {
                    merges.push((row, column));
                } else {
                    table.set(row, column, &content);
                    header.extend((row == 1).then_some((column, content)));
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
            _ => return Vec::from_iter(page_margin(kind, &self.blocks(root))),
        };
        let notes = root.children.iter().filter_map(|note| {
            let (id, text) = (note.attribute("id")?, self.blocks(note));
            let author = note.attribute("author").map(|author| format!("{author}: ")).unwrap_or_default();
            (!text.is_empty()).then(|| format!("[^{prefix}{id}]: {author}{text}"))
        });
        notes.collect()
    }
}

fn symbol(element: &Element) -> String {
    let code = element.attribute("char").and_then(|code| u32::from_str_radix(code, 16).ok());
    let character = code.and_then(char::from_u32).filter(|it| !it.is_control() || *it > '~');
    let character = character.unwrap_or(char::REPLACEMENT_CHARACTER);
    symbols::translate(element.attribute("font").unwrap_or_default(), &character.to_string())
}

/// The state of a tick box or a drop-down list of a form, which has no text in the document.
fn form_field(field: &Element) -> String {
    if let Some(tick_box) = field.at("checkBox") {
        let is_ticked = tick_box.flag("checked").or(tick_box.flag("default")) == Some(true);
        return if is_ticked { "☑" } else { "☐" }.to_owned();
    }
    let chosen = field.at("ddList").and_then(|list| {
        let index = list.value("result").or(list.value("default")).and_then(|index| index.parse().ok());
        list.named("listEntry").nth(index.unwrap_or(0))?.attribute("val")
    });
    chosen.unwrap_or_default().to_owned()
}
