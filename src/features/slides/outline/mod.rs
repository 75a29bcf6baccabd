//! An outline: Markdown in which a heading starts a slide.

mod dialect;
mod reader;
mod slide;

use crate::system::text::fix_all_emphasis;
use dialect::Front;
pub use slide::{Block, LEVELS, Paragraph, Picture, Role, Row, Run, Slide, Style, Table, text_of};

pub const MAX_MIB: u64 = 1;

#[derive(Default)]
pub struct Outline {
    pub(super) front_matter: Front,
    pub(super) slides: Vec<Slide>,
    pub(super) warnings: Vec<String>,
}

impl Outline {
    pub fn parse(markdown: &str) -> Result<Self, String> {
        let markdown = markdown.replace("\r\n", "\n").replace('\r', "\n");
        let (front_matter, body) = dialect::front_matter(&markdown)?;
        let skipped = markdown[..markdown.len() - body.len()].matches('\n').count();
        let (mut slides, mut warnings) = reader::read(&fix_all_emphasis(&dialect::normalize(body)), skipped)?;
        slides.retain(|slide| !(slide.title.is_empty() && slide.blocks.is_empty() && slide.notes.is_empty()));
        let Some(first) = slides.iter().position(|slide| !slide.title.is_empty()) else {
            return Err(
                "it has no heading. Start the deck with \"# Title\", and each slide with \"## Title\"".to_owned()
            );
        };
        if slides[first].is_top_level && slides.drain(..first).any(|slide| !slide.blocks.is_empty()) {
            warnings.push("what stands before the title is left out".to_owned());
        }
        let cover = front_matter.cover().filter(|cover| text_of(&cover.title) != text_of(&slides[0].title));
        slides.splice(..0, cover);
        Ok(Self { front_matter, slides, warnings })
    }

    pub(super) fn pictures(&self) -> impl Iterator<Item = &Picture> {
        let blocks = self.slides.iter().flat_map(|slide| &slide.blocks);
        blocks.filter_map(|block| if let Block::Picture(picture) = block { Some(picture) } else { None })
    }
}
