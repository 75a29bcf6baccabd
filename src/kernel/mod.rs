//! Messages, events, the contracts between an agent's parts, and the one loop that drives them.
//! It knows no HTTP, SQL, file or terminal.

mod access;
mod approval;
mod arguments;
mod audience;
mod capabilities;
mod checkpoints;
mod context;
mod control;
mod converter;
mod details;
mod epoch;
mod event;
#[cfg(fuzzing)]
pub mod fuzz;
mod history;
mod hook_event;
mod launcher;
mod limits;
mod message;
mod outcome;
mod parts;
mod pricing;
mod provider;
mod question;
mod receipt;
mod repair;
mod retries;
mod ruling;
mod runner;
mod schema;
mod seen;
mod service;
mod session;
mod session_id;
mod set_aside;
mod spend;
mod spending;
mod system_prompt;
mod tool_output;
mod tool_spec;
mod toolset;
mod usage;

pub use access::{Access, Confinement, Intent};
pub use approval::{Approval, ApprovalRequest, SecretFilter};
pub use arguments::{ArgumentPolicy, parse_arguments};
pub use audience::Audience;
pub use capabilities::{Capabilities, Listing, ToolKind, ToolTraits};
pub use checkpoints::{Checkpoints, Coverage};
pub use context::{ContextPolicy, SummaryPlan};
pub use control::{Command, Control};
pub use converter::{Converted, Converter};
pub use details::{CheckPurpose, Decider, Details, Exit, PlanStep, Refusal, Report, StepState};
pub use epoch::Epoch;
pub use event::{ChildState, Event, EventKind, EventSink, NoEvents, NoticeSender, Stage};
pub use history::History;
pub use hook_event::{HookEvent, Reaction};
pub use launcher::{ChildRequest, CommandLog, Launcher};
pub use limits::Limits;
pub use message::{Answer, Attached, Block, Message, Origin, Part, Stop, ToolCall, ToolResult};
pub use outcome::{AttemptReport, Denial, Outcome, Status};
pub use parts::{Hooks, NoHooks, Offered, Parent, Parts, Tool, ToolContext, ToolSource, Toolset};
pub use pricing::{OffPeak, Pricing};
pub use provider::{Delta, Fault, Provider, ProviderError, Request};
pub use question::{ChildName, Question, Reply};
pub use receipt::{
    ChangedFile, CheckFailure, CheckReason, CheckReport, CheckStatus, Receipt, Weakening, WeakeningKind,
};
pub use repair::Slip;
pub use retries::{Retries, RetryPolicy};
pub use ruling::{ALL_COMMANDS, ApprovalLevel, NETWORK, Ruling, Scope, Verdict};
pub use runner::{
    AnswerFormat, Attempts, BackgroundJobs, CHECK_CALL_ID, Check, CheckRunner, Halt, Prover, Proxy, Runner, Task,
};
pub use schema::{CHOICES, merge_choices};
pub use seen::{FileView, SeenFiles, ViewSource, text_digest};
pub use service::Service;
pub use session::{Activity, Archive, Compaction, Entry, FORMAT_VERSION, Record, Session, SessionError};
pub use session_id::SessionId;
pub use set_aside::{Portion, SetAside};
pub use spend::{Purpose, Spend, Tally};
pub use system_prompt::{ScopedInstructions, SystemPrompt};
pub use tool_output::ToolOutput;
pub use tool_spec::{Param, ToolSpec};
pub use usage::Usage;
