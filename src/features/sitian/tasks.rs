//! Scheduled tasks whose last run failed, from the scheduler's files.

use std::path::Path;

use serde_json::Value;

use super::finding::{Cause, Finding};
use super::logs::{logs_under, records, text};

const TAIL_BYTES: u64 = 64 << 10;

pub fn findings(cron: &Path, since_ms: u64) -> Vec<Finding> {
    let mut tasks: Option<Value> = None;
    let mut found = Vec::new();
    for (path, stamp) in logs_under(&cron.join("runs"), 1, since_ms) {
        let tail = records(&path, stamp.size.saturating_sub(TAIL_BYTES), TAIL_BYTES);
        let says_something = |run: &Value| !matches!(text(&run["status"]), "running" | "skipped" | "cancelled");
        let Some(run) = tail.ok().and_then(|runs| runs.filter(says_something).last()) else { continue };
        if !matches!(text(&run["status"]), "failed" | "inactivity_timeout" | "abandoned") {
            continue;
        }
        let id = path.file_stem().unwrap_or_default().to_string_lossy();
        let task = read(&cron.join(format!("tasks/{id}.json"))).unwrap_or_else(|| {
            let of_python = tasks.get_or_insert_with(|| read(&cron.join("scheduled_tasks.json")).unwrap_or_default());
            of_python["tasks"]
                .as_array()
                .into_iter()
                .flatten()
                .find(|task| text(&task["task_id"]) == id)
                .cloned()
                .unwrap_or_default()
        });
        if task["lifecycle"] == "deleted" || (task.is_null() && tasks.as_ref().is_some_and(|tasks| !tasks.is_null())) {
            continue;
        }
        let why = ["error_message", "failure_reason", "status"].iter().find_map(|key| run[key].as_str());
        let keys = ["task_id", "status", "finished_at", "session_id", "error_message"];
        let evidence = keys.iter().filter_map(|key| Some(format!("{key}: {}", run[key].as_str()?)));
        found.push(Finding {
            cause: Cause::FailedTask,
            place: path.display().to_string(),
            subject: format!("{}: {}", task["name"].as_str().unwrap_or(&id), why.unwrap_or_default()),
            evidence: evidence
                .chain(task["target"]["input_text"].as_str().map(|ask| format!("prompt: {ask}")))
                .collect(),
            at_ms: stamp.at_ms,
            ..Finding::default()
        });
    }
    found
}

fn read(path: &Path) -> Option<Value> {
    serde_json::from_slice(&crate::system::fs::read_file(path, 64).ok()?).ok()
}
