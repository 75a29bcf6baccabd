//! The shapes of one slide, as XML.

use pulldown_cmark::Alignment;

use super::design::Rect;
use super::measure::{CELL_INSETS, CODE_INSET, Grid, Measurer, NUMBER_INDENT, is_chinese};
use super::outline::{LEVELS, Paragraph, Picture, Role, Run, Style, Table, text_of};
use super::package::{Links, NAMESPACES, emu, escape, fill};

const CAPTION_SIZE: f64 = 14.0;
const RECTANGLE: &str = r#"<a:prstGeom prst="rect"><a:avLst/></a:prstGeom>"#;

#[derive(Default)]
pub struct ShapeTree {
    pub links: Links,
    shapes: Vec<String>,
}

/// Where a shape goes.
pub struct Placement<'a> {
    pub rect: Rect,
    /// The placeholder that the shape fills, and that placeholder's position in the layout.
    pub placeholder: Option<&'a (String, Rect)>,
}

impl Placement<'_> {
    fn tag(&self) -> &str {
        self.placeholder.map_or("", |(tag, _)| tag)
    }
}

pub fn position_xml(rect: Rect) -> String {
    let [x, y, width, height] = [rect.x, rect.y, rect.width.max(1.0), rect.height.max(1.0)].map(emu);
    format!(r#"<a:off x="{x}" y="{y}"/><a:ext cx="{width}" cy="{height}"/>"#)
}

pub fn tree(shapes: &str) -> String {
    format!(
        r#"<p:spTree><p:nvGrpSpPr><p:cNvPr id="1" name=""/><p:cNvGrpSpPr/><p:nvPr/></p:nvGrpSpPr><p:grpSpPr/>{shapes}</p:spTree>"#
    )
}

impl ShapeTree {
    /// `root` is `sld` or `notes`.
    pub fn finish(self, root: &str) -> (String, Links) {
        let tree = tree(&self.shapes.concat());
        let xml = format!(
            "<p:{root} {NAMESPACES}><p:cSld>{tree}</p:cSld><p:clrMapOvr><a:masterClrMapping/></p:clrMapOvr></p:{root}>"
        );
        (xml, self.links)
    }

    fn identity(&self, name: &str, description: &str) -> String {
        let id = self.shapes.len() + 2;
        format!(r#"<p:cNvPr id="{id}" name="{name} {id}" descr="{}"/>"#, escape(description))
    }

    /// Adds a shape. The shape is a text box if `tag` is empty, and has no text if `body` is empty.
    pub fn shape(&mut self, name: &str, tag: &str, properties: &str, body: &str) {
        let kind = if tag.is_empty() {
            r#"<p:cNvSpPr txBox="1"/>"#
        } else {
            r#"<p:cNvSpPr><a:spLocks noGrp="1"/></p:cNvSpPr>"#
        };
        let body = if body.is_empty() { String::new() } else { format!("<p:txBody>{body}</p:txBody>") };
        let identity = self.identity(name, "");
        self.shapes.push(format!(
            "<p:sp><p:nvSpPr>{identity}{kind}<p:nvPr>{tag}</p:nvPr></p:nvSpPr><p:spPr>{properties}</p:spPr>{body}</p:sp>"
        ));
    }

    fn text_box(&mut self, name: &str, rect: Rect, background: &str, insets: (f64, f64), paragraphs: &str) {
        let side = emu(insets.0 / 2.0);
        let top = emu(insets.1 / 2.0);
        let body = format!(
            r#"<a:bodyPr wrap="square" lIns="{side}" tIns="{top}" rIns="{side}" bIns="{top}"><a:noAutofit/></a:bodyPr>{paragraphs}"#
        );
        self.shape(name, "", &format!("<a:xfrm>{}</a:xfrm>{RECTANGLE}{background}", position_xml(rect)), &body);
    }

    pub fn title(&mut self, title: &Paragraph, measurer: Measurer<'_>) {
        let runs = self.runs(&title.runs, (measurer.scale < 1.0).then(|| measurer.paragraph(title).size), "", |_| ());
        let tag = measurer.frame.placeholder.as_ref().map_or("", |(tag, _)| tag);
        self.shape("Title", tag, "", &format!("<a:bodyPr/><a:p>{runs}</a:p>"));
    }

    pub fn text(&mut self, paragraphs: &[&Paragraph], placement: &Placement<'_>, measurer: Measurer<'_>) {
        let mut xml = String::new();
        // For each level, the number that its list started at and the number that would continue the list.
        let mut counts = [(0, 0); LEVELS];
        for paragraph in paragraphs {
            let count = &mut counts[paragraph.level];
            *count = match paragraph.role {
                Role::Number(number) => (if count.1 == number { count.0 } else { number }, number + 1),
                _ => (0, 0),
            };
            let start = count.0;
            counts[paragraph.level + 1..].fill((0, 0));
            xml += &self.paragraph(paragraph, measurer, placement.placeholder.is_some(), start);
        }
        match placement.placeholder {
            Some((tag, layout_rect)) => {
                let moved = if *layout_rect == placement.rect {
                    String::new()
                } else {
                    format!("<a:xfrm>{}</a:xfrm>", position_xml(placement.rect))
                };
                self.shape("Content", tag, &moved, &format!("<a:bodyPr/>{xml}"));
            }
            None if paragraphs[0].role == Role::Code => {
                let background =
                    r#"<a:solidFill><a:schemeClr val="tx1"><a:alpha val="7000"/></a:schemeClr></a:solidFill>"#;
                self.text_box("Code", placement.rect, background, (2.0 * CODE_INSET, 2.0 * CODE_INSET), &xml);
            }
            None => self.text_box("Text", placement.rect, "", measurer.frame.insets, &xml),
        }
    }

    /// A paragraph in a placeholder sets as few properties as possible, so that the deck follows changes to its master.
    fn paragraph(&mut self, paragraph: &Paragraph, measurer: Measurer<'_>, inherits: bool, start: u64) -> String {
        let metrics = measurer.paragraph(paragraph);
        let indent = measurer.indent(paragraph);
        let extra_spacing = if paragraph.level == 0 { measurer.extra_spacing } else { measurer.extra_spacing / 3.0 };
        let margins = |hanging: f64| format!(r#" marL="{}" indent="{}""#, emu(indent), -emu(hanging.min(indent)));
        let (margins, mark) = match paragraph.role {
            Role::Bullet if inherits => (String::new(), String::new()),
            Role::Bullet => (
                margins(measurer.frame.levels[0].indent),
                r#"<a:buFont typeface="Arial"/><a:buChar char="•"/>"#.to_owned(),
            ),
            Role::Number(_) => (
                margins(NUMBER_INDENT),
                format!(
                    r#"<a:buFont typeface="+mj-lt"/><a:buAutoNum type="arabicPeriod" startAt="{}"/>"#,
                    start.clamp(1, 32_767)
                ),
            ),
            _ => (margins(0.0), "<a:buNone/>".to_owned()),
        };
        let lines = (metrics.spacing * 100_000.0).round();
        let before = ((metrics.before + extra_spacing) * 100.0).round();
        let spacing =
            format!(r#"<a:lnSpc><a:spcPct val="{lines}"/></a:lnSpc><a:spcBef><a:spcPts val="{before}"/></a:spcBef>"#);
        let spacing = if inherits && extra_spacing == 0.0 { "" } else { &spacing };
        let size = (!inherits || measurer.scale < 1.0).then_some(metrics.size);
        let colour = match paragraph.role {
            Role::Heading => fill("accent1"),
            _ if inherits => String::new(),
            _ => fill("tx1"),
        };
        let runs = self.runs(&paragraph.runs, size, &colour, |style| {
            style.is_bold |= paragraph.role == Role::Heading;
            // Chinese has no italics.
            style.is_italic |= paragraph.role == Role::Quote && !is_chinese(&text_of(&paragraph.runs));
        });
        format!(r#"<a:p><a:pPr{margins} lvl="{}">{spacing}{mark}</a:pPr>{runs}</a:p>"#, paragraph.level)
    }

    pub fn runs(&mut self, runs: &[Run], size: Option<f64>, colour: &str, restyle: impl Fn(&mut Style)) -> String {
        let size = size.map(|size| format!(r#" sz="{}""#, size.max(1.0) * 100.0)).unwrap_or_default();
        // The language decides whether quotation marks and dashes come from the Chinese font.
        let language = if is_chinese(&text_of(runs)) { r#" lang="zh-CN" altLang="en-US""# } else { "" };
        let mut xml = String::new();
        for Run { text, mut style } in runs.iter().cloned() {
            restyle(&mut style);
            let flags = [
                (style.is_bold, r#" b="1""#),
                (style.is_italic, r#" i="1""#),
                (style.is_struck, r#" strike="sngStrike""#),
            ];
            let flags: String = flags.iter().filter_map(|(is_on, flag)| is_on.then_some(*flag)).collect();
            let font = if style.is_code { r#"<a:latin typeface="Courier New"/>"# } else { "" };
            let link = style.link.map(|url| format!(r#"<a:hlinkClick r:id="{}"/>"#, self.links.add("hyperlink", &url)));
            let properties =
                format!("<a:rPr{language}{size}{flags}>{colour}{font}{}</a:rPr>", link.unwrap_or_default());
            let lines: Vec<_> =
                text.split('\n').map(|line| format!("<a:r>{properties}<a:t>{}</a:t></a:r>", escape(line))).collect();
            xml += &lines.join(&format!("<a:br><a:rPr{size}/></a:br>"));
        }
        xml + &format!("<a:endParaRPr{size}/>")
    }

    fn graphic(&mut self, name: &str, description: &str, placement: &Placement<'_>, content: &str) {
        let identity = self.identity(name, description);
        let tag = placement.tag();
        let place = position_xml(placement.rect);
        let kind = name.to_lowercase();
        self.shapes.push(format!(
            r#"<p:graphicFrame><p:nvGraphicFramePr>{identity}<p:cNvGraphicFramePr><a:graphicFrameLocks noGrp="1"/></p:cNvGraphicFramePr><p:nvPr>{tag}</p:nvPr></p:nvGraphicFramePr><p:xfrm>{place}</p:xfrm><a:graphic><a:graphicData uri="http://schemas.openxmlformats.org/drawingml/2006/{kind}">{content}</a:graphicData></a:graphic></p:graphicFrame>"#
        ));
    }

    pub fn table(&mut self, table: &Table, grid: &Grid, placement: &Placement<'_>) {
        let columns: String = grid.widths.iter().map(|width| format!(r#"<a:gridCol w="{}"/>"#, emu(*width))).collect();
        let alignments: Vec<_> = (0..grid.widths.len()).map(|column| alignment(table, column)).collect();
        let edges = ["L", "R", "T", "B"].map(|edge| format!(r#"<a:ln{edge} w="0"><a:noFill/></a:ln{edge}>"#)).concat();
        let side = emu(CELL_INSETS.0 / 2.0);
        let top = emu(CELL_INSETS.1 / 2.0);
        let mut rows = String::new();
        for (number, row) in table.rows.iter().enumerate() {
            let (background, text_colour) = match number {
                0 => (fill("accent1"), fill("bg1")),
                _ if number % 2 == 1 => ("<a:noFill/>".to_owned(), fill("tx1")),
                _ => (
                    r#"<a:solidFill><a:schemeClr val="accent1"><a:alpha val="10000"/></a:schemeClr></a:solidFill>"#
                        .to_owned(),
                    fill("tx1"),
                ),
            };
            rows += &format!(r#"<a:tr h="{}">"#, emu(grid.height(row)));
            for (cell, alignment) in row.iter().zip(&alignments) {
                let runs = self.runs(cell, Some(grid.size), &text_colour, |style| style.is_bold |= number == 0);
                rows += &format!(
                    r#"<a:tc><a:txBody><a:bodyPr/><a:p><a:pPr algn="{alignment}"/>{runs}</a:p></a:txBody><a:tcPr marL="{side}" marR="{side}" marT="{top}" marB="{top}" anchor="ctr">{edges}{background}</a:tcPr></a:tc>"#
                );
            }
            rows += "</a:tr>";
        }
        self.graphic(
            "Table",
            "",
            placement,
            &format!(r#"<a:tbl><a:tblPr firstRow="1"/><a:tblGrid>{columns}</a:tblGrid>{rows}</a:tbl>"#),
        );
    }

    pub fn chart(&mut self, part: &str, description: &str, placement: &Placement<'_>) {
        let id = self.links.add("chart", part);
        let content =
            format!(r#"<c:chart xmlns:c="http://schemas.openxmlformats.org/drawingml/2006/chart" r:id="{id}"/>"#);
        self.graphic("Chart", description, placement, &content);
    }

    /// Adds a picture above its caption, as large as fits while keeping its aspect ratio.
    pub fn picture(&mut self, picture: &Picture, part: &str, pixels: (u32, u32), placement: &Placement<'_>) {
        let room = placement.rect;
        let caption = [Run::plain(&picture.caption)];
        let metrics = super::measure::TextMetrics { size: CAPTION_SIZE, width: room.width, spacing: 1.0, before: 8.0 };
        let caption_height =
            if picture.caption.is_empty() { 0.0 } else { metrics.height(&caption).min(room.height / 2.0) };
        let width = f64::from(pixels.0.max(1));
        let height = f64::from(pixels.1.max(1));
        let scale = (room.width / width).min((room.height - caption_height) / height);
        let width = width * scale;
        let height = height * scale;
        let rect = Rect { x: room.x + (room.width - width) / 2.0, y: room.y, width, height };
        let identity = self.identity("Picture", &picture.description);
        let tag = placement.tag();
        let id = self.links.add("image", part);
        self.shapes.push(format!(
            r#"<p:pic><p:nvPicPr>{identity}<p:cNvPicPr><a:picLocks noChangeAspect="1"/></p:cNvPicPr><p:nvPr>{tag}</p:nvPr></p:nvPicPr><p:blipFill><a:blip r:embed="{id}"/><a:stretch><a:fillRect/></a:stretch></p:blipFill><p:spPr><a:xfrm>{}</a:xfrm>{RECTANGLE}</p:spPr></p:pic>"#,
            position_xml(rect)
        ));
        if caption_height > 0.0 {
            let text = format!(
                r#"<a:p><a:pPr algn="ctr"/>{}</a:p>"#,
                self.runs(&caption, Some(CAPTION_SIZE), &fill("tx1"), |_| ())
            );
            self.text_box(
                "Caption",
                Rect { y: rect.y + height + 8.0, height: caption_height - 8.0, ..room },
                "",
                (0.0, 0.0),
                &text,
            );
        }
    }
}

/// Numbers line up on the right, unless the outline says otherwise.
fn alignment(table: &Table, column: usize) -> &'static str {
    let is_number = |text: String| text.contains(|c: char| c.is_ascii_digit()) && !text.contains(char::is_alphabetic);
    let mut cells = table.rows.iter().skip(1).filter_map(|row| row.get(column)).filter(|cell| !cell.is_empty());
    match table.alignments[column] {
        Alignment::Center => "ctr",
        Alignment::Right => "r",
        Alignment::None if column > 0 && cells.all(|cell| is_number(text_of(cell))) => "r",
        _ => "l",
    }
}
