//! One shell word: what it comes to once quotes are removed and what can be known is filled in.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use tree_sitter::Node;

use super::syntax::{children, text};
use super::{Folders, Reader};
use crate::agent::safety::places::Places;

const MAX_ALTERNATIVES: usize = 64;
const MAX_MATCHES: usize = 2000;
const MAX_LEVELS: usize = 64;
const MAX_WORD_BYTES: usize = 128 * 1024;
/// What all the variables of a line may stand for.
const MAX_EXPANDED_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, Default)]
pub struct Word {
    /// With `$?` in place of each part that only running the line would tell.
    pub text: String,
    pub is_known: bool,
    /// It has a wildcard or braces outside quotes.
    pub is_pattern: bool,
    /// It has a variable outside quotes, whose spaces part it.
    pub(super) is_split: bool,
}

impl Word {
    pub fn plain(text: &str) -> Self {
        Self { text: text.to_owned(), is_known: true, ..Self::default() }
    }

    pub fn unknown() -> Self {
        Self { text: "$?".to_owned(), ..Self::default() }
    }

    /// Part of this word.
    pub fn with_text(&self, text: &str) -> Self {
        Self { text: text.to_owned(), ..*self }
    }

    fn append(&mut self, more: Self) {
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
    /// Each path that a wildcard leads to costs one of `steps`, and with none left the search ends.
    pub fn paths(&self, folder: &Path, places: &Places, steps: &Cell<usize>) -> Vec<PathBuf> {
        let mut paths = vec![places.resolve(&self.text, folder)];
        if self.is_pattern && self.text.contains(['*', '?', '[']) {
            // As in the shell, only a pattern that starts with a dot matches a name that does.
            let wants_hidden = self.text.rsplit('/').next().is_some_and(|name| name.starts_with('.'));
            let visible = matches(&self.text.replace("**", "*"), folder, steps).into_iter().filter(|path| {
                !path.ends_with("..")
                    && path != folder
                    && (wants_hidden || !path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".")))
            });
            paths.extend(visible.take(MAX_MATCHES).map(|path| places.resolve(&path.to_string_lossy(), folder)));
        }
        paths
    }
}

/// One level at a time, since a search for `*/../*/../x` may run for years before its first match.
fn matches(pattern: &str, folder: &Path, steps: &Cell<usize>) -> Vec<PathBuf> {
    if pattern.matches('/').count() > MAX_LEVELS {
        steps.set(0);
        return Vec::new();
    }
    let mut found = vec![if pattern.starts_with('/') { Path::new("/") } else { folder }.to_owned()];
    let mut levels = pattern.trim_start_matches('/').split_inclusive('/').filter(|level| *level != "/").peekable();
    while let Some(level) = levels.next() {
        let within = |folder: &PathBuf| Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(level);
        let next = found.iter().filter_map(|folder| glob::glob(&within(folder).to_string_lossy()).ok()).flatten();
        // Of the last level only so many are used, and hidden names may be among them.
        let wanted = if levels.peek().is_some() { usize::MAX } else { 2 * MAX_MATCHES };
        found = next.flatten().take(wanted.min(steps.get())).collect();
        steps.set(steps.get() - found.len());
    }
    found
}

/// The first innermost `{a,b}` of the text, spelled out.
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

