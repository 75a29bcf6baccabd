//! What a model's tokens cost, by the hour and by the size of the prompt.

use jiff::civil::{Date, Time, Weekday};
use jiff::tz::Offset;
use jiff::{Timestamp, ToSpan};
use serde::{Deserialize, Serialize};

use super::Usage;

/// It serves only to put models in order of price, and never to convert an amount.
const YUAN_PER_DOLLAR: f64 = 7.0;

/// Prices for a million tokens. A cache price that is not given is the input price.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pricing {
    #[serde(default = "dollars")]
    pub currency: String,
    pub input_per_mtok: f64,
    #[serde(alias = "cache_read_per_mtok")]
    pub cached_per_mtok: Option<f64>,
    pub cache_write_per_mtok: Option<f64>,
    pub output_per_mtok: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub per_image: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub long_prompt: Option<LongPrompt>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub off_peak: Option<OffPeak>,
    /// The vendor's own price list in yuan.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub yuan: Option<YuanPrices>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct YuanPrices {
    input_per_mtok: f64,
    cached_per_mtok: Option<f64>,
    cache_write_per_mtok: Option<f64>,
    output_per_mtok: f64,
    per_image: Option<f64>,
}

/// A request whose prompt has more tokens than this costs more as a whole.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LongPrompt {
    above_tokens: u64,
    #[serde(deserialize_with = "factor")]
    input_factor: f64,
    #[serde(deserialize_with = "factor")]
    output_factor: f64,
}

/// The listed prices hold in the peak hours. At all other times they are multiplied by `factor`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OffPeak {
    #[serde(deserialize_with = "factor")]
    factor: f64,
    peak_hours_utc: Vec<Hours>,
    /// Whether Saturday and Sunday, in UTC, have no peak.
    #[serde(default)]
    weekends: bool,
    /// More days that have none.
    #[serde(default)]
    holidays: Vec<Day>,
}

/// From one time of day up to another, written as `01:00-04:00`. It may run past midnight.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
struct Hours(Time, Time);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
struct Day(Date);

fn factor<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    let factor = f64::deserialize(deserializer)?;
    if factor >= 0.0 {
        Ok(factor)
    } else {
        Err(serde::de::Error::custom(format!("{factor} is not a factor of 0 or more")))
    }
}

fn dollars() -> String {
    "USD".to_owned()
}

impl Pricing {
    /// The cost of one request that was sent at this time.
    pub fn cost(&self, usage: Usage, sent_ms: u64) -> f64 {
        let long_prompt = self.long_prompt.as_ref().filter(|long| usage.input_tokens > long.above_tokens);
        let (input_factor, output_factor) =
            long_prompt.map_or((1.0, 1.0), |long| (long.input_factor, long.output_factor));
        let off_peak = self.off_peak.as_ref().filter(|off_peak| !off_peak.is_peak(sent_ms));
        let (input, output) = self.millionths(usage);
        (input * input_factor + output * output_factor) * off_peak.map_or(1.0, |off_peak| off_peak.factor) / 1e6
    }

    /// The cost at the listed prices, for tokens of which the requests are not known.
    pub fn list_cost(&self, usage: Usage) -> f64 {
        let (input, output) = self.millionths(usage);
        (input + output) / 1e6
    }

    /// What the input and the output cost at the listed prices, in millionths of the currency.
    fn millionths(&self, usage: Usage) -> (f64, f64) {
        let fresh = usage.input_tokens.saturating_sub(usage.cached_tokens).saturating_sub(usage.cache_write_tokens);
        let input = fresh as f64 * self.input_per_mtok
            + usage.cached_tokens as f64 * self.cached_per_mtok.unwrap_or(self.input_per_mtok)
            + usage.cache_write_tokens as f64 * self.cache_write_per_mtok.unwrap_or(self.input_per_mtok);
        (input, usage.output_tokens as f64 * self.output_per_mtok)
    }

    /// A figure by which models compare, at ten input tokens to one of output.
    pub fn for_comparison(&self) -> f64 {
        (10.0 * self.input_per_mtok + self.output_per_mtok) / if self.currency == "CNY" { YUAN_PER_DOLLAR } else { 1.0 }
    }

