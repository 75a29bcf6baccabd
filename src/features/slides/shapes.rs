//! The shapes of one slide, as XML.

use pulldown_cmark::Alignment;

use super::design::Rect;
use super::measure::{CELL_INSETS, CODE_INSET, Grid, NUMBER_INDENT, Ruler, is_chinese};
use super::outline::{LEVELS, Paragraph, Picture, Role, Run, Style, Table, text_of};
use super::package::{Links, NAMESPACES, emu, escape, fill};

const CAPTION_SIZE: f64 = 14.0;
const RECTANGLE: &str = r#"<a:prstGeom prst="rect"><a:avLst/></a:prstGeom>"#;

#[derive(Default)]
pub struct Sheet {
    pub links: Links,
    shapes: Vec<String>,
}

/// Where a shape goes.
pub struct Spot<'a> {
    pub rect: Rect,
    /// The placeholder that it fills, and where the layout has that.
    pub placeholder: Option<&'a (String, Rect)>,
}

impl Spot<'_> {
    fn tag(&self) -> &str {
        self.placeholder.map_or("", |(tag, _)| tag)
    }
}

pub fn place(rect: Rect) -> String {
    let [x, y, width, height] = [rect.x, rect.y, rect.width.max(1.0), rect.height.max(1.0)].map(emu);
    format!(r#"<a:off x="{x}" y="{y}"/><a:ext cx="{width}" cy="{height}"/>"#)
}

pub fn tree(shapes: &str) -> String {
    format!(
        r#"<p:spTree><p:nvGrpSpPr><p:cNvPr id="1" name=""/><p:cNvGrpSpPr/><p:nvPr/></p:nvGrpSpPr><p:grpSpPr/>{shapes}</p:spTree>"#
    )
}

impl Sheet {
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

    /// A text box if `tag` is empty. It has no text if `body` is empty.
    pub fn shape(&mut self, name: &str, tag: &str, look: &str, body: &str) {
        let kind = if tag.is_empty() {
            r#"<p:cNvSpPr txBox="1"/>"#
        } else {
            r#"<p:cNvSpPr><a:spLocks noGrp="1"/></p:cNvSpPr>"#
        };
        let body = if body.is_empty() { String::new() } else { format!("<p:txBody>{body}</p:txBody>") };
        let identity = self.identity(name, "");
        self.shapes.push(format!(
            "<p:sp><p:nvSpPr>{identity}{kind}<p:nvPr>{tag}</p:nvPr></p:nvSpPr><p:spPr>{look}</p:spPr>{body}</p:sp>"
        ));
    }

    fn text_box(&mut self, name: &str, rect: Rect, ground: &str, insets: (f64, f64), paragraphs: &str) {
        let (side, top) = (emu(insets.0 / 2.0), emu(insets.1 / 2.0));
        let body = format!(
            r#"<a:bodyPr wrap="square" lIns="{side}" tIns="{top}" rIns="{side}" bIns="{top}"><a:noAutofit/></a:bodyPr>{paragraphs}"#
        );
        self.shape(name, "", &format!("<a:xfrm>{}</a:xfrm>{RECTANGLE}{ground}", place(rect)), &body);
    }

    pub fn title(&mut self, title: &Paragraph, ruler: Ruler<'_>) {
        let runs = self.runs(&title.runs, (ruler.scale < 1.0).then(|| ruler.paragraph(title).size), "", |_| ());
        let tag = ruler.frame.placeholder.as_ref().map_or("", |(tag, _)| tag);
        self.shape("Title", tag, "", &format!("<a:bodyPr/><a:p>{runs}</a:p>"));
    }

    pub fn text(&mut self, paragraphs: &[&Paragraph], spot: &Spot<'_>, ruler: Ruler<'_>) {
        // For each level, the number that its list started at and the one that continues it.
        let (mut xml, mut counts) = (String::new(), [(0, 0); LEVELS]);
        for paragraph in paragraphs {
            let count = &mut counts[paragraph.level];
            *count = match paragraph.role {
                Role::Number(number) => (if count.1 == number { count.0 } else { number }, number + 1),
                _ => (0, 0),
            };
            let start = count.0;
            counts[paragraph.level + 1..].fill((0, 0));
            xml += &self.paragraph(paragraph, ruler, spot.placeholder.is_some(), start);
        }
        match spot.placeholder {
            Some((tag, home)) => {
                let moved =
                    if *home == spot.rect { String::new() } else { format!("<a:xfrm>{}</a:xfrm>", place(spot.rect)) };
                self.shape("Content", tag, &moved, &format!("<a:bodyPr/>{xml}"));
            }
            None if paragraphs[0].role == Role::Code => {
                let ground = r#"<a:solidFill><a:schemeClr val="tx1"><a:alpha val="7000"/></a:schemeClr></a:solidFill>"#;
                self.text_box("Code", spot.rect, ground, (2.0 * CODE_INSET, 2.0 * CODE_INSET), &xml);
            }
            None => self.text_box("Text", spot.rect, "", ruler.frame.insets, &xml),
        }
    }

    /// In a placeholder it says as little as it can, so that the deck follows a change of its master.
    fn paragraph(&mut self, paragraph: &Paragraph, ruler: Ruler<'_>, inherits: bool, start: u64) -> String {
        let (setting, indent) = (ruler.paragraph(paragraph), ruler.indent(paragraph));
        let air = if paragraph.level == 0 { ruler.air } else { ruler.air / 3.0 };
        let margins = |hanging: f64| format!(r#" marL="{}" indent="{}""#, emu(indent), -emu(hanging.min(indent)));
        let (margins, mark) = match paragraph.role {
            Role::Bullet if inherits => (String::new(), String::new()),
            Role::Bullet => (
                margins(ruler.frame.levels[0].indent),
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
        let (lines, before) = ((setting.spacing * 100_000.0).round(), ((setting.before + air) * 100.0).round());
        let spacing =
            format!(r#"<a:lnSpc><a:spcPct val="{lines}"/></a:lnSpc><a:spcBef><a:spcPts val="{before}"/></a:spcBef>"#);
        let (spacing, size) = (
            if inherits && air == 0.0 { "" } else { &spacing },
            (!inherits || ruler.scale < 1.0).then_some(setting.size),
        );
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
            let look = format!("<a:rPr{language}{size}{flags}>{colour}{font}{}</a:rPr>", link.unwrap_or_default());
            let lines: Vec<_> =
                text.split('\n').map(|line| format!("<a:r>{look}<a:t>{}</a:t></a:r>", escape(line))).collect();
            xml += &lines.join(&format!("<a:br><a:rPr{size}/></a:br>"));
        }
        xml + &format!("<a:endParaRPr{size}/>")
    }

    fn graphic(&mut self, name: &str, description: &str, spot: &Spot<'_>, content: &str) {
        let (identity, tag, place, kind) =
            (self.identity(name, description), spot.tag(), place(spot.rect), name.to_lowercase());
        self.shapes.push(format!(
            r#"<p:graphicFrame><p:nvGraphicFramePr>{identity}<p:cNvGraphicFramePr><a:graphicFrameLocks noGrp="1"/></p:cNvGraphicFramePr><p:nvPr>{tag}</p:nvPr></p:nvGraphicFramePr><p:xfrm>{place}</p:xfrm><a:graphic><a:graphicData uri="http://schemas.openxmlformats.org/drawingml/2006/{kind}">{content}</a:graphicData></a:graphic></p:graphicFrame>"#
        ));
    }

    pub fn table(&mut self, table: &Table, grid: &Grid, spot: &Spot<'_>) {
        let columns: String = grid.widths.iter().map(|width| format!(r#"<a:gridCol w="{}"/>"#, emu(*width))).collect();
        let alignments: Vec<_> = (0..grid.widths.len()).map(|column| alignment(table, column)).collect();
        let edges = ["L", "R", "T", "B"].map(|edge| format!(r#"<a:ln{edge} w="0"><a:noFill/></a:ln{edge}>"#)).concat();
        let (side, top, mut rows) = (emu(CELL_INSETS.0 / 2.0), emu(CELL_INSETS.1 / 2.0), String::new());
        for (number, row) in table.rows.iter().enumerate() {
            let (ground, ink) = match number {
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
                let runs = self.runs(cell, Some(grid.size), &ink, |style| style.is_bold |= number == 0);
                rows += &format!(
                    r#"<a:tc><a:txBody><a:bodyPr/><a:p><a:pPr algn="{alignment}"/>{runs}</a:p></a:txBody><a:tcPr marL="{side}" marR="{side}" marT="{top}" marB="{top}" anchor="ctr">{edges}{ground}</a:tcPr></a:tc>"#
                );
            }
            rows += "</a:tr>";
        }
        self.graphic(
            "Table",
            "",
            spot,
            &format!(r#"<a:tbl><a:tblPr firstRow="1"/><a:tblGrid>{columns}</a:tblGrid>{rows}</a:tbl>"#),
        );
    }

    pub fn chart(&mut self, part: &str, description: &str, spot: &Spot<'_>) {
        let id = self.links.add("chart", part);
        let content =
            format!(r#"<c:chart xmlns:c="http://schemas.openxmlformats.org/drawingml/2006/chart" r:id="{id}"/>"#);
        self.graphic("Chart", description, spot, &content);
    }

    /// As large as it can be with its own proportions, over its caption.
    pub fn picture(&mut self, picture: &Picture, part: &str, pixels: (u32, u32), spot: &Spot<'_>) {
        let (room, caption) = (spot.rect, [Run::plain(&picture.caption)]);
        let setting = super::measure::Setting { size: CAPTION_SIZE, width: room.width, spacing: 1.0, before: 8.0 };
        let below = if picture.caption.is_empty() { 0.0 } else { setting.height(&caption).min(room.height / 2.0) };
        let (width, height) = (f64::from(pixels.0.max(1)), f64::from(pixels.1.max(1)));
        let zoom = (room.width / width).min((room.height - below) / height);
        let (width, height) = (width * zoom, height * zoom);
        let rect = Rect { x: room.x + (room.width - width) / 2.0, y: room.y, width, height };
        let (identity, tag, id) =
            (self.identity("Picture", &picture.description), spot.tag(), self.links.add("image", part));
        self.shapes.push(format!(
            r#"<p:pic><p:nvPicPr>{identity}<p:cNvPicPr><a:picLocks noChangeAspect="1"/></p:cNvPicPr><p:nvPr>{tag}</p:nvPr></p:nvPicPr><p:blipFill><a:blip r:embed="{id}"/><a:stretch><a:fillRect/></a:stretch></p:blipFill><p:spPr><a:xfrm>{}</a:xfrm>{RECTANGLE}</p:spPr></p:pic>"#,
            place(rect)
        ));
        if below > 0.0 {
            let text = format!(
                r#"<a:p><a:pPr algn="ctr"/>{}</a:p>"#,
                self.runs(&caption, Some(CAPTION_SIZE), &fill("tx1"), |_| ())
            );
            self.text_box(
                "Caption",
                Rect { y: rect.y + height + 8.0, height: below - 8.0, ..room },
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
