//! Parses schedules and computes their run times. A moment is a count of seconds since 1970.

use croner::Cron;
use jiff::tz::TimeZone;
use jiff::{Timestamp, civil};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Result;
use super::length::seconds;
use super::spoken::{self, Spoken};
use crate::config::ConfigError;
use crate::system::text::{choices, headline};

pub const FORMS: &str = "a time (18:00, tomorrow 9:00, 2030-01-31T09:00), a delay (30m), an interval (every 2 weeks), \
                         days and a time (every Monday at 9:00, 每天9点), or a cron line (0 9 * * 1-5)";
const MAX_BYTES: usize = 500;

choices!(Kind { Once = "once", Seconds = "seconds", Minutes = "interval", Cron = "cron" });

#[derive(Clone, Serialize, Deserialize)]
pub struct Trigger {
    pub trigger_type: Kind,
    pub expr: String,
    /// `None` means the system's time zone.
    pub timezone: Option<String>,
    /// The first run of an interval, if the user named it. It is used once, to set the task's `next_run_at`.
    #[serde(skip)]
    start: Option<i64>,
    #[serde(flatten)]
    other: Map<String, Value>,
}

pub fn now() -> i64 {
    (crate::system::process::now_ms() / 1000) as i64
}

pub fn zone(name: Option<&str>) -> Result<TimeZone> {
    name.map_or_else(|| Ok(TimeZone::system()), crate::config::time_zone)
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

        let moment =
            |local| zone.to_timestamp(local).map(Timestamp::as_second).map_err(|error| refuse(&error.to_string()));
        let length = |text: &str| seconds(text).map_err(|why| refuse(&why));
        let once = |moment| (Kind::Once, format_timestamp(moment, &zone), None);
        let local_now = zone.to_datetime(Timestamp::from_second(now).unwrap_or_default());
        let exact = parse_timestamp(text, &zone).or_else(|| seconds(text).ok().map(|delay| now + i64::from(delay)));

        let (trigger_type, expr, start) = match exact {
            Some(moment) => once(moment),
            None if text.len() > MAX_BYTES => return Err(refuse("it is too long")),
            None => match spoken::parse(text, local_now).map_err(|why| refuse(&why))? {
                Some(Spoken::At(local)) => once(moment(local)?),
                Some(Spoken::After(delay)) => once(now + i64::from(length(&delay)?)),
                Some(Spoken::Every(period, first)) => {
                    (Kind::Seconds, length(&period)?.to_string(), first.map(moment).transpose()?)
                }
                Some(Spoken::Cron(line)) => (Kind::Cron, line, None),
                None if text.starts_with('@')
                    || (text.starts_with(|c: char| c == '*' || c.is_ascii_digit())
                        && (5..=6).contains(&text.split_whitespace().count())) =>
                {
                    text.parse::<Cron>().map_err(|error| refuse(&error.to_string()))?;
                    (Kind::Cron, text.to_owned(), None)
                }
                None => {
                    let quote = if text.contains(' ') { "" } else { " One with spaces needs quotes: '0 9 * * *'." };
                    return Err(ConfigError(refuse("it has none of the known forms").0 + quote));
                }
            },
        };

        let timezone = timezone.or(zone.iana_name()).map(str::to_owned);
        let trigger = Self { trigger_type, expr, timezone, start, other: Map::new() };
        if trigger.next(now, now).is_none() {
            return Err(refuse("it names no time in the future"));
        }
        Ok(trigger)
    }

    pub fn is_interval(&self) -> bool {
        self.period().is_some()
    }

    pub fn first(&self, now: i64) -> Option<i64> {
        self.start.or_else(|| self.next(now, now))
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
        let units = [(7 * 86_400, 'w'), (86_400, 'd'), (3600, 'h'), (60, 'm')];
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

    /// It is 10:00 on Wednesday, 6 January.
    #[test]
    fn times_are_read_as_people_say_them() {
        let now = parse_timestamp("2027-01-06T10:00", &TimeZone::UTC).unwrap();
        for (texts, expected) in [
            (
                "每天9点|每天早上九点|every day at 9|daily at 9am|every morning at 9|每日 9：00|每天早9点|everyday at 09:00:00",
                "0 9 * * * from 01-07T09:00",
            ),
            ("每晚十点半|every night at 10:30|每天22:30", "30 22 * * * from 01-06T22:30"),
            ("每天晚上12点|every day at midnight", "0 0 * * * from 01-07T00:00"),
            (
                "每周一九点|每星期一上午9点|Every Monday at 9:00|mondays at 9|weekly on monday at 9",
                "0 9 * * 1 from 01-11T09:00",
            ),
            (
                "每周一三五下午三点一刻|every mon, wed and fri at 3:15pm|每周一、三、五15:15",
                "15 15 * * 1,3,5 from 01-06T15:15",
            ),
            (
                "每个工作日9点|工作日早上9点|mon-fri 9:00|weekdays at 9|每周一到周五9点|every monday to friday at 9",
                "0 9 * * 1,2,3,4,5 from 01-07T09:00",
            ),
            ("每周日中午12点|every sunday at noon", "0 12 * * 0 from 01-10T12:00"),
            ("每月1号9点|monthly on the 1st at 9:00|on the 1st of every month at 9", "0 9 1 * * from 02-01T09:00"),
            ("每月最后一天18点|每月底晚6点|every month on the last day at 6pm", "0 18 L * * from 01-31T18:00"),
            ("every 2 weeks|每两周|every other week|每隔14天", "every 2w from 01-20T10:00"),
            ("every two weeks on friday at 9|every other friday at 9|每两周的周五9点", "every 2w from 01-08T09:00"),
            ("每半小时|every 30 minutes|每30分钟", "every 30m from 01-06T10:30"),
            (
                "tomorrow 9:00|明天9点|明早九点|9am tomorrow|9:00|周四9点|1月7日9点|2027/1/7 9:00|Jan 7 9am|本周四9点|1天后9点",
                "once from 01-07T09:00",
            ),
            ("今晚8点|tonight at 8|today 8pm|下午8点", "once from 01-06T20:00"),
            ("今晚12点|明天凌晨12点|this evening at 12", "once from 01-07T00:00"),
            ("tomorrow night at 1am|thursday night at 1am", "once from 01-08T01:00"),
            ("下周三三点|next week wednesday 3:00", "once from 01-13T03:00"),
            ("后天十一点二十五分|the day after tomorrow at 11:25", "once from 01-08T11:25"),
            ("in 2 hours|两小时后|2个小时以后", "once from 01-06T12:00"),
        ] {
            for text in texts.split('|') {
                let trigger = Trigger::parse(text, Some("UTC"), now).unwrap_or_else(|error| panic!("{error}"));
                let rule = if trigger.trigger_type == Kind::Once { "once".to_owned() } else { trigger.describe() };
                let first = format_timestamp(trigger.first(now).unwrap(), &TimeZone::UTC);
                assert_eq!(format!("{rule} from {}", &first[5..16]), expected, "{text}");
            }
        }
        for text in [
            "every monday",
            "每月31号9点",
            "今天9点",
            "2月30日9点",
            "每天9点和18点",
            "every 2 months",
            "每天25点",
            "every second tuesday at 9",
            "every hour at 15",
            "本周一9点",
            "9:00 +8",
            "this weekend at 9",
        ] {
            assert!(Trigger::parse(text, Some("UTC"), now).is_err(), "{text}");
        }
    }

    #[test]
    fn what_never_comes_is_refused() {
        for text in ["", "0s", "every 0m", "99999999999d", "明天", "0 0 30 2 *", "*/0 * * * *", "2001-01-01", "25:00"]
        {
            assert!(Trigger::parse(text, Some("UTC"), 1_800_000_000).is_err(), "{text}");
        }
    }
}