    /// Puts the list in yuan in the place of the main one, if there is such a list.
    pub fn switch_to_yuan(&mut self) {
        let Some(YuanPrices { input_per_mtok, cached_per_mtok, cache_write_per_mtok, output_per_mtok, per_image }) =
            self.yuan.take()
        else {
            return;
        };
        let currency = "CNY".to_owned();
        *self = Self {
            currency,
            input_per_mtok,
            cached_per_mtok,
            cache_write_per_mtok,
            output_per_mtok,
            per_image,
            ..self.clone()
        };
    }
}

impl OffPeak {
    pub fn is_peak(&self, at_ms: u64) -> bool {
        let now = Offset::UTC.to_datetime(timestamp(at_ms));
        let is_weekend = matches!(now.weekday(), Weekday::Saturday | Weekday::Sunday);
        let is_day_off = (self.weekends && is_weekend) || self.holidays.contains(&Day(now.date()));
        !is_day_off && self.peak_hours_utc.iter().any(|hours| hours.contain(now.time()))
    }

    /// The first moment from this one on that is cheap. It is this one if the hours leave none within a week.
    pub fn next_cheap(&self, from_ms: u64) -> u64 {
        let today = Offset::UTC.to_datetime(timestamp(from_ms)).date();
        // The price can fall only at midnight or at the end of some peak hours.
        let times = || self.peak_hours_utc.iter().map(|hours| hours.1).chain([Time::midnight()]);
        let moments = today.series(1.day()).take(8).flat_map(|day| times().map(move |time| day.to_datetime(time)));
        let moments =
            moments.filter_map(|moment| u64::try_from(Offset::UTC.to_timestamp(moment).ok()?.as_millisecond()).ok());
        moments.chain([from_ms]).filter(|at| *at >= from_ms && !self.is_peak(*at)).min().unwrap_or(from_ms)
    }
}

fn timestamp(ms: u64) -> Timestamp {
    i64::try_from(ms).ok().and_then(|ms| Timestamp::from_millisecond(ms).ok()).unwrap_or(Timestamp::UNIX_EPOCH)
}

impl Hours {
    fn contain(self, time: Time) -> bool {
        let Self(start, end) = self;
        if start <= end { (start..end).contains(&time) } else { time >= start || time < end }
    }
}

impl TryFrom<String> for Hours {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let time = |text: &str| if text.trim() == "24:00" { Some(Time::midnight()) } else { text.trim().parse().ok() };
        let hours = text.split_once('-').and_then(|(start, end)| Some(Self(time(start)?, time(end)?)));
        hours
            .filter(|Self(start, end)| start != end)
            .ok_or(format!("\"{text}\" is not a part of a day, such as 01:00-04:00"))
    }
}

impl From<Hours> for String {
    fn from(Hours(start, end): Hours) -> Self {
        format!("{start}-{end}")
    }
}

impl TryFrom<String> for Day {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse().map(Self).map_err(|_| format!("\"{text}\" is not a date, such as 2027-10-01"))
    }
}

impl From<Day> for String {
    fn from(Day(date): Day) -> Self {
        date.to_string()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn deepseeks_hours() -> OffPeak {
        let catalog: Value = crate::system::text::built_in!("model-providers");
        let provider =
            catalog["providers"].as_array().unwrap().iter().find(|it| it["provider_id"] == json!("deepseek"));
        serde_json::from_value(provider.unwrap()["models"][0]["pricing"]["off_peak"].clone()).unwrap()
    }

    fn at(time: &str) -> u64 {
        format!("{time}Z").parse::<Timestamp>().unwrap().as_millisecond() as u64
    }

    #[test]
    fn deepseek_is_cheap_for_133_hours_of_an_ordinary_week() {
        let hours = deepseeks_hours();
        let monday = at("2027-01-04T00:00");
        assert_eq!((0..168).filter(|hour| !hours.is_peak(monday + hour * 3_600_000)).count(), 133);
        assert_eq!(hours.next_cheap(at("2027-01-04T06:00")), at("2027-01-04T10:00"));
        for cheap in ["2027-01-04T04:00", "2027-01-09T02:00", "2027-10-01T02:00"] {
            assert_eq!(hours.next_cheap(at(cheap)), at(cheap));
        }
    }
}
