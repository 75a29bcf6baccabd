//! Makes a Word file from Markdown. Headings, lists and tables use Word's own styles, so the file is easy to edit.

use pulldown_cmark::{Alignment, Event, Tag, TagEnd};

use super::made::Made;
use crate::features::support::office_file::{Links, OFFICE, Package, RELATIONSHIPS, escape};

const NAMESPACE: &str = r#"xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main""#;
const STYLES: &str = include_str!("../../../../config/word-styles.xml");
/// An A4 page with margins of an inch. Lengths are in twentieths of a point.
const PAGE: &str = r#"<w:sectPr><w:pgSz w:w="11906" w:h="16838"/><w:pgMar w:top="1440" w:right="1440" w:bottom="1440" w:left="1440" w:header="720" w:footer="720" w:gutter="0"/></w:sectPr>"#;
const TEXT_WIDTH: usize = 9026;
const INDENT: usize = 420;

#[derive(Default)]
struct Writer {
    body: String,
    links: Links,
    warnings: Vec<String>,
    /// The runs of the open paragraph.
    runs: String,
    /// The styles of the open headings, quotations and blocks of code, the innermost last.
    styles: Vec<String>,
    /// The elements of `rPr` that apply to the next run.
    formatting: Vec<&'static str>,
    /// What closes each open link.
    link_ends: Vec<&'static str>,
    /// The first number of each list so far, or `None` for a list of bullets.
    lists: Vec<Option<u64>>,
    /// The indexes of the open lists.
    open_lists: Vec<usize>,
    needs_marker: bool,
    columns: Vec<Alignment>,
    column: Option<usize>,
}

const BOLD: &str = "<w:b/>";
const ITALIC: &str = "<w:i/>";
const STRIKE: &str = "<w:strike/>";
const CODE: &str = r#"<w:rStyle w:val="InlineCode"/>"#;
const LINK: &str = r#"<w:rStyle w:val="Hyperlink"/>"#;
const SUPERSCRIPT: &str = r#"<w:vertAlign w:val="superscript"/>"#;
const SUBSCRIPT: &str = r#"<w:vertAlign w:val="subscript"/>"#;

