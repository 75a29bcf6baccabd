//! Matches an edit to a file whose quotation marks are curly where the model's are straight, or the other way round.

use similar::{Algorithm, DiffOp};

fn straight(c: char) -> char {
    match c {
        '‘' | '’' => '\'',
        '“' | '”' => '"',
        _ => c,
    }
}

fn is_quote(c: char) -> bool {
    matches!(straight(c), '\'' | '"')
}

/// Returns `old` and `new` with the file's own quotation marks. Returns `None` unless `old` matches the file when the
/// style of quotes is ignored, and every match has the same quotes.
pub fn match_file_quotes(text: &str, old: &str, new: &str, replaces_all: bool) -> Option<(String, String)> {
    let in_file = find_ignoring_quotes(text, old)?;

    // In a file of straight quotes, such as code, a curly quote in the new text would be a mistake too.
    let is_straight = in_file.iter().all(|&c| straight(c) == c);
    if is_straight && replaces_all {
        return None;
    }
    let mut new: Vec<char> = new.chars().map(|c| if is_straight { straight(c) } else { c }).collect();
    let old: Vec<char> = old.chars().map(|c| if is_straight { straight(c) } else { c }).collect();

    copy_quotes(&in_file, &old, &mut new);
    Some((in_file.into_iter().collect(), new.into_iter().collect()))
}

/// Returns `old` as the file spells it, if the file spells it in only one way.
fn find_ignoring_quotes(text: &str, old: &str) -> Option<Vec<char>> {
    let straighten = |text: &str| text.chars().map(straight).collect::<String>();
    let plain_text = straighten(text);
    let plain_old = straighten(old);
    // An edit of nothing but quotes is about their style, so it has to match exactly.
    if !plain_old.contains(['\'', '"']) || plain_old.chars().all(|c| "'\" ".contains(c)) {
        return None;
    }

    // Straightening changes the number of bytes, so matches are mapped back to `text` by counting characters.
    let mut chars = text.chars();
    let mut previous_end = 0;
    let mut found = None;
    for (start, _) in plain_text.match_indices(&plain_old) {
        let skipped = plain_text[previous_end..start].chars().count();
        previous_end = start + plain_old.len();
        let spelling: Vec<char> = chars.by_ref().skip(skipped).take(old.chars().count()).collect();
        if found.as_ref().is_some_and(|earlier| *earlier != spelling) {
            return None;
        }
        found = Some(spelling);
    }
    found
}

/// Gives each quote that `new` keeps from `old` the style that it has in the file.
fn copy_quotes(in_file: &[char], old: &[char], new: &mut [char]) {
    let deadline = std::time::Instant::now() + std::time::Duration::from_millis(500);
    let positions = |text: &[char]| (0..text.len()).filter(|&at| is_quote(text[at])).collect::<Vec<usize>>();
    let old_quotes = positions(old);
    let new_quotes = positions(new);

    let pairs: Vec<(usize, usize)> = old_quotes.iter().copied().zip(new_quotes.iter().copied()).collect();
    let is_same_quote = |&(from, to): &(usize, usize)| {
        old[from] == new[to] && is_between_letters(old, from) == is_between_letters(new, to)
    };
    if old_quotes.len() == new_quotes.len() && pairs.iter().all(is_same_quote) {
        for (from, to) in pairs {
            new[to] = in_file[from];
        }
        return;
    }

    for step in similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, Some(deadline)) {
        let DiffOp::Equal { old_index, new_index, len } = step else { continue };
        // A quote at the edge of a run may match by chance, unless that edge is the start or the end of both texts.
        let first = usize::from(old_index + new_index > 0);
        let end = len - usize::from(old_index + len < old.len() || new_index + len < new.len());
        if first < end {
            new[new_index + first..new_index + end].copy_from_slice(&in_file[old_index + first..old_index + end]);
        }
    }
}

/// An apostrophe stands between letters, and a quotation mark does not.
fn is_between_letters(text: &[char], at: usize) -> bool {
    let is_letter = |at: usize| text.get(at).is_some_and(char::is_ascii_alphanumeric);
    at > 0 && is_letter(at - 1) && is_letter(at + 1)
}
