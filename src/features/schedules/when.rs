//! Parses schedules and computes their run times. A moment is a count of seconds since 1970.

use croner::Cron;
use jiff::tz::TimeZone;
use jiff::{Timestamp, civil};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Result;
use crate::config::ConfigError;
use crate::system::text::{choices, headline};

pub const FORMS: &str = "a cron line (0 9 * * 1-5), an interval (every 90s), a delay (30m), \
                         or a time (18:00, 2030-01-31T09:00)";
const MAX_DURATION_SECONDS: u32 = 10 * 366 * 86_400;

choices!(Kind { Once = "once", Seconds = "seconds", Minutes = "interval", Cron = "cron" });

#[derive(Clone, Serialize, Deserialize)]
pub struct Trigger {
    pub trigger_type: Kind,
    pub expr: String,
    /// `None` means the system's time zone.
    pub timezone: Option<String>,
    #[serde(flatten)]
    other: Map<String, Value>,
}

pub fn now() -> i64 {
    (crate::system::process::now_ms() / 1000) as i64
}

pub fn zone(name: Option<&str>) -> Result<TimeZone> {
    let Some(name) = name else { return Ok(TimeZone::system()) };
    TimeZone::get(name)
        .map_err(|_| ConfigError(format!("\"{name}\" is no time zone. Use a name such as Asia/Shanghai or UTC.")))
}

/// Formats a moment as RFC 3339.
pub fn format_timestamp(moment: i64, zone: &TimeZone) -> String {
    let at = Timestamp::from_second(moment).unwrap_or(Timestamp::MAX);
    at.display_with_offset(zone.to_offset(at)).to_string()
}

/// Formats a timestamp for people, with its offset only if that is not this machine's. Other text stays as it is.
pub fn readable(stamp: &str) -> String {
    let (Ok(at), Ok(clock)) = (stamp.parse::<Timestamp>(), stamp.parse::<civil::DateTime>()) else {
        return stamp.to_owned();
    };
    let shown = clock.strftime(if clock.second() == 0 { "%Y-%m-%d %H:%M" } else { "%Y-%m-%d %H:%M:%S" });
    match stamp.rfind(['+', '-']) {
        Some(sign) if TimeZone::system().to_datetime(at) != clock => format!("{shown} UTC{}", &stamp[sign..]),
        _ => shown.to_string(),
    }
}

/// Converts a full-width character to ASCII, because Chinese input methods write `9：00`.
fn to_half_width(c: char) -> char {
    match c {
        '！'..='～' => char::from_u32(c as u32 - ('！' as u32 - '!' as u32)).unwrap_or(c),
        '\u{3000}' => ' ',
        _ => c,
    }
}

/// Reads a time that has no offset as a time in `zone`.
pub fn parse_timestamp(text: &str, zone: &TimeZone) -> Option<i64> {
    if let Ok(timestamp) = text.parse::<Timestamp>() {
        return Some(timestamp.as_second());
    }
    let local = text.parse::<civil::DateTime>().ok()?;
    zone.to_timestamp(local).ok().map(Timestamp::as_second)
}

