//! Replaces text whatever its line endings are. If the text is not found, the error shows the nearest match.
//! Nothing here touches a file.

use std::collections::HashSet;
use std::ops::Range;

use super::quotes;
use crate::system::text::clip;

const MAX_RESULT_BYTES: usize = 64 << 20;
// These two limit the search for the nearest match.
const MAX_LINES_COMPARED: usize = 12;
const MAX_LINES_SEARCHED: usize = 50_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Once,
    Everywhere,
}

#[derive(Debug)]
pub struct Spliced {
    pub text: String,
    pub count: usize,
    pub first_line: usize,
}

pub fn splice(original: &str, old: &str, new: &str, scope: Scope) -> Result<Spliced, String> {
    let text = original.replace("\r\n", "\n");
    let old = old.replace("\r\n", "\n");
    let new = new.replace("\r\n", "\n");
    if old.is_empty() {
        return Err("old_text is empty. Give the text to replace, or use write_file to create or append.".to_owned());
    }
    if old == new {
        return Err("old_text and new_text are the same, so there is nothing to change.".to_owned());
    }

    let line_of = |offset: usize| text[..offset].matches('\n').count() + 1;
    let starts: Vec<usize> = text.match_indices(&old).map(|(start, _)| start).collect();
    let Some(&first) = starts.first() else {
        let requoted = quotes::match_file_quotes(&text, &old, &new, scope == Scope::Everywhere);
        let (old, new) = requoted.ok_or_else(|| explain_miss(&text, &old))?;
        return splice(original, &old, &new, scope);
    };
    // Searching from the end also finds a second match that overlaps the first.
    if scope == Scope::Once && text.rfind(&old) != Some(first) {
        let lines: Vec<String> = starts.iter().take(8).map(|&start| line_of(start).to_string()).collect();
        let count = starts.len().max(2);
        return Err(format!(
            "old_text occurs {count} times (line {}). Add the lines around it to make it unique, or set replace_all.",
            lines.join(", ")
        ));
    }
    if starts.len().saturating_mul(new.len()) > MAX_RESULT_BYTES {
        return Err(format!("The result would pass the limit of {} MiB. Nothing was changed.", MAX_RESULT_BYTES >> 20));
    }

    // The matches are offsets in `text`. Each CRLF before a match moves it one byte further in `original`.
    let crlf_offsets: Vec<usize> =
        original.match_indices("\r\n").enumerate().map(|(before, (offset, _))| offset - before).collect();
    let in_original = |offset: usize| offset + crlf_offsets.partition_point(|&newline| newline < offset);

    let (same_start, same_end) = common_ends(&old, &new);
    let newlines: Vec<usize> = memchr::memchr_iter(b'\n', original.as_bytes()).collect();
    let mut result = String::with_capacity(original.len());
    let mut copied = 0;
    for &start in &starts {
        let replaced = in_original(start + same_start)..in_original(start + old.len() - same_end);
        result.push_str(&original[copied..replaced.start]);
        copied = replaced.end;
        push_with_endings(&mut result, &new[same_start..new.len() - same_end], original, &newlines, replaced);
    }
    result.push_str(&original[copied..]);
    Ok(Spliced { text: result, count: starts.len(), first_line: line_of(first + same_start) })
}

/// Replaces whole lines, which occur once at or below the first line that holds `below`. Both texts end with a newline.
pub fn splice_lines(original: &str, old: &str, new: &str, below: Option<&str>) -> Result<Spliced, String> {
    let anchor = original.find(below.unwrap_or_default());
    let anchor = anchor.ok_or_else(|| format!("No line holds \"{}\".", clip(below.unwrap_or_default(), 200)))?;
    let (above, rest) = original.split_at(original[..anchor].rfind('\n').map_or(0, |newline| newline + 1));
    if old.is_empty() {
        return Err("A hunk needs a line of the file, to show where it belongs.".to_owned());
    }

    // The text is padded with a line break on both sides, so a match that starts and ends with one is of whole lines.
    // Each line above the anchor becomes a NUL, which matches nothing and keeps the line numbers right.
    let ending = if original.contains("\r\n") { "\r\n" } else { "\n" };
    let added = if rest.ends_with('\n') { "" } else { ending };
    let padded = format!("{}\n{rest}{added}", "\0\n".repeat(above.lines().count()));
    let spliced = splice(&padded, &format!("\n{old}"), &format!("\n{new}"), Scope::Once)
        .map_err(|why| why.replace("\0\n", ""))?;

    let changed = spliced.text.get(above.lines().count() * 2 + 1..).filter(|_| !old.contains('\0'));
    let changed = changed.ok_or("old_text is not in the file.")?;
    let text = format!("{above}{}", changed.strip_suffix(added).unwrap_or(changed));
    Ok(Spliced { text, count: 1, first_line: spliced.first_line.saturating_sub(1) })
}

/// How many bytes two texts share at the start and at the end. Those are left untouched.
fn common_ends(old: &str, new: &str) -> (usize, usize) {
    fn shared(a: impl Iterator<Item = char>, b: impl Iterator<Item = char>) -> usize {
        a.zip(b).take_while(|(a, b)| a == b).map(|(c, _)| c.len_utf8()).sum()
    }
    let start = shared(old.chars(), new.chars());
    (start, shared(old[start..].chars().rev(), new[start..].chars().rev()))
}

