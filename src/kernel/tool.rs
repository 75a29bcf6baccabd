//! The contract of a tool.

use async_trait::async_trait;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::event::Emitter;
use super::{
    Access, Approval, Confinement, Control, Details, EventKind, FileView, Intent, Param, Part, Question, Reply,
    SecretFilter, SeenFiles, SessionId, ToolSpec, ToolTraits,
};
use crate::system::process::{HostGate, OffLimits};

/// Arguments reach a tool after they were fitted to its schema. An `Err` is text for the model.
#[async_trait]
pub trait Tool: Send + Sync {
    fn spec(&self) -> ToolSpec;

    fn traits(&self) -> ToolTraits;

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
    /// What the model gets.
    pub text: String,
    /// Set by a tool that has failed and has details to give. Any other failure is simply an `Err`.
    pub is_error: bool,
    pub details: Details,
    /// They follow the step's results as a message, since not every protocol has images in a result.
    pub images: Vec<Part>,
    /// Allow rules for the rest of the run.
    pub grants: Vec<String>,
    /// What the model knows of a file once it has this result.
    pub file: Option<FileView>,
}

impl ToolOutput {
    pub fn failed(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_error: true, ..Self::default() }
    }

    /// The text, as an `Err` if the call failed.
    pub fn into_text(self) -> Result<String, String> {
        if self.is_error { Err(self.text) } else { Ok(self.text) }
    }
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

    /// Shows the latest output of a call that is still running.
    pub fn progress(&self, text: String) {
        let text = self.events.redactor.redact(text);
        self.events.emit(EventKind::ToolProgress { call_id: self.call_id.clone(), text });
    }
}
