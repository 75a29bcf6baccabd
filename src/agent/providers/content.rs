//! Prepares the content of a message for sending, in the same way for every protocol.

use crate::config::Model;
use crate::kernel::Part;

/// Providers refuse blank text, and would then refuse every later request of the session.
pub fn non_blank(text: &str) -> &str {
    if text.trim().is_empty() { "[empty]" } else { text }
}

/// A part of a user's message as this model can take it.
pub enum UserContent<'a> {
    Text(&'a str),
    Image { media_type: &'a str, data: &'a str },
}

impl<'a> UserContent<'a> {
    pub fn of(part: &'a Part, model: &Model) -> Self {
        match part {
            Part::Text { text, .. } => Self::Text(non_blank(text)),
            Part::Image { media_type, data } if model.preset.quirks.images => Self::Image { media_type, data },
            Part::Image { .. } => Self::Text("[An image is left out here: this model cannot see images.]"),
        }
    }
}
