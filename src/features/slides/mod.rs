//! Turns an outline in Markdown into a PowerPoint file.

mod builder;
mod chart;
mod chart_xml;
mod cli;
mod compose;
mod deck;
mod design;
mod flow;
mod measure;
mod outline;
mod package;
mod prompt;
mod register;
mod shapes;
mod theme;
mod tool;

pub use builder::{DeckBuilder, Look, is_deck};
pub use outline::{MAX_MIB, Outline};
pub use prompt::{OutlinePrompt, extract_outline};
pub use theme::Theme;
