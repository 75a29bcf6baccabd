//! Reads the numbers of a Markdown table, and chooses the formats in which a sheet shows them.

/// Excel keeps 15 digits, so a longer run of digits, such as the number of a card, has to stay text.
const MAX_DIGITS: usize = 15;
const CURRENCIES: [char; 5] = ['$', '¥', '￥', '€', '£'];
const MINUS_SIGNS: [char; 3] = ['-', '−', '–'];
const DATE_FUNCTIONS: [&str; 7] = ["=MAX(", "=MIN(", "=DATE(", "=EDATE(", "=EOMONTH(", "=WORKDAY(", "=TODAY("];

/// The format of the numbers above a cell. A formula takes it, unless they are of different kinds.
#[derive(Clone, Default)]
pub struct ColumnFormat {
    last: Option<String>,
    is_mixed: bool,
}

impl ColumnFormat {
    pub fn note(&mut self, code: &str) {
        let kind = |code: &str| code.chars().find(|c| "%y".contains(*c) || CURRENCIES.contains(c));
        self.is_mixed |= self.last.as_deref().is_some_and(|last| kind(last) != kind(code));
        self.last = Some(code.to_owned());
    }

    pub fn for_formula(&self, formula: &str) -> &str {
        let (code, formula) = (self.last.as_deref().unwrap_or_default(), formula.to_uppercase());
        // The difference of two dates is a number of days.
        let gives_date = DATE_FUNCTIONS.iter().any(|name| formula.starts_with(name)) || formula.contains('+');
        let is_other_kind =
            formula.starts_with("=COUNT") || (code.contains('y') && (!gives_date || formula.contains('-')));
        if self.is_mixed || is_other_kind { "" } else { code }
    }
}

/// Reads a number such as `-¥1,200.50`, `(500)` or `+7.5%`, and returns it with the format that shows it in that way.
pub fn number(text: &str) -> Option<(f64, String)> {
    let or_digits = |code: String| if code.is_empty() { "0".to_owned() } else { code };
    if let Some(inside) = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) {
        return unsigned(inside).map(|(number, code)| (-number, format!("{0};({0})", or_digits(code))));
    }
    // A plus sign before digits alone starts a telephone number.
    if let Some(rest) = text.strip_prefix('+').filter(|rest| rest.contains(['.', ',', '%'])) {
        return unsigned(rest).map(|(number, code)| (number, format!("+{0};-{0}", or_digits(code))));
    }
    let is_negative = text.trim_start_matches(CURRENCIES).starts_with(MINUS_SIGNS);
    if is_negative {
        unsigned(&text.replacen(MINUS_SIGNS, "", 1)).map(|(number, code)| (-number, code))
    } else {
        unsigned(text)
    }
}

fn unsigned(text: &str) -> Option<(f64, String)> {
    let bare = text.strip_prefix(CURRENCIES).unwrap_or(text);
    let (figure, percent) = bare.strip_suffix('%').map_or((bare, ""), |figure| (figure, "%"));
    let (whole, decimals) = figure.split_once('.').unwrap_or((figure, ""));
    let digits = whole.replace(',', "") + decimals;
    let is_grouped = whole
        .split_once(',')
        .is_none_or(|(first, rest)| (1..=3).contains(&first.len()) && rest.split(',').all(|group| group.len() == 3));
    let has_leading_zero = whole.len() > 1 && whole.starts_with('0');
    if whole.is_empty()
        || figure.ends_with('.')
        || !is_grouped
        || has_leading_zero
        || digits.len() > MAX_DIGITS
        || !digits.bytes().all(|it| it.is_ascii_digit())
    {
        return None;
    }

    let number = format!("{digits}e-{}", decimals.len() + 2 * percent.len()).parse().ok()?;
    let currency = &text[..text.len() - bare.len()];
    // A plain whole number has no format, so that a formula under it can show decimals.
    if currency.is_empty() && whole == bare && !whole.contains(',') && whole.len() < 12 {
        return Some((number, String::new()));
    }
    let currency = if currency.is_empty() { String::new() } else { format!("\"{currency}\"") };
    let groups = if whole.contains(',') || !currency.is_empty() { "#,##0" } else { "0" };
    let point = if decimals.is_empty() { "" } else { "." };
    Some((number, format!("{currency}{groups}{point}{}{percent}", "0".repeat(decimals.len()))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_has_its_sign_in_any_usual_form() {
        for (text, value) in [("(500)", -500.0), ("+12.5%", 0.125), ("$-5.00", -5.0), ("-$5", -5.0), ("–300", -300.0)]
        {
            assert_eq!(number(text).unwrap().0, value, "{text}");
        }
        for text in ["1234,567", "+8613800138000", "--5", "(-5)", "007", "-"] {
            assert_eq!(number(text), None, "{text}");
        }
    }

    #[test]
    fn a_formula_takes_only_a_format_that_fits_its_result() {
        for (above, formula, code) in [
            (&["", "#,##0"][..], "=SUM(A2:A3)", "#,##0"),
            (&["", "0%"], "=A2*2", ""),
            (&["0%"], "=COUNT(A2)", ""),
            (&["yyyy-mm-dd"], "=A3-A2", ""),
            (&["yyyy-mm-dd"], "=A2+7", "yyyy-mm-dd"),
        ] {
            let mut format = ColumnFormat::default();
            above.iter().for_each(|code| format.note(code));
            assert_eq!(format.for_formula(formula), code, "{formula}");
        }
    }
}
