//! An outline: Markdown in which a heading starts a slide.

mod dialect;
mod reader;

use pulldown_cmark::Alignment;

use super::chart::Chart;
use crate::system::text::loosen_all;
use dialect::Front;

pub const MAX_MIB: u64 = 1;
pub const LEVELS: usize = 5;

#[derive(Default)]
pub struct Outline {
    pub(super) front: Front,
    pub(super) slides: Vec<Slide>,
    pub(super) warnings: Vec<String>,
}

#[derive(Default)]
pub struct Slide {
    /// Whether its heading has one `#`.
    pub is_major: bool,
    pub title: Vec<Run>,
    pub blocks: Vec<Block>,
    pub notes: Vec<String>,
}

#[derive(Clone)]
pub enum Block {
    Text(Paragraph),
    Table(Table),
    Chart(Chart),
    Picture(Picture),
}

#[derive(Clone)]
pub struct Paragraph {
    pub role: Role,
    pub level: usize,
    pub runs: Vec<Run>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Plain,
    Bullet,
    Number(u64),
    /// More of a list's item.
    Continued,
    Heading,
    Quote,
    /// One line.
    Code,
}

#[derive(Clone, Default)]
pub struct Run {
    pub text: String,
    pub style: Style,
}

#[derive(Clone, Default, PartialEq)]
pub struct Style {
    pub is_bold: bool,
    pub is_italic: bool,
    pub is_struck: bool,
    pub is_code: bool,
    pub link: Option<String>,
}

pub type Row = Vec<Vec<Run>>;

#[derive(Clone, Default)]
pub struct Table {
    pub alignments: Vec<Alignment>,
    /// The header first.
    pub rows: Vec<Row>,
}

#[derive(Clone)]
pub struct Picture {
    pub path: String,
    pub description: String,
    pub caption: String,
    pub line: usize,
}

impl Block {
    pub fn role(&self) -> Option<Role> {
        if let Self::Text(paragraph) = self { Some(paragraph.role) } else { None }
    }

    /// Whether it takes whatever room it is given.
    pub fn is_figure(&self) -> bool {
        matches!(self, Self::Chart(_) | Self::Picture(_))
    }
}

impl Run {
    pub fn plain(text: impl Into<String>) -> Self {
        Self { text: text.into(), style: Style::default() }
    }
}

pub fn text_of(runs: &[Run]) -> String {
    runs.iter().map(|run| &*run.text).collect()
}

impl Outline {
    pub fn parse(markdown: &str) -> Result<Self, String> {
        let markdown = markdown.replace("\r\n", "\n").replace('\r', "\n");
        let (front, body) = dialect::front_matter(&markdown)?;
        let skipped = markdown[..markdown.len() - body.len()].matches('\n').count();
        let (mut slides, mut warnings) = reader::read(&loosen_all(&dialect::plain(body)), skipped)?;
        slides.retain(|slide| !(slide.title.is_empty() && slide.blocks.is_empty() && slide.notes.is_empty()));
        let Some(first) = slides.iter().position(|slide| !slide.title.is_empty()) else {
            return Err(
                "it has no heading. Start the deck with \"# Title\", and each slide with \"## Title\"".to_owned()
            );
        };
        if slides[first].is_major && slides.drain(..first).any(|slide| !slide.blocks.is_empty()) {
            warnings.push("what stands before the title is left out".to_owned());
        }
        let cover = front.cover().filter(|cover| text_of(&cover.title) != text_of(&slides[0].title));
        slides.splice(..0, cover);
        Ok(Self { front, slides, warnings })
    }

    pub(super) fn pictures(&self) -> impl Iterator<Item = &Picture> {
        let blocks = self.slides.iter().flat_map(|slide| &slide.blocks);
        blocks.filter_map(|block| if let Block::Picture(picture) = block { Some(picture) } else { None })
    }
}
