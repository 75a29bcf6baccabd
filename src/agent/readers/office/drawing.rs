//! Shows a picture in an Office file by the description that its author wrote.

/// Returns an empty string if there is no description, or if it is only a file's name.
pub fn picture(description: Option<&str>) -> String {
    let is_name = |text: &str| [".png", ".jpg", ".jpeg", ".gif"].iter().any(|end| text.to_lowercase().ends_with(end));
    let description = description.filter(|text| !text.trim().is_empty() && !is_name(text));
    description.map(|text| format!("[picture: {}]", crate::system::text::headline(text, 500))).unwrap_or_default()
}