pub fn make(events: &[Event<'_>]) -> Result<Made, String> {
    let mut writer = Writer::default();
    for event in events {
        writer.add(event);
    }
    let numbering = format!("<w:numbering {NAMESPACE}>{}</w:numbering>", numbering(&writer.lists));
    let document = format!(
        r#"<w:document {NAMESPACE} xmlns:r="{RELATIONSHIPS}"><w:body>{}{PAGE}</w:body></w:document>"#,
        writer.body
    );

    let kind = |name: &str| format!("{OFFICE}.wordprocessingml.{name}");
    let (mut package, mut root) = (Package::default(), Links::default());
    for (name, xml) in [("styles", STYLES), ("numbering", &numbering)] {
        let part = format!("word/{name}.xml");
        writer.links.add(name, &part);
        package.xml(&part, &kind(name), xml, Links::default());
    }
    root.add("officeDocument", "word/document.xml");
    package.xml("word/document.xml", &kind("document.main"), &document, writer.links);
    Ok(Made { bytes: package.zip(root)?, warnings: writer.warnings })
}

impl Writer {
    fn add(&mut self, event: &Event<'_>) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(*tag),
            Event::Code(text) => {
                self.formatting.push(CODE);
                self.text(text);
                self.stop(CODE);
            }
            Event::InlineHtml(tag) => match &*tag.to_ascii_lowercase() {
                "<br>" | "<br/>" | "<br />" => self.text("\n"),
                "<sup>" => self.formatting.push(SUPERSCRIPT),
                "<sub>" => self.formatting.push(SUBSCRIPT),
                "</sup>" => self.stop(SUPERSCRIPT),
                "</sub>" => self.stop(SUBSCRIPT),
                _ => self.text(tag),
            },
            Event::Text(text) | Event::Html(text) => self.text(text),
            // People and models end a line on purpose, as in an address or a signature.
            Event::SoftBreak | Event::HardBreak => self.text("\n"),
            Event::TaskListMarker(is_done) => self.text(if *is_done { "☑ " } else { "☐ " }),
            Event::Rule => {
                self.end_paragraph();
                self.body += r#"<w:p><w:pPr><w:pBdr><w:bottom w:val="single" w:sz="4"/></w:pBdr></w:pPr></w:p>"#;
            }
            _ => {}
        }
    }

    fn start(&mut self, tag: &Tag<'_>) {
        if !matches!(tag, Tag::Emphasis | Tag::Strong | Tag::Strikethrough | Tag::Link { .. } | Tag::Image { .. }) {
            self.end_paragraph();
        }
        match tag {
            Tag::Heading { level, .. } => self.styles.push(format!("Heading{}", (*level as usize).min(4))),
            Tag::BlockQuote(_) => self.styles.push("Quote".to_owned()),
            Tag::CodeBlock(_) => self.styles.push("Code".to_owned()),
            Tag::List(first) => {
                self.open_lists.push(self.lists.len());
                self.lists.push(*first);
            }
            Tag::Item => self.needs_marker = true,
            Tag::Emphasis => self.formatting.push(ITALIC),
            Tag::Strong => self.formatting.push(BOLD),
            Tag::Strikethrough => self.formatting.push(STRIKE),
            Tag::Link { dest_url, .. } => self.start_link(dest_url),
            Tag::Image { dest_url, .. } => self.warnings.push(format!("the picture {dest_url} was left out")),
            Tag::Table(columns) => {
                self.columns.clone_from(columns);
                let grid = format!(r#"<w:gridCol w:w="{}"/>"#, TEXT_WIDTH / columns.len().max(1)).repeat(columns.len());
                let properties = r#"<w:tblStyle w:val="TableGrid"/><w:tblW w:w="5000" w:type="pct"/>"#;
                self.body += &format!("<w:tbl><w:tblPr>{properties}</w:tblPr><w:tblGrid>{grid}</w:tblGrid>");
            }
            Tag::TableHead => {
                self.body += "<w:tr><w:trPr><w:tblHeader/></w:trPr>";
                self.formatting.push(BOLD);
            }
            Tag::TableRow => self.body += "<w:tr>",
            Tag::TableCell => self.column = Some(self.column.map_or(0, |column| column + 1)),
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Emphasis => self.stop(ITALIC),
            TagEnd::Strong => self.stop(BOLD),
            TagEnd::Strikethrough => self.stop(STRIKE),
            TagEnd::Image => {}
            TagEnd::Link => {
                self.stop(LINK);
                self.runs += self.link_ends.pop().unwrap_or_default();
            }
            TagEnd::TableCell => {
                let side = match self.column.and_then(|column| self.columns.get(column)) {
                    Some(Alignment::Right) => "right",
                    Some(Alignment::Center) => "center",
                    _ => "left",
                };
                let properties = format!(r#"<w:pPr><w:pStyle w:val="TableText"/><w:jc w:val="{side}"/></w:pPr>"#);
                self.body += &format!("<w:tc><w:p>{properties}{}</w:p></w:tc>", std::mem::take(&mut self.runs));
            }
            TagEnd::TableHead | TagEnd::TableRow => {
                self.body += "</w:tr>";
                self.formatting.clear();
                self.column = None;
            }
            // Word joins two tables that have no paragraph between them.
            TagEnd::Table => self.body += r#"</w:tbl><w:p><w:pPr><w:pStyle w:val="TableText"/></w:pPr></w:p>"#,
            _ => {
                self.end_paragraph();
                match tag {
                    TagEnd::Heading(_) | TagEnd::BlockQuote(_) | TagEnd::CodeBlock => drop(self.styles.pop()),
                    TagEnd::List(_) => drop(self.open_lists.pop()),
                    _ => {}
                }
            }
        }
    }

    /// Only an address on the web or of a mailbox becomes a link, since Word opens any other as a file or a program.
    fn start_link(&mut self, address: &str) {
        let url = url::Url::parse(address).ok().filter(|url| ["http", "https", "mailto"].contains(&url.scheme()));
        self.link_ends.push(if url.is_some() { "</w:hyperlink>" } else { "" });
        if let Some(url) = url {
            self.runs += &format!(r#"<w:hyperlink r:id="{}">"#, self.links.add("hyperlink", url.as_str()));
            self.formatting.push(LINK);
        }
    }

    fn stop(&mut self, element: &str) {
        if let Some(index) = self.formatting.iter().rposition(|open| *open == element) {
            self.formatting.remove(index);
        }
    }

    fn text(&mut self, text: &str) {
        // Word requires these elements in this order, and at most one of each kind.
        let kinds: [&[&str]; 5] = [&[LINK, CODE], &[BOLD], &[ITALIC], &[STRIKE], &[SUPERSCRIPT, SUBSCRIPT]];
        let open =
            kinds.iter().filter_map(|kind| kind.iter().copied().find(|element| self.formatting.contains(element)));
        let lines = text.split('\n').map(|line| format!(r#"<w:t xml:space="preserve">{}</w:t>"#, escape(line)));
        self.runs += &format!(
            "<w:r><w:rPr>{}</w:rPr>{}</w:r>",
            open.collect::<String>(),
            lines.collect::<Vec<_>>().join("<w:br/>")
        );
    }

    fn end_paragraph(&mut self) {
        let runs = std::mem::take(&mut self.runs);
        if runs.is_empty() {
            return;
        }
        // The last line of a block of code ends in a line break.
        let runs = runs
            .strip_suffix(r#"<w:br/><w:t xml:space="preserve"></w:t></w:r>"#)
            .map_or(runs.clone(), |it| format!("{it}</w:r>"));
        let plain = if self.open_lists.is_empty() { "Normal" } else { "ListParagraph" };
        let mut properties = format!(r#"<w:pStyle w:val="{}"/>"#, self.styles.last().map_or(plain, String::as_str));
        if let Some(list) = self.open_lists.last() {
            if std::mem::take(&mut self.needs_marker) {
                let level = self.open_lists.len().min(9) - 1;
                properties +=
                    &format!(r#"<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{}"/></w:numPr>"#, list + 1);
            } else {
                properties += &format!(r#"<w:ind w:left="{}"/>"#, INDENT * self.open_lists.len());
            }
        }
        self.body += &format!("<w:p><w:pPr>{properties}</w:pPr>{runs}</w:p>");
        self.formatting.clear();
    }
}

/// Each list has a definition of its own, so that its numbers start again.
fn numbering(lists: &[Option<u64>]) -> String {
    let level = |first: Option<u64>, level: usize| {
        let (format, text) =
            if first.is_some() { ("decimal", format!("%{}.", level + 1)) } else { ("bullet", "•".to_owned()) };
        let (first, indent) = (first.unwrap_or(1), INDENT * (level + 1));
        format!(
            r#"<w:lvl w:ilvl="{level}"><w:start w:val="{first}"/><w:numFmt w:val="{format}"/><w:lvlText w:val="{text}"/><w:pPr><w:ind w:left="{indent}" w:hanging="{INDENT}"/></w:pPr></w:lvl>"#
        )
    };
    let definitions = (1..).zip(lists).map(|(id, first)| {
        let levels: String = (0..9).map(|depth| level(*first, depth)).collect();
        format!(r#"<w:abstractNum w:abstractNumId="{id}">{levels}</w:abstractNum>"#)
    });
    let instances =
        (1..=lists.len()).map(|id| format!(r#"<w:num w:numId="{id}"><w:abstractNumId w:val="{id}"/></w:num>"#));
    definitions.chain(instances).collect()
}