/// Each new line ends as the line that it replaces did, and any further ones as the nearest line does.
fn push_with_endings(result: &mut String, new: &str, original: &str, newlines: &[usize], replaced: Range<usize>) {
    let ending_at = |newline: usize| if original[..newline].ends_with('\r') { "\r\n" } else { "\n" };
    let first = newlines.partition_point(|&newline| newline < replaced.start);
    let after = newlines.partition_point(|&newline| newline < replaced.end);
    let mut own = newlines[first..after].iter();
    let mut nearest = newlines.get(after).or(newlines.last());

    for line in new.split_inclusive('\n') {
        let Some(body) = line.strip_suffix('\n') else {
            result.push_str(line);
            return;
        };
        nearest = own.next().or(nearest);
        result.push_str(body);
        result.push_str(nearest.copied().map_or("\n", ending_at));
    }
}

fn explain_miss(text: &str, old: &str) -> String {
    let lines: Vec<&str> = text.lines().take(MAX_LINES_SEARCHED).collect();
    let Some(start) = nearest_match(&lines, old) else {
        return "old_text is not in the file, and nothing there is close. Read the file again.".to_owned();
    };

    let nearest = lines[start..].iter().take(old.lines().count()).copied().collect::<Vec<_>>().join("\n");
    let only_spacing = nearest.split_whitespace().eq(old.split_whitespace());
    let hint = if only_spacing { ", differs only in white space" } else { "" };
    format!("old_text is not in the file. The nearest text, from line {}{hint}:\n{}", start + 1, clip(&nearest, 3000))
}

/// Returns the index of the line where the text most similar to `old` starts, if any is similar enough.
fn nearest_match(lines: &[&str], old: &str) -> Option<usize> {
    let old_bigrams: Vec<_> = old.lines().take(MAX_LINES_COMPARED).map(bigrams).collect();

    // `scores[n]` is how similar `old` is to the text that starts at line n.
    let mut scores = vec![0.0; lines.len()];
    for (number, line) in lines.iter().enumerate() {
        let actual = bigrams(line);
        for (shift, wanted) in old_bigrams.iter().enumerate().take(number + 1) {
            let shared = actual.intersection(wanted).count() as f64;
            let size = (wanted.len() as f64 + actual.len() as f64 / 8.0).max(1.0);
            scores[number - shift] += shared / size;
        }
    }

    // `max_by` returns the last of equal scores, so reversing makes the earliest line win.
    let (start, &score) = scores.iter().enumerate().rev().max_by(|a, b| a.1.total_cmp(b.1))?;
    let lines_compared = old_bigrams.iter().filter(|wanted| !wanted.is_empty()).count().max(1);
    (score >= 0.3 * lines_compared as f64).then_some(start)
}

/// The pairs of neighbouring characters in a line.
fn bigrams(line: &str) -> HashSet<(char, char)> {
    let line = clip(line.trim(), 300);
    ['\n'].into_iter().chain(line.chars()).zip(line.chars()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_replaced_text_changes_whatever_the_line_endings() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..2000 {
            let mut text = |length| {
                (0..random.usize(length)).map(|_| ["a", "b", "箭", "\n", "\r\n"][random.usize(..5)]).collect::<String>()
            };
            let (before, old, new, after) = (text(0..6), text(0..5), text(0..5), text(0..6));
            let edited =
                splice(&format!("{before}<{old}>{after}"), &format!("<{old}>"), &format!("[{new}]"), Scope::Once)
                    .unwrap()
                    .text;
            let middle = edited.strip_prefix(&before).and_then(|rest| rest.strip_suffix(&after)).unwrap();
            assert_eq!(middle.replace("\r\n", "\n"), format!("[{}]", new.replace("\r\n", "\n")));
        }
    }

    #[test]
    fn new_lines_end_as_their_neighbours_do() {
        assert_eq!(splice("a\r\nb\nc\r\nd", "a\nb\nc", "1\nb\n3\n4", Scope::Once).unwrap().text, "1\r\nb\n3\n4\r\nd");
        assert_eq!(splice("a\r\nlast", "last", "last\nmore", Scope::Once).unwrap().text, "a\r\nlast\r\nmore");
    }

    #[test]
    fn a_hunk_matches_whole_lines_below_its_anchor() {
        let file = "max = 1\ndef a():\n  x = 1\ndef b():\n  x = 1\r\nx = 1";
        let hunk = |old, below| splice_lines(file, old, "y\n", below).map(|it| (it.text, it.first_line));
        assert_eq!(hunk("x = 1\n", None), Ok((file.replace("\nx = 1", "\ny"), 6)));
        assert_eq!(hunk("  x = 1\n", Some("def b")), Ok((file.replace("  x = 1\r", "y\r"), 5)));
        assert!(hunk("  x = 1\n", None).unwrap_err().contains("2 times"));
        assert!(hunk("ax = 1\n", None).is_err() && hunk("x = 1\n", Some("def c")).is_err());
    }

    #[test]
    fn overlapping_matches_are_ambiguous() {
        assert!(splice("x\nx\nx\n", "x\nx", "y", Scope::Once).unwrap_err().contains("2 times"));
    }

    /// A search for the nearest line ending from each match would take minutes.
    #[test]
    fn one_long_line_can_be_broken_into_many() {
        let spliced = splice(&format!("\r\n{}", "a dozen or so words,".repeat(200_000)), ",", "\n", Scope::Everywhere);
        assert!(spliced.unwrap().text == format!("\r\n{}", "a dozen or so words\r\n".repeat(200_000)));
    }
}
