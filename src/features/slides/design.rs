//! Reads a template's layouts, with the position and the text styles of each frame. Lengths are in points.

use std::collections::HashSet;

use super::outline::LEVELS;
use super::package::{Part, links_of};
use crate::agent::readers::{Element, Fault, Package, UnpackBudget};

const MAX_UNPACKED_MIB: u32 = 128;
const GUTTER: f64 = 30.0;

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Rect {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

/// The text style of one level of a list.
#[derive(Clone, Copy)]
pub struct Level {
    pub size: f64,
    pub indent: f64,
    pub before: f64,
    /// A multiple of single spacing.
    pub spacing: f64,
}

#[derive(Clone)]
pub struct Frame {
    pub rect: Rect,
    /// The tag that ties a shape to the layout's placeholder, and the position of that placeholder.
    pub placeholder: Option<(String, Rect)>,
    /// The frame's inner margins: left plus right, and top plus bottom.
    pub insets: (f64, f64),
    pub levels: [Level; LEVELS],
}

#[derive(Clone)]
pub struct Layout {
    pub part: String,
    kind: String,
    pub title: Frame,
    /// The frames for content, from left to right.
    pub bodies: Vec<Frame>,
    /// The placeholder of the slide's number.
    pub number: Option<String>,
}

pub struct Design {
    pub size: (f64, f64),
    /// The part name and the id of each master.
    pub masters: Vec<(String, Option<u32>)>,
    pub theme: Option<String>,
    /// The masters and every part that they need. The template's own slides are not included.
    pub parts: Vec<Part>,
    pub cover: Layout,
    pub section: Layout,
    pub content: Layout,
    pub columns: Layout,
}

impl Design {
    pub fn open(bytes: Vec<u8>) -> Result<Self, String> {
        let advice = "Save it in PowerPoint as a .pptx or .potx, with a layout that has a title and a body";
        Self::read(bytes).map_err(|fault| format!("{fault}. {advice}"))
    }

    fn read(bytes: Vec<u8>) -> Result<Self, Fault> {
        let mut package = Package::open(bytes, UnpackBudget::new(MAX_UNPACKED_MIB))?;
        let main = package.links("")?.of_kind("officeDocument").next().unwrap_or_default().to_owned();
        let root = package.required(&main)?;
        let links = package.links(&main)?;
        if package.text(&main)?.is_some_and(|xml| xml.contains("purl.oclc.org/ooxml/presentationml")) {
            return Err(Fault::Foreign("in Strict Open XML".into()));
        }
        let side = |name| Some(points(root.at("sldSz")?.number(name)?));
        let size = side("cx").zip(side("cy")).ok_or(Fault::Foreign("not a deck".into()))?;
        let mut masters = Vec::new();
        let mut layouts = Vec::new();
        let mut theme = None;
        for entry in root.all("sldMasterId") {
            let Some(part) = links.target(entry.link()) else { continue };
            let master = package.required(part)?;
            let links = package.links(part)?;
            for layout in master.all("sldLayoutId").iter().filter_map(|entry| links.target(entry.link())) {
                layouts.extend(Layout::read(layout, &package.required(layout)?, &master));
            }
            theme = theme.or(links.of_kind("theme").next().map(str::to_owned));
            masters.push((part.to_owned(), entry.number("id")));
        }

        let of_kind = |kind: &str, bodies| layouts.iter().find(|it| it.kind == kind && it.bodies.len() >= bodies);
        let others =
            || layouts.iter().filter(|it| !["title", "secHead"].contains(&&*it.kind) && !it.kind.starts_with("vert"));
        let area = |layout: &&Layout| (layout.bodies[0].rect.width * layout.bodies[0].rect.height) as i64;
        let content = of_kind("obj", 1).or_else(|| others().filter(|it| it.bodies.len() == 1).max_by_key(area));
        let content = content.ok_or(Fault::Foreign("a template with no layout for text".into()))?;
        let cover = of_kind("title", 0).unwrap_or(content);
        let columns = of_kind("twoObj", 2).or_else(|| others().find(|it| it.is_two_columns()));
        Ok(Self {
            size,
            theme,
            parts: copy(&mut package, masters.iter().map(|(part, _)| part.clone()).collect())?,
            masters,
            section: of_kind("secHead", 0).unwrap_or(cover).clone(),
            cover: cover.clone(),
            columns: columns.cloned().unwrap_or_else(|| content.split_in_two()),
            content: content.clone(),
        })
    }
}

impl Layout {
    fn read(part: &str, layout: &Element, master: &Element) -> Option<Self> {
        let mut kind = layout.attribute("type").unwrap_or_default();
        let mut title = None;
        let mut bodies = Vec::new();
        let mut number = None;
        for (shape, role, tag) in placeholders(layout) {
            match role {
                "title" | "ctrTitle" => title = Frame::read(shape, tag, master, "title"),
                "obj" | "body" | "subTitle" => bodies.extend(Frame::read(shape, tag, master, "body")),
                "sldNum" => number = Some(tag),
                "pic" | "chart" | "tbl" | "media" | "dgm" | "clipArt" if !["title", "secHead"].contains(&kind) => {
                    return None;
                }
                _ => {}
            }
            if role == "ctrTitle" && kind != "secHead" {
                kind = "title";
            }
        }
        if !["title", "secHead"].contains(&kind) {
            // A small frame is meant for a tagline or a source note, and has no room for content.
            bodies.retain(|frame| frame.rect.height >= 100.0 && frame.rect.width >= 100.0);
            bodies.sort_by(|a, b| a.rect.x.total_cmp(&b.rect.x));
        }
        Some(Self { part: part.to_owned(), kind: kind.to_owned(), title: title?, bodies, number })
    }

    fn is_two_columns(&self) -> bool {
        matches!(&self.bodies[..], [left, right] if (left.rect.width - right.rect.width).abs() < 10.0 && (left.rect.y - right.rect.y).abs() < 10.0)
    }

    fn split_in_two(&self) -> Self {
        let whole = &self.bodies[0];
        let rect = Rect { width: (whole.rect.width - GUTTER) / 2.0, ..whole.rect };
        let right =
            Frame { rect: Rect { x: rect.x + rect.width + GUTTER, ..rect }, placeholder: None, ..whole.clone() };
        Self { bodies: vec![Frame { rect, ..whole.clone() }, right], ..self.clone() }
    }
}

impl Frame {
    /// A property that the layout's shape lacks comes from the master's shape, or failing that from the master's
    /// styles.
    fn read(shape: &Element, tag: String, master: &Element, role: &str) -> Option<Self> {
        let inherited = placeholders(master).find(|(_, own, _)| *own == role).map(|(shape, ..)| shape);
        let shapes = || [Some(shape), inherited].into_iter().flatten();
        let place = shapes().find_map(|shape| shape.at("spPr/xfrm"))?;
        let length = |element, name| Some(points(place.at(element)?.number(name)?));
        let rect = Rect {
            x: length("off", "x")?,
            y: length("off", "y")?,
            width: length("ext", "cx")?,
            height: length("ext", "cy")?,
        };
        let inset =
            |name, default| shapes().find_map(|shape| shape.at("txBody/bodyPr")?.number(name)).map_or(default, points);
        let lists = || {
            shapes().filter_map(|shape| shape.at("txBody/lstStyle")).chain(master.at(&format!("txStyles/{role}Style")))
        };
        let levels = std::array::from_fn(|level| {
            let styles = || lists().filter_map(|list| list.at(&format!("lvl{}pPr", level + 1)));
            let size = styles()
                .find_map(|style| style.at("defRPr")?.number("sz"))
                .map_or(18.0, |size: u32| f64::from(size) / 100.0);
            let size = size.clamp(6.0, 200.0);
            // The spacing is measured in lines.
            let space = |name| {
                let space = styles().find_map(|style| style.at(name))?;
                let amount = |unit| space.at(unit)?.number::<u32>("val").map(f64::from);
                amount("spcPct").map(|it| it / 100_000.0).or(amount("spcPts").map(|it| it / 100.0 / (size * 1.2)))
            };
            Level {
                size,
                indent: styles()
                    .find_map(|style| style.number("marL"))
                    .map_or(0.0, points)
                    .clamp(0.0, rect.width.abs() / 2.0),
                before: space("spcBef").unwrap_or(0.0).min(2.0) * size * 1.2
                    + space("spcAft").unwrap_or(0.0).min(2.0) * size * 1.2,
                spacing: space("lnSpc").unwrap_or(1.0).clamp(0.5, 3.0),
            }
        });
        let insets = (inset("lIns", 7.2) + inset("rIns", 7.2), inset("tIns", 3.6) + inset("bIns", 3.6));
        Some(Self { rect, placeholder: Some((tag, rect)), insets, levels })
    }
}

fn points(emu: i32) -> f64 {
    f64::from(emu) / 12_700.0
}

/// Each shape that is a placeholder, its role, and the tag that refers to it.
fn placeholders(sheet: &Element) -> impl Iterator<Item = (&Element, &str, String)> {
    sheet.all("sp").into_iter().filter_map(|shape| {
        let mark = shape.at("nvSpPr/nvPr/ph")?;
        let role = mark.attribute("type").unwrap_or("obj");
        let kind = if role == "obj" { String::new() } else { format!(r#" type="{}""#, super::package::escape(role)) };
        let index = mark.number::<u32>("idx").map(|index| format!(r#" idx="{index}""#)).unwrap_or_default();
        Some((shape, role, format!("<p:ph{kind}{index}/>")))
    })
}

/// Copies the `wanted` parts, and every part that their links lead to.
fn copy(package: &mut Package, mut wanted: Vec<String>) -> Result<Vec<Part>, Fault> {
    let types = package.required("[Content_Types].xml")?;
    let mut seen = HashSet::new();
    let mut parts = Vec::new();
    while let Some(name) = wanted.pop() {
        if !seen.insert(name.to_lowercase()) {
            continue;
        }
        let Some(bytes) = package.bytes(&name)? else { continue };
        let path = format!("/{name}");
        let extension = name.rsplit('.').next().unwrap_or_default();
        let entry = |key, value: &str| {
            types.children.iter().find(|it| it.attribute(key).is_some_and(|own| own.eq_ignore_ascii_case(value)))
        };
        let media_type =
            entry("PartName", &path).or(entry("Extension", extension)).and_then(|it| it.attribute("ContentType"));
        let links = package.links(&name)?;
        let list = links_of(&name);
        wanted.extend(links.except("slide").map(str::to_owned));
        if let Some(mut xml) = package.text(&list)? {
            // The template's slides are not copied, so a button that links to one is pointed at the deck's first slide.
            for slide in links.of_kind("slide").filter_map(|slide| slide.rsplit('/').next()) {
                xml = xml.replace(&format!("/{slide}"), "/slide1.xml");
            }
            parts.push(Part { name: list, media_type: None, bytes: xml.into_bytes() });
        }
        parts.push(Part { media_type: media_type.map(str::to_owned), name, bytes });
    }
    Ok(parts)
}
