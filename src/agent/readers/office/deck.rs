//! A PowerPoint deck: each slide's shapes, notes and comments.

use super::drawing::{Drawings, role};
use super::package::Package;
use super::shape_text::lines;
use super::xml::Element;
use super::{Fault, Reading};
use crate::agent::readers::Section;
use crate::agent::readers::reading::{join, plain};
use crate::system::text::headline;

pub fn read(package: &mut Package, part: &str, root: &Element) -> Result<Reading, Fault> {
    let (links, mut sections) = (package.links(part)?, Vec::new());
    for (number, slide) in (1..).zip(root.at("sldIdLst").iter().flat_map(|list| list.named("sldId"))) {
        let part = links.target(slide.link()).ok_or_else(|| Fault::broken(format!("slide {number} is missing")))?;
        let (slide, links) = (package.required(part)?, package.links(part)?);
        let mut blocks = Drawings::of(package, part)?.shapes(&slide);
        blocks.extend(
            matches!(slide.attribute("show"), Some("0" | "false")).then(|| "[This slide is hidden.]".to_owned()),
        );

        let notes = package.optional(links.of_kind("notesSlide").next())?;
        let notes = notes.all("sp").into_iter().filter(|shape| role(shape) == Some("body"));
        let notes = notes.map(|shape| plain(&lines(shape))).collect::<String>();
        blocks.extend((!notes.trim().is_empty()).then(|| format!("Notes: {}", notes.trim())));
        for comment in package.optional(links.of_kind("comments").next())?.all("cm") {
            let text = comment.at("text").map_or_else(|| lines(comment), Element::all_text);
            blocks.push(format!("[comment: {}]", headline(&text, 2000)));
        }
        sections.push(Section::new(Some(format!("slide {number}")), &join(blocks)));
    }
    Ok(sections.into())
}
