//! The result of reading a file: sections of Markdown, and the pages that had no text. Also the helpers with which
//! the parsers write that Markdown.

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use super::Fault;
use crate::kernel::Converted;
use crate::system::text::{headline, sanitize};

pub(super) const TRACKED_CHANGES: &str = "[This file has tracked changes. They are shown as accepted.]";
const PICTURE: &str = "[picture]";

/// A page, sheet or slide, or all of a file that has none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Section {
    /// Such as `page 3`.
    pub place: Option<String>,
    pub markdown: String,
}

impl Section {
    pub(super) fn new(place: Option<String>, markdown: &str) -> Self {
        Self { place: place.map(|place| headline(&sanitize(&place), 100)), markdown: tidy(markdown) }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Reading {
    pub sections: Vec<Section>,
    /// Counted from 1.
    pub unread_pages: Vec<usize>,
    pub warning: Option<String>,
    /// Set if no page has any text. Only a model that looks at the pages can use such a reading.
    pub(super) why_no_text: Option<Fault>,
}

impl From<Vec<Section>> for Reading {
    fn from(sections: Vec<Section>) -> Self {
        Self { sections, ..Self::default() }
    }
}

impl Reading {
    pub(super) fn whole(markdown: &str) -> Self {
        vec![Section::new(None, markdown)].into()
    }

    pub(super) fn pages<T: AsRef<str>>(pages: impl Iterator<Item = T>) -> Self {
        let numbered = pages.zip(1..).map(|(page, number)| Section::new(Some(format!("page {number}")), page.as_ref()));
        numbered.collect::<Vec<_>>().into()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.sections.iter().all(|section| section.markdown.is_empty())
    }

    pub(super) fn is_only_pictures(&self) -> bool {
        !self.is_empty() && self.sections.iter().all(|it| it.markdown.replace(PICTURE, "").trim().is_empty())
    }

    /// Joins the sections, with a marker before each.
    pub fn markdown(&self) -> String {
        let marked =
            self.sections.iter().filter_map(|Section { place, markdown }| match (place, markdown.is_empty()) {
                (Some(place), true) => Some(format!("<!-- {place} -->\n")),
                (Some(place), false) => Some(format!("<!-- {place} -->\n{markdown}\n")),
                (None, true) => None,
                (None, false) => Some(format!("{markdown}\n")),
            });
        marked.collect::<Vec<_>>().join("\n")
    }

    pub(super) fn require_text(mut self) -> Result<Self, Fault> {
        self.why_no_text.take().map_or(Ok(self), Err)
    }

    /// The Markdown for a model, with the warning before it.
    pub(super) fn into_converted(self, has_formulas: bool) -> Converted {
        let warning = self.warning.as_ref().map(|warning| format!("[Warning: {warning}.]\n\n")).unwrap_or_default();
        let mut line = 1 + warning.lines().count();
        let mut unread_pages = Vec::new();
        for (number, section) in (1..).zip(&self.sections) {
            unread_pages.extend(self.unread_pages.binary_search(&number).is_ok().then_some((number, line)));
            // Each page has its marker above it, and a blank line below.
            line += section.markdown.lines().count() + 2;
        }
        Converted {
            markdown: warning + &self.markdown(),
            unread_pages,
            has_text: self.why_no_text.is_none(),
            has_formulas,
        }
    }

    /// A book with a picture on its cover is not worth minutes of OCR.
    pub(super) fn is_worth_converting(&self) -> bool {
        !self.unread_pages.is_empty() && self.unread_pages.len() * 10 >= self.sections.len()
    }

    /// Fills the unread pages from a converter's reading. The file's own text is exact, so it stays.
    pub(super) fn fill_unread_pages(mut self, converted: Result<Self, String>) -> Self {
        match converted {
            Ok(converted) if converted.sections.len() == self.sections.len() => {
                for page in std::mem::take(&mut self.unread_pages) {
                    if let (Some(ours), Some(theirs)) =
                        (self.sections.get_mut(page - 1), converted.sections.get(page - 1))
                    {
                        ours.markdown.clone_from(&theirs.markdown);
                    }
                }
                self
            }
            Ok(converted) => converted,
            Err(failure) => Self { warning: Some(format!("{}, and {failure}", self.describe_unread_pages())), ..self },
        }
    }

    pub(super) fn with_unread_warning(self, has_converter: bool) -> Self {
        let advice = if has_converter {
            "`kongming read --convert FILE` gives the whole file to the converter"
        } else {
            "To read those, name an OCR command in the setting documents.converter"
        };
        if self.unread_pages.is_empty() {
            return self;
        }

        let unread = format!("{}. {advice}", self.describe_unread_pages());
        let warning = match &self.warning {
            Some(earlier) => format!("{earlier}. Also, {unread}"),
            None => unread,
        };
        Self { warning: Some(warning), ..self }
    }

    fn describe_unread_pages(&self) -> String {
        let runs = self.unread_pages.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        });
        let pages = headline(&runs.collect::<Vec<_>>().join(", "), 200);
        let subject =
            if self.unread_pages.len() == 1 { format!("page {pages} is") } else { format!("pages {pages} are") };
        format!("{subject} scanned or drawn, with little or no text layer")
    }
}

