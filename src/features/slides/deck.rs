//! Puts pages, with their charts, pictures and notes, into a package with the template's masters.

use std::collections::HashMap;

use super::chart_xml;
use super::compose::Page;
use super::design::Design;
use super::flow::{Item, Pane};
use super::measure::Measurer;
use super::outline::{Block, Picture, Role, Run, text_of};
use super::package::{Links, NAMESPACES, OFFICE, Package, escape, presentation_type};
use super::shapes::{Placement, ShapeTree};
use super::theme::{COLOUR_MAP, NUMBER_FIELD, Theme, presentation};

const NOTES_MASTER: &str = "ppt/notesMasters/notesMaster1.xml";
const MAX_PICTURES_MIB: usize = 256;

type LoadPicture<'a> = &'a dyn Fn(&Picture) -> Result<Bitmap, String>;

/// A PNG or JPEG image.
pub struct Bitmap {
    pub bytes: Vec<u8>,
    pub media_type: String,
    pub size: (u32, u32),
}

struct Writer<'a> {
    package: Package,
    load: LoadPicture<'a>,
    /// The part name and the size in pixels of each picture added so far, by its path in the outline.
    pictures: HashMap<String, (String, (u32, u32))>,
    picture_bytes: usize,
}

pub fn write(design: &Design, pages: &[Page<'_>], load: LoadPicture<'_>) -> Result<Vec<u8>, String> {
    let mut writer =
        Writer { package: Package(design.parts.clone()), load, pictures: HashMap::new(), picture_bytes: 0 };
    let mut links = Links::default();
    let mut root = Links::default();
    let mut lists = String::new();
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
    if let Some(theme) = &design.theme {
        links.add("theme", theme);
    }
    links.add("presProps", "ppt/presProps.xml");
    package.xml(
        "ppt/presProps.xml",
        &presentation_type("presProps"),
        &format!("<p:presentationPr {NAMESPACES}/>"),
        Links::default(),
    );
    package.xml(
        "ppt/presentation.xml",
        &presentation_type("presentation.main"),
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

impl Writer<'_> {
    /// Writes one slide, and returns the name of its part.
    fn slide(&mut self, number: usize, page: &Page<'_>) -> Result<String, String> {
        let mut shapes = ShapeTree::default();
        let part = format!("ppt/slides/slide{number}.xml");
        shapes.links.add("slideLayout", &page.layout.part);
        shapes.title(&page.title, Measurer::new(&page.layout.title, page.title_scale));
        for pane in &page.panes {
            self.pane(&mut shapes, pane)?;
        }
        if let Some(tag) = page.layout.number.as_ref().filter(|_| number > 1) {
            shapes.shape(
                "Number",
                tag,
                "",
                &format!("<a:bodyPr/>{}", NUMBER_FIELD.replace("‹#›", &number.to_string())),
            );
        }
        if !page.notes.is_empty() {
            let mut notes = ShapeTree::default();
            let name = format!("ppt/notesSlides/notesSlide{number}.xml");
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
            self.package.xml(&name, &presentation_type("notesSlide"), &xml, links);
            shapes.links.add("notesSlide", &name);
        }
        let (xml, links) = shapes.finish("sld");
        self.package.xml(&part, &presentation_type("slide"), &xml, links);
        Ok(part)
    }

    fn pane(&mut self, shapes: &mut ShapeTree, pane: &Pane) -> Result<(), String> {
        let items = pane.items();
        // Text gets the placeholder, so that it inherits the styles. If the pane has no text, a table or a figure gets
        // the placeholder, unless the placeholder accepts only text.
        let text = items.iter().position(|(item, _)| matches!(item, Item::Text(texts) if texts[0].role != Role::Code));
        let takes_any = pane.frame.placeholder.as_ref().is_some_and(|(tag, _)| !tag.contains("type="));
        let in_placeholder = text.or(items.iter().position(|(item, _)| takes_any && !matches!(item, Item::Text(_))));
        for (at, (item, rect)) in items.into_iter().enumerate() {
            let placement =
                Placement { rect, placeholder: pane.frame.placeholder.as_ref().filter(|_| in_placeholder == Some(at)) };
            match item {
                Item::Text(paragraphs) => shapes.text(&paragraphs, &placement, pane.measurer()),
                Item::Table(table, grid) => shapes.table(table, grid, &placement),
                Item::Figure(Block::Chart(chart)) => {
                    let id = self.package.0.len();
                    let mut links = Links::default();
                    let part = format!("ppt/charts/chart-{id}.xml");
                    let book = format!("ppt/embeddings/data-{id}.xlsx");
                    self.package.add(&book, &format!("{OFFICE}.spreadsheetml.sheet"), chart_xml::workbook(chart)?);
                    let xml = chart_xml::chart(chart, &links.add("package", &book));
                    self.package.xml(&part, &format!("{OFFICE}.drawingml.chart"), &xml, links);
                    shapes.chart(&part, &chart.headers.join(", "), &placement);
                }
                Item::Figure(Block::Picture(picture)) => {
                    let (part, pixels) = self.picture(picture)?;
                    shapes.picture(picture, &part, pixels, &placement);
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
        let mut shapes = ShapeTree::default();
        let theme = "ppt/theme/theme-notes.xml";
        let place = |x, y, width, height| {
            format!("<a:xfrm>{}</a:xfrm>", super::shapes::position_xml(super::design::Rect { x, y, width, height }))
        };
        let width = (243.0 * slide.0 / slide.1.max(1.0)).min(500.0);
        shapes.shape("Slide", r#"<p:ph type="sldImg" idx="2"/>"#, &place(270.0 - width / 2.0, 60.0, width, 243.0), "");
        shapes.shape("Notes", r#"<p:ph type="body" idx="1"/>"#, &place(54.0, 330.0, 432.0, 330.0), "<a:bodyPr/><a:p/>");
        shapes.links.add("theme", theme);
        let (xml, links) = shapes.finish("notesMaster");
        let xml = xml.replace("<p:clrMapOvr><a:masterClrMapping/></p:clrMapOvr>", COLOUR_MAP);
        self.package.xml(NOTES_MASTER, &presentation_type("notesMaster"), &xml, links);
        self.package.xml(theme, &format!("{OFFICE}.theme"), &Theme::Paper.scheme(), Links::default());
    }
}
