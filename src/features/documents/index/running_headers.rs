//! Drops the lines that a document repeats at the top or bottom of its pages. Each would make a passage match the
//! document's title, whatever the passage is about.

use std::collections::{HashMap, HashSet};

use crate::agent::readers::Section;

/// How many lines at each end of a page may be a header or a footer.
const MARGIN_LINES: usize = 3;
const MIN_PAGES: usize = 3;
/// A number that is further than this from its page's position is taken for another kind, such as an invoice's.
const MAX_PAGE_OFFSET: i64 = 40;

/// The first page that has such a line keeps it, so that it can still be found.
pub fn remove(sections: &mut [Section]) {
    let is_page = |section: &Section| section.place.as_ref().is_some_and(|place| place.starts_with("page "));
    let mut pages_by_form = HashMap::<String, HashSet<usize>>::new();
    for (page, section) in sections.iter().enumerate().filter(|(_, section)| is_page(section)) {
        for form in margins(&section.markdown).flat_map(|(_, line)| forms(line, page)) {
            pages_by_form.entry(form).or_default().insert(page);
        }
    }

    for (page, section) in sections.iter_mut().enumerate().filter(|(_, section)| is_page(section)) {
        let is_repeat = |pages: &HashSet<usize>| {
            pages.len() >= MIN_PAGES && (page.saturating_sub(2)..page).any(|before| pages.contains(&before))
        };
        let is_running = |line| forms(line, page).iter().any(|form| pages_by_form.get(form).is_some_and(is_repeat));
        let running: Vec<usize> =
            margins(&section.markdown).filter(|(_, line)| is_running(line)).map(|(index, _)| index).collect();
        let kept = section.markdown.lines().enumerate().filter(|(index, _)| !running.contains(index));
        section.markdown = kept.map(|(_, line)| line).collect::<Vec<_>>().join("\n");
    }
}

/// The lines at each end of a page, with their indexes. A table's header is repeated too, but its rows need it.
fn margins(markdown: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines: Vec<(usize, &str)> = markdown.lines().enumerate().filter(|(_, line)| !line.is_empty()).collect();
    let is_loose = |(_, line): &&(usize, &str)| !line.starts_with(['|', '`', '~']);
    let top = lines.iter().take(MARGIN_LINES).take_while(is_loose);
    let bottom = lines.iter().rev().take(MARGIN_LINES).take_while(is_loose);
    top.chain(bottom).copied().collect::<Vec<_>>().into_iter()
}

/// The line itself, and a form of it for each of its numbers that is the same on all pages if that is the page's
/// number. Any other number that differs, such as a total, keeps two lines apart.
/// A line with an amount has no form, since the same amount may be due on several pages.
fn forms(line: &str, page: usize) -> Vec<String> {
    if line.as_bytes().windows(3).any(|it| matches!(it, [b'0'..=b'9', b'.' | b',', b'0'..=b'9'])) {
        return Vec::new();
    }
    let pieces: Vec<&[u8]> =
        line.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).take(40).collect();
    let (mut forms, mut start) = (vec![line.to_owned()], 0);
    for piece in pieces {
        let end = start + piece.len();
        let offset = line[start..end].parse::<u32>().ok().map(|number| i64::from(number) - page as i64);
        if let Some(offset) = offset.filter(|offset| offset.abs() <= MAX_PAGE_OFFSET) {
            forms.push(format!("{}\0{offset}\0{}", &line[..start], &line[end..]));
        }
        start = end;
    }
    forms
}