impl Reader<'_> {
    pub(super) fn word(&mut self, node: Node<'_>, source: &str, folders: &Folders) -> Word {
        let mut word = self.part(node, source, folders);
        if text(node, source).starts_with('~') {
            let name_end = word.text.find('/').unwrap_or(word.text.len());
            let home = &self.places.user_home;
            match &word.text[1..name_end.max(1)] {
                "" => word.text.replace_range(..1, &home.to_string_lossy()),
                "+" | "-" => word.is_known = false,
                name if home.ends_with(name) => word.text.replace_range(..name_end, &home.to_string_lossy()),
                "root" => word.text.replace_range(..1, "/"),
                _ => word.text.replace_range(..1, "/home/"),
            }
        }
        word
    }

    fn part(&mut self, node: Node<'_>, source: &str, folders: &Folders) -> Word {
        let written = text(node, source);
        let read = self.nested(|reader| match node.kind() {
            "word" | "number" | "variable_name"
                if children(node).is_empty() && !written.replace("\\`", "").contains('`') =>
            {
                Word { is_pattern: written.contains(['*', '?', '[', '{']), ..Word::plain(&unescape(written, |_| true)) }
            }
            "raw_string" => Word::plain(written.get(1..written.len().saturating_sub(1)).unwrap_or_default()),
            "ansi_c_string" if !written.contains('\\') => {
                Word::plain(written.get(2..written.len().saturating_sub(1)).unwrap_or_default())
            }
            "command_name" | "concatenation" | "translated_string" => {
                children(node).into_iter().fold(Word::plain(""), |mut word, part| {
                    word.append(reader.part(part, source, folders));
                    word
                })
            }
            "string" => reader.quoted(node, source, folders),
            "simple_expansion" | "expansion" => reader.variable(node, source, folders),
            "command_substitution" if matches!(written.trim_start(), "$(pwd)" | "`pwd`") => {
                reader.lookup("PWD", folders)
            }
            _ => {
                reader.statement(node, source, folders.clone());
                Word::unknown()
            }
        });
        read.unwrap_or_else(Word::unknown)
    }

    fn quoted(&mut self, node: Node<'_>, source: &str, folders: &Folders) -> Word {
        let literal = |range: std::ops::Range<usize>| {
            Word::plain(&unescape(source.get(range).unwrap_or_default(), |c| "$`\"\\\n".contains(c)))
        };
        let (mut word, mut end) = (Word::plain(""), node.start_byte() + 1);
        for part in children(node).into_iter().filter(|part| part.kind() != "string_content") {
            // The grammar counts the spaces before an expansion as part of it.
            word.append(literal(end..part.end_byte() - text(part, source).trim_start().len()));
            word.append(self.part(part, source, folders));
            end = part.end_byte();
        }
        word.append(literal(end..node.end_byte().saturating_sub(1)));
        Word { is_pattern: false, is_split: false, ..word }
    }

    fn variable(&mut self, node: Node<'_>, source: &str, folders: &Folders) -> Word {
        let inside =
            text(node, source).trim_start().trim_start_matches('$').trim_start_matches('{').trim_end_matches('}');
        let (name, operation) =
            inside.split_at(inside.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(inside.len()));
        children(node).into_iter().for_each(|part| drop(self.statement(part, source, folders.clone())));
        // These assign, or run what a variable holds. The grammar does not see commands in a pattern.
        self.script.is_opaque |=
            inside.len() > 1 && (inside.starts_with('!') || operation.contains(['=', '@', '`', '(']));
        if operation.is_empty() || operation.starts_with(":?") || operation.starts_with(":-") {
            self.lookup(name, folders)
        } else {
            Word::unknown()
        }
    }

    fn lookup(&mut self, name: &str, folders: &Folders) -> Word {
        let value = match (self.variables.get(name), name, &folders[..]) {
            (Some(assigned), ..) => assigned.clone(),
            (None, "HOME", _) => Some(self.places.user_home.to_string_lossy().into_owned()),
            (None, "PWD", [Some(only)]) => Some(only.to_string_lossy().into_owned()),
            _ => None,
        };
        self.expanded += value.as_ref().map_or(0, String::len);
        self.script.is_broken |= self.expanded > MAX_EXPANDED_BYTES;
        value.filter(|_| self.expanded <= MAX_EXPANDED_BYTES).map_or_else(Word::unknown, |value| Word {
            is_pattern: value.contains('*'),
            is_split: true,
            ..Word::plain(&value)
        })
    }
}

fn unescape(text: &str, is_escapable: impl Fn(char) -> bool) -> String {
    let (mut plain, mut chars) = (String::new(), text.chars().peekable());
    while let Some(c) = chars.next() {
        match chars.next_if(|&next| c == '\\' && is_escapable(next)) {
            Some('\n') => {}
            escaped => plain.push(escaped.unwrap_or(c)),
        }
    }
    plain
}
