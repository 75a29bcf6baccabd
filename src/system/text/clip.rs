//! Measuring and shortening text without cutting a character.

/// The longest prefix of at most `bytes` bytes.
pub fn clip(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// The text on one line of at most `chars` characters, with an ellipsis where it was cut.
pub fn headline(text: &str, chars: usize) -> String {
    let mut line = text.split_whitespace().flat_map(|word| word.chars().chain([' ']));
    let head: String = line.by_ref().take(chars).collect();
    let cut = line.any(|c| c != ' ');
    format!("{}{}", head.trim_end(), if cut { "…" } else { "" })
}

/// A tokenizer-free estimate: four ASCII bytes make a token, as do two letters of another alphabet or one Chinese character.
/// Indentation is nearly free.
pub fn estimate_tokens(utf8: &[u8]) -> u64 {
    let mut previous = 0;
    let mut total = 0;
    for &byte in utf8 {
        total += quarter_tokens(previous, byte);
        previous = byte;
    }
    total.div_ceil(4)
}

/// What one byte costs, in quarters of a token. A character's first byte carries its whole cost.
fn quarter_tokens(neighbour: u8, byte: u8) -> u64 {
    match byte {
        b' ' if neighbour == b' ' => 0,
        0..=0x7f => 1,
        0x80..=0xbf => 0,
        // The alphabets lie below U+3000, and the scripts of East Asia and the emoji above.
        0xc0..=0xe2 => 2,
        _ => 4,
    }
}

fn bytes_within(bytes: impl Iterator<Item = u8>, tokens: u64) -> usize {
    let budget = tokens.saturating_mul(4);
    let mut used = 0;
    let mut count = 0;
    for byte in bytes {
        used += quarter_tokens(0, byte);
        if used > budget {
            break;
        }
        count += 1;
    }
    count
}

/// The start of the text within so many tokens, in whole lines unless that would lose much of it.
pub fn head_tokens(text: &str, tokens: u64) -> &str {
    let head = clip(text, bytes_within(text.bytes(), tokens));
    match head.rfind('\n') {
        Some(end) if head.len() < text.len() && end >= head.len() / 2 => &head[..=end],
        _ => head,
    }
}

/// As [`head_tokens`], from the other end.
pub fn tail_tokens(text: &str, tokens: u64) -> &str {
    let length = bytes_within(text.bytes().rev(), tokens);
    let tail = &text[text.ceil_char_boundary(text.len() - length)..];
    match tail.find('\n') {
        Some(end) if tail.len() < text.len() && end < tail.len() / 2 => &tail[end + 1..],
        _ => tail,
    }
}

/// Returns the page of a long text that starts `offset` characters in, followed by how to get the next page.
pub fn page_of(text: &str, offset: usize, chars: usize, tokens: u64) -> String {
    let byte_offset = |text: &str, chars: usize| text.char_indices().nth(chars).map_or(text.len(), |(at, _)| at);
    let rest = &text[byte_offset(text, offset)..];
    let total = text.chars().count();
    if rest.is_empty() && offset > 0 {
        return format!("[It has only {total} characters.]");
    }

    let page = head_tokens(&rest[..byte_offset(rest, chars)], tokens);
    let end = offset.saturating_add(page.chars().count());
    if end < total { format!("{page}\n[Read on with offset={end}, of {total} characters.]") } else { page.to_owned() }
}

/// Where `wanted` starts in the text, in any case of its ASCII letters.
pub fn find_all(text: &str, wanted: &str) -> impl Iterator<Item = usize> + use<> {
    let places: Vec<usize> =
        text.to_ascii_lowercase().match_indices(&wanted.to_ascii_lowercase()).map(|(at, _)| at).take(100).collect();
    places.into_iter()
}

/// One line of the text around a place, and where it starts.
pub fn excerpt(text: &str, at: usize) -> (usize, String) {
    let start = text.floor_char_boundary(at.saturating_sub(40));
    (start, format!("{}{}", if start > 0 { "…" } else { "" }, headline(clip(&text[start..], 1000), 140)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_headline_is_one_line_and_marks_a_cut() {
        assert_eq!(headline(" 草船\n借箭 ", 5), "草船 借箭");
        assert_eq!(headline("草船借箭的故事", 4), "草船借箭…");
    }

    #[test]
    fn chinese_counts_a_token_a_character() {
        assert_eq!(estimate_tokens("诸葛孔明 abc".as_bytes()), 5);
    }
}
