//! The files that a typed message names with `@`.

use tokio_util::sync::CancellationToken;

use crate::agent::Attacher;
use crate::config::{ConfigError, Words};
use crate::kernel::Part;
use crate::system::text::headline;

/// A Chinese input method may type the full-width at sign.
pub const MARKS: [char; 2] = ['@', '＠'];
const MAX_CHECKED: usize = 10;

/// The line with its files, and a warning if it seems to name one that is not there.
pub fn message(
    attacher: &Attacher,
    line: &str,
    words: Words,
    cancel: &CancellationToken,
) -> Result<(Vec<Part>, Option<String>), ConfigError> {
    let narrow = line.replace('＠', "@");
    let files = attacher.attach_mentions(&attacher.mentions(&narrow), cancel)?;
    let marks = narrow.match_indices('@').map(|(at, _)| at);
    let marks = marks.filter(|&at| !narrow[..at].ends_with(|c: char| c.is_ascii_alphanumeric())).take(MAX_CHECKED);
    let missing = marks
        .filter_map(|at| mention(&narrow[at..]))
        .find(|mention| looks_like_a_file(mention) && attacher.mentions(mention).is_empty());
    let warning = missing.map(|mention| words.fill("mention.missing", &[&headline(mention, 80)]));
    Ok(([Part::text(line)].into_iter().chain(files).collect(), warning))
}

/// Whether the line names a document, which is not to be read on the thread that draws.
pub fn is_slow(attacher: &Attacher, line: &str) -> bool {
    attacher.mentions(&line.replace('＠', "@")).into_iter().any(|mention| attacher.is_slow(mention.path))
}

/// From the `@` to the closing quote, or else to white space.
fn mention(text: &str) -> Option<&str> {
    match text.strip_prefix("@\"") {
        Some(quoted) => Some(&text[..quoted.find('"')? + 3]),
        None => text.split(char::is_whitespace).next(),
    }
}

/// It has an extension or ends in a slash, unlike a person's handle or a decorator such as `@app.get("/")`.
fn looks_like_a_file(mention: &str) -> bool {
    if mention.contains("://") {
        return false;
    }
    if mention.len() > "@/".len() && mention.ends_with('/') {
        return true;
    }
    let Some((_, end)) = mention.trim_end_matches('.').rsplit_once('.') else { return false };
    let length = end.find(|c: char| !c.is_ascii_alphanumeric()).unwrap_or(end.len());
    (1..=4).contains(&length) && !end[length..].starts_with(['(', '_'])
}
