//! Finds the entries that a new one contradicts. Wording alone proves that in only a few cases; a model judges the rest.

use std::collections::HashSet;

use super::file::normalize_for_comparison;

/// A colon is left out, since a label such as "known bug:" may head any number of entries.
const COPULAS: [&str; 4] = [" is ", " are ", "是", "为"];
/// A longer figure is a date or a telephone number, of which there are often several.
const MAX_DIGITS: usize = 6;
/// Each pair is a denial, and what stands in its place in the statement that it denies.
const DENIALS: [(&str, &str); 9] = [
    ("do not ", ""),
    ("don't ", ""),
    ("never ", "always "),
    ("never ", ""),
    (" not ", " "),
    (" no longer ", " "),
    ("不要", ""),
    ("不再", ""),
    ("不", ""),
];

/// Whether one text denies the other, or both give a different figure for the same thing.
pub fn contradicts(old: &str, new: &str) -> bool {
    let (old, new) = (old.to_lowercase(), new.to_lowercase());
    let denies = |denial: &str, statement: &str| {
        let statement = normalize_for_comparison(statement);
        let without = |(not, yes): &(&str, &str)| normalize_for_comparison(&denial.replacen(not, yes, 1));
        DENIALS.iter().any(|pair| denial.contains(pair.0) && without(pair) == statement)
    };
    let has_other_figure =
        figure_of(&old).zip(figure_of(&new)).is_some_and(|(old, new)| old.0 == new.0 && old.1 != new.1);
    denies(&old, &new) || denies(&new, &old) || has_other_figure
}

/// Splits a text such as "the port is 8080" into its subject, with any unit, and its figure.
fn figure_of(text: &str) -> Option<(String, String)> {
    let (subject, value) = COPULAS.iter().find_map(|copula| text.split_once(copula))?;
    let value = normalize_for_comparison(value.trim_start().trim_start_matches("now "));
    let unit = value.trim_start_matches(|c: char| c.is_ascii_digit() || ".,:-".contains(c));
    let figure = &value[..value.len() - unit.len()];
    let is_figure =
        (1..=MAX_DIGITS).contains(&figure.matches(|c: char| c.is_ascii_digit()).count()) && unit.chars().count() <= 7;
    // Only a definite subject has a single value.
    let has_subject = match subject.split_once(' ') {
        Some(("the" | "my" | "our", rest)) => !rest.contains("other"),
        _ => !subject.is_ascii() && subject.chars().count() > 2 && !subject.contains(['另', '还', '也', '个']),
    };
    (is_figure && has_subject).then(|| (normalize_for_comparison(subject) + unit, figure.to_owned()))
}

/// Whether two texts share enough of their wording to be about the same thing.
pub fn is_similar(a: &str, b: &str) -> bool {
    let pieces = |text: &str| -> HashSet<String> {
        let words = text.split(|c: char| !c.is_alphanumeric()).map(str::to_lowercase);
        let of_word = |word: String| match word.is_ascii() {
            true => Vec::from_iter((word.len() > 3).then(|| word.chars().take(4).collect())),
            false => word.chars().collect::<Vec<_>>().windows(2).map(String::from_iter).collect(),
        };
        words.flat_map(of_word).collect()
    };
    let (a, b) = (pieces(a), pieces(b));
    a.intersection(&b).count() * 3 >= a.len().max(b.len()).max(1)
}
