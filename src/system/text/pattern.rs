//! A regular expression from a built-in table. It is compiled at its first use, which most runs never reach.

use std::sync::OnceLock;

use regex::{Captures, Regex};

#[derive(Default, serde::Deserialize)]
#[serde(from = "String")]
pub struct Pattern {
    source: String,
    anywhere: OnceLock<Option<Regex>>,
    at_start: OnceLock<Option<Regex>>,
}

impl From<String> for Pattern {
    fn from(source: String) -> Self {
        Self { source, ..Self::default() }
    }
}

impl Pattern {
    /// Whether it was left out of its table.
    pub fn is_empty(&self) -> bool {
        self.source.is_empty()
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.find_all(text).next().is_some()
    }

    pub fn find_all<'t>(&self, text: &'t str) -> impl Iterator<Item = Captures<'t>> {
        self.anywhere.get_or_init(|| self.compile("")).iter().flat_map(move |regex| regex.captures_iter(text))
    }

    /// The match with which the text starts.
    pub fn at_start<'t>(&self, text: &'t str) -> Option<Captures<'t>> {
        self.at_start.get_or_init(|| self.compile(r"\A")).as_ref()?.captures(text)
    }

    /// What follows the match with which the text starts.
    pub fn strip<'t>(&self, text: &'t str) -> Option<&'t str> {
        self.at_start(text).map(|found| &text[found.get_match().end()..])
    }

    /// A pattern that was left out of its table matches nothing. One that is wrong fails the tests.
    fn compile(&self, anchor: &str) -> Option<Regex> {
        let source = &self.source;
        if source.is_empty() {
            return None;
        }
        Regex::new(&format!("{anchor}(?:{source})")).inspect_err(|error| debug_assert!(false, "{error}")).ok()
    }
}
