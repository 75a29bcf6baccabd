//! Talks to Claude Code in its `stream-json` mode.

use std::collections::HashMap;
use std::io;
use std::path::Path;

use serde_json::{Value, json};
use tokio::process::Command;

use super::process::{Event, FinishedToolUse, GuestProcess, GuestRequest, Protocol, Step, as_text, items};
use super::setup::Setup;
use super::tools;
use crate::kernel::{Part, Stop, Usage};
use crate::system::text::unified_diff;

const FLAGS: [(&str, &str); 6] = [
    ("--input-format", "stream-json"),
    ("--output-format", "stream-json"),
    ("--permission-mode", "default"),
    ("--permission-prompt-tool", "stdio"),
    // This overrides Claude Code's own allow rules, so that it asks before every tool use, even a read.
    ("--settings", r#"{"permissions":{"ask":["*"]}}"#),
    ("--disallowedTools", "AskUserQuestion,EnterPlanMode,EnterWorktree"),
];
const SOURCES: &str = "--setting-sources";
const MAX_DIFFED_MIB: u64 = 2;

pub fn start(mut command: Command, setup: &Setup, session: Option<&str>, message: &[Part]) -> io::Result<GuestProcess> {
    command.args(["--print", "--verbose", "--include-partial-messages"]);
    command.args(FLAGS.iter().flat_map(|(flag, value)| [flag, value]));

    // In this mode it would run a project's hooks and servers without asking whether the project is trusted.
    if !setup.command.contains(SOURCES) {
        command.args([SOURCES, "user"]);
    }
    let instructions = Some(setup.instructions.as_str()).filter(|text| !text.is_empty());
    let options =
        [("--resume", session), ("--model", setup.model.as_deref()), ("--append-system-prompt", instructions)];
    for (flag, value) in options {
        if let Some(value) = value {
            command.arg(format!("{flag}={value}"));
        }
    }

    // The gate must know where a command runs, and no background task may outlast the turn.
    command.env("CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR", "1").env("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1");
    GuestProcess::start(command, Box::<Claude>::default(), &user_message(message))
}

#[derive(Default)]
struct Claude {
    /// The tool uses that have no result yet.
    tool_uses: HashMap<String, Value>,
    has_streamed: bool,
}

impl Protocol for Claude {
    fn read(&mut self, line: &Value) -> Vec<Event> {
        let is_main_agent = line["parent_tool_use_id"].is_null();
        match as_text(&line["type"]) {
            "system" if line["subtype"] == "init" => vec![Event::Session(as_text(&line["session_id"]).to_owned())],
            "stream_event" if is_main_agent => self.read_delta(&line["event"]).into_iter().collect(),
            "assistant" => self.read_assistant_message(line, is_main_agent),
            "user" => items(&line["message"]["content"]).filter_map(|block| self.read_tool_result(block)).collect(),
            "control_request" => vec![self.read_request(line)],
            "result" => read_turn_result(line),
            _ => Vec::new(),
        }
    }

    fn approval_response(&self, request: &Value, refusal: Option<&str>) -> Vec<Value> {
        vec![respond(request, refusal)]
    }

    fn steer(&self, text: &str) -> Value {
        user_message(&[Part::text(text)])
    }
}

impl Claude {
    fn read_assistant_message(&mut self, line: &Value, is_main_agent: bool) -> Vec<Event> {
        let mut events = Vec::new();
        for block in items(&line["message"]["content"]) {
            if block["type"] == "tool_use" {
                self.tool_uses.insert(as_text(&block["id"]).to_owned(), block.clone());
            } else if block["type"] == "text" && is_main_agent {
                // Text that has arrived as deltas is repeated here, and must not be shown twice.
                if std::mem::take(&mut self.has_streamed) {
                    continue;
                }
                events.push(Event::Paragraph);
                if line["error"].is_null() {
                    events.push(Event::Text(as_text(&block["text"]).to_owned()));
                }
            }
        }
        events
    }

    fn read_delta(&mut self, event: &Value) -> Option<Event> {
        let delta = &event["delta"];
        match as_text(&delta["type"]) {
            "text_delta" => {
                self.has_streamed = true;
                Some(Event::Text(as_text(&delta["text"]).to_owned()))
            }
            "thinking_delta" => Some(Event::Reasoning(as_text(&delta["thinking"]).to_owned())),
            _ if event["content_block"]["type"] == "text" => Some(Event::Paragraph),
            _ => None,
        }
    }

    fn read_tool_result(&mut self, block: &Value) -> Option<Event> {
        let (id, used) = self.tool_uses.remove_entry(block["tool_use_id"].as_str()?)?;
        let text = match &block["content"] {
            Value::String(text) => text.clone(),
            parts => items(parts).filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n"),
        };
        let result = if block["is_error"] == true { Err(text) } else { Ok(text) };
        Some(Event::ToolFinished(FinishedToolUse { id, step: step(as_text(&used["name"]), &used["input"]), result }))
    }

    fn read_request(&mut self, line: &Value) -> Event {
        let request = &line["request"];
        if request["subtype"] != "can_use_tool" {
            let response = json!({"subtype": "error", "request_id": line["request_id"], "error": "not supported"});
            return Event::Send(json!({"type": "control_response", "response": response}));
        }

        let name = as_text(&request["tool_name"]);
        let input = &request["input"];
        // This tool only loads the descriptions of other tools, so it needs no approval.
        if name == "ToolSearch" {
            return Event::Send(respond(line, None));
        }
        let id = as_text(&request["tool_use_id"]).to_owned();
        self.tool_uses.entry(id.clone()).or_insert_with(|| json!({"name": name, "input": input}));
        let steps = [Step { diff: diff(name, input), ..step(name, input) }].into();
        Event::ApprovalNeeded(GuestRequest { id, request: line.clone(), steps })
    }
}

fn user_message(parts: &[Part]) -> Value {
    let blocks = parts.iter().map(|part| match part {
        Part::Text { text, .. } => json!({"type": "text", "text": text}),
        Part::Image { media_type, data } => {
            json!({"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}})
        }
    });
    json!({"type": "user", "message": {"role": "user", "content": blocks.collect::<Value>()}})
}

fn respond(line: &Value, refusal: Option<&str>) -> Value {
    let verdict = match refusal {
        Some(message) => json!({"behavior": "deny", "message": message}),
        None => json!({"behavior": "allow", "updatedInput": line["request"]["input"]}),
    };
    let response = json!({"subtype": "success", "request_id": line["request_id"], "response": verdict});
    json!({"type": "control_response", "response": response})
}

fn step(name: &str, input: &Value) -> Step {
    let (tool, our_argument, their_argument) = match name {
        "Bash" | "Monitor" => (tools::SHELL, "command", "command"),
        "Read" => (tools::READ, "path", "file_path"),
        "Edit" | "MultiEdit" => (tools::EDIT, "path", "file_path"),
        "NotebookEdit" => (tools::EDIT, "path", "notebook_path"),
        "Write" => (tools::WRITE, "path", "file_path"),
        "WebFetch" => (tools::FETCH, "url", "url"),
        _ => return tools::other(name, input),
    };
    match input[their_argument].as_str() {
        Some(value) => Step::new(tool, json!({our_argument: value})),
        None => tools::other(name, input),
    }
}

fn diff(name: &str, input: &Value) -> Option<String> {
    if !matches!(name, "Edit" | "Write") {
        return None;
    }
    let path = Path::new(input["file_path"].as_str()?);
    let before = match crate::system::fs::read_file(path, MAX_DIFFED_MIB) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
        read => String::from_utf8(read.ok()?).ok()?,
    };

    let old = as_text(&input["old_string"]);
    let new = as_text(&input["new_string"]);
    Some(match name {
        "Write" => unified_diff(&before, as_text(&input["content"])),
        _ if old.is_empty() || !before.contains(old) => unified_diff(old, new),
        _ if input["replace_all"] == true => unified_diff(&before, &before.replace(old, new)),
        _ => unified_diff(&before, &before.replacen(old, new, 1)),
    })
}

fn read_turn_result(line: &Value) -> Vec<Event> {
    // Going over the budget is reported as an answer that was cut off. The Runner then asks for the rest, and finds
    // that the cost limit is reached.
    let is_over_budget = line["subtype"] == "error_max_budget_usd";
    // `subtype` says "success" even after an error.
    if line["is_error"] == true && !is_over_budget {
        let cause = line["result"].as_str().or(line["errors"][0].as_str()).unwrap_or(as_text(&line["subtype"]));
        let is_session_lost = cause.starts_with("No conversation found");
        return vec![if is_session_lost { Event::SessionLost } else { Event::Failed(cause.to_owned()) }];
    }

    let count = |name: &str| line["usage"][name].as_u64().unwrap_or(0);
    let cached_tokens = count("cache_read_input_tokens");
    let cache_write_tokens = count("cache_creation_input_tokens");
    let used = Event::Usage(Usage {
        input_tokens: count("input_tokens").saturating_add(cached_tokens).saturating_add(cache_write_tokens),
        cached_tokens,
        cache_write_tokens,
        output_tokens: count("output_tokens"),
        reasoning_tokens: line["usage"]["output_tokens_details"]["thinking_tokens"].as_u64().unwrap_or(0),
    });

    let mut events = vec![used];
    if let Some(cost) = line["total_cost_usd"].as_f64() {
        events.push(Event::Cost(cost));
    }
    events.push(Event::End(if is_over_budget { Stop::Length } else { Stop::Done }));
    events
}
