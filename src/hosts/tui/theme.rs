//! The few styles of the interface. They use the terminal's own palette, and only those of its
//! colours that can be read on both light and dark backgrounds.

use ratatui::style::{Color, Modifier, Style};
use ratatui::text::{Line, Span};

pub const PLAIN: Style = Style::new();
pub const DIM: Style = Style::new().add_modifier(Modifier::DIM);
pub const BOLD: Style = Style::new().add_modifier(Modifier::BOLD);
pub const INVERSE: Style = Style::new().add_modifier(Modifier::REVERSED);
pub const ACCENT: Style = Style::new().fg(Color::Cyan);
pub const SUCCESS: Style = Style::new().fg(Color::Green);
pub const ERROR: Style = Style::new().fg(Color::Red);
pub const ATTENTION: Style = Style::new().fg(Color::Magenta);

/// The selected item is not bold, because many terminals brighten a bold colour until it is unreadable on white.
pub const SELECTED: Style = INVERSE;

pub type Row = Line<'static>;

pub fn span(text: impl Into<String>, style: Style) -> Span<'static> {
    Span::styled(text.into(), style)
}

pub fn row(text: impl Into<String>, style: Style) -> Row {
    span(text, style).into()
}
