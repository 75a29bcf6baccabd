//! Signs of secrets, and of instructions aimed at the agent. They are common patterns, and no proof.

use std::sync::LazyLock;

use grep_matcher::Matcher;
use grep_regex::RegexMatcher;

/// Each is what it means, and its pattern. A test holds them to being valid.
static SIGNS: LazyLock<Vec<(String, RegexMatcher)>> = LazyLock::new(|| {
    let signs: Vec<(String, String)> = crate::system::text::built_in!("suspect-text");
    signs.into_iter().filter_map(|(meaning, pattern)| Some((meaning, RegexMatcher::new(&pattern).ok()?))).collect()
});

/// What is suspect about the text. It never quotes it.
pub fn suspicions(text: &str) -> impl Iterator<Item = &'static str> {
    SIGNS
        .iter()
        .filter(|(_, sign)| sign.is_match(text.as_bytes()).unwrap_or(false))
        .map(|(meaning, _)| meaning.as_str())
}
