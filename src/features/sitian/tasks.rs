//! Scheduled tasks whose last run failed, from the scheduler's files.

use std::path::Path;

use serde_json::Value;

use super::finding::{Cause, Finding};
use super::logs::{list, logs_under, records, text};

const TAIL_BYTES: u64 = 64 << 10;

pub fn findings(cron: &Path, since_ms: u64) -> Vec<Finding> {
    let mut python_file: Option<Value> = None;
    let mut found = Vec::new();
    for (path, stamp) in logs_under(&cron.join("runs"), 1, since_ms) {
        let Some(run) = last_finished_run(&path, stamp.size) else { continue };
        if !matches!(text(&run["status"]), "failed" | "inactivity_timeout" | "abandoned") {
            continue;
        }

        let id = path.file_stem().unwrap_or_default().to_string_lossy();
        let task = find_task(cron, &id, &mut python_file);
        // The Python kongming-agent deletes a task by removing it from its file.
        let has_python_file = python_file.as_ref().is_some_and(|file| !file.is_null());
        if task["lifecycle"] == "deleted" || (task.is_null() && has_python_file) {
            continue;
        }

        let why = ["error_message", "failure_reason", "status"].iter().find_map(|key| run[key].as_str());
        found.push(Finding {
            cause: Cause::FailedTask,
            place: path.display().to_string(),
            subject: format!("{}: {}", task["name"].as_str().unwrap_or(&id), why.unwrap_or_default()),
            evidence: evidence(&task, &run),
            at_ms: stamp.at_ms,
            ..Finding::default()
        });
    }
    found
}

/// Skipped and cancelled runs do not count, because they say nothing about whether the task works.
fn last_finished_run(log: &Path, size: u64) -> Option<Value> {
    let runs = records(log, size.saturating_sub(TAIL_BYTES), TAIL_BYTES).ok()?;
    runs.filter(|run| !matches!(text(&run["status"]), "running" | "skipped" | "cancelled")).last()
}

/// Returns null if there is no such task. `python_file` caches the Python kongming-agent's file of tasks.
fn find_task(cron: &Path, id: &str, python_file: &mut Option<Value>) -> Value {
    if let Some(task) = read(&cron.join(format!("tasks/{id}.json"))) {
        return task;
    }
    let file = python_file.get_or_insert_with(|| read(&cron.join("scheduled_tasks.json")).unwrap_or_default());
    list(&file["tasks"]).iter().find(|task| text(&task["task_id"]) == id).cloned().unwrap_or_default()
}

fn evidence(task: &Value, run: &Value) -> Vec<String> {
    let mut lines = Vec::new();
    for key in ["task_id", "status", "finished_at", "session_id", "error_message"] {
        if let Some(value) = run[key].as_str() {
            lines.push(format!("{key}: {value}"));
        }
    }
    if let Some(prompt) = task["target"]["input_text"].as_str() {
        lines.push(format!("prompt: {prompt}"));
    }
    lines
}

fn read(path: &Path) -> Option<Value> {
    serde_json::from_slice(&crate::system::fs::read_file(path, 64).ok()?).ok()
}
