//! Claude Code's logs: `projects/<folder>/<session>.jsonl`.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::logs::{list, text, text_of};
use super::source::claude_projects;
use super::thread::Reading;
use crate::config::Config;

/// `path` is a project, or the folder of its logs.
pub fn project_logs(config: &Config, path: &Path) -> PathBuf {
    let name: String =
        path.to_string_lossy().chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
    Some(claude_projects(config).join(name)).filter(|logs| logs.is_dir()).unwrap_or_else(|| path.to_owned())
}

pub fn take(reading: &mut Reading, record: &Value) {
    if record["isSidechain"] == true || record["isMeta"] == true || record["isCompactSummary"] == true {
        return;
    }
    if reading.thread.project.is_empty() {
        text(&record["cwd"]).clone_into(&mut reading.thread.project);
    }
    let content = &record["message"]["content"];
    let blocks = |kind: &'static str| list(content).iter().filter(move |block| block["type"] == kind);
    match text(&record["type"]) {
        "ai-title" if record["aiTitle"].is_string() => text(&record["aiTitle"]).clone_into(&mut reading.thread.title),
        "assistant" if record["isApiErrorMessage"] == true => reading.failed(&text_of(content)),
        "assistant" => {
            reading.said(&text_of(content));
            blocks("tool_use").for_each(|call| reading.called(text(&call["id"]), text(&call["name"]), &call["input"]));
        }
        "user" => {
            for result in blocks("tool_result") {
                let output = text_of(&result["content"]);
                let ended = match result["is_error"] == true {
                    true => output.starts_with("Exit code").then_some(Err(&*output)),
                    false => Some(Ok(&*output)),
                };
                reading.returned(text(&result["tool_use_id"]), ended);
                if output.starts_with("Task #") && output.contains(" created") {
                    let task = &record["toolUseResult"]["task"];
                    task["subject"].as_str().into_iter().for_each(|step| reading.planned(text(&task["id"]), step));
                }
            }
            match text_of(content).trim() {
                said if said.starts_with("[Request interrupted") => reading.settled(),
                // Slash commands and their output are stored in the user's role, in tags.
                said if said.is_empty()
                    || ["<command-", "<local-", "<bash-"].iter().any(|tag| said.starts_with(tag)) => {}
                said => reading.asked(said),
            }
        }
        _ => {}
    }
}
