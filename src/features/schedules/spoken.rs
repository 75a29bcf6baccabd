//! Reads times as people say them, in English and in Chinese: `tomorrow 9:00`, `every Monday at 9am`, `每天9点`.

use jiff::Span;
use jiff::civil::{Date, DateTime, Time};
use regex::{Captures, Regex};

use super::length::seconds;

const TIME_OF_DAY: &str = r"(?x)
    (?<part>凌晨|清晨|早上|早晨|上午|中午|下午|傍晚|晚上|夜里|半夜|早|晚)?\s*(?:\bat\s+)?
    (?: (?<hour>[0-9]{1,2}) (?: :(?<minute>[0-9]{2}) (?::00)? (?:\s*(?<half_of_day>[ap])\.?m\.?)?
                              | \s*(?<bare_half_of_day>[ap])\.?m\b\.?
                              | \s*[点时]\s*(?<chinese_minute>半|[13]刻|[0-9]{1,2})?[分整钟]?
                              | \s*o'clock )
      | (?<word>\bnoon\b|\bmidnight\b)
      | \bat\s+(?<bare_hour>[0-9]{1,2})\b )";
/// These are replaced in this order, so that both languages can share one grammar.
#[rustfmt::skip]
const WORDS: &[(&str, &str)] = &[
    ("everyday", "every day"), ("weekly", "every week"), ("monthly", "every month"), (" two ", " 2 "), (" three ", " 3 "),
    (" four ", " 4 "), (" five ", " 5 "), (" six ", " 6 "), (" ten ", " 10 "), ("月底", "月 last "), ("1个半小时", "90m "),
    ("今晚", "今天晚上"), ("明晚", "明天晚上"), ("明早", "明天早上"), ("每晚", "每天晚上"), ("tonight", "today night"),
    ("每个", "每"), ("每隔", "每"), ("每逢", "每"), ("每", " every "), ("each ", "every "), ("daily", "every day"),
    ("hourly", "every hour"), ("every other ", "every 2 "), ("半个小时", "30m "), ("半小时", "30m "), ("half an hour", "30m"),
    ("大后天", " +3 "), ("后天", " +2 "), ("day after tomorrow", "+2"), ("明天", " +1 "), ("明日", " +1 "),
    ("tomorrow", "+1"), ("今天", " +0 "), ("今日", " +0 "), ("today", "+0"), ("工作日", " mon-fri "),
    ("weekdays", "every mon-fri"), ("weekday", "mon-fri"), ("周末", " sat,sun "), ("weekends", "every sat,sun"),
    ("weekend", "sat,sun"), ("个小时", "h "), ("小时", "h "), ("分钟", "m "), ("秒钟", "s "), ("秒", "s "),
    ("个星期", "周"), ("星期", "周"), ("礼拜", "周"), ("最后1天", " last "), ("last day", "last"), ("的", ""),
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const MONTHS: &str = "january february march april may june july august september october november december";
const NEEDS_TIME: &str = "it has no time of day, such as 9:00";

#[derive(Debug, PartialEq)]
pub enum Spoken {
    At(DateTime),
    After(String),
    /// An interval such as `2 weeks`, and the first run if that is named.
    Every(String, Option<DateTime>),
    Cron(String),
}

/// The day or days that a text names, once its time of day is taken out.
enum Days {
    Any,
    Ahead(i8),
    /// The year may be missing.
    Date(Option<i16>, i8, i8),
    /// Each counts from 1 for Monday. The calendar week may be named too: 0 for this one, and 1 for the next.
    Weekdays(Vec<i8>, Option<i8>),
}

/// `Ok(None)` if the text has none of these forms. `now` is the user's local time.
pub fn parse(text: &str, now: DateTime) -> Result<Option<Spoken>, String> {
    // A plus sign stands for days ahead in the words below. From a user, it would be a time zone.
    if text.contains('+') {
        return Ok(None);
    }
    let is_this_week = text.to_lowercase().contains("this ");
    let mut text = with_digits(&with_weekdays(&text.to_lowercase())?);
    for (word, replacement) in WORDS {
        text = text.replace(word, replacement);
    }
    let (time, rest) = take_time_of_day(&text)?;
    let is_filler = |word: &&str| ["on", "the", "of", "and", "和", "、", "this", "号"].contains(word);
    let words: Vec<&str> = rest.split([' ', ',']).filter(|word| !word.is_empty() && !is_filler(word)).collect();

    Ok(match words[..] {
        ["every", "every", ..] => repeated(&words[2..], time, now)?,
        ["every", ..] => repeated(&words[1..], time, now)?,
        [day, "every", "month"] => repeated(&["month", day], time, now)?,
        [.., "every", "week"] => repeated(&words[..words.len() - 2], time, now)?,
        ["in", "a" | "an", unit] if time.is_none() => Some(Spoken::After(format!("1{unit}"))),
        ["in", ..] if time.is_none() => Some(Spoken::After(words[1..].concat())),
        _ if time.is_none()
            && let Some(length) = words.concat().strip_suffix('后') =>
        {
            Some(Spoken::After(english_unit(length.trim_end_matches(['以', '之']))))
        }
        [length] if time.is_none() && seconds(length).is_ok() => Some(Spoken::After(length.to_owned())),
        _ => match days(&words) {
            Some(Days::Any) if time.is_none() => None,
            Some(Days::Weekdays(list, week)) if list.len() > 1 || words.iter().any(|word| word.ends_with("days")) => {
                if week.is_some() || is_this_week {
                    return Err("a single run has only one day".to_owned());
                }
                repeated(&words, time, now)?
            }
            Some(days) => Some(Spoken::At(first(&days, time.ok_or(NEEDS_TIME)?, now)?)),
            None => None,
        },
    })
}

/// `words` follow "every". A time of day is a count of minutes since midnight.
fn repeated(words: &[&str], time: Option<i64>, now: DateTime) -> Result<Option<Spoken>, String> {
    let cron = |days_of_month: &str, weekdays: &str| {
        let time = time.ok_or(NEEDS_TIME)?;
        if time >= 24 * 60 && (days_of_month, weekdays) != ("*", "*") {
            return Err("a time after midnight falls on the next day, so name that day".to_owned());
        }
        Ok(Some(Spoken::Cron(format!("{} {} {days_of_month} * {weekdays}", time % 60, time / 60 % 24))))
    };
    let joined = words.concat();
    if let Some(day) = joined.strip_prefix("month").or(joined.strip_prefix('月')).or(joined.strip_suffix("month")) {
        let day = day.trim_start_matches("day").trim_end_matches(['号', '日', 's', 't', 'n', 'd', 'r', 'h']);
        return match day.parse::<u8>() {
            _ if day == "la" => cron("L", "*"),
            Ok(day @ 1..=28) => cron(&day.to_string(), "*"),
            Ok(_) => Err("not every month has that day. Name one up to the 28th, or the last day".to_owned()),
            Err(_) => Err("it names no day of the month, as in \"every month on the 1st at 9:00\"".to_owned()),
        };
    }

    let weekdays_start = words.iter().position(|word| weekdays(word).is_some()).unwrap_or(words.len());
    let (period, named) = words.split_at(weekdays_start);
    let Some(days) = days(named) else { return Ok(None) };
    let period = english_unit(&period.concat());
    let period = if period.starts_with(char::is_alphabetic) { format!("1{period}") } else { period };
    // In "every other Monday", the unit is left out.
    let period = if period.parse::<u8>().is_ok() && !named.is_empty() { period + "w" } else { period };
    let is_short = seconds(&period).is_ok_and(|length| length < 86_400);
    match (&*period, &days, time) {
        _ if is_short && (time.is_some() || !named.is_empty()) => {
            Err("an interval of less than a day takes no day and no time of day".to_owned())
        }
        ("1d" | "1day", Days::Any, Some(_)) => cron("*", "*"),
        ("" | "1w" | "1week", Days::Weekdays(list, _), _) => {
            cron("*", &list.iter().map(|day| (day % 7).to_string()).collect::<Vec<_>>().join(","))
        }
        (_, Days::Weekdays(list, _), _) if list.len() > 1 => Err("an interval can start on only one day".to_owned()),
        (_, Days::Any, None) => Ok(Some(Spoken::Every(period, None))),
        _ => Ok(Some(Spoken::Every(period, Some(first(&days, time.ok_or(NEEDS_TIME)?, now)?)))),
    }
}

fn english_unit(length: &str) -> String {
    length.replace(['天', '日'], "d").replace('周', "w").replace('分', "m")
}

fn days(words: &[&str]) -> Option<Days> {
    let (week, named) = match words {
        [] => return Some(Days::Any),
        [offset] if offset.starts_with('+') => return offset.parse().ok().map(Days::Ahead),
        ["in", count, "day" | "days"] => return count.parse().ok().map(Days::Ahead),
        [later] if let Some(count) = later.strip_suffix("天后") => return count.parse().ok().map(Days::Ahead),
        [name, day] | [day, name] if let Some(month) = month(name) => {
            return Some(Days::Date(None, month, day.trim_end_matches(char::is_alphabetic).parse().ok()?));
        }
        ["本" | "这" | "这个", rest @ ..] => (Some(0), rest),
        ["下" | "下个", rest @ ..] | ["next", "week", rest @ ..] => (Some(1), rest),
        ["next", rest @ ..] | rest => (None, rest),
    };
    if let Some(lists) = named.iter().map(|word| weekdays(word)).collect::<Option<Vec<_>>>().filter(|it| !it.is_empty())
    {
        return Some(Days::Weekdays(lists.concat(), week));
    }

    let joined = words.concat();
    let fields: Vec<&str> = joined.trim_end_matches(['日', '号']).split(['-', '/', '年', '月']).collect();
    match fields[..] {
        [year, month, day] if year.len() == 4 => {
            Some(Days::Date(year.parse().ok(), month.parse().ok()?, day.parse().ok()?))
        }
        // In other forms, the order of the month and the day is ambiguous.
        [month, day] if joined.contains('月') => Some(Days::Date(None, month.parse().ok()?, day.parse().ok()?)),
        _ => None,
    }
}

fn month(name: &str) -> Option<i8> {
    MONTHS.split(' ').position(|month| name.len() >= 3 && month.starts_with(name)).map(|index| index as i8 + 1)
}

/// Reads a name such as `mon` or `mondays`, or a range such as `mon-fri`.
fn weekdays(word: &str) -> Option<Vec<i8>> {
    let number = |name: &str| {
        let is_it = |day: &&str| name.len() >= 3 && (day.starts_with(name) || name.strip_suffix('s') == Some(day));
        WEEKDAYS.iter().position(is_it).map(|index| index as i8 + 1)
    };
    let (from, to) = word.split_once('-').unwrap_or((word, word));
    let (from, to) = (number(from)?, number(to)?);
    Some((0..=(to - from).rem_euclid(7)).map(|step| (from - 1 + step) % 7 + 1).collect())
}

/// The first moment after `now` at that time of one of those days. A named date is returned even if it is past.
fn first(days: &Days, time: i64, now: DateTime) -> Result<DateTime, String> {
    let at = |date: Date, ahead: i8| {
        date.to_datetime(Time::midnight())
            .checked_add(Span::new().days(ahead).minutes(time))
            .map_err(|it| it.to_string())
    };
    let today = now.date();
    let weekday = today.weekday().to_monday_one_offset();
    let candidates = match *days {
        Days::Ahead(ahead) => return at(today, ahead),
        Days::Date(year, month, day) => {
            let is_past = (month, day) < (today.month(), today.day());
            let date = Date::new(year.unwrap_or(today.year() + i16::from(is_past)), month, day);
            return at(date.map_err(|_| "there is no such date")?, 0);
        }
        Days::Weekdays(ref list, Some(week)) => list.iter().map(|day| 7 * week + day - weekday).collect(),
        Days::Weekdays(ref list, None) => {
            (-1..=7).filter(|ahead| list.contains(&((weekday + ahead + 6) % 7 + 1))).collect()
        }
        Days::Any => vec![-1, 0, 1],
    };
    let moments = candidates.into_iter().filter_map(|ahead| at(today, ahead).ok());
    moments.filter(|moment| *moment > now).min().ok_or_else(|| "it names no time in the future".to_owned())
}

/// Returns the minutes since midnight, and the rest of the text. A time late at night has 24 hours added.
fn take_time_of_day(text: &str) -> Result<(Option<i64>, String), String> {
    let Some(found) = pattern(TIME_OF_DAY)?.captures(text) else { return Ok((None, text.to_owned())) };
    let field = |names: &[&str]| names.iter().find_map(|name| found.name(name)).map(|it| it.as_str());
    let mut rest = format!("{} {}", &text[..found.get_match().start()], &text[found.get_match().end()..]);

    let mut part = field(&["part", "half_of_day", "bare_half_of_day", "word"]);
    let hour: i64 = field(&["hour", "bare_hour"]).and_then(|hour| hour.parse().ok()).unwrap_or(12);
    for (phrase, half) in [("morning", "a"), ("afternoon", "p"), ("evening", "p"), ("night", "晚上")] {
        if rest.contains(phrase) {
            rest = rest
                .replace(&format!("every {phrase}"), "every day")
                .replace(&format!("in the {phrase}"), "")
                .replace(phrase, " ");
            part = match (phrase, part, hour) {
                ("night", Some("a"), 1..=4 | 12) | ("evening", None, 12) => Some("晚上"),
                _ => part.or(Some(half)),
            };
        }
    }
    let part = part.map(|part| if part == "晚" { "晚上" } else { part });
    let hour = match (part, hour) {
        (Some("a" | "凌晨"), 12) => 0,
        (Some("p" | "下午" | "傍晚"), 1..=11) | (Some("中午"), 1..=2) | (Some("晚上" | "夜里" | "半夜"), 5..=12) => {
            hour + 12
        }
        (Some("晚上" | "夜里" | "半夜"), 0..=4) => hour + 24,
        (Some("midnight"), _) => 24,
        (_, 0..=23) => hour,
        _ => return Err(format!("a day has no hour {hour}")),
    };
    let minute = match field(&["minute", "chinese_minute"]) {
        Some("半") => 30,
        Some("1刻") => 15,
        Some("3刻") => 45,
        Some(minute) => minute.parse().ok().filter(|minute| *minute < 60).ok_or("an hour has 60 minutes")?,
        None => 0,
    };
    Ok((Some(hour * 60 + minute), rest))
}

fn pattern(source: &str) -> Result<Regex, String> {
    Regex::new(source).map_err(|error| error.to_string())
}

/// Writes the weekdays of `周一三五` and `周一到周五` in English. In `周一九点` and `周三三点`, the last numeral is the hour.
fn with_weekdays(text: &str) -> Result<String, String> {
    let english = |found: &Captures<'_>| {
        let (days, after) = (&found["days"], found.name("hour").map_or("", |it| it.as_str()));
        let hour_start =
            days.char_indices().last().filter(|(at, _)| *at > 0 && !after.is_empty()).map_or(days.len(), |(at, _)| at);
        let names = days[..hour_start].chars().map(|day| match "一二三四五六日天".chars().position(|it| it == day)
        {
            Some(index) => format!("{},", &WEEKDAYS[index.min(6)][..3]),
            None if "到至-".contains(day) => "-".to_owned(),
            None => String::new(),
        });
        format!(" {} {}{after}", names.collect::<String>().replace(",-", "-"), &days[hour_start..])
    };
    let weekdays = pattern(
        "(?:周|星期|礼拜)(?<days>[一二三四五六日天](?:[、和到至,-]?(?:周|星期|礼拜)?[一二三四五六日天])*)(?<hour>[点时])?",
    )?;
    Ok(weekdays.replace_all(text, english).replace(" to ", "-"))
}

/// Writes Chinese numerals up to 99 in digits.
fn with_digits(text: &str) -> String {
    let digit = |c: char| "零一二三四五六七八九".chars().position(|it| it == c).or((c == '两').then_some(2));
    let is_numeral = |c: &char| *c == '十' || digit(*c).is_some();
    let characters: Vec<char> = text.chars().collect();
    let convert = |run: &[char]| match *run {
        [first, ..] if !is_numeral(&first) => String::from_iter(run),
        _ => {
            let digits: String = run.iter().filter_map(|c| digit(*c)).map(|it| it.to_string()).collect();
            let [tens, units] = [run.first(), run.last()].map(|end| end == Some(&'十'));
            format!("{}{digits}{}", if tens { "1" } else { "" }, if units { "0" } else { "" })
        }
    };
    characters.chunk_by(|a, b| is_numeral(a) == is_numeral(b)).map(convert).collect()
}
