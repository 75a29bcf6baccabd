//! The built-in themes. Each is turned into a template, which is then treated like a user's own template.

use super::design::Rect;
use super::outline::LEVELS;
use super::package::{Links, NAMESPACES, OFFICE, Package, emu, fill, presentation_type};
use super::shapes::{position_xml, tree};
use crate::system::text::choices;

choices! {
    Theme { Paper = "paper" | "light", Night = "night" | "dark", Jade = "jade" }
}

pub const COLOUR_MAP: &str = r#"<p:clrMap bg1="lt1" tx1="dk1" bg2="lt2" tx2="dk2" accent1="accent1" accent2="accent2" accent3="accent3" accent4="accent4" accent5="accent5" accent6="accent6" hlink="hlink" folHlink="folHlink"/>"#;
pub const NUMBER_FIELD: &str =
    r#"<a:p><a:fld id="{7C1B4E52-3D0A-4F6B-9E27-5A8C6D1F0B34}" type="slidenum"><a:rPr/><a:t>‹#›</a:t></a:fld></a:p>"#;
const MASTER: &str = "ppt/slideMasters/slideMaster1.xml";
const COLOUR_SLOTS: [&str; 12] =
    ["dk1", "lt1", "dk2", "lt2", "accent1", "accent2", "accent3", "accent4", "accent5", "accent6", "hlink", "folHlink"];
/// The first id that masters and layouts may have.
const FIRST_ID: u32 = 1 << 31;

/// Left, top, width and height, on a slide of 960 by 540 points.
type Area = [f64; 4];
const TITLE: Area = [60.0, 20.0, 840.0, 80.0];
const BODY: Area = [60.0, 134.0, 840.0, 362.0];
const NUMBER: Area = [820.0, 502.0, 80.0, 22.0];

/// A shape, its position, its colour and its opacity in percent.
type Decoration = (&'static str, Area, &'static str, u32);

struct Palette {
    /// The colours in the order of `COLOUR_SLOTS`: text, background, titles, a tinted background, accents and links.
    colours: &'static str,
    /// The background colour and the text colour of the first slide.
    cover: [&'static str; 2],
    on_cover: &'static [Decoration],
    on_slides: &'static [Decoration],
}

impl Theme {
    fn palette(self) -> Palette {
        match self {
            Self::Paper => Palette {
                colours: "262B33 FFFFFF 16304F F0F3F8 24558F D9622B 2E8B7A B8860B 7A5EA8 6B7785 24558F 7A5EA8",
                cover: ["tx2", "bg1"],
                on_cover: &[
                    ("rect", [0.0, 0.0, 18.0, 540.0], "accent2", 100),
                    ("rect", [90.0, 316.0, 72.0, 4.0], "accent2", 100),
                ],
                on_slides: &[("rect", [60.0, 109.0, 48.0, 3.0], "accent2", 100)],
            },
            Self::Night => Palette {
                colours: "DDE3EC 12171F FFFFFF 1C2431 5BB8F0 F2B84B 6FD3A5 F08A7E B49BF0 9AA7B8 7CC8F7 B49BF0",
                cover: ["bg1", "tx2"],
                on_cover: &[
                    ("ellipse", [740.0, 345.0, 170.0, 170.0], "accent1", 16),
                    ("ellipse", [840.0, 318.0, 84.0, 84.0], "accent2", 30),
                    ("rect", [90.0, 316.0, 72.0, 4.0], "accent1", 100),
                ],
                on_slides: &[("rect", [60.0, 110.0, 840.0, 1.0], "accent1", 50)],
            },
            Self::Jade => Palette {
                colours: "2B322E FBF9F3 1D4A3E EAF0E6 2C7561 B8482E A97F24 3F6C99 7D5A86 6F7A72 2C7561 7D5A86",
                cover: ["bg2", "tx2"],
                on_cover: &[
                    ("rect", [0.0, 468.0, 960.0, 72.0], "accent1", 100),
                    ("rect", [0.0, 462.0, 960.0, 2.0], "accent3", 100),
                    ("rect", [90.0, 316.0, 72.0, 4.0], "accent2", 100),
                ],
                on_slides: &[
                    ("rect", [0.0, 66.0, 40.0, 30.0], "accent1", 100),
                    ("rect", [0.0, 534.0, 960.0, 6.0], "accent1", 100),
                ],
            },
        }
    }

