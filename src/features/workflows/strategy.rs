//! The contract of a workflow's strategy, and how a payload becomes one.

use std::ops::RangeInclusive;

use async_trait::async_trait;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::run::Run;
use crate::system::text::expand;

const MAX_PAYLOAD_BYTES: usize = 4 << 20;

/// A payload that has been read. It runs from the top on a resume too, and [`Run`] replays what is done.
#[async_trait]
pub trait Strategy: Send + Sync {
    fn validate(&self) -> Result<(), String>;

    fn roles(&self) -> Vec<&str> {
        Vec::new()
    }

    async fn run(&self, run: &Run) -> Result<Report, String>;
}

pub struct Report {
    pub text: String,
    /// An object, whose fields join `result.json`.
    pub data: Value,
    /// False if nothing succeeded.
    pub is_useful: bool,
}

pub struct Mode {
    pub name: &'static str,
    /// Its first line has to do alone in a list.
    pub guide: &'static str,
    /// The field that a payload of plain text stands for.
    pub essential: &'static str,
    pub parse: fn(&Value) -> Result<Box<dyn Strategy>, String>,
}

/// The fields that every mode takes.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub model: Option<String>,
    max_concurrency: Option<usize>,
    pub workflow_timeout_seconds: Option<u32>,
    limits: Option<Box<Settings>>,
}

pub struct Job {
    pub mode: &'static str,
    pub payload: Value,
    pub settings: Settings,
    pub strategy: Box<dyn Strategy>,
}

impl Settings {
    pub fn concurrency(&self) -> usize {
        self.max_concurrency.unwrap_or(4)
    }
}

impl Mode {
    pub fn job(&self, payload: &Value) -> Result<Job, String> {
        let name = self.name;
        self.read(payload).map_err(|why| format!("Bad payload for {name}: {why}. Describe {name} to see its fields."))
    }

    fn read(&self, payload: &Value) -> Result<Job, String> {
        let mut payload = match payload {
            Value::String(text) if text.trim_start().starts_with('{') => {
                serde_json::from_str(text).map_err(|error| format!("it is not valid JSON ({error})"))?
            }
            Value::String(_) | Value::Array(_) => json!({self.essential: payload}),
            Value::Object(_) => payload.clone(),
            _ => return Err(format!("give an object, or text that stands for \"{}\"", self.essential)),
        };
        if payload.to_string().len() > MAX_PAYLOAD_BYTES {
            return Err("it is larger than 4 MiB; name files rather than paste them".to_owned());
        }
        drop_nulls(&mut payload);
        let mut settings: Settings = typed(&payload)?;
        let limits = settings.limits.take().unwrap_or_default();
        settings.max_concurrency = settings.max_concurrency.or(limits.max_concurrency);
        settings.workflow_timeout_seconds = settings.workflow_timeout_seconds.or(limits.workflow_timeout_seconds);
        within("max_concurrency", settings.concurrency(), 1..=256)?;
        let strategy = (self.parse)(&payload)?;
        strategy.validate()?;
        Ok(Job { mode: self.name, payload, settings, strategy })
    }
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

pub fn typed<T: DeserializeOwned>(value: &Value) -> Result<T, String> {
    serde_path_to_error::deserialize(value).map_err(|error| error.to_string().trim_start_matches(".: ").to_owned())
}

pub fn parse<T: Strategy + DeserializeOwned + 'static>(payload: &Value) -> Result<Box<dyn Strategy>, String> {
    Ok(Box::new(typed::<T>(payload)?))
}

pub fn within(name: &str, value: usize, range: RangeInclusive<usize>) -> Result<(), String> {
    let why = || format!("{name} must be from {} to {}, not {value}", range.start(), range.end());
    range.contains(&value).then_some(()).ok_or_else(why)
}

pub fn required(name: &str, text: &str) -> Result<(), String> {
    if text.trim().is_empty() { Err(format!("\"{name}\" is missing or empty")) } else { Ok(()) }
}

/// A prompt with its `$NAME`s filled in.
pub fn fill(template: &str, values: &[(&str, &str)]) -> String {
    expand(template, |name| values.iter().find(|(known, _)| *known == name).map(|(_, value)| (*value).to_owned()))
}

/// The JSON Schema of an object. A field is a schema or a type's name, and optional if its name ends in `?`.
pub fn shape(fields: Value) -> Value {
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for (name, kind) in fields.as_object().into_iter().flatten() {
        required.extend(Some(name).filter(|name| !name.ends_with('?')));
        properties.insert(name.trim_end_matches('?').to_owned(), schema(kind));
    }
    json!({"type": "object", "properties": properties, "required": required})
}

fn schema(kind: &Value) -> Value {
    match kind {
        Value::String(_) => json!({"type": kind}),
        Value::Array(_) => json!({"type": "array", "items": schema(&kind[0])}),
        _ => kind.clone(),
    }
}

/// A Markdown list under a heading, or nothing if it has no items.
pub fn section(title: &str, items: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    let list: String = items.into_iter().map(|item| format!("- {item}\n")).collect();
    if list.is_empty() { list } else { format!("\n## {title}\n{list}") }
}
