//! A hook as the user writes it in the setting `hook.entries`.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::deserializers::{all_or_names, text, text_map};
use super::tool_aliased;
use crate::kernel::HookEvent;
use crate::system::text::{choices, did_you_mean};

const FIELDS: &str = "event session_id workdir iteration tool_name tool_input tool_result tool_is_error \
    tool_duration_ms tool_exit_code message_role message_content tool_path tool_call_id is_resumed is_sub_agent was_continued \
    error tokens_before tokens_after";

/// A misspelt key would quietly switch a guard off, so it is an error.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hook {
    pub name: Option<String>,
    pub event: HookEvent,
    #[serde(default, deserialize_with = "condition")]
    pub condition: Option<Condition>,
    pub action: Action,
    #[serde(default, rename = "async")]
    pub is_async: bool,
    #[serde(default)]
    pub once: bool,
}

#[derive(Clone, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub enum Action {
    Command(CommandAction),
    Http(HttpAction),
    Agent(AgentAction),
    Prompt {
        text: String,
        #[serde(rename = "as")]
        _role: Option<String>,
    },
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CommandAction {
    #[serde(deserialize_with = "text")]
    pub command: String,
    pub working_dir: Option<String>,
    #[serde(default, deserialize_with = "text_map")]
    pub env: BTreeMap<String, String>,
    #[serde(default, deserialize_with = "duration")]
    pub timeout: Option<Duration>,
    /// What it prints goes to the model.
    #[serde(default)]
    pub feedback: bool,
    #[serde(default)]
    pub sandbox: bool,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HttpAction {
    pub method: Option<String>,
    pub url: String,
    #[serde(default, deserialize_with = "text_map")]
    pub headers: BTreeMap<String, String>,
    pub body: Option<Value>,
    #[serde(default, deserialize_with = "duration")]
    pub timeout: Option<Duration>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentAction {
    pub prompt: String,
    pub role: Option<String>,
    #[serde(default, deserialize_with = "all_or_names")]
    pub allow_tools: Option<Vec<String>>,
    pub max_iterations: Option<u32>,
    #[serde(default, deserialize_with = "duration")]
    pub timeout: Option<Duration>,
}

choices!(#[derive(Default)] Comparison { #[default] Eq = "eq", Neq = "neq", Glob = "glob", Contains = "contains" });

/// Every part that is given has to hold.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Condition {
    #[serde(default, deserialize_with = "field")]
    pub field: Option<String>,
    #[serde(default)]
    pub op: Comparison,
    #[serde(default, deserialize_with = "text")]
    pub value: String,
    #[serde(default)]
    pub all: Vec<Condition>,
    #[serde(default)]
    pub any: Vec<Condition>,
}

impl Condition {
    /// Rejects a condition that could never hold, or always would. It also turns another agent's tool name into ours.
    fn check(&mut self) -> Result<(), String> {
        if self.field.is_none() && self.all.is_empty() && self.any.is_empty() {
            return Err("a condition needs a field, all or any".to_owned());
        }
        if self.op == Comparison::Glob {
            globset::Glob::new(&self.value).map_err(|error| error.to_string())?;
        }
        let names_tool = self.field.as_deref() == Some("tool_name") && self.op != Comparison::Contains;
        if names_tool && let Some(ours) = tool_aliased(&self.value) {
            ours.clone_into(&mut self.value);
        }
        self.all.iter_mut().chain(&mut self.any).try_for_each(Self::check)
    }
}

fn condition<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Condition>, D::Error> {
    let mut condition = Option::<Condition>::deserialize(deserializer)?;
    if let Some(condition) = &mut condition {
        condition.check().map_err(Error::custom)?;
    }
    Ok(condition)
}

fn field<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    let field = String::deserialize(deserializer)?;
    let head = field.split('.').next().unwrap_or_default();
    if FIELDS.split(' ').any(|known| known == head) {
        return Ok(Some(field));
    }
    let hint = did_you_mean(head, FIELDS.split(' '));
    Err(Error::custom(format!("there is no field \"{field}\".{hint} The fields are: {}", FIELDS.replace(' ', ", "))))
}

/// Seconds, or a number with `ms`, `s`, `m` or `h`.
fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    let written = text(deserializer)?;
    let units = [("ms", 0.001), ("s", 1.0), ("m", 60.0), ("h", 3600.0), ("", 1.0)];
    let seconds =
        units.iter().find_map(|(unit, size)| Some(written.strip_suffix(unit)?.trim().parse::<f64>().ok()? * size));
    match seconds.filter(|seconds| (0.001..=86_400.0).contains(seconds)) {
        Some(seconds) => Ok(Some(Duration::from_secs_f64(seconds))),
        None => Err(Error::custom(format!("\"{written}\" is not a time of up to a day, such as 30s or 2m"))),
    }
}
