//! The menus that open as the user types: `/` for commands and `@` for files.

use std::path::Path;

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};

use crate::agent::Resources;
use crate::config::Words;
use crate::conversation::{commands, is_in_name, mentions};
use crate::hosts::tui::theme::{DIM, PLAIN, Row, SELECTED, span};

const MAX_FILES: usize = 50_000;
const MAX_MATCHES: usize = 50;
const ROWS: usize = 8;

/// The workspace's files, relative to the working folder.
pub struct Files(Vec<String>);

impl Files {
    pub fn scan(cwd: &Path) -> Self {
        let paths =
            crate::system::fs::walk(cwd).filter_map(|file| Some(file.strip_prefix(cwd).ok()?.to_str()?.to_owned()));
        Self(paths.take(MAX_FILES).collect())
    }
}

#[derive(Default)]
pub struct Fuzzy(Option<Matcher>);

impl Fuzzy {
    /// Returns the positions of the texts that match, best first.
    pub fn rank<'a>(&mut self, query: &str, texts: impl Iterator<Item = &'a str>) -> Vec<usize> {
        let matcher = self.0.get_or_insert_with(|| Matcher::new(Config::DEFAULT.match_paths()));
        let pattern = Pattern::new(query, CaseMatching::Smart, Normalization::Smart, AtomKind::Fuzzy);
        let mut chars = Vec::new();
        let mut scored: Vec<(u32, usize)> = texts
            .enumerate()
            .filter_map(|(position, text)| Some((pattern.score(Utf32Str::new(text, &mut chars), matcher)?, position)))
            .collect();
        scored.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
        scored.into_iter().map(|(_, position)| position).collect()
    }
}

pub struct Completion {
    /// Where the word being completed starts in the draft.
    pub start: usize,
    /// The text that was before the caret when the menu opened.
    pub typed: String,
    options: Vec<Suggestion>,
    selected: usize,
    /// The first option may not be what the user meant, and they have not chosen one.
    is_guess: bool,
}

#[derive(Clone)]
pub struct Suggestion {
    pub text: String,
    /// Whether Enter sends the suggestion at once.
    pub is_complete: bool,
    label: String,
    detail: String,
}

impl Completion {
    pub fn of_command(before_caret: &str, words: Words, resources: &Resources, fuzzy: &mut Fuzzy) -> Option<Self> {
        let typed = before_caret.strip_prefix(['/', '／', '、']).filter(|typed| typed.chars().all(is_in_name))?;
        let suggestion = |name: &str, usage: String, detail: String, needs_argument: bool| Suggestion {
            text: format!("/{name} "),
            is_complete: !needs_argument,
            label: format!("{usage:<21}"),
            detail,
        };
        let built_in_count = commands::all().count();
        let built_in = commands::all()
            .map(|slash| suggestion(slash.name, slash.usage(), slash.help(words), slash.needs_argument()));
        let added = resources.commands().into_iter().map(|extra| {
            suggestion(
                &extra.name,
                format!("/{}", extra.name),
                extra.description,
                extra.needs_argument && extra.name != typed,
            )
        });
        let all: Vec<Suggestion> = built_in.chain(added).collect();
        let name = |position: usize| all[position].text[1..].trim_end();
        let mut ranked = fuzzy.rank(typed, (0..all.len()).map(name));
        ranked.sort_by_key(|&position| {
            (name(position) != typed, !name(position).starts_with(typed), position >= built_in_count)
        });
        let first = *ranked.first()?;
        // An unknown name that is not ASCII would go to the model, so there a guess does less harm.
        let is_meant =
            name(first) == typed || (first < built_in_count && name(first).starts_with(typed)) || !typed.is_ascii();
        let menu = Self::new(before_caret, 0, ranked.into_iter().map(|position| all[position].clone()).collect())?;
        Some(Self { is_guess: !is_meant, ..menu })
    }

    /// Finds the `@` before the caret. No space is needed in front of it, because Chinese uses none, but a letter there
    /// means an e-mail address.
    pub fn mention_start(before_caret: &str) -> Option<usize> {
        let at = before_caret.rfind(mentions::MARKS)?;
        let has_ended = before_caret[at..].contains(char::is_whitespace);
        let is_email = before_caret[..at].ends_with(|c: char| c.is_ascii_alphanumeric());
        if has_ended || is_email { None } else { Some(at) }
    }

    pub fn of_file(before_caret: &str, files: &Files, fuzzy: &mut Fuzzy) -> Option<Self> {
        let start = Self::mention_start(before_caret)?;
        let typed = before_caret[start..].strip_prefix(mentions::MARKS)?;
        let mut ranked = fuzzy.rank(typed, files.0.iter().map(String::as_str));
        ranked.sort_by_key(|&position| files.0[position] != typed);
        let options = ranked.into_iter().take(MAX_MATCHES).map(|position| &files.0[position]).map(|path| Suggestion {
            text: if path.contains(char::is_whitespace) { format!("@\"{path}\" ") } else { format!("@{path} ") },
            is_complete: path == typed,
            label: path.clone(),
            detail: String::new(),
        });
        Self::new(before_caret, start, options.collect())
    }

    fn new(typed: &str, start: usize, options: Vec<Suggestion>) -> Option<Self> {
        if options.is_empty() {
            return None;
        }
        Some(Self { start, typed: typed.to_owned(), options, selected: 0, is_guess: false })
    }

    /// While the selection is only a guess, Enter sends what was typed, and only Tab completes it.
    pub fn is_guess(&self) -> bool {
        self.is_guess
    }

    pub fn selected(&self) -> &Suggestion {
        &self.options[self.selected]
    }

    pub fn step(&mut self, by: isize) {
        self.is_guess = false;
        self.selected = (self.selected as isize + by).rem_euclid(self.options.len() as isize) as usize;
    }

    pub fn rows(&self) -> Vec<Row> {
        let shown = self.options.iter().enumerate().skip((self.selected + 1).saturating_sub(ROWS)).take(ROWS);
        let rows = shown.map(|(position, option)| {
            let (mark, style) = if position == self.selected { ("→", SELECTED) } else { (" ", PLAIN) };
            Row::from(vec![span(format!("{mark} {}", option.label), style), span(format!(" {}", option.detail), DIM)])
        });
        rows.collect()
    }
}
