//! A task's history of runs. It is an append-only log, in which a later line for a run replaces an earlier one.

use std::collections::HashMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::error::io_error;
use super::store::{self, Store};
use super::task::Task;
use super::{Result, when};
use crate::system::text::{choices, random_id};

const ROTATE_BYTES: u64 = 2 << 20;

choices!(RunStatus {
    Running = "running",
    Completed = "completed",
    Silent = "silent",
    Skipped = "skipped",
    Failed = "failed",
    Inactive = "inactivity_timeout",
    Abandoned = "abandoned",
    Cancelled = "cancelled",
});

#[derive(Clone, Serialize, Deserialize)]
pub struct Run {
    pub run_id: String,
    pub task_id: String,
    #[serde(default)]
    pub name: String,
    pub status: RunStatus,
    pub scheduled_for: Option<String>,
    pub started_at: Option<String>,
    pub finished_at: Option<String>,
    pub session_id: Option<String>,
    pub final_message_excerpt: Option<String>,
    pub error_message: Option<String>,
    /// Whether it is running on a worker, as the job with the run's id. It then outlives its daemon.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub on_worker: bool,
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

impl Run {
    pub fn start(task: &Task, due: i64, now: i64) -> Self {
        Self {
            run_id: random_id("run"),
            task_id: task.task_id.clone(),
            name: task.name.clone(),
            status: RunStatus::Running,
            scheduled_for: Some(task.format_timestamp(due)),
            started_at: Some(task.format_timestamp(now)),
            finished_at: None,
            session_id: None,
            final_message_excerpt: None,
            error_message: None,
            on_worker: false,
            other: Map::new(),
        }
    }

    pub fn end(&mut self, task: &Task, status: RunStatus, why: Option<String>) {
        self.status = status;
        self.on_worker = false;
        self.error_message = why;
        self.finished_at = Some(task.format_timestamp(when::now()));
    }

    /// Returns the run's error, if any, followed by its answer.
    pub fn text(&self) -> String {
        let parts = [&self.error_message, &self.final_message_excerpt];
        parts.into_iter().flatten().map(String::as_str).collect::<Vec<_>>().join("\n")
    }
}

impl Store {
    /// Returns the rotated log and then the current one.
    fn logs(&self, task_id: &str) -> [PathBuf; 2] {
        [".1", ""].map(|suffix| self.root.join(format!("runs/{task_id}.jsonl{suffix}")))
    }

    pub fn record(&self, run: &Run) -> Result<()> {
        let [older, current] = self.logs(&run.task_id);
        if store::append(&current, run)? > ROTATE_BYTES {
            std::fs::rename(&current, older).map_err(io_error(&current))?;
            // Sitian looks for the latest run in the current log. A run's later line replaces its earlier one.
            store::append(&current, run)?;
        }
        Ok(())
    }

    /// Returns the last run that reported something, and then the last that failed if that came later.
    pub fn last_results(&self, task_id: &str) -> Result<Vec<Run>> {
        let mut runs = self.runs(task_id)?;
        let later =
            runs.split_off(runs.iter().rposition(|run| run.status == RunStatus::Completed).map_or(0, |it| it + 1));
        let ended = later.into_iter().rfind(|run| !matches!(run.status, RunStatus::Running | RunStatus::Skipped));
        Ok(runs.pop().into_iter().chain(ended.filter(|run| run.status != RunStatus::Silent)).collect())
    }

    /// Returns a task's runs, oldest first.
    pub fn runs(&self, task_id: &str) -> Result<Vec<Run>> {
        let mut runs = Vec::new();
        let mut index_by_id = HashMap::new();
        for log in self.logs(task_id) {
            for run in store::read_lines::<Run>(&log)? {
                let index = *index_by_id.entry(run.run_id.clone()).or_insert(runs.len());
                match runs.get_mut(index) {
                    Some(_) if run.other.get("_superseded") == Some(&Value::Bool(true)) => {}
                    Some(earlier) => *earlier = run,
                    None => runs.push(run),
                }
            }
        }
        Ok(runs)
    }
}
