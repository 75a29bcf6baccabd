//! Messages, events, the contracts between an agent's parts, and the one loop that drives them.
//! It knows no HTTP, SQL, file or terminal.

mod approval;
mod arguments;
mod checkpoints;
mod context;
mod control;
mod converter;
mod event;
#[cfg(fuzzing)]
pub mod fuzz;
mod history;
mod hooks;
mod launcher;
mod message;
mod provider;
mod repair;
mod runner;
mod schema;
mod seen;
mod service;
mod session;
mod set_aside;
mod tool;
mod toolset;
mod usage;

pub use approval::{
    ALL_COMMANDS, Access, Approval, ApprovalLevel, ApprovalRequest, Confinement, Intent, Ruling, Scope, SecretFilter,
    Verdict,
};
pub use checkpoints::{Checkpoints, Coverage};
pub use context::{ContextPolicy, SummaryPlan};
pub use control::{Command, Control, Question, Reply};
pub use converter::Converter;
pub use event::{
    ChildState, Decider, Denial, Event, EventKind, EventSink, NoticeSender, Outcome, PlanStep, Stage, Status, StepState,
};
pub use history::History;
pub use hooks::{HookEvent, Hooks, NoHooks, Reaction};
pub use launcher::{ChildRequest, CommandLog, Launcher};
pub use message::{Answer, Block, Message, Origin, Part, Stop, ToolCall, ToolResult};
pub use provider::{Delta, Fault, Provider, ProviderError, Request};
pub use repair::Slip;
pub use runner::{
    AnswerFormat, Check, Limits, OwnWork, Parent, Parts, Proxy, Retries, RetryPolicy, Runner, SystemPrompt, Task,
};
pub use schema::{CHOICES, merge_choices};
pub use seen::{FileView, SeenFiles, ViewSource};
pub use service::Service;
pub use session::{Archive, Compaction, Entry, Epoch, FORMAT_VERSION, Record, Session, SessionError, SessionId};
pub use set_aside::{Portion, SetAside};
pub use tool::{ArgumentPolicy, Offered, Param, Tool, ToolContext, ToolOutput, ToolSpec, parse_arguments};
pub use toolset::{ToolSource, Toolset};
pub use usage::{Pricing, Purpose, Spend, Tally, Usage};
