//! A PDF. It holds glyphs at positions, from which lines, paragraphs, headings and tables are inferred.

mod content;
mod encoding;
mod font;
mod grid;
mod layout;
mod line;

use std::collections::BTreeMap;

use hayro_syntax::{LoadPdfError, Pdf};

use super::{Fault, Reading, UnpackBudget};
use content::{Interpreter, PageContent};

/// A scanned page may still have this much real text, such as a page number or the scanner's name.
const MAX_SCAN_CHARACTERS: usize = 40;

pub fn read(bytes: Vec<u8>, allowance: UnpackBudget) -> Result<Reading, Fault> {
    let is_whole = memchr::memmem::find(&bytes[bytes.len().saturating_sub(4096)..], b"%%EOF").is_some();
    let cause = if is_whole { "no page of it can be read" } else { "it is cut short" };
    let pdf = Pdf::new(bytes).map_err(|error| match error {
        LoadPdfError::Decryption(_) => Fault::Encrypted,
        LoadPdfError::Invalid => Fault::broken(cause),
    })?;
    let mut interpreter = Interpreter::new(allowance);
    let pages = pdf.pages().iter().map(|page| interpreter.page(page)).collect::<Result<Vec<_>, _>>()?;
    let unread_pages: Vec<usize> =
        (1..).zip(&pages).filter(|(_, page)| is_unread(page)).map(|(number, _)| number).collect();
    let damaged = pages.iter().filter(|page| page.is_damaged).count();
    if pages.iter().all(|page| is_garbled(page) || characters(page) == 0) {
        if pages.iter().any(is_garbled) {
            return Err(Fault::Unmapped);
        } else if pages.is_empty() || damaged > 0 || !is_whole {
            return Err(Fault::broken(cause));
        } else if !unread_pages.is_empty() {
            return Err(Fault::Scanned);
        }
    }
    let body_size = body_size(&pages);
    let texts =
        pages.into_iter().map(|page| if is_garbled(&page) { String::new() } else { layout::markdown(page, body_size) });
    let warning = match (damaged, is_whole) {
        (0, true) => None,
        (0, false) => Some("it is cut short, so pages may be missing. Get another copy".to_owned()),
        _ => Some(format!("it is damaged, and {damaged} of its pages cannot be read. Get another copy")),
    };
    Ok(Reading { unread_pages, warning, ..Reading::pages(texts) })
}

fn characters(page: &PageContent) -> usize {
    page.words.iter().map(|word| word.text.trim().chars().filter(|c| *c != char::REPLACEMENT_CHARACTER).count()).sum()
}

fn is_garbled(page: &PageContent) -> bool {
    page.unmapped > 2 * characters(page)
}

fn is_unread(page: &PageContent) -> bool {
    is_garbled(page)
        || (characters(page) == 0 && (page.picture_share > 0.1 || page.curves > 200))
        || (characters(page) < MAX_SCAN_CHARACTERS && page.picture_share > 0.7)
}

/// The size that most of the text has.
fn body_size(pages: &[PageContent]) -> f64 {
    let mut counts = BTreeMap::<u32, usize>::new();
    for word in pages.iter().flat_map(|page| &page.words).filter(|word| !word.is_code) {
        *counts.entry((word.size * 2.0).round() as u32).or_default() += word.text.len();
    }
    counts.into_iter().max_by_key(|(_, count)| *count).map_or(10.0, |(size, _)| f64::from(size) / 2.0)
}
