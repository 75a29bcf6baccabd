//! Puts pages, with their charts, pictures and notes, into a package with the template's masters.

use std::collections::HashMap;

use super::compose::Page;
use super::design::Design;
use super::flow::{Item, Pane};
use super::measure::Ruler;
use super::outline::{Block, Picture, Role, Run, text_of};
use super::package::{Links, NAMESPACES, OFFICE, Package, emu, escape};
use super::shapes::{Sheet, Spot};
use super::theme::{COLOUR_MAP, NUMBER_FIELD, Theme, box_levels};
use super::{Bitmap, graph};

const NOTES_MASTER: &str = "ppt/notesMasters/notesMaster1.xml";
const MAX_PICTURES_MIB: usize = 256;

type Load<'a> = &'a dyn Fn(&Picture) -> Result<Bitmap, String>;

struct Writer<'a> {
    package: Package,
    load: Load<'a>,
    /// By the path in the outline: the part, and its size in pixels.
    pictures: HashMap<String, (String, (u32, u32))>,
    picture_bytes: usize,
}

pub fn kind(name: &str) -> String {
    format!("{OFFICE}.presentationml.{name}")
}

pub fn write(design: &Design, pages: &[Page<'_>], load: Load<'_>) -> Result<Vec<u8>, String> {
    let mut writer =
        Writer { package: Package(design.parts.clone()), load, pictures: HashMap::new(), picture_bytes: 0 };
    let (mut links, mut root, mut lists) = (Links::default(), Links::default(), String::new());
    lists += "<p:sldMasterIdLst>";
    for (part, id) in &design.masters {
        let id = id.map(|id| format!(r#" id="{id}""#)).unwrap_or_default();
        lists += &format!(r#"<p:sldMasterId{id} r:id="{}"/>"#, links.add("slideMaster", part));
    }
    let notes = links.add("notesMaster", NOTES_MASTER);
    lists += &format!(
        r#"</p:sldMasterIdLst><p:notesMasterIdLst><p:notesMasterId r:id="{notes}"/></p:notesMasterIdLst><p:sldIdLst>"#
    );
    for (number, page) in (1..).zip(pages) {
        lists +=
            &format!(r#"<p:sldId id="{}" r:id="{}"/>"#, 255 + number, links.add("slide", &writer.slide(number, page)?));
    }
    writer.notes_master(design.size);

    let mut package = writer.package;
    design.theme.iter().for_each(|theme| drop(links.add("theme", theme)));
    links.add("presProps", "ppt/presProps.xml");
    package.xml(
        "ppt/presProps.xml",
        &kind("presProps"),
        &format!("<p:presentationPr {NAMESPACES}/>"),
        Links::default(),
    );
    package.xml(
        "ppt/presentation.xml",
        &kind("presentation.main"),
        &presentation(&(lists + "</p:sldIdLst>"), design.size),
        links,
    );
    let properties = format!(
        r#"<cp:coreProperties xmlns:cp="http://schemas.openxmlformats.org/package/2006/metadata/core-properties" xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:title>{}</dc:title></cp:coreProperties>"#,
        pages.first().map(|page| escape(&text_of(&page.title.runs))).unwrap_or_default()
    );
    package.xml(
        "docProps/core.xml",
        "application/vnd.openxmlformats-package.core-properties",
        &properties,
        Links::default(),
    );
    root.add("officeDocument", "ppt/presentation.xml");
    root.add("metadata/core-properties", "docProps/core.xml");
    package.zip(root)
}

pub fn presentation(lists: &str, size: (f64, f64)) -> String {
    let (width, height, text) = (emu(size.0), emu(size.1), box_levels());
    format!(
        r#"<p:presentation {NAMESPACES}>{lists}<p:sldSz cx="{width}" cy="{height}"/><p:notesSz cx="6858000" cy="9144000"/><p:defaultTextStyle>{text}</p:defaultTextStyle></p:presentation>"#
    )
}

impl Writer<'_> {
    /// Returns the name of its part.
    fn slide(&mut self, number: usize, page: &Page<'_>) -> Result<String, String> {
        let (mut sheet, part) = (Sheet::default(), format!("ppt/slides/slide{number}.xml"));
        sheet.links.add("slideLayout", &page.layout.part);
        sheet.title(&page.title, Ruler::new(&page.layout.title, page.title_scale));
        for pane in &page.panes {
            self.pane(&mut sheet, pane)?;
        }
        if let Some(tag) = page.layout.number.as_ref().filter(|_| number > 1) {
            sheet.shape("Number", tag, "", &format!("<a:bodyPr/>{}", NUMBER_FIELD.replace("‹#›", &number.to_string())));
        }
        if !page.notes.is_empty() {
            let (mut notes, name) = (Sheet::default(), format!("ppt/notesSlides/notesSlide{number}.xml"));
            let lines = page
                .notes
                .iter()
                .map(|line| format!("<a:p>{}</a:p>", notes.runs(&[Run::plain(line)], None, "", |_| ())));
            let lines: String = lines.collect();
            notes.shape("Slide", r#"<p:ph type="sldImg"/>"#, "", "");
            notes.shape("Notes", r#"<p:ph type="body" idx="1"/>"#, "", &format!("<a:bodyPr/>{lines}"));
            notes.links.add("notesMaster", NOTES_MASTER);
            notes.links.add("slide", &part);
            let (xml, links) = notes.finish("notes");
            self.package.xml(&name, &kind("notesSlide"), &xml, links);
            sheet.links.add("notesSlide", &name);
        }
        let (xml, links) = sheet.finish("sld");
        self.package.xml(&part, &kind("slide"), &xml, links);
        Ok(part)
    }

    fn pane(&mut self, sheet: &mut Sheet, pane: &Pane) -> Result<(), String> {
        let items = pane.items();
        // Text has the placeholder, for its styles. Without any, a table or a figure may, unless it is for text alone.
        let text = items.iter().position(|(item, _)| matches!(item, Item::Text(texts) if texts[0].role != Role::Code));
        let takes_any = pane.frame.placeholder.as_ref().is_some_and(|(tag, _)| !tag.contains("type="));
        let holder = text.or(items.iter().position(|(item, _)| takes_any && !matches!(item, Item::Text(_))));
        for (at, (item, rect)) in items.into_iter().enumerate() {
            let spot = Spot { rect, placeholder: pane.frame.placeholder.as_ref().filter(|_| holder == Some(at)) };
            match item {
                Item::Text(paragraphs) => sheet.text(&paragraphs, &spot, pane.ruler()),
                Item::Table(table, grid) => sheet.table(table, grid, &spot),
                Item::Figure(Block::Chart(chart)) => {
                    let (id, mut links) = (self.package.0.len(), Links::default());
                    let (part, book) = (format!("ppt/charts/chart-{id}.xml"), format!("ppt/embeddings/data-{id}.xlsx"));
                    self.package.add(&book, &format!("{OFFICE}.spreadsheetml.sheet"), graph::workbook(chart)?);
                    let xml = graph::chart(chart, &links.add("package", &book));
                    self.package.xml(&part, &format!("{OFFICE}.drawingml.chart"), &xml, links);
                    sheet.chart(&part, &chart.headers.join(", "), &spot);
                }
                Item::Figure(Block::Picture(picture)) => {
                    let (part, pixels) = self.picture(picture)?;
                    sheet.picture(picture, &part, pixels, &spot);
                }
                Item::Figure(_) => {}
            }
        }
        Ok(())
    }

    fn picture(&mut self, picture: &Picture) -> Result<(String, (u32, u32)), String> {
        if let Some(known) = self.pictures.get(&picture.path) {
            return Ok(known.clone());
        }
        let Bitmap { bytes, media_type, size } = (self.load)(picture)?;
        self.picture_bytes += bytes.len();
        if self.picture_bytes > MAX_PICTURES_MIB << 20 {
            return Err(format!("its pictures come to more than {MAX_PICTURES_MIB} MiB. Split the outline"));
        }
        let part = format!("ppt/media/picture-{}.{}", self.package.0.len(), media_type.trim_start_matches("image/"));
        self.package.add(&part, &media_type, bytes);
        self.pictures.insert(picture.path.clone(), (part.clone(), size));
        Ok((part, size))
    }

    /// Notes are printed, so they are black on white whatever the slides look like.
    fn notes_master(&mut self, slide: (f64, f64)) {
        let (mut sheet, theme) = (Sheet::default(), "ppt/theme/theme-notes.xml");
        let place = |x, y, width, height| {
            format!("<a:xfrm>{}</a:xfrm>", super::shapes::place(super::design::Rect { x, y, width, height }))
        };
        let width = (243.0 * slide.0 / slide.1.max(1.0)).min(500.0);
        sheet.shape("Slide", r#"<p:ph type="sldImg" idx="2"/>"#, &place(270.0 - width / 2.0, 60.0, width, 243.0), "");
        sheet.shape("Notes", r#"<p:ph type="body" idx="1"/>"#, &place(54.0, 330.0, 432.0, 330.0), "<a:bodyPr/><a:p/>");
        sheet.links.add("theme", theme);
        let (xml, links) = sheet.finish("notesMaster");
        let xml = xml.replace("<p:clrMapOvr><a:masterClrMapping/></p:clrMapOvr>", COLOUR_MAP);
        self.package.xml(NOTES_MASTER, &kind("notesMaster"), &xml, links);
        self.package.xml(theme, &format!("{OFFICE}.theme"), &Theme::Paper.scheme(), Links::default());
    }
}
