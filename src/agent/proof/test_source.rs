//! Finds the tests in a source file, with their assertions and the marks that skip them. It matches patterns and does
//! not parse, so it also reads a file that no longer compiles.

use std::ops::Range;
use std::path::Path;

use super::file_kinds::{FILE_KINDS, Language};
use super::statement::{list_items, statement};
use crate::system::text::Pattern;

#[derive(Default)]
pub struct TestSource {
    pub tests: Vec<Test>,
    /// The assertions that come before the first test, such as those of a helper, and the cases in lists.
    pub other_assertions: Vec<String>,
    /// The marks that skip a whole file or class, or all tests but one.
    pub wide_skips: usize,
}

#[derive(Default)]
pub struct Test {
    pub name: String,
    /// Each is without its layout, so that a formatter does not change it.
    pub assertions: Vec<String>,
    pub skips: usize,
}

/// Whether the file may hold tests, to judge from its path.
pub fn may_hold_tests(path: &Path) -> bool {
    FILE_KINDS.is_test(path) || FILE_KINDS.language(path).is_some_and(|language| !language.inline_tests.is_empty())
}

/// Whether the test runner looks for tests in a file of this name.
pub fn is_collected(path: &Path) -> bool {
    FILE_KINDS.language(path).and_then(|language| language.collected.as_ref()).is_none_or(|names| names.matches(path))
}

/// Splits a source file into its code, and the tests at its end.
pub fn split_inline_tests<'t>(path: &Path, text: &'t str) -> (&'t str, &'t str) {
    let first = FILE_KINDS.language(path).and_then(|language| language.inline_tests.find_all(text).next());
    text.split_at(first.map_or(text.len(), |found| found.get_match().start()))
}

impl TestSource {
    pub fn read(path: &Path, text: &str) -> Self {
        let Some(language) = FILE_KINDS.language(path) else { return Self::default() };
        let whole = without_comments(language, &text.replace("\r\n", "\n"));
        let text = if FILE_KINDS.is_test(path) { &whole } else { split_inline_tests(path, &whole).1 };

        let mut source = Self { wide_skips: language.only.find_all(text).count(), ..Self::default() };
        let not_collected = ranges(&language.not_collected, text);
        let mut headers = Vec::new();
        for found in language.test.find_all(text) {
            let header = found.get_match().range();
            if !not_collected.iter().any(|class| class.contains(&header.start)) {
                source.tests.push(Test { name: found[1].to_owned(), ..Test::default() });
                headers.push(header);
            }
        }

        source.add_assertions(language, text, &headers);
        for mark in ranges(&language.skip, text) {
            match marked_test(text, mark.start, &headers) {
                Some(position) => source.tests[position].skips += 1,
                None => source.wide_skips += 1,
            }
        }
        for list in up_to_the_next(&language.cases, text) {
            source.other_assertions.extend(list_items(&statement(text[list].trim_start_matches('.'))));
        }
        let modules = language.test_module.find_all(&whole);
        source.tests.extend(modules.map(|found| Test { name: found[1].to_owned(), ..Test::default() }));
        source
    }

    fn add_assertions(&mut self, language: &Language, text: &str, headers: &[Range<usize>]) {
        let mut previous_start = 0;
        for range in up_to_the_next(&language.assertion, text) {
            let assertion = statement(&text[range.clone()]);
            let Some(position) = enclosing_test(range.start, headers) else {
                self.other_assertions.push(assertion);
                continue;
            };
            let test = &mut self.tests[position];
            test.assertions.push(assertion);
            // A test that returns before an assertion skips it.
            let lines_before = text[previous_start.max(headers[position].start)..range.start].lines();
            let ends = lines_before.map(|line| line.trim_end_matches([' ', ';', '}']));
            test.skips += ends.filter(|line| line.ends_with(" return") || line.ends_with("\treturn")).count();
            previous_start = range.start;
        }
    }

    pub fn assertions(&self) -> impl Iterator<Item = &String> {
        self.other_assertions.iter().chain(self.tests.iter().flat_map(|test| &test.assertions))
    }
}

fn ranges(pattern: &Pattern, text: &str) -> Vec<Range<usize>> {
    pattern.find_all(text).map(|found| found.get_match().range()).collect()
}

/// The text from each match to the next. Reading no further than that keeps a file of one long line quick.
fn up_to_the_next(pattern: &Pattern, text: &str) -> Vec<Range<usize>> {
    let starts: Vec<usize> = ranges(pattern, text).iter().map(|found| found.start).chain([text.len()]).collect();
    starts.windows(2).map(|pair| pair[0]..pair[1]).collect()
}

fn enclosing_test(offset: usize, headers: &[Range<usize>]) -> Option<usize> {
    headers.partition_point(|header| header.start <= offset).checked_sub(1)
}

/// The test to which the mark at this offset applies. `None` if it applies to more than one.
fn marked_test(text: &str, offset: usize, headers: &[Range<usize>]) -> Option<usize> {
    let next = headers.partition_point(|header| header.end <= offset);
    if headers.get(next).is_some_and(|header| header.start <= offset) {
        return Some(next);
    }
    let line = &text[text[..offset].rfind('\n').map_or(0, |end| end + 1)..];
    if !line.trim_start().starts_with(['@', '#']) {
        return enclosing_test(offset, headers).filter(|_| line.starts_with([' ', '\t']));
    }
    // A decorator or an attribute applies to what follows it.
    let mut words = text[offset..headers.get(next)?.start].split_whitespace();
    (!words.any(|word| word == "class" || word == "mod")).then_some(next)
}

fn without_comments(language: &Language, text: &str) -> String {
    let mut kept = String::new();
    let mut position = 0;
    for comment in language.comment.find_all(text).filter_map(|found| found.get(1)) {
        kept.push_str(&text[position..comment.start()]);
        position = comment.end();
    }
    kept + &text[position..]
}
