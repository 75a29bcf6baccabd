//! The names and units that the parts of a deck share.

pub use crate::features::support::office_file::{Links, OFFICE, Package, Part, RELATIONSHIPS, escape, links_of};

pub const NAMESPACES: &str = r#"xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main" xmlns:p="http://schemas.openxmlformats.org/presentationml/2006/main" xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships""#;

/// The media type of a presentation's part, without its `+xml`.
pub fn presentation_type(name: &str) -> String {
    format!("{OFFICE}.presentationml.{name}")
}

/// A fill that names one of the theme's colours, so that a deck follows its template.
pub fn fill(colour: &str) -> String {
    format!(r#"<a:solidFill><a:schemeClr val="{colour}"/></a:solidFill>"#)
}

/// Converts points to English Metric Units, which Office uses for lengths.
pub fn emu(points: f64) -> i64 {
    (points * 12_700.0).round() as i64
}
