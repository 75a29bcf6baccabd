//! Tells figures from words, since a table's figures show where its rows and columns are.

/// Whether the text is an amount, a date or the like, with at most a short unit.
pub fn is_figure(text: &str) -> bool {
    let text = text.split("<sup>").next().unwrap_or_default();
    let digits = text.chars().filter(char::is_ascii_digit).count();
    let letters = text.chars().filter(|c| c.is_alphabetic()).count();
    digits > 0 && letters <= digits.min(3) && !(letters > 0 && digits < 3 && text.starts_with(char::is_alphabetic))
}

/// Whether a row holds data. The figures in a header are years or dates in words.
pub fn has_data<'a>(mut cells: impl Iterator<Item = &'a str>) -> bool {
    let is_year = |text: &str| text.parse::<u16>().is_ok_and(|year| (1900..2100).contains(&year));
    cells.any(|text| is_figure(text) && !is_year(text) && !text.contains('年'))
}

/// Whether the text has commas between groups of three digits, and at most two decimals.
pub fn is_grouped_number(text: &str) -> bool {
    let text = text.trim_start_matches(['-', '(']).trim_end_matches([')', '%']);
    let (whole, decimals) = text.split_once('.').unwrap_or((text, "0"));
    let has_digits = |text: &str, least: usize, most: usize| {
        (least..=most).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit())
    };
    let Some((first, rest)) = whole.split_once(',') else { return false };
    has_digits(first, 1, 3) && rest.split(',').all(|group| has_digits(group, 3, 3)) && has_digits(decimals, 1, 2)
}
