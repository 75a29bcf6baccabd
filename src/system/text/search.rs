//! Picks from a short list of named things by a few words.

/// The items that hold any word of the query, best first. A whole name finds only that item.
pub fn search<T>(query: &str, mut items: Vec<T>, name_and_text: impl Fn(&T) -> (&str, &str)) -> Vec<T> {
    let query = super::clip(query, 500).to_lowercase();
    let words: Vec<&str> = query.split([' ', ',', '，', '\n']).filter(|word| !word.is_empty()).collect();
    let is_named = |word: &str, item: &T| name_and_text(item).0.eq_ignore_ascii_case(word);
    if words.iter().all(|word| items.iter().any(|item| is_named(word, item))) {
        items.retain(|item| words.is_empty() || words.iter().any(|word| is_named(word, item)));
        return items;
    }

    // Chinese has no spaces, so its words are taken to be every two characters.
    let mut terms: Vec<String> = Vec::new();
    for word in words {
        let chars: Vec<char> = word.chars().collect();
        if word.is_ascii() || chars.len() <= 2 {
            terms.push(word.to_owned());
        } else {
            terms.extend(chars.windows(2).map(String::from_iter));
        }
    }

    let score = |item: &T| {
        let (name, text) = name_and_text(item);
        let hits = |text: String| terms.iter().filter(|term| text.contains(*term)).count();
        3 * hits(name.to_lowercase()) + hits(text.to_lowercase())
    };
    items.retain(|item| score(item) > 0);
    items.sort_by_cached_key(|item| std::cmp::Reverse(score(item)));
    items
}
