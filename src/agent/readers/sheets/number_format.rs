//! A cell's number as people see it. Dates are always year first: `1/2/24` means two different days.

use ssfmt::{DateSystem, FormatOptions, NumberFormat};

use super::xml::Element;

const SECONDS_A_DAY: f64 = 86_400.0;
/// The serial number of the day after 9999-12-31.
const END_OF_DATES: f64 = 2_958_466.0;

pub enum Format {
    General,
    Number(NumberFormat),
    HookEvent { has_date: bool, has_time: bool, date_system: DateSystem },
}

impl Format {
    /// The format of each style of a workbook.
    pub fn all(styles: &Element, is_1904: bool) -> Vec<Self> {
        let date_system = if is_1904 { DateSystem::Date1904 } else { DateSystem::Date1900 };
        let own = styles.at("numFmts").map(|list| list.all("numFmt")).unwrap_or_default();
        let formats = styles.at("cellXfs").into_iter().flat_map(|list| list.named("xf")).map(|style| {
            let id = style.number("numFmtId").unwrap_or(0_u32);
            let code =
                own.iter().find(|it| it.number("numFmtId") == Some(id)).and_then(|it| it.attribute("formatCode"));
            Self::of(code.or(built_in(id)).unwrap_or_default(), date_system)
        });
        formats.collect()
    }

    fn of(code: &str, date_system: DateSystem) -> Self {
        let letters = letters(code);
        let has_time = letters.contains(['h', 's']);
        let has_date = letters.contains(['y', 'd']) || (letters.contains('m') && !has_time);
        let is_elapsed = ["[h", "[m]", "[mm]", "[s"].iter().any(|mark| code.to_lowercase().contains(mark));
        if !is_elapsed && (has_date || has_time) {
            Self::HookEvent { has_date, has_time, date_system }
        } else if is_elapsed || letters.contains(['0', '#', '?']) {
            NumberFormat::parse(code).map_or(Self::General, Self::Number)
        } else {
            Self::General
        }
    }

    pub fn show(&self, number: f64) -> String {
        let shown = match *self {
            Self::Number(ref format) => format.try_format(number, &FormatOptions::default()).ok(),
            Self::HookEvent { has_date, has_time, date_system } if (0.0..END_OF_DATES).contains(&number) => {
                let seconds = (number * SECONDS_A_DAY).round() as u64;
                let (day, hour, minute, second) =
                    (seconds / 86_400, seconds / 3600 % 24, seconds / 60 % 60, seconds % 60);
                let options = FormatOptions { date_system, ..FormatOptions::default() };
                let date = has_date.then(|| ssfmt::format(day as f64, "yyyy-mm-dd", &options).ok()).flatten();
                let time = has_time.then(|| match second {
                    0 => format!("{hour:02}:{minute:02}"),
                    _ => format!("{hour:02}:{minute:02}:{second:02}"),
                });
                Some(date.into_iter().chain(time).collect::<Vec<_>>().join(" "))
            }
            _ => None,
        };
        // Excel keeps 15 digits, and so never shows the noise of binary fractions.
        shown.filter(|text| !text.trim().is_empty()).unwrap_or_else(|| {
            let rounded = format!("{number:.14e}").parse().unwrap_or(number);
            if rounded == 0.0 || (1e-9..1e21).contains(&rounded.abs()) {
                rounded.to_string()
            } else {
                format!("{rounded:E}")
            }
        })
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
        ] {
            assert_eq!(Format::of(code, DateSystem::Date1900).show(number), shown, "{code}");
        }
    }
}
