//! Matches an edit to a file whose quotation marks are curly where the model's are straight, or the other way round.

use similar::{Algorithm, DiffOp};

use super::splice::Scope;

fn straight(c: char) -> char {
    match c {
        '‘' | '’' => '\'',
        '“' | '”' => '"',
        _ => c,
    }
}

fn is_mark(c: char) -> bool {
    matches!(straight(c), '\'' | '"')
}

/// The edit's two texts with the file's own marks, if `old` is in the file but for those, and in one spelling.
pub fn as_in_file(text: &str, old: &str, new: &str, scope: Scope) -> Option<(String, String)> {
    let straighten = |text: &str| text.chars().map(straight).collect::<String>();
    let (plain_text, plain_old) = (straighten(text), straighten(old));
    // An edit of the marks alone is about which ones they are.
    if !plain_old.contains(['\'', '"']) || plain_old.chars().all(|c| "'\" ".contains(c)) {
        return None;
    }
    // Straightening keeps the number of characters, and not of bytes.
    let (mut chars, mut passed) = (text.chars(), 0);
    let mut spellings = plain_text.match_indices(&plain_old).map(|(start, _)| {
        let skipped = plain_text[std::mem::replace(&mut passed, start + plain_old.len())..start].chars().count();
        chars.by_ref().skip(skipped).take(old.chars().count()).collect::<Vec<char>>()
    });
    let own = spellings.next()?;
    if spellings.any(|other| other != own) {
        return None;
    }
    // In a file of straight marks, such as code, a new curly one would be a slip too.
    let is_straight = own.iter().all(|&c| straight(c) == c);
    if is_straight && scope == Scope::Everywhere {
        return None;
    }
    let mut new: Vec<char> = new.chars().map(|c| if is_straight { straight(c) } else { c }).collect();
    let old: Vec<char> = old.chars().map(|c| if is_straight { straight(c) } else { c }).collect();
    let deadline = std::time::Instant::now() + std::time::Duration::from_millis(500);
    let marks = |text: &[char]| (0..text.len()).filter(|&at| is_mark(text[at])).collect::<Vec<usize>>();
    let (old_marks, new_marks) = (marks(&old), marks(&new));
    // An apostrophe stands between letters, and a quotation mark does not.
    let role = |text: &[char], at: usize| {
        let is_letter = |at: Option<usize>| at.and_then(|at| text.get(at)).is_some_and(|c| c.is_ascii_alphanumeric());
        (text[at], is_letter(at.checked_sub(1)) && is_letter(Some(at + 1)))
    };
    let pairs: Vec<(usize, usize)> = old_marks.iter().copied().zip(new_marks.iter().copied()).collect();
    if old_marks.len() == new_marks.len() && pairs.iter().all(|&(from, to)| role(&old, from) == role(&new, to)) {
        pairs.into_iter().for_each(|(from, to)| new[to] = own[from]);
    } else {
        for step in similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(deadline)) {
            // A mark at the edge of a run may match by chance, unless that edge is the start or the end of both texts.
            if let DiffOp::Equal { old_index, new_index, len } = step {
                let first = usize::from(old_index + new_index > 0);
                let end = len - usize::from(old_index + len < old.len() || new_index + len < new.len());
                (first..end).for_each(|at| new[new_index + at] = own[old_index + at]);
            }
        }
    }
    Some((own.into_iter().collect(), new.into_iter().collect()))
}