/// Parses a duration such as `90s` or `2 hours`.
pub fn seconds(text: &str) -> Result<u32, String> {
    let text = text.trim();
    let (count, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let unit = match unit.trim().to_lowercase().as_str() {
        "s" | "sec" | "secs" | "second" | "seconds" => 1,
        "m" | "min" | "mins" | "minute" | "minutes" => 60,
        "h" | "hr" | "hrs" | "hour" | "hours" => 3600,
        "d" | "day" | "days" => 86_400,
        _ => 0,
    };
    let length = count.parse::<u32>().ok().and_then(|count| count.checked_mul(unit));
    length
        .filter(|length| (1..=MAX_DURATION_SECONDS).contains(length))
        .ok_or_else(|| "a length is a whole number with s, m, h or d, from a second to ten years".to_owned())
}

/// Finds the next moment at which the clock shows a time such as `18:00`.
fn next_time_of_day(text: &str, zone: &TimeZone, now: i64) -> Option<i64> {
    let (hour, minute) = text.split_once(':')?;
    let time = civil::Time::new(hour.parse().ok()?, minute.parse().ok()?, 0, 0).ok()?;
    let today = zone.to_datetime(Timestamp::from_second(now).ok()?).date();
    let moments = [today, today.tomorrow().ok()?].map(|day| zone.to_timestamp(day.to_datetime(time)).ok());
    moments.into_iter().flatten().map(Timestamp::as_second).find(|moment| *moment > now)
}

impl Trigger {
    pub fn parse(text: &str, timezone: Option<&str>, now: i64) -> Result<Self> {
        let text: String = text.chars().map(to_half_width).collect();
        let text = text.trim();
        let zone = zone(timezone)?;
        let refuse = |why: &str| {
            ConfigError(format!(
                "\"{}\" is no schedule: {}. Give {FORMS}.",
                headline(text, 80),
                why.trim_end_matches('.')
            ))
        };

        let delay = || seconds(text).ok().map(|delay| now + i64::from(delay));
        let once = parse_timestamp(text, &zone).or_else(|| next_time_of_day(text, &zone, now)).or_else(delay);
        let (trigger_type, expr) = if let Some(moment) = once {
            (Kind::Once, format_timestamp(moment, &zone))
        } else if let Some(period) = text.to_lowercase().strip_prefix("every ") {
            let count = if period.starts_with(char::is_alphabetic) { "1" } else { "" };
            (Kind::Seconds, seconds(&format!("{count}{period}")).map_err(|why| refuse(&why))?.to_string())
        } else if text.len() <= 500 && (text.starts_with('@') || (5..=6).contains(&text.split_whitespace().count())) {
            text.parse::<Cron>().map_err(|error| refuse(&error.to_string()))?;
            (Kind::Cron, text.to_owned())
        } else {
            let quote = if text.contains(' ') { "" } else { " One with spaces needs quotes: '0 9 * * *'." };
            return Err(ConfigError(refuse("it has none of the known forms").0 + quote));
        };

        let timezone = timezone.or(zone.iana_name()).map(str::to_owned);
        let trigger = Self { trigger_type, expr, timezone, other: Map::new() };
        if trigger.next(now, now).is_none() {
            return Err(refuse("it names no time in the future"));
        }
        Ok(trigger)
    }

    pub fn zone(&self) -> TimeZone {
        zone(self.timezone.as_deref()).unwrap_or_else(|_| TimeZone::system())
    }

    fn period(&self) -> Option<i64> {
        let count = i64::from(self.expr.trim().parse::<u32>().ok().filter(|count| *count > 0)?);
        match self.trigger_type {
            Kind::Seconds => Some(count),
            Kind::Minutes => Some(count * 60),
            Kind::Once | Kind::Cron => None,
        }
    }

    /// The first moment later than `after`. An interval keeps in step with `anchor`, so it does not drift.
    pub fn next(&self, anchor: i64, after: i64) -> Option<i64> {
        if let Some(period) = self.period() {
            return Some(after + period - (after - anchor).rem_euclid(period));
        }
        if self.trigger_type == Kind::Once {
            return parse_timestamp(&self.expr, &self.zone()).filter(|moment| *moment > after);
        }
        let from = Timestamp::from_second(after).ok()?.to_zoned_datetime(self.zone());
        let next = self.expr.parse::<Cron>().ok()?.find_next_occurrence(&from, false).ok()?;
        Some(next.timestamp().as_second()).filter(|moment| *moment > after)
    }

    pub fn describe(&self) -> String {
        let Some(period) = self.period() else { return self.expr.clone() };
        let units = [(86_400, 'd'), (3600, 'h'), (60, 'm')];
        let (size, unit) = units.into_iter().find(|(size, _)| period % size == 0).unwrap_or((1, 's'));
        format!("every {}{unit}", period / size)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The next moments in New York, without their year.
    fn upcoming(text: &str, from: &str) -> String {
        let from = parse_timestamp(from, &TimeZone::UTC).unwrap();
        let trigger = Trigger::parse(text, Some("America/New_York"), from).unwrap();
        let moments = std::iter::successors(trigger.next(from, from), |last| trigger.next(from, *last));
        moments
            .take(2)
            .map(|moment| format_timestamp(moment, &trigger.zone())[5..].to_owned())
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[test]
    fn times_hold_across_changes_of_the_clock() {
        for (text, from, expected) in [
            ("30 2 * * *", "2027-03-14T00:00-05:00", "03-14T03:00:00-04:00 03-15T02:30:00-04:00"),
            ("30 1 * * *", "2027-11-07T00:00-04:00", "11-07T01:30:00-04:00 11-08T01:30:00-05:00"),
            ("30 1 * * *", "2027-11-07T01:10-05:00", "11-08T01:30:00-05:00 11-09T01:30:00-05:00"),
            ("0 9 * * *", "2027-03-13T00:00-05:00", "03-13T09:00:00-05:00 03-14T09:00:00-04:00"),
            ("*/30 * * * *", "2027-11-07T01:40-04:00", "11-07T01:00:00-05:00 11-07T01:30:00-05:00"),
            ("every hour", "2027-11-07T00:30-04:00", "11-07T01:30:00-04:00 11-07T01:30:00-05:00"),
            ("every 90s", "2027-01-01T00:00-05:00", "01-01T00:01:30-05:00 01-01T00:03:00-05:00"),
            ("*/20 * * * * *", "2027-01-01T00:00-05:00", "01-01T00:00:20-05:00 01-01T00:00:40-05:00"),
            ("9:00", "2027-03-13T10:00-05:00", "03-14T09:00:00-04:00"),
            ("2027-07-01 09:00", "2027-01-01T00:00-05:00", "07-01T09:00:00-04:00"),
        ] {
            assert_eq!(upcoming(text, from), expected, "{text} from {from}");
        }
    }

    #[test]
    fn what_never_comes_is_refused() {
        for text in ["", "0s", "every 0m", "99999999999d", "每天", "0 0 30 2 *", "*/0 * * * *", "2001-01-01", "25:00"]
        {
            assert!(Trigger::parse(text, Some("UTC"), 1_800_000_000).is_err(), "{text}");
        }
    }
}