/// Normalises line endings, spaces and Unicode, so that the text is the same whichever system saved it.
pub(super) fn tidy(text: &str) -> String {
    let text = sanitize(&text.replace("\r\n", "\n").replace(['\r', '\u{b}', '\u{c}', '\u{2028}'], "\n"));
    let text = if text.is_ascii() {
        text
    } else {
        let shown = text.nfc().filter(|c| !matches!(c, '\u{ad}' | '\u{200b}' | '\u{feff}'));
        shown.map(|c| if matches!(c, '\u{a0}' | '\u{202f}') { ' ' } else { c }).collect()
    };
    text.lines().map(str::trim_end).collect::<Vec<_>>().join("\n").trim_matches('\n').to_owned()
}

/// Keeps a paragraph that starts like a heading or a fence from being taken for one.
pub(super) fn plain(paragraph: &str) -> String {
    let lines = paragraph.lines().map(|line| match line.trim() {
        line if line.starts_with('#') || line.starts_with("```") || line.starts_with("<!--") => format!("\\{line}"),
        line => line.to_owned(),
    });
    lines.collect::<Vec<_>>().join("\n")
}

pub(super) fn heading(level: usize, text: &str) -> String {
    format!("{} {}", "#".repeat(level.clamp(1, 6)), headline(text, usize::MAX))
}

/// A page's header or footer, which may name the unit of all its figures. A bare page number is left out.
pub(super) fn page_margin(kind: &str, text: &str) -> Option<String> {
    text.contains(char::is_alphabetic).then(|| format!("[{kind}: {}]", crate::system::text::headline(text, 1000)))
}

/// Shows a picture by the description that its author wrote, unless that is only a file's name.
pub(super) fn picture(description: Option<&str>) -> String {
    let is_name = |text: &str| [".png", ".jpg", ".jpeg", ".gif"].iter().any(|end| text.to_lowercase().ends_with(end));
    let description = description.filter(|text| !text.trim().is_empty() && !is_name(text));
    description.map_or(PICTURE.to_owned(), |text| format!("[picture: {}]", headline(text, 500)))
}

/// Stands in the place of something that could not be read.
pub(super) fn unread(what: &str) -> String {
    format!("[{} that could not be read]", headline(what, 400))
}

/// Joins blocks with a blank line between them. The items of a list get only a line break.
pub(super) fn join(blocks: impl IntoIterator<Item = String>) -> String {
    let mut joined = String::new();
    let mut was_item = false;
    for block in blocks.into_iter().filter(|block| !block.is_empty()) {
        let start = block.trim_start();
        let after_number = start.trim_start_matches(|c: char| c.is_ascii_digit());
        let is_item = start.starts_with("- ") || (after_number.len() < start.len() && after_number.starts_with(". "));
        if !joined.is_empty() {
            joined += if is_item && was_item { "\n" } else { "\n\n" };
        }
        joined += &block;
        was_item = is_item;
    }
    joined
}
