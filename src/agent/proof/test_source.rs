//! Finds the tests in a source file, with their assertions and the marks that skip them. It matches patterns and does
//! not parse, so it also reads a file that no longer compiles.

use std::path::Path;

use super::file_kinds::{FILE_KINDS, Language};
use crate::system::text::clip;

const MAX_ASSERTION_BYTES: usize = 4000;

#[derive(Default)]
pub struct TestSource {
    pub tests: Vec<Test>,
    /// The assertions that come before the first test, such as those of a helper.
    pub other_assertions: Vec<String>,
    pub skips: usize,
}

pub struct Test {
    pub name: String,
    /// Each is without its layout, so that a formatter does not change it.
    pub assertions: Vec<String>,
}

/// Whether the file may hold tests, to judge from its path.
pub fn may_hold_tests(path: &Path) -> bool {
    FILE_KINDS.is_test(path) || FILE_KINDS.language(path).is_some_and(|language| !language.inline_tests.is_empty())
}

/// Splits a source file into its code, and the tests at its end.
pub fn split_inline_tests<'t>(path: &Path, text: &'t str) -> (&'t str, &'t str) {
    let first = FILE_KINDS.language(path).and_then(|language| language.inline_tests.find_all(text).next());
    text.split_at(first.map_or(text.len(), |found| found.get_match().start()))
}

impl TestSource {
    pub fn read(path: &Path, text: &str) -> Self {
        let Some(language) = FILE_KINDS.language(path) else { return Self::default() };
        let text = if FILE_KINDS.is_test(path) { text } else { split_inline_tests(path, text).1 };
        let text = without_comments(language, text);

        let mut starts = Vec::new();
        let mut source = Self { skips: language.skip.find_all(&text).count(), ..Self::default() };
        for found in language.test.find_all(&text) {
            starts.push(found.get_match().start());
            let name = found.get(1).map_or("", |name| name.as_str()).to_owned();
            source.tests.push(Test { name, assertions: Vec::new() });
        }
        for found in language.assertion.find_all(&text) {
            let start = found.get_match().start();
            let assertion = statement(&text[start..]);
            match starts.partition_point(|test_start| *test_start <= start).checked_sub(1) {
                Some(position) => source.tests[position].assertions.push(assertion),
                None => source.other_assertions.push(assertion),
            }
        }
        source
    }

    pub fn assertions(&self) -> impl Iterator<Item = &String> {
        self.other_assertions.iter().chain(self.tests.iter().flat_map(|test| &test.assertions))
    }
}

fn without_comments(language: &Language, text: &str) -> String {
    let mut kept = String::new();
    let mut position = 0;
    for comment in language.comment.find_all(text).map(|found| found.get_match().range()) {
        kept.push_str(&text[position..comment.start]);
        position = comment.end;
    }
    kept + &text[position..]
}

/// The statement with which the text starts. What formatters change is left out: white space, the kind of quotes,
/// brackets, and commas or semicolons at an end. So is a comment after it.
fn statement(text: &str) -> String {
    let text = clip(text.trim_start(), MAX_ASSERTION_BYTES);
    let mut statement = String::new();
    let mut depth = 0_u32;
    let mut quote = None;
    let mut is_in_comment = false;
    for (position, character) in text.char_indices() {
        let rest = &text[position..];
        match character {
            '\n' => {
                (quote, is_in_comment) = (None, false);
                let goes_on = statement.ends_with('\\') || rest.trim_start().starts_with('.');
                if depth == 0 && !goes_on {
                    break;
                }
            }
            _ if is_in_comment => {}
            '"' | '\'' | '`' if quote.is_none() || quote == Some(character) => {
                quote = quote.xor(Some(character));
                statement.push('"');
            }
            _ if quote.is_some() => statement.push(character),
            ' ' if rest.starts_with(" #") || (rest.starts_with(" //") && statement.ends_with(',')) => {
                is_in_comment = true
            }
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' if depth == 0 => break,
            ')' | ']' | '}' => {
                depth -= 1;
                statement.truncate(statement.trim_end_matches(',').len());
            }
            ';' if depth == 0 => break,
            _ if character.is_whitespace() => {}
            _ => statement.push(character),
        }
    }
    statement
}
