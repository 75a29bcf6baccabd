//! A PDF. It holds glyphs at positions, from which lines, paragraphs, headings and tables are inferred.

mod columns;
mod content;
mod encoding;
mod figure;
mod fixed_width;
mod font;
mod grid;
mod layout;
mod line;
pub mod render;
mod ruled;

use std::collections::BTreeMap;

use hayro_syntax::{LoadPdfError, Pdf};

use super::reading::{join, unread};
use super::{Fault, Reading, UnpackBudget};
use crate::system::text::headline;
use content::{Interpreter, PageContent};
use layout::Layout;

/// A scanned page may still have this much real text, such as a page number or the scanner's name.
const MAX_SCAN_CHARACTERS: usize = 100;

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
    let mut why_no_text = None;
    if pages.iter().all(|page| is_garbled(page) || characters(page) == 0) {
        if pages.iter().any(is_garbled) {
            why_no_text = Some(Fault::Unmapped);
        } else if pages.is_empty() || damaged > 0 || !is_whole {
            return Err(Fault::broken(cause));
        } else if !unread_pages.is_empty() {
            why_no_text = Some(Fault::Scanned);
        }
    }
    let is_blank = unread_pages.is_empty() && pages.iter().all(|page| characters(page) == 0);
    let mut layout = Layout::new(body_size(&pages));
    let texts = pages.into_iter().map(|page| markdown(page, &mut layout));
    let warning = match (damaged, is_whole) {
        (0, true) if is_blank => Some("it holds no text".to_owned()),
        (0, true) => None,
        (0, false) => Some("it is cut short, so pages may be missing. Get another copy".to_owned()),
        _ => Some(format!("it is damaged, and {damaged} of its pages cannot be read. Get another copy")),
    };
    Ok(Reading { unread_pages, warning, why_no_text, ..Reading::pages(texts) })
}

fn markdown(mut page: PageContent, layout: &mut Layout) -> String {
    let mut notes: Vec<String> = page.comments.iter().map(|it| format!("[comment: {}]", headline(it, 2000))).collect();
    if is_garbled(&page) {
        page.words.clear();
    } else if page.unmapped > 0 {
        notes.push(format!(
            "[Each {} on this page is a character that could not be read.]",
            char::REPLACEMENT_CHARACTER
        ));
    }
    // A scan with a text layer has its text, and a picture behind much text is a background.
    if page.picture_share > 0.2 && !is_unread(&page) && characters(&page) < 1000 {
        notes.push(unread("picture"));
    }
    join([layout.page(page)].into_iter().chain(notes))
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
