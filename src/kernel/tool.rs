//! The contract of a tool.

use async_trait::async_trait;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tokio_util::sync::CancellationToken;

use super::event::Emitter;
use super::{
    Access, Approval, Confinement, Control, EventKind, FileView, Intent, Part, PlanStep, Question, Reply, SecretFilter,
    SeenFiles, SessionId,
};
use crate::system::process::{HostGate, OffLimits};

/// Arguments reach a tool after they were fitted to its schema. An `Err` is text for the model.
#[async_trait]
pub trait Tool: Send + Sync {
    fn spec(&self) -> ToolSpec;

    /// Arguments that it takes besides those of its spec. They are rare, so no request pays for them.
    fn unlisted_params(&self) -> Vec<Param> {
        Vec::new()
    }

    fn argument_policy(&self) -> ArgumentPolicy {
        ArgumentPolicy::Declared
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, String>;

    /// The diff that the call would make, for the person who is asked to approve it.
    async fn preview(&self, _arguments: &Value, _context: &ToolContext) -> Result<Option<String>, String> {
        Ok(None)
    }

    /// Returns soon after `context.cancel` fires, with whatever it has.
    async fn run(&self, arguments: &Value, context: &ToolContext) -> Result<ToolOutput, String>;
}

/// What is done to a call's arguments before its tool gets them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArgumentPolicy {
    /// Other agents' names are understood, types are converted, and an unknown argument is refused.
    Declared,
    /// Types are converted, and an unknown argument is passed on.
    Open,
    /// They are passed on as the model wrote them, nulls too.
    Verbatim,
}

/// Tools, each with the description that the model gets.
pub type Offered = Vec<(ToolSpec, std::sync::Arc<dyn Tool>)>;

pub fn parse_arguments<T: DeserializeOwned>(arguments: &Value) -> Result<T, String> {
    serde_path_to_error::deserialize(arguments).map_err(|error| format!("Bad argument {error}."))
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolOutput {
    pub text: String,
    /// A unified diff for people. The model does not get it.
    pub diff: Option<String>,
    /// They follow the step's results as a message, since not every protocol has images in a result.
    pub images: Vec<Part>,
    /// Allow rules for the rest of the run.
    pub grants: Vec<String>,
    /// What the model knows of a file once it has this result.
    pub file: Option<FileView>,
}

impl From<String> for ToolOutput {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

pub struct ToolContext {
    pub cancel: CancellationToken,
    pub confinement: Confinement,
    /// The gate for the hosts that a sandboxed command connects to.
    pub hosts: std::sync::Arc<dyn HostGate>,
    pub(super) approval: std::sync::Arc<dyn Approval>,
    pub session_id: SessionId,
    pub seen: std::sync::Arc<SeenFiles>,
    pub(super) call_id: String,
    pub(super) events: Emitter,
    pub(super) control: Control,
    pub(super) parent: Option<super::Parent>,
}

impl ToolContext {
    /// `None` if the run is interrupted before the person replies.
    pub async fn ask(&self, question: Question) -> Option<Reply> {
        self.control.ask(question, &self.events).await
    }

    /// Only a call whose access is `Delegate` has one.
    pub fn parent(&self) -> Result<&super::Parent, String> {
        self.parent.as_ref().ok_or_else(|| "This call cannot start agents.".to_owned())
    }

    /// The files that a tool which reads many must pass over.
    pub fn secret_filter(&self) -> SecretFilter {
        self.approval.secret_filter(&self.session_id)
    }

    /// What a sandboxed command cannot open. An `Err` says why no command can be sandboxed.
    pub async fn off_limits(&self) -> Result<OffLimits, String> {
        self.approval.off_limits(&self.session_id).await
    }

    /// For a tool that is led on to something other than what the gate has seen.
    pub fn is_forbidden(&self, tool: &str, access: &Access) -> bool {
        self.approval.forbids(tool, access, &self.session_id)
    }

    pub fn warn(&self, text: &str) {
        self.events.emit(EventKind::Warning { text: text.to_owned() });
    }

    pub fn show_plan(&self, steps: Vec<PlanStep>) {
        self.events.emit(EventKind::Plan { steps });
    }

    /// Shows the latest output of a call that is still running.
    pub fn progress(&self, text: String) {
        let text = self.events.redactor.redact(text);
        self.events.emit(EventKind::ToolProgress { call_id: self.call_id.clone(), text });
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    /// The first sentence has to do alone in the lean profile.
    pub description: String,
    /// A JSON Schema.
    pub parameters: Value,
}

pub struct Param {
    name: String,
    schema: Value,
    required: bool,
}

impl Param {
    pub fn new(name: &str, schema: Value) -> Self {
        Self { name: name.to_owned(), schema, required: false }
    }

    pub fn string(name: &'static str) -> Self {
        Self::new(name, json!({"type": "string"}))
    }

    pub fn integer(name: &'static str) -> Self {
        Self::new(name, json!({"type": "integer"}))
    }

    pub fn number(name: &'static str) -> Self {
        Self::new(name, json!({"type": "number"}))
    }

    pub fn boolean(name: &'static str) -> Self {
        Self::new(name, json!({"type": "boolean"}))
    }

    /// One of these words.
    pub fn choice(name: &'static str, words: &[&str]) -> Self {
        Self::new(name, json!({"type": "string", "enum": words}))
    }

    pub fn strings(name: &'static str) -> Self {
        Self::new(name, json!({"type": "array", "items": {"type": "string"}}))
    }

    pub fn required(self) -> Self {
        Self { required: true, ..self }
    }

    pub fn about(mut self, description: &str) -> Self {
        self.schema["description"] = description.into();
        self
    }
}

impl ToolSpec {
    pub fn new(name: &str, description: &str, params: impl IntoIterator<Item = Param>) -> Self {
        let (mut properties, mut required) = (Map::new(), Vec::new());
        for param in params {
            required.extend(param.required.then(|| param.name.clone()));
            properties.insert(param.name, param.schema);
        }
        let mut parameters = json!({"type": "object", "properties": properties});
        if !required.is_empty() {
            parameters["required"] = required.into();
        }
        Self { name: name.to_owned(), description: description.to_owned(), parameters }
    }

    pub(super) fn with_params(mut self, params: Vec<Param>) -> Self {
        params.into_iter().for_each(|param| self.parameters["properties"][param.name] = param.schema);
        self
    }

    pub fn tokens(&self) -> u64 {
        crate::system::text::estimate_tokens(&serde_json::to_vec(self).unwrap_or_default())
    }

    /// The same tool in fewer tokens.
    pub fn lean(mut self) -> Self {
        if let Some(end) = self.description.find(". ") {
            self.description.truncate(end + 1);
        }
        // A small model does better without a second, nested way to make the same call.
        let required = self.parameters.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
        if let Some(properties) = self.parameters["properties"].as_object_mut() {
            properties.retain(|name, schema| schema["items"]["type"] != "object" || required.contains(&json!(name)));
        }
        let properties = self.parameters["properties"].as_object_mut().into_iter().flat_map(Map::values_mut);
        for property in properties.filter_map(Value::as_object_mut) {
            property.shift_remove("description");
        }
        self
    }
}
