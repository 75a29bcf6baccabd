//! Reads and checks single values of the settings, leniently enough for files that people write by hand.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::{Rule, tool_names};

pub fn at_least<'de, const MIN: u32, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    let value = Value::deserialize(deserializer)?;
    let whole = value.as_f64().filter(|n| n.fract() == 0.0 && (f64::from(MIN)..=f64::from(u32::MAX)).contains(n));
    whole
        .map(|n| n as u32)
        .ok_or_else(|| Error::custom(format!("{value} is not a whole number from {MIN} to {}", u32::MAX)))
}

pub fn count<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u32>, D::Error> {
    let value: Value = unquoted(deserializer)?;
    if value.is_null() {
        return Ok(None);
    }
    at_least::<0, _>(value).map(Some).map_err(Error::custom)
}

pub fn seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    const YEAR: f64 = 365.0 * 86_400.0;
    let value = Value::deserialize(deserializer)?;
    let seconds = value.as_f64().filter(|n| (0.0..=YEAR).contains(n));
    seconds
        .map(Duration::from_secs_f64)
        .ok_or_else(|| Error::custom(format!("{value} is not a number of seconds from 0 to {YEAR}")))
}

pub fn amount<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    let value = Value::deserialize(deserializer)?;
    match value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()) {
        None if value.is_null() => Ok(None),
        Some(amount) if amount > 0.0 && amount.is_finite() => Ok(Some(amount)),
        _ => Err(Error::custom(format!("{value} is not an amount of more than 0, such as 2.5"))),
    }
}

pub fn timeout<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    let timeout = seconds(deserializer)?;
    if timeout.is_zero() {
        return Err(Error::custom("a timeout must be more than 0 seconds"));
    }
    Ok(timeout)
}

pub fn rules<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Rule>, D::Error> {
    Vec::<String>::deserialize(deserializer)?.iter().map(|rule| rule.parse().map_err(Error::custom)).collect()
}

/// Reads a list of hosts as the `network` rules that name them.
pub fn hosts<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Rule>, D::Error> {
    let rule = |host: &String| {
        let rule = format!("network({host})").parse().ok().filter(|_| host != "*");
        let examples = "such as example.com or *.example.com";
        rule.ok_or_else(|| Error::custom(format!("\"{host}\" is not a host without a port, {examples}")))
    };
    words(deserializer)?.iter().map(rule).collect()
}

pub fn names<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let names: Vec<String> = match Value::deserialize(deserializer)? {
        Value::String(names) => vec![names],
        other => serde_json::from_value(other).map_err(|_| Error::custom("expected a list of tool names"))?,
    };
    Ok(tool_names::list(&names.join(",")))
}

/// Reads a list of tool names. `None` means every tool.
pub fn all_or_names<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<String>>, D::Error> {
    let Some(value) = Option::<Value>::deserialize(deserializer)? else { return Ok(None) };
    let names = names(value).map_err(Error::custom)?;
    Ok(if names == ["all"] { None } else { Some(names) })
}

/// A number, or `true` or `false`, which people also write in quotes.
pub fn unquoted<'de, T: DeserializeOwned, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    let value = Value::deserialize(deserializer)?;
    let inner = value.as_str().and_then(|text| serde_json::from_str(&text.to_lowercase()).ok());
    serde_json::from_value(inner.unwrap_or(value)).map_err(Error::custom)
}

/// People leave numbers and `true` unquoted.
fn as_text<E: Error>(value: Value) -> Result<String, E> {
    match value {
        Value::String(text) => Ok(text),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        other => Err(E::custom(format!("{other} is not text"))),
    }
}

pub fn text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    as_text(Value::deserialize(deserializer)?)
}

pub fn texts<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    Option::<Vec<Value>>::deserialize(deserializer)?.into_iter().flatten().map(as_text).collect()
}

/// A list of words, or one text in which spaces or commas separate them.
pub fn words<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::String(text) => Ok(text.split([' ', ',']).filter(|word| !word.is_empty()).map(str::to_owned).collect()),
        other => texts(other).map_err(Error::custom),
    }
}

pub fn text_map<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<String, String>, D::Error> {
    let pairs = Option::<BTreeMap<String, Value>>::deserialize(deserializer)?.into_iter().flatten();
    pairs.map(|(name, value)| Ok((name, as_text(value)?))).collect()
}
