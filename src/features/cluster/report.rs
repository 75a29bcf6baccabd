//! What passes between the host that has a job and the worker that does it. These types are a stored format.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::kernel::{Event, Outcome, Part, Question, Reply};
use crate::system::net::nats::{Appender, Bus, Fault, Topic};

pub const VERSION: u32 = 1;
/// A lane for each depth, or parents that wait for their children would take every slot.
pub const LANES: u32 = 3;

#[derive(Serialize, Deserialize)]
pub struct Ticket {
    pub v: u32,
    pub id: String,
    /// The workspace's list of files.
    pub files: String,
    /// Names the worker's copy of it, which the next job of that name finds again. A child's has no name.
    pub copy: Option<String>,
    #[serde(rename = "errand")]
    pub run: Value,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Report {
    /// A worker has it, and has fenced off the one before.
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
    /// The workspace as it was handed over, and as it is now.
    Files {
        base: String,
        now: String,
    },
    Ended(Outcome),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Word {
    Steer(Vec<Part>),
    Interrupt,
    Answer { key: String, reply: Reply },
}

/// The two directions of one job.
pub struct Line {
    pub reports: Topic,
    pub words: Topic,
}

impl Line {
    pub fn new(bus: &Arc<Bus>, id: &str) -> Self {
        let topic = |end| Topic::new(bus, |bus| &bus.runs, &format!("{id}.{end}"));
        Self { reports: topic("reports"), words: topic("words") }
    }

    pub async fn say(&self, word: &Word) -> Result<(), Fault> {
        self.words.take("word", encode(word)).await.map(drop)
    }

    pub async fn take(&self, report: &Report) -> Result<Appender, Fault> {
        self.reports.take(report.kind(), encode(report)).await
    }
}

impl Report {
    pub const TAKEN: &str = "taken";
    pub const FILES: &str = "files";
    pub const ENDED: &str = "ended";

    /// For a reader who passes over most.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Taken { .. } => Self::TAKEN,
            Self::Files { .. } => Self::FILES,
            Self::Ended(_) => Self::ENDED,
            _ => "news",
        }
    }
}

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    // They hold only strings, numbers and JSON values, which always serialise.
    serde_json::to_vec(value).unwrap_or_default()
}
