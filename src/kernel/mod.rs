//! Messages, events, the contracts between an agent's parts, and the one loop that drives them.
//! It knows no HTTP, SQL, file or terminal.

mod approval;
mod arguments;
mod capabilities;
mod checkpoints;
mod context;
mod control;
mod converter;
mod details;
mod event;
#[cfg(fuzzing)]
pub mod fuzz;
mod history;
mod hooks;
mod launcher;
mod message;
mod outcome;
mod provider;
mod question;
mod repair;
mod runner;
mod schema;
mod seen;
mod service;
mod session;
mod session_id;
mod set_aside;
mod tool;
mod tool_spec;
mod toolset;
mod usage;

pub use approval::{
    ALL_COMMANDS, Access, Approval, ApprovalLevel, ApprovalRequest, Confinement, Intent, NETWORK, Ruling, Scope,
    SecretFilter, Verdict,
};
pub use capabilities::{Capabilities, Listing, ToolKind, ToolTraits};
pub use checkpoints::{Checkpoints, Coverage};
pub use context::{ContextPolicy, SummaryPlan};
pub use control::{Command, Control};
pub use converter::Converter;
pub use details::{Decider, Details, Exit, PlanStep, Refusal, Report, StepState};
pub use event::{ChildState, Event, EventKind, EventSink, NoEvents, NoticeSender, Stage};
pub use history::History;
pub use hooks::{HookEvent, Hooks, NoHooks, Reaction};
pub use launcher::{ChildRequest, CommandLog, Launcher};
pub use message::{Answer, Attached, Block, Message, Origin, Part, Stop, ToolCall, ToolResult};
pub use outcome::{Denial, Outcome, Status};
pub use provider::{Delta, Fault, Provider, ProviderError, Request};
pub use question::{ChildName, Question, Reply};
pub use repair::Slip;
pub use runner::{
    AnswerFormat, Audience, Check, Limits, Parent, Parts, Proxy, Retries, RetryPolicy, Runner, SystemPrompt, Task,
};
pub use schema::{CHOICES, merge_choices};
pub use seen::{FileView, SeenFiles, ViewSource, text_digest};
pub use service::Service;
pub use session::{Activity, Archive, Compaction, Entry, Epoch, FORMAT_VERSION, Record, Session, SessionError};
pub use session_id::SessionId;
pub use set_aside::{Portion, SetAside};
pub use tool::{ArgumentPolicy, Offered, Tool, ToolContext, ToolOutput, parse_arguments};
pub use tool_spec::{Param, ToolSpec};
pub use toolset::{ToolSource, Toolset};
pub use usage::{Pricing, Purpose, Spend, Tally, Usage};
