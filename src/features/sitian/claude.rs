//! Reads Claude Code's logs, which are at `projects/<folder>/<session>.jsonl`.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::logs::{list, text, text_of};
use super::source::claude_projects;
use super::thread::ThreadBuilder;
use crate::config::Config;

/// Returns the folder of a project's logs. `path` is either the project or that folder itself.
pub fn project_logs(config: &Config, path: &Path) -> PathBuf {
    let name: String =
        path.to_string_lossy().chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
    let logs = claude_projects(config).join(name);
    if logs.is_dir() { logs } else { path.to_owned() }
}

pub fn read_record(builder: &mut ThreadBuilder, record: &Value) {
    if record["isSidechain"] == true || record["isMeta"] == true || record["isCompactSummary"] == true {
        return;
    }
    if builder.thread.project.is_empty() {
        text(&record["cwd"]).clone_into(&mut builder.thread.project);
    }

    let content = &record["message"]["content"];
    let blocks = |kind: &'static str| list(content).iter().filter(move |block| block["type"] == kind);
    match text(&record["type"]) {
        "ai-title" if record["aiTitle"].is_string() => text(&record["aiTitle"]).clone_into(&mut builder.thread.title),
        "assistant" if record["isApiErrorMessage"] == true => builder.on_error(&text_of(content)),
        "assistant" => {
            builder.on_answer(&text_of(content));
            for call in blocks("tool_use") {
                builder.on_tool_call(text(&call["id"]), text(&call["name"]), &call["input"]);
            }
        }
        "user" => {
            for result in blocks("tool_result") {
                read_tool_result(builder, record, result);
            }
            read_user_message(builder, text_of(content).trim());
        }
        _ => {}
    }
}

fn read_tool_result(builder: &mut ThreadBuilder, record: &Value, result: &Value) {
    let output = text_of(&result["content"]);
    let outcome = if result["is_error"] != true {
        Some(Ok(output.as_str()))
    } else if output.starts_with("Exit code") {
        Some(Err(output.as_str()))
    } else {
        None
    };
    builder.on_tool_result(text(&result["tool_use_id"]), outcome);

    if output.starts_with("Task #") && output.contains(" created") {
        let task = &record["toolUseResult"]["task"];
        if let Some(step) = task["subject"].as_str() {
            builder.on_step_added(text(&task["id"]), step);
        }
    }
}

fn read_user_message(builder: &mut ThreadBuilder, message: &str) {
    // Slash commands and their output are stored in the user's role, in tags.
    let is_command = ["<command-", "<local-", "<bash-"].iter().any(|tag| message.starts_with(tag));
    if message.starts_with("[Request interrupted") {
        builder.on_turn_end();
    } else if !message.is_empty() && !is_command {
        builder.on_user_message(message);
    }
}
