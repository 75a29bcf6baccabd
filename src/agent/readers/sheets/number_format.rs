//! A cell's number as people see it. Dates are always year first: `1/2/24` means two different days.

use ssfmt::{DateSystem, FormatOptions, NumberFormat};

const SECONDS_A_DAY: f64 = 86_400.0;
/// The serial number of the day after 9999-12-31.
const END_OF_DATES: f64 = 2_958_466.0;

pub enum Format {
    General,
    Number(NumberFormat),
    /// A length of time, such as `36:00`.
    Elapsed(NumberFormat),
    /// Minutes and seconds, which are shown as they are if no hour is hidden.
    Minutes(NumberFormat, DateSystem),
    Moment {
        has_date: bool,
        has_time: bool,
        date_system: DateSystem,
    },
}

impl Format {
    /// A style names its format by an id. The workbook gives the `code` of an id that is not built in.
    pub fn with_id(id: u32, code: Option<&str>, is_1904: bool) -> Self {
        Self::of(code.or(built_in(id)).unwrap_or_default(), is_1904)
    }

    pub fn of(code: &str, is_1904: bool) -> Self {
        let date_system = if is_1904 { DateSystem::Date1904 } else { DateSystem::Date1900 };
        let letters = letters(code);
        let has_time = letters.contains(['h', 's']);
        let has_date = letters.contains(['y', 'd']) || (letters.contains('m') && !has_time);
        if ["[h", "[m]", "[mm]", "[s"].iter().any(|mark| code.to_lowercase().contains(mark)) {
            NumberFormat::parse(code).map_or(Self::General, Self::Elapsed)
        } else if !has_date && !letters.contains('h') && has_time {
            NumberFormat::parse(code).map_or(Self::General, |format| Self::Minutes(format, date_system))
        } else if has_date || has_time {
            Self::Moment { has_date, has_time, date_system }
        } else if letters.contains(['0', '#', '?']) || (letters.contains("general") && code.len() > "general".len()) {
            NumberFormat::parse(code).map_or(Self::General, Self::Number)
        } else {
            Self::General
        }
    }

    pub fn show(&self, number: f64) -> String {
        let formatted = |format: &NumberFormat| format.try_format(number, &FormatOptions::default()).ok();
        let shown = match *self {
            Self::Number(ref format) => formatted(format).map(|shown| with_stored_value(&shown, number)),
            Self::Elapsed(ref format) if number >= 0.0 => formatted(format),
            Self::Minutes(ref format, _) if (0.0..1.0 / 24.0).contains(&number) => formatted(format),
            Self::Minutes(_, date_system) if (0.0..END_OF_DATES).contains(&number) => {
                Some(moment(number, number >= 1.0, true, date_system))
            }
            Self::Moment { has_date, has_time, date_system } if (0.0..END_OF_DATES).contains(&number) => {
                Some(moment(number, has_date, has_time, date_system))
            }
            _ => None,
        };
        shown.unwrap_or_else(|| general(number))
    }
}

/// A time of day that the format leaves out is given too. So are the whole days behind a format that has only a time.
fn moment(number: f64, has_date: bool, has_time: bool, date_system: DateSystem) -> String {
    let seconds = (number * SECONDS_A_DAY).round() as u64;
    let (day, hour, minute, second) = (seconds / 86_400, seconds / 3600 % 24, seconds / 60 % 60, seconds % 60);
    let time = match second {
        0 => format!("{hour:02}:{minute:02}"),
        _ => format!("{hour:02}:{minute:02}:{second:02}"),
    };
    let options = FormatOptions { date_system, ..FormatOptions::default() };
    match ssfmt::format(day as f64, "yyyy-mm-dd", &options) {
        Ok(date) if has_date && (has_time || !seconds.is_multiple_of(86_400)) => format!("{date} {time}"),
        Ok(date) if has_date => date,
        _ if day == 0 => time,
        _ => format!("{time} [stored: {}]", general(number)),
    }
}

/// Excel keeps 15 digits, and so never shows the noise of binary fractions.
fn general(number: f64) -> String {
    let rounded = format!("{number:.14e}").parse().unwrap_or(number);
    if rounded == 0.0 || (1e-9..1e21).contains(&rounded.abs()) { rounded.to_string() } else { format!("{rounded:E}") }
}

