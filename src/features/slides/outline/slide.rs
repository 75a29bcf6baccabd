//! The content of one slide of an outline, before it is laid out.

use pulldown_cmark::Alignment;

use crate::features::slides::chart::Chart;

/// How deeply lists can nest.
pub const LEVELS: usize = 5;

#[derive(Default)]
pub struct Slide {
    /// Whether its heading has one `#`.
    pub is_top_level: bool,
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
    /// A further paragraph of a list item.
    Continued,
    Heading,
    Quote,
    /// One line of a code block.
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
    /// The first row is the header.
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

    /// Whether the block is a chart or a picture, which scales to the room that it is given.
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
