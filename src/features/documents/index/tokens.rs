//! Estimates how many tokens a text takes in an embedding model. Such models have small vocabularies, in which
//! punctuation, digits and identifiers cost far more than `text::estimate_tokens` assumes for a chat model.

/// Returns the cost of a character in quarters of a token. It errs towards too many.
fn cost(before: char, c: char) -> usize {
    match c {
        ' ' if before != ' ' => 0,
        ' ' | '\n' | '\t' => 1,
        'a'..='z' if before.is_ascii_alphabetic() => 1,
        'a'..='z' | 'A'..='Z' | '0'..='9' => 3,
        // A Hangul syllable may be taken apart into its letters.
        '\u{ac00}'..='\u{d7a3}' => 10,
        _ => 4,
    }
}

fn costs(text: &str) -> impl Iterator<Item = (usize, usize)> {
    let mut before = '\n';
    text.char_indices().map(move |(at, c)| (at, cost(std::mem::replace(&mut before, c), c)))
}

pub fn count(text: &str) -> usize {
    costs(text).map(|(_, cost)| cost).sum::<usize>().div_ceil(4)
}

/// Returns the longest prefix that fits in `tokens`, and at least one character.
pub fn head(text: &str, tokens: usize) -> &str {
    let mut used = 0;
    for (at, cost) in costs(text) {
        used += cost;
        if at > 0 && used > tokens * 4 {
            return &text[..at];
        }
    }
    text
}
