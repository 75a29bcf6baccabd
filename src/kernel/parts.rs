//! The parts that an agent is made of, with the contracts of its tools and hooks.
//!
//! These types share a file because they are recursive. [`Parts`] holds tools and hooks. Either may start a sub-agent,
//! so it is given a [`Parent`], which holds the [`Parts`] that the sub-agent is built from.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::event::Emitter;
use super::spending::Spending;
use super::{
    Access, Approval, ArgumentPolicy, Audience, Checkpoints, Confinement, ContextPolicy, Control, Epoch, EventKind,
    EventSink, History, HookEvent, Intent, Limits, Message, NoEvents, NoticeSender, Param, Provider, Question,
    Reaction, Reply, SecretFilter, SeenFiles, SessionId, Spend, SystemPrompt, ToolOutput, ToolSpec, ToolTraits,
};
use crate::system::process::{HostGate, OffLimits};
use crate::system::text::Redactor;

/// What a Runner works with. Any part may be replaced between runs.
#[derive(Clone)]
pub struct Parts {
    pub provider: Arc<dyn Provider>,
    /// Each of these takes over when the provider before it keeps failing.
    pub fallbacks: Vec<Arc<dyn Provider>>,
    /// Describes pictures, if the provider cannot see them.
    pub describer: Option<Arc<dyn Provider>>,
    pub context: Arc<dyn ContextPolicy>,
    pub tools: Toolset,
    pub hooks: Arc<dyn Hooks>,
    pub approval: Arc<dyn Approval>,
    pub checkpoints: Arc<dyn Checkpoints>,
    /// The first is the one through which the user watches.
    pub sinks: Vec<Arc<dyn EventSink>>,
    pub redactor: Redactor,
    pub limits: Limits,
    pub audience: Audience,
    pub system_prompt: SystemPrompt,
}

/// The tools of an agent. `toolset.rs` has the methods that look them up.
#[derive(Clone, Default)]
pub struct Toolset {
    /// What the model is shown.
    pub listed: Vec<ToolSpec>,
    pub fixed: Arc<Offered>,
    pub source: Option<Arc<dyn ToolSource>>,
}

/// Tools that come and go while an agent works.
pub trait ToolSource: Send + Sync {
    fn tools(&self) -> Arc<Offered>;
}

/// Tools, each with the description that the model gets.
pub type Offered = Vec<(ToolSpec, Arc<dyn Tool>)>;

/// Arguments reach a tool after they were fitted to its schema. An `Err` is text for the model.
#[async_trait]
pub trait Tool: Send + Sync {
    fn spec(&self) -> ToolSpec;

    fn traits(&self) -> ToolTraits;

    /// Arguments that it takes besides those of its spec. They are rarely used, so no request spends tokens on them.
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

pub struct ToolContext {
    pub cancel: CancellationToken,
    pub confinement: Confinement,
    /// The gate for the hosts that a sandboxed command connects to.
    pub hosts: Arc<dyn HostGate>,
    pub(super) approval: Arc<dyn Approval>,
    pub session_id: SessionId,
    pub seen: Arc<SeenFiles>,
    pub(super) call_id: String,
    pub(super) events: Emitter,
    pub(super) spending: Spending,
    pub control: Control,
    pub is_sub_agent: bool,
    pub(super) parent: Option<Parent>,
}

impl ToolContext {
    /// `None` if the run is interrupted before the person replies.
    pub async fn ask(&self, question: Question) -> Option<Reply> {
        self.control.ask(question, &self.events).await
    }

    /// Only a call whose access is `Delegate` has one.
    pub fn parent(&self) -> Result<&Parent, String> {
        self.parent.as_ref().ok_or_else(|| "This call cannot start agents.".to_owned())
    }

    /// Says which files a tool that reads many, such as a search, must skip.
    pub fn secret_filter(&self) -> SecretFilter {
        self.approval.secret_filter(&self.session_id)
    }

    /// What a sandboxed command cannot open. An `Err` says why no command can be sandboxed.
    pub async fn off_limits(&self) -> Result<OffLimits, String> {
        self.approval.off_limits(&self.session_id).await
    }

    /// Checks the deny rules for something that the gate has not seen, such as the target of a redirect.
    pub fn is_forbidden(&self, tool: &str, access: &Access) -> bool {
        self.approval.forbids(tool, access, &self.session_id)
    }

    pub fn warn(&self, text: &str) {
        self.events.emit(EventKind::Warning { text: text.to_owned() });
    }

    /// Counts what the tool itself spends on a model as part of the run.
    pub fn meter(&self) -> impl Fn(Spend) + Send + Sync + use<> {
        let (spending, events) = (self.spending.clone(), self.events.clone());
        move |spend| {
            spending.add(&spend);
            spending.account().unrecorded.push(spend.clone());
            events.emit(EventKind::Usage(spend));
        }
    }

    /// For warnings that may come after the run has ended.
    pub fn notices(&self) -> NoticeSender {
        let sink = self.events.sinks.first().cloned().unwrap_or_else(|| Arc::new(NoEvents));
        NoticeSender { sink, redactor: self.events.redactor.clone() }
    }

    /// Shows the latest output of a call that is still running.
    pub fn progress(&self, text: String) {
        let text = self.events.redactor.redact(text);
        self.events.emit(EventKind::ToolProgress { call_id: self.call_id.clone(), text });
    }
}

#[async_trait]
pub trait Hooks: Send + Sync {
    fn listens(&self, event: HookEvent) -> bool;

    /// `payload` is an object. A hook that fails is reported by the hooks themselves.
    async fn fire(
        &self,
        event: HookEvent,
        payload: Value,
        cancel: &CancellationToken,
        run: Option<&Parent>,
    ) -> Reaction;
}

pub struct NoHooks;

#[async_trait]
impl Hooks for NoHooks {
    fn listens(&self, _: HookEvent) -> bool {
        false
    }

    async fn fire(&self, _: HookEvent, _: Value, _: &CancellationToken, _: Option<&Parent>) -> Reaction {
        Reaction::default()
    }
}

/// A run, as its children see it.
#[derive(Clone)]
pub struct Parent {
    pub session_id: SessionId,
    /// The session that a person started.
    pub root_id: SessionId,
    /// A child's parts are derived from these, and never allow more.
    pub parts: Arc<Parts>,
    /// 0 for the run that a person started.
    pub depth: u32,
    /// Ends the children. Replace it with a token of its own to end only some.
    pub cancel: CancellationToken,
    pub grants: Vec<String>,
    /// What the person has asked for, and nothing that a model wrote.
    pub requests: Arc<History>,
    pub control: Control,
    pub(super) epoch: Arc<Epoch>,
    pub(super) messages: Arc<[Arc<Message>]>,
    pub(super) spending: Spending,
    pub(super) events: Emitter,
}

impl Parent {
    pub fn emit(&self, kind: EventKind) {
        self.events.emit(kind);
    }

    /// `None` if the run is interrupted before the person replies.
    pub async fn ask(&self, question: Question) -> Option<Reply> {
        self.cancel.run_until_cancelled(self.control.ask(question, &self.events)).await?
    }

    /// Says which files a model must not see.
    pub fn secret_filter(&self) -> SecretFilter {
        self.parts.approval.secret_filter(&self.session_id)
    }
}
