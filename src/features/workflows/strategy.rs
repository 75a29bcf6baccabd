//! The contract of a workflow's strategy, and how a payload becomes one.

use async_trait::async_trait;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::payload::{Settings, deserialize};
use super::run::Run;
use crate::system::text::expand;

const MAX_PAYLOAD_BYTES: usize = 4 << 20;

/// A parsed payload, ready to run. On a resume it also runs from the start, and [`Run`] replays the finished steps.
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
    /// A JSON object, whose fields are added to `result.json`.
    pub data: Value,
    /// False if nothing succeeded.
    pub is_useful: bool,
}

pub struct Mode {
    pub name: &'static str,
    /// The mode's documentation. Its first line is shown alone in the list of modes.
    pub guide: &'static str,
    /// The field that a payload of plain text stands for.
    pub text_field: &'static str,
    pub parse: fn(&Value) -> Result<Box<dyn Strategy>, String>,
}

pub struct Job {
    pub mode: &'static str,
    pub payload: Value,
    pub settings: Settings,
    pub strategy: Box<dyn Strategy>,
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
            Value::String(_) | Value::Array(_) => json!({self.text_field: payload}),
            Value::Object(_) => payload.clone(),
            _ => return Err(format!("give an object, or text that stands for \"{}\"", self.text_field)),
        };
        if payload.to_string().len() > MAX_PAYLOAD_BYTES {
            return Err("it is larger than 4 MiB; name files rather than paste them".to_owned());
        }
        drop_nulls(&mut payload);
        let settings = Settings::read(&payload)?;
        let strategy = (self.parse)(&payload)?;
        strategy.validate()?;
        Ok(Job { mode: self.name, payload, settings, strategy })
    }
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            for field in fields.values_mut() {
                drop_nulls(field);
            }
        }
        Value::Array(items) => {
            for item in items {
                drop_nulls(item);
            }
        }
        _ => {}
    }
}

pub fn parse<T: Strategy + DeserializeOwned + 'static>(payload: &Value) -> Result<Box<dyn Strategy>, String> {
    Ok(Box::new(deserialize::<T>(payload)?))
}

/// A prompt with its `$NAME`s filled in.
pub fn fill(template: &str, values: &[(&str, &str)]) -> String {
    expand(template, |name| values.iter().find(|(known, _)| *known == name).map(|(_, value)| (*value).to_owned()))
}

/// The JSON Schema of an object. A field is a schema or a type's name, and optional if its name ends in `?`.
pub fn object_schema(fields: Value) -> Value {
    let mut properties = Map::new();
    let mut required = Vec::new();
    for (name, kind) in fields.as_object().into_iter().flatten() {
        if !name.ends_with('?') {
            required.push(name);
        }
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
