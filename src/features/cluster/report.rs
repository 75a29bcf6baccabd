//! What passes between the host that has a job and the worker that does it. These types are a stored format.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::commits::Commits;
use super::history::History;
use crate::kernel::{Event, Outcome, Part, Question, Reply};
use crate::system::net::nats::{Appender, Bus, Fault, Topic};

pub const VERSION: u32 = 1;
/// The subject at which every worker answers, to show that it is there.
pub const WORKERS_SUBJECT: &str = "workers";
/// Each depth has its own queue. Otherwise parents that wait for their children could take every slot.
pub const LANES: u32 = 3;

#[derive(Serialize, Deserialize)]
pub struct QueuedJob {
    pub v: u32,
    pub id: String,
    /// The name of the workspace's file listing.
    pub files: String,
    /// Set if the workspace is a git repository whose commits may be sent.
    #[serde(default)]
    pub history: Option<History>,
    /// Names the worker's copy of the workspace, so that the next job finds it again. A child's copy has no name.
    pub copy: Option<String>,
    #[serde(rename = "errand")]
    pub run: Value,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Report {
    /// A worker has taken the job, and any earlier worker can no longer write.
    Taken {
        worker: String,
    },
    Events(Vec<Event>),
    /// No two questions of a job have the same key, whichever worker asks.
    Asked {
        key: String,
        question: Question,
    },
    Answered,
    /// The names of two file listings: the workspace as it was handed over, and as it is now.
    Files {
        base: String,
        now: String,
    },
    /// What the run has made of the copy's repository so far.
    Commits(Commits),
    Ended(Outcome),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HostCommand {
    Steer(Vec<Part>),
    Interrupt,
    Answer {
        key: String,
        reply: Reply,
    },
    /// The host has counted the cost in the reports up to this one. It is for the next host, and workers ignore it.
    Counted(u64),
}

/// The two directions of one job: the worker's reports, and the host's commands.
pub struct JobChannel {
    pub reports: Topic,
    pub commands: Topic,
}

impl JobChannel {
    pub fn new(bus: &Arc<Bus>, id: &str) -> Self {
        let topic = |suffix| Topic::new(bus, |bus| &bus.runs, &format!("{id}.{suffix}"));
        Self { reports: topic("reports"), commands: topic("words") }
    }

    pub async fn send_command(&self, command: &HostCommand) -> Result<(), Fault> {
        self.commands.take("word", encode(command)).await.map(drop)
    }

    pub async fn take(&self, report: &Report) -> Result<Appender, Fault> {
        self.reports.take(report.kind(), encode(report)).await
    }
}

impl Report {
    pub const TAKEN: &str = "taken";
    pub const FILES: &str = "files";
    pub const COMMITS: &str = "commits";
    pub const ENDED: &str = "ended";

    /// The kind goes in a header, so that a reader can skip most reports without parsing them.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Taken { .. } => Self::TAKEN,
            Self::Files { .. } => Self::FILES,
            Self::Commits(_) => Self::COMMITS,
            Self::Ended(_) => Self::ENDED,
            _ => "news",
        }
    }
}

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    // They hold only strings, numbers and JSON values, which always serialise.
    serde_json::to_vec(value).unwrap_or_default()
}
