//! Looks for secrets, and for instructions aimed at the agent. A match of these common patterns is only a hint.

use std::sync::LazyLock;

use grep_matcher::Matcher;
use grep_regex::RegexMatcher;

/// Each pattern comes with what a match means. A test checks that all of them compile.
static PATTERNS: LazyLock<Vec<(String, RegexMatcher)>> = LazyLock::new(|| {
    let patterns: Vec<(String, String)> = crate::system::text::built_in!("suspect-text");
    patterns.into_iter().filter_map(|(meaning, pattern)| Some((meaning, RegexMatcher::new(&pattern).ok()?))).collect()
});

/// Describes what is suspect about the text, without ever quoting it.
pub fn suspicions(text: &str) -> impl Iterator<Item = &'static str> {
    PATTERNS
        .iter()
        .filter(|(_, matcher)| matcher.is_match(text.as_bytes()).unwrap_or(false))
        .map(|(meaning, _)| meaning.as_str())
}
