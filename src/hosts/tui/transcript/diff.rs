//! A unified diff with line numbers. Its code has syntax colours, and the words that have changed are marked.

use std::ops::Range;
use std::path::Path;

use ratatui::text::Span;
use similar::{Algorithm, DiffTag};
use unicode_segmentation::UnicodeSegmentation;

use crate::hosts::tui::markdown::highlight::Highlighter;
use crate::hosts::tui::theme::{DIM, ERROR, INVERSE, PLAIN, Row, SUCCESS, row, span};
use crate::hosts::tui::wrap::{fold, marked};
use crate::system::text::reveal;

/// Longer lines are not compared word by word.
const MAX_COMPARED_BYTES: usize = 1000;
/// Past this many lines a diff is plain, so that drawing it takes no noticeable time.
const MAX_DECORATED_LINES: usize = 300;

struct Line {
    number: usize,
    sign: char,
    text: String,
    /// The byte ranges of `text` that differ from the line that it replaces, or that replaces it.
    changed: Vec<Range<usize>>,
}

pub fn counts(diff: &str) -> [Span<'static>; 2] {
    let count = |sign: char| diff.lines().filter(|line| line.starts_with(sign)).count();
    [span(format!(" +{}", count('+')), SUCCESS), span(format!(" -{}", count('-')), ERROR)]
}

/// `path` says which language the code is in.
pub fn rows(diff: &str, path: &str, width: usize) -> Vec<Row> {
    let mut hunks = hunks(diff);
    // A diff from an old log has no line numbers.
    let has_numbers = diff.starts_with("@@ -");
    let digits = hunks.iter().flatten().map(|line| line.number + 1).max().unwrap_or(0).to_string().len() + 2;
    let path = Path::new(path);
    let language = path.extension().or(path.file_name()).unwrap_or_default().to_string_lossy().to_lowercase();

    let mut rows = Vec::new();
    for hunk in &mut hunks {
        if !rows.is_empty() {
            rows.push(row(format!("{:>digits$}", "⋮"), DIM));
        }
        let decorated = hunk.len().min(MAX_DECORATED_LINES.saturating_sub(rows.len()));
        mark_changed_words(&mut hunk[..decorated]);
        // The grammar reads the lines as they are now. What was removed is all red.
        let mut highlighter = Highlighter::new(&language);
        for (position, Line { number, sign, text, changed }) in hunk.iter().enumerate() {
            let style = match sign {
                '+' => SUCCESS,
                '-' => ERROR,
                _ => PLAIN,
            };
            let mut code =
                if *sign == '-' || position >= decorated { row(text, PLAIN) } else { highlighter.line(text) };
            for piece in &mut code.spans {
                piece.style = style.patch(piece.style);
            }
            let code = marked(&code, changed, style.patch(INVERSE));
            for (part, text) in fold(&code, width.saturating_sub(digits + 3).max(4)).into_iter().enumerate() {
                let number = if part == 0 && has_numbers { format!("{number:>digits$}") } else { " ".repeat(digits) };
                rows.push(
                    [span(number, DIM), span(format!(" {sign} "), style)].into_iter().chain(text.spans).collect(),
                );
            }
        }
    }
    rows
}

fn hunks(diff: &str) -> Vec<Vec<Line>> {
    let mut hunks = Vec::new();
    let mut hunk = Vec::new();
    let (mut old, mut new) = (0, 0);
    for line in diff.lines() {
        if line.starts_with("@@") {
            let start = |sign: char| {
                let digits = line.split(sign).nth(1).and_then(|range| range.split([',', ' ']).next());
                digits.and_then(|digits| digits.parse::<u32>().ok()).unwrap_or(1) as usize
            };
            (old, new) = (start('-'), start('+'));
            hunks.push(std::mem::take(&mut hunk));
            continue;
        }
        let mut characters = line.chars();
        let sign = characters.next().unwrap_or(' ');
        let number = if sign == '-' { old } else { new };
        hunk.push(Line { number, sign, text: reveal(characters.as_str()), changed: Vec::new() });
        old += usize::from(sign != '+');
        new += usize::from(sign != '-');
    }
    hunks.push(hunk);
    hunks.retain(|hunk| !hunk.is_empty());
    hunks
}

/// Pairs each removed line with the first of the added lines after it that is still much the same.
fn mark_changed_words(hunk: &mut [Line]) {
    for block in hunk.chunk_by_mut(|one, next| one.sign == next.sign || (one.sign, next.sign) == ('-', '+')) {
        let (removed, mut added) = block.split_at_mut(block.iter().take_while(|line| line.sign == '-').count());
        for old in removed {
            let mut candidates = added.iter().take(4).enumerate();
            let found = candidates.find_map(|(position, new)| Some((position, changed_words(&old.text, &new.text)?)));
            if let Some((position, [in_old, in_new])) = found {
                (old.changed, added[position].changed) = (in_old, in_new);
                added = &mut added[position + 1..];
            }
        }
    }
}

/// The ranges that differ in each line. `None` if most of them does, since marking that would point at nothing.
fn changed_words(old: &str, new: &str) -> Option<[Vec<Range<usize>>; 2]> {
    if old.len().max(new.len()) > MAX_COMPARED_BYTES {
        return None;
    }
    let [old_words, new_words] = [old, new].map(|text| text.split_word_bounds().collect::<Vec<_>>());
    let bytes =
        |words: &[&str], range: Range<usize>| words[..range.start].concat().len()..words[..range.end].concat().len();
    let mut changed = [Vec::new(), Vec::new()];
    let mut same_bytes = 0;
    for operation in similar::capture_diff_slices(Algorithm::Myers, &old_words, &new_words) {
        let (tag, in_old, in_new) = operation.as_tag_tuple();
        if tag == DiffTag::Equal {
            same_bytes += old_words[in_old].concat().trim().len();
        } else {
            changed[0].push(bytes(&old_words, in_old));
            changed[1].push(bytes(&new_words, in_new));
        }
    }
    (same_bytes * 2 >= old.trim().len().min(new.trim().len()).max(1)).then_some(changed)
}
