//! One shell word, after quotes are removed and known variables are expanded, and the paths that it may name.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use crate::agent::safety::places::Places;
use crate::system::platform;

const MAX_ALTERNATIVES: usize = 64;
const MAX_MATCHES: usize = 2000;
const MAX_LEVELS: usize = 64;
const MAX_WORD_BYTES: usize = 128 * 1024;

#[derive(Clone, Debug, Default)]
pub struct Word {
    /// The text has `$?` in place of each part that is known only once the line runs.
    pub text: String,
    pub is_known: bool,
    /// It has a wildcard or braces outside quotes.
    pub is_pattern: bool,
    /// It has a variable outside quotes, so the shell splits it at spaces.
    pub(super) is_split: bool,
}

impl Word {
    pub fn plain(text: &str) -> Self {
        Self { text: text.to_owned(), is_known: true, ..Self::default() }
    }

    pub fn unknown() -> Self {
        Self { text: "$?".to_owned(), ..Self::default() }
    }

    /// Makes a word with the same properties and another text, usually a part of this one.
    pub fn with_text(&self, text: &str) -> Self {
        Self { text: text.to_owned(), ..*self }
    }

    /// Whether it names the same path from every folder.
    pub fn is_absolute(&self) -> bool {
        self.text.starts_with('/') || Path::new(&self.text).is_absolute()
    }

    /// Whether it names a device such as `/dev/null`, which a redirect can write without changing a file.
    pub fn is_standard_device(&self) -> bool {
        ["/dev/null", "/dev/stdout", "/dev/stderr"].contains(&&*self.text)
    }

    pub(super) fn append(&mut self, more: Self) {
        let more = if self.text.len() + more.text.len() > MAX_WORD_BYTES { Self::unknown() } else { more };
        self.text.push_str(&more.text);
        self.is_known &= more.is_known;
        self.is_pattern |= more.is_pattern;
        self.is_split |= more.is_split;
    }

    /// The words that the shell makes of it by splitting and by `{a,b}`.
    pub(super) fn split(self) -> Vec<Self> {
        let mut texts: Vec<String> = if self.is_split {
            self.text.split_whitespace().map(str::to_owned).collect()
        } else {
            vec![self.text.clone()]
        };
        while self.is_pattern
            && let Some((position, alternatives)) =
                texts.iter().enumerate().find_map(|(position, text)| Some((position, alternatives(text)?)))
        {
            if texts.len() + alternatives.len() > MAX_ALTERNATIVES {
                texts.push(Self::unknown().text);
                return texts.into_iter().map(|text| Self { text, is_known: false, ..self.clone() }).collect();
            }
            texts.splice(position..=position, alternatives);
        }
        texts.into_iter().map(|text| Self { text, ..self.clone() }).collect()
    }

    /// The resolved paths that it may name from `folder`: itself, and what its wildcards match now.
    /// Each path that a wildcard visits uses up one of `steps_left`, and the search ends when none is left.
    pub fn paths(&self, folder: &Path, places: &Places, steps_left: &Cell<usize>) -> Vec<PathBuf> {
        let mut paths = vec![places.resolve(&self.text, folder)];
        if self.is_pattern && self.text.contains(['*', '?', '[']) && !places.is_foreign(&paths[0]) {
            // As in the shell, only a pattern that starts with a dot matches a name that does.
            let wants_hidden = self.text.rsplit('/').next().is_some_and(|name| name.starts_with('.'));
            let visible = expand_glob(&self.text.replace("**", "*"), folder, steps_left).into_iter().filter(|path| {
                !path.ends_with("..")
                    && path != folder
                    && (wants_hidden || !path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".")))
            });
            paths.extend(visible.take(MAX_MATCHES).map(|path| places.resolve(&path.to_string_lossy(), folder)));
        }
        paths
    }
}

/// Expands a glob one level at a time, since a search for `*/../*/../x` may run for years before its first match.
fn expand_glob(pattern: &str, folder: &Path, steps_left: &Cell<usize>) -> Vec<PathBuf> {
    if pattern.matches('/').count() > MAX_LEVELS {
        steps_left.set(0);
        return Vec::new();
    }
    // On Windows, the first name may be a drive, and so has to be read together with the folders that follow it.
    let first_wildcard = pattern.find(['*', '?', '[']).unwrap_or(0);
    let (fixed, wild) = pattern.split_at(pattern[..first_wildcard].rfind('/').map_or(0, |slash| slash + 1));
    let mut found = vec![if fixed.is_empty() { folder.to_owned() } else { platform::absolute(fixed.as_ref(), folder) }];
    let mut levels = wild.split_inclusive('/').filter(|level| *level != "/").peekable();
    while let Some(level) = levels.next() {
        let within = |folder: &PathBuf| Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(level);
        let next = found.iter().filter_map(|folder| glob::glob(&within(folder).to_string_lossy()).ok()).flatten();
        // The caller uses only `MAX_MATCHES` of the last level. Twice as many are kept, since it drops hidden names.
        let wanted = if levels.peek().is_some() { usize::MAX } else { 2 * MAX_MATCHES };
        found = next.flatten().take(wanted.min(steps_left.get())).collect();
        steps_left.set(steps_left.get() - found.len());
    }
    found
}

/// Expands the first innermost `{a,b}` of the text. `None` if it has none.
fn alternatives(text: &str) -> Option<Vec<String>> {
    let (open, close) = text.match_indices('}').find_map(|(close, _)| {
        let open = text[..close].rfind('{')?;
        (text[open..close].contains(',') && !text[open..close].contains('}')).then_some((open, close))
    })?;
    Some(
        text[open + 1..close]
            .split(',')
            .take(MAX_ALTERNATIVES + 1)
            .map(|part| format!("{}{part}{}", &text[..open], &text[close + 1..]))
            .collect(),
    )
}