    /// The XML of the theme's colours and fonts.
    pub(super) fn scheme(self) -> String {
        let colours = COLOUR_SLOTS.iter().zip(self.palette().colours.split(' '));
        let colours: String =
            colours.map(|(slot, rgb)| format!(r#"<a:{slot}><a:srgbClr val="{rgb}"/></a:{slot}>"#)).collect();
        let fonts = r#"<a:latin typeface="Arial"/><a:ea typeface="Microsoft YaHei"/><a:cs typeface=""/><a:font script="Hans" typeface="Microsoft YaHei"/><a:font script="Hant" typeface="Microsoft JhengHei"/>"#;
        let fills = fill("phClr").repeat(3);
        let lines = format!(r#"<a:ln w="9525">{}</a:ln>"#, fill("phClr")).repeat(3);
        let effects = "<a:effectStyle><a:effectLst/></a:effectStyle>".repeat(3);
        format!(
            r#"<a:theme xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main" name="{self}"><a:themeElements><a:clrScheme name="{self}">{colours}</a:clrScheme><a:fontScheme name="{self}"><a:majorFont>{fonts}</a:majorFont><a:minorFont>{fonts}</a:minorFont></a:fontScheme><a:fmtScheme name="{self}"><a:fillStyleLst>{fills}</a:fillStyleLst><a:lnStyleLst>{lines}</a:lnStyleLst><a:effectStyleLst>{effects}</a:effectStyleLst><a:bgFillStyleLst>{fills}</a:bgFillStyleLst></a:fmtScheme></a:themeElements></a:theme>"#
        )
    }

    pub(super) fn template(self) -> Result<Vec<u8>, String> {
        let mut package = Package::default();
        let mut links = Links::default();
        let mut ids = String::new();
        for (number, xml) in (1..).zip(self.layouts()) {
            let part = format!("ppt/slideLayouts/slideLayout{number}.xml");
            let mut layout_links = Links::default();
            layout_links.add("slideMaster", MASTER);
            package.xml(&part, &presentation_type("slideLayout"), &xml, layout_links);
            ids +=
                &format!(r#"<p:sldLayoutId id="{}" r:id="{}"/>"#, FIRST_ID + number, links.add("slideLayout", &part));
        }
        links.add("theme", "ppt/theme/theme1.xml");
        package.xml("ppt/theme/theme1.xml", &format!("{OFFICE}.theme"), &self.scheme(), Links::default());
        package.xml(MASTER, &presentation_type("slideMaster"), &self.master(&ids), links);
        let mut links = Links::default();
        let mut root = Links::default();
        let id = links.add("slideMaster", MASTER);
        let list = format!(r#"<p:sldMasterIdLst><p:sldMasterId id="{FIRST_ID}" r:id="{id}"/></p:sldMasterIdLst>"#);
        package.xml(
            "ppt/presentation.xml",
            &presentation_type("presentation.main"),
            &presentation(&list, (960.0, 540.0)),
            links,
        );
        root.add("officeDocument", "ppt/presentation.xml");
        package.zip(root)
    }

    fn master(self, layouts: &str) -> String {
        let faint = r#"<a:lvl1pPr algn="r"><a:defRPr sz="1200"><a:solidFill><a:schemeClr val="tx1"><a:alpha val="60000"/></a:schemeClr></a:solidFill><a:latin typeface="+mn-lt"/></a:defRPr></a:lvl1pPr>"#;
        let shapes = [
            placeholder(r#"type="title""#, TITLE, "b", ""),
            placeholder(r#"type="body" idx="1""#, BODY, "t", ""),
            placeholder(r#"type="sldNum" idx="4""#, NUMBER, "ctr", faint),
        ];
        let title = format!(
            r#"<a:lvl1pPr algn="l"><a:lnSpc><a:spcPct val="100000"/></a:lnSpc><a:buNone/>{}</a:lvl1pPr>"#,
            text_style(30, true, "tx2")
        );
        format!(
            "<p:sldMaster {NAMESPACES}><p:cSld>{}</p:cSld>{COLOUR_MAP}<p:sldLayoutIdLst>{layouts}</p:sldLayoutIdLst><p:txStyles><p:titleStyle>{title}</p:titleStyle><p:bodyStyle>{}</p:bodyStyle><p:otherStyle/></p:txStyles></p:sldMaster>",
            canvas(Some("bg1"), self.palette().on_slides, &shapes),
            list_levels([24, 20, 18, 16, 16])
        )
    }

    fn layouts(self) -> [String; 5] {
        let Palette { cover: [background, text_colour], on_cover, .. } = self.palette();
        let large = |size, is_bold, colour| {
            let space = r#"<a:spcBef><a:spcPts val="400"/></a:spcBef>"#;
            let text_style = text_style(size, is_bold, colour);
            format!(r#"<a:lvl1pPr marL="0" indent="0">{space}<a:buNone/>{text_style}</a:lvl1pPr>"#)
        };
        let title = placeholder(r#"type="title""#, TITLE, "b", "");
        let number = placeholder(r#"type="sldNum" idx="12""#, NUMBER, "ctr", "");
        let half = |index, x| placeholder(index, [x, BODY[1], 402.0, BODY[3]], "t", &list_levels([22, 18, 16, 16, 16]));
        let cover = [
            placeholder(r#"type="ctrTitle""#, [90.0, 120.0, 780.0, 180.0], "b", &large(44, true, text_colour)),
            placeholder(r#"type="subTitle" idx="1""#, [90.0, 338.0, 620.0, 112.0], "t", &large(20, false, text_colour)),
        ];
        let section = [
            placeholder(r#"type="title""#, [120.0, 170.0, 750.0, 120.0], "b", &large(40, true, "tx2")),
            placeholder(r#"type="body" idx="1""#, [120.0, 300.0, 750.0, 110.0], "t", &large(20, false, "tx1")),
            number.clone(),
        ];
        let content = [title.clone(), placeholder(r#"idx="1""#, BODY, "t", ""), number.clone()];
        let columns = [title.clone(), half(r#"idx="1""#, 60.0), half(r#"idx="2""#, 498.0), number.clone()];
        [
            layout("title", "Title Slide", Some(background), on_cover, &cover),
            layout("obj", "Title and Content", None, &[], &content),
            layout(
                "secHead",
                "Section Header",
                Some("bg2"),
                &[("rect", [0.0, 240.0, 90.0, 50.0], "accent1", 100)],
                &section,
            ),
            layout("twoObj", "Two Content", None, &[], &columns),
            layout("titleOnly", "Title Only", None, &[], &[title, number]),
        ]
    }
}

/// A layout with its own background does not show the master's decorations.
fn layout(kind: &str, name: &str, background: Option<&str>, decorations: &[Decoration], shapes: &[String]) -> String {
    format!(
        r#"<p:sldLayout {NAMESPACES} showMasterSp="{}" type="{kind}" preserve="1"><p:cSld name="{name}">{}</p:cSld><p:clrMapOvr><a:masterClrMapping/></p:clrMapOvr></p:sldLayout>"#,
        u8::from(background.is_none()),
        canvas(background, decorations, shapes)
    )
}

fn canvas(background: Option<&str>, decorations: &[Decoration], placeholders: &[String]) -> String {
    let decorations = decorations.iter().map(|(shape, area, colour, opacity)| {
        format!(
            r#"<p:cNvSpPr/><p:nvPr userDrawn="1"/></p:nvSpPr><p:spPr>{}<a:solidFill><a:schemeClr val="{colour}"><a:alpha val="{opacity}000"/></a:schemeClr></a:solidFill><a:ln><a:noFill/></a:ln></p:spPr>"#,
            geometry(shape, *area)
        )
    });
    let shapes = (2..).zip(decorations.chain(placeholders.iter().cloned()));
    let shapes: String = shapes
        .map(|(id, rest)| format!(r#"<p:sp><p:nvSpPr><p:cNvPr id="{id}" name="Shape {id}"/>{rest}</p:sp>"#))
        .collect();
    let background = background.map(|colour| format!("<p:bg><p:bgPr>{}<a:effectLst/></p:bgPr></p:bg>", fill(colour)));
    background.unwrap_or_default() + &tree(&shapes)
}

fn geometry(shape: &str, [x, y, width, height]: Area) -> String {
    format!(
        r#"<a:xfrm>{}</a:xfrm><a:prstGeom prst="{shape}"><a:avLst/></a:prstGeom>"#,
        position_xml(Rect { x, y, width, height })
    )
}

/// The XML of a placeholder shape after its id. `canvas` adds the id.
fn placeholder(attributes: &str, area: Area, anchor: &str, levels: &str) -> String {
    let text = if attributes.contains("sldNum") {
        NUMBER_FIELD
    } else {
        "<a:p><a:r><a:rPr/><a:t>Click to add text</a:t></a:r></a:p>"
    };
    format!(
        r#"<p:cNvSpPr><a:spLocks noGrp="1"/></p:cNvSpPr><p:nvPr><p:ph {attributes}/></p:nvPr></p:nvSpPr><p:spPr>{}</p:spPr><p:txBody><a:bodyPr lIns="0" tIns="0" rIns="0" bIns="0" anchor="{anchor}"><a:noAutofit/></a:bodyPr><a:lstStyle>{levels}</a:lstStyle>{text}</p:txBody>"#,
        geometry("rect", area)
    )
}

fn text_style(size: u32, is_bold: bool, colour: &str) -> String {
    let family = if is_bold { "+mj" } else { "+mn" };
    let bold = u8::from(is_bold);
    let colour = fill(colour);
    format!(
        r#"<a:defRPr sz="{size}00" b="{bold}">{colour}<a:latin typeface="{family}-lt"/><a:ea typeface="{family}-ea"/><a:cs typeface="{family}-cs"/></a:defRPr>"#
    )
}

/// The XML of `presentation.xml`. `lists` holds its lists of masters and slides.
pub fn presentation(lists: &str, size: (f64, f64)) -> String {
    let width = emu(size.0);
    let height = emu(size.1);
    let text = box_levels();
    format!(
        r#"<p:presentation {NAMESPACES}>{lists}<p:sldSz cx="{width}" cy="{height}"/><p:notesSz cx="6858000" cy="9144000"/><p:defaultTextStyle>{text}</p:defaultTextStyle></p:presentation>"#
    )
}

/// The default text styles for text boxes, which inherit nothing from a master.
fn box_levels() -> String {
    (1..=LEVELS).map(|level| format!("<a:lvl{level}pPr>{}</a:lvl{level}pPr>", text_style(18, false, "tx1"))).collect()
}

fn list_levels(sizes: [u32; LEVELS]) -> String {
    let levels = (1..).zip(sizes).map(|(level, size)| {
        let (before, bullet) = if level == 1 { (size * 60, '•') } else { (size * 25, '–') };
        format!(
            r#"<a:lvl{level}pPr marL="{}" indent="{}" algn="l"><a:lnSpc><a:spcPct val="100000"/></a:lnSpc><a:spcBef><a:spcPts val="{before}"/></a:spcBef><a:buClr><a:schemeClr val="accent1"/></a:buClr><a:buFont typeface="Arial"/><a:buChar char="{bullet}"/>{}</a:lvl{level}pPr>"#,
            emu(f64::from(level) * 24.0),
            emu(-24.0),
            text_style(size, false, "tx1")
        )
    });
    levels.collect()
}
