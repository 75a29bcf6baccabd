//! The options with which a caller opens an agent, and the requests that it sends to one.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::config::foreign::Transcript;
use crate::kernel::{
    AnswerFormat, Audience, Capabilities, Control, EventSink, NoEvents, Part, Provider, SessionId, Tool,
};

#[derive(Clone)]
pub struct Options {
    pub session: SessionChoice,
    pub audience: Audience,
    /// The most that it may do. The user's settings may switch off more.
    pub capabilities: Capabilities,
    pub sink: Arc<dyn EventSink>,
    pub control: Control,
    /// Whether this agent's start and end are the program's, for the hooks of those two events.
    pub is_whole_program: bool,
    pub placement: Placement,
    /// The caller's own tools, which the model is always shown.
    pub tools: Vec<Arc<dyn Tool>>,
    /// Takes the place of the preset's model.
    pub scripted_model: Option<Arc<dyn Provider>>,
    pub host_prompt: Option<HostPrompt>,
}

impl Default for Options {
    /// A new session for a program, with every capability.
    fn default() -> Self {
        Self {
            session: SessionChoice::New,
            audience: Audience::Program,
            capabilities: Capabilities::all(),
            sink: Arc::new(NoEvents),
            control: Control::default(),
            is_whole_program: false,
            placement: Placement::Here,
            tools: Vec::new(),
            scripted_model: None,
            host_prompt: None,
        }
    }
}

impl Options {
    /// Options for an agent that has no tools or other capabilities, and stores no session.
    pub fn model_only() -> Self {
        Self { session: SessionChoice::Temporary, capabilities: Capabilities::empty(), ..Self::default() }
    }
}

#[derive(Clone)]
pub enum SessionChoice {
    New,
    /// It is created if it does not exist.
    Named(SessionId),
    /// A new session that starts as a copy of another agent's.
    CopyOf(Arc<Transcript>),
    /// The latest in this workspace.
    Last,
    /// It is only read, until [`Agent::acquire_session`](super::Agent::acquire_session) is called.
    Borrowed(SessionId),
    /// A new session that is kept only in memory.
    Temporary,
}

/// Where an agent's runs happen, if there is a cluster.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    Here,
    Anywhere,
    /// Here, on behalf of another host, which keeps the ledger and the logs.
    Worker {
        depth: u32,
    },
}

/// What a worker tells the model in place of its own prompt and notes. This type is a stored format.
#[derive(Clone, Serialize, Deserialize)]
pub struct HostPrompt {
    pub prompt: String,
    /// The project that the session belongs to, on its host.
    #[serde(default)]
    pub workspace: String,
    /// The user's instructions and memory.
    pub notes: Vec<String>,
}

/// A message for the agent, with what applies to its run alone.
#[derive(Clone, Default)]
pub struct Request {
    /// With no parts, the run goes on from the question that was open when the session ended.
    pub message: Vec<Part>,
    /// Shell lines, each with the position in the message at which its output goes.
    pub inline_commands: Vec<(usize, String)>,
    /// Allow rules that the invoked skills bring.
    pub grants: Vec<String>,
    /// The shape that the answer must have.
    pub format: Option<Arc<dyn AnswerFormat>>,
    pub attempt: Option<Attempt>,
    /// The run is unproven unless its receipt is clean.
    pub requires_proof: bool,
    pub attempts: Option<AttemptPlan>,
    /// No other run follows, so the background jobs end with this one.
    pub is_last: bool,
}

/// Several attempts at one task, which run side by side.
#[derive(Clone)]
pub struct AttemptPlan {
    pub count: usize,
    /// The attempts take these presets in turn. With none, they all use the agent's model.
    pub presets: Vec<String>,
}

impl From<Vec<Part>> for Request {
    fn from(message: Vec<Part>) -> Self {
        Self { message, ..Self::default() }
    }
}

/// Identifies a run that may have started before a crash, so that it is resumed and not started twice.
#[derive(Clone)]
pub struct Attempt {
    pub job_id: String,
    /// Where the log stood at the first attempt.
    pub first_seq: u64,
    pub is_repeated: bool,
}

impl Attempt {
    pub fn first(first_seq: u64) -> Self {
        Self { job_id: crate::system::text::random_id("job"), first_seq, is_repeated: false }
    }

    /// Becomes a repeat of the job that the file names. If there is no such file, it is made with this job's id.
    pub(super) fn kept_in(self, file: Option<&std::path::Path>) -> anyhow::Result<Self> {
        let Some(file) = file else { return Ok(self) };
        if let Ok(job_id) = std::fs::read_to_string(file) {
            return Ok(Self { job_id, is_repeated: true, ..self });
        }
        let written = crate::system::fs::replace_private(file, self.job_id.as_bytes());
        written.map(|()| self).map_err(|error| anyhow::anyhow!("cannot write {}: {error}", file.display()))
    }
}