/// Completes a formatted number. A sign that is shown only by colour is put back. If the format rounds or scales the
/// number, the stored value follows.
pub fn with_stored_value(shown: &str, number: f64) -> String {
    let shown = shown.trim();
    if shown.is_empty() {
        return general(number);
    }

    let is_digit = |c: char| c.is_ascii_digit();
    let (before, after) = (shown.split(is_digit).next().unwrap_or_default(), shown.rsplit(is_digit).next());
    let has_sign = before.contains(['-', '−', '△', '▲'])
        || after.is_some_and(|after| after.trim() == "-" || (before.contains('(') && after.contains(')')));
    let sign = if number < 0.0 && !has_sign { "-" } else { "" };
    let digits: String = shown.chars().filter(|c| c.is_ascii_digit() || *c == '.').collect();
    let is_scientific = shown.contains("E+") || shown.contains("E-");
    let size = if is_scientific { shown.parse::<f64>() } else { digits.trim_matches('.').parse() };
    let scale = if shown.contains('%') { 100.0 } else { 1.0 };

    let is_exact = general(size.unwrap_or(0.0).abs() / scale) == general(number.abs());
    // A triangle is a minus sign in Japanese accounts, and the mark of a rise elsewhere.
    let is_sign_clear = !(before.contains(['△', '▲']) || (number > 0.0 && has_sign));
    if is_exact && is_sign_clear {
        format!("{sign}{shown}")
    } else {
        format!("{sign}{shown} [stored: {}]", general(number))
    }
}

/// The built-in formats, which a file names only by id. Ids 27 to 36 and 50 to 58 are East Asian dates and times.
fn built_in(id: u32) -> Option<&'static str> {
    match id {
        5 | 6 | 41 | 42 => Some("#,##0"),
        7 | 8 | 43 | 44 => Some("#,##0.00"),
        32..=35 | 55 | 56 => Some("h:mm"),
        27..=36 | 50..=58 => Some("yyyy-mm-dd"),
        _ => ssfmt::format_code_from_id(id),
    }
}

/// The code in lower case, without what is quoted, bracketed or escaped.
fn letters(code: &str) -> String {
    let (mut letters, mut rest) = (String::new(), code.chars());
    while let Some(c) = rest.next() {
        match c {
            '"' => drop(rest.find(|c| *c == '"')),
            '[' => drop(rest.find(|c| *c == ']')),
            '\\' | '_' | '*' => drop(rest.next()),
            c => letters.push(c.to_ascii_lowercase()),
        }
    }
    letters
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_look_as_they_do_in_the_sheet() {
        for (code, number, shown) in [
            ("General", 0.1 + 0.2, "0.3"),
            ("General", 13_800_138_000.0, "13800138000"),
            ("0.0%", 0.256, "25.6%"),
            ("\"¥\"#,##0.00;[Red]\\-\"¥\"#,##0.00", -1234.5, "-¥1,234.50"),
            ("000000", 42.0, "000042"),
            ("0\" days\"", 3.0, "3 days"),
            ("yyyy\"年\"m\"月\"d\"日\"", 45_352.0, "2024-03-01"),
            ("[$-409]m/d/yy h:mm AM/PM", 45_352.604_166_666_6, "2024-03-01 14:30"),
            ("[h]:mm", 1.5, "36:00"),
            ("m/d/yy", -1.0, "-1"),
            ("m/d/yy", 45_352.5, "2024-03-01 12:00"),
            ("h:mm", 1.5, "12:00 [stored: 1.5]"),
            ("#,##0;[Red]#,##0", -500.0, "-500"),
            ("#,##0;(#,##0)", -500.0, "(500)"),
            ("(0)", 500.0, "(500) [stored: 500]"),
            ("#,##0;-#,##0;\"-\"", 0.0, "-"),
            ("0%", 0.256, "26% [stored: 0.256]"),
            ("#,##0,", 1_234_321.0, "1,234 [stored: 1234321]"),
            ("0.00E+00", 12_300.0, "1.23E+04"),
            ("# ?/?", 0.75, "3/4 [stored: 0.75]"),
            ("000-0000", 5_551_234.0, "555-1234"),
            (";;;", 7.0, "7"),
            ("0\" (est.)\";[Red]0\" (est.)\"", -500.0, "-500 (est.)"),
            ("0\" t-km\";[Red]0\" t-km\"", -500.0, "-500 t-km"),
            ("0;\"△\"0", -5.0, "△5 [stored: -5]"),
            ("General\"万元\"", 12.5, "12.5万元"),
            ("mm:ss.00", 83.45 / 86_400.0, "01:23.45"),
            ("mm:ss.0", 45_352.5, "2024-03-01 12:00"),
        ] {
            assert_eq!(Format::of(code, false).show(number), shown, "{code}");
        }
    }
}
