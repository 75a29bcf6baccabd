//! Claude Code's `stream-json` mode.

use std::collections::HashMap;
use std::io;
use std::path::Path;

use serde_json::{Value, json};
use tokio::process::Command;

use super::link::{Ask, Dialect, Done, Event, Link, Step, items, words};
use super::{Setup, tools};
use crate::kernel::{Part, Stop, Usage};
use crate::system::text::unified_diff;

const FLAGS: [(&str, &str); 6] = [
    ("--input-format", "stream-json"),
    ("--output-format", "stream-json"),
    ("--permission-mode", "default"),
    ("--permission-prompt-tool", "stdio"),
    // This outranks its allow rules, and covers reads too.
    ("--settings", r#"{"permissions":{"ask":["*"]}}"#),
    ("--disallowedTools", "AskUserQuestion,EnterPlanMode,EnterWorktree"),
];
const SOURCES: &str = "--setting-sources";
const MAX_DIFFED_MIB: u64 = 2;

pub fn start(mut command: Command, setup: &Setup, session: Option<&str>, message: &[Part]) -> io::Result<Link> {
    command.args(["--print", "--verbose", "--include-partial-messages"]);
    command.args(FLAGS.iter().flat_map(|(flag, value)| [flag, value]));
    // In this mode it would run a project's hooks and servers without asking whether the project is trusted.
    if !setup.command.contains(SOURCES) {
        command.args([SOURCES, "user"]);
    }
    let instructions = Some(setup.instructions.as_str()).filter(|text| !text.is_empty());
    let chosen = [("--resume", session), ("--model", setup.model.as_deref()), ("--append-system-prompt", instructions)];
    command.args(chosen.into_iter().filter_map(|(flag, value)| Some(format!("{flag}={}", value?))));
    // The gate must know where a command runs, and nothing can outlast the turn.
    command.env("CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR", "1").env("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1");
    Link::start(command, Box::<Claude>::default(), &user(message))
}

#[derive(Default)]
struct Claude {
    /// The tool uses that have no result yet.
    uses: HashMap<String, Value>,
    has_streamed: bool,
}

impl Dialect for Claude {
    fn read(&mut self, line: &Value) -> Vec<Event> {
        let is_own = line["parent_tool_use_id"].is_null();
        let blocks = items(&line["message"]["content"]);
        match words(&line["type"]) {
            "system" if line["subtype"] == "init" => vec![Event::Session(words(&line["session_id"]).to_owned())],
            "stream_event" if is_own => self.delta(&line["event"]).into_iter().collect(),
            "assistant" => {
                let mut events = Vec::new();
                for block in blocks {
                    if block["type"] == "tool_use" {
                        self.uses.insert(words(&block["id"]).to_owned(), block.clone());
                    } else if block["type"] == "text" && is_own && !std::mem::take(&mut self.has_streamed) {
                        let text = line["error"].is_null().then(|| Event::Text(words(&block["text"]).to_owned()));
                        events.extend([Event::Paragraph].into_iter().chain(text));
                    }
                }
                events
            }
            "user" => blocks.filter_map(|block| self.result(block)).collect(),
            "control_request" => vec![self.request(line)],
            "result" => ending(line),
            _ => Vec::new(),
        }
    }

    fn verdict(&self, request: &Value, refusal: Option<&str>) -> Vec<Value> {
        vec![respond(request, refusal)]
    }

    fn remark(&self, text: &str) -> Value {
        user(&[Part::text(text)])
    }
}

impl Claude {
    fn delta(&mut self, event: &Value) -> Option<Event> {
        let delta = &event["delta"];
        match words(&delta["type"]) {
            "text_delta" => {
                self.has_streamed = true;
                Some(Event::Text(words(&delta["text"]).to_owned()))
            }
            "thinking_delta" => Some(Event::Reasoning(words(&delta["thinking"]).to_owned())),
            _ => (event["content_block"]["type"] == "text").then_some(Event::Paragraph),
        }
    }

    fn result(&mut self, block: &Value) -> Option<Event> {
        let (id, used) = self.uses.remove_entry(block["tool_use_id"].as_str()?)?;
        let text = match &block["content"] {
            Value::String(text) => text.clone(),
            parts => items(parts).filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n"),
        };
        let result = if block["is_error"] == true { Err(text) } else { Ok(text) };
        Some(Event::Done(Done { id, step: step(words(&used["name"]), &used["input"]), result }))
    }

    fn request(&mut self, line: &Value) -> Event {
        let request = &line["request"];
        if request["subtype"] != "can_use_tool" {
            let response = json!({"subtype": "error", "request_id": line["request_id"], "error": "not supported"});
            return Event::Send(json!({"type": "control_response", "response": response}));
        }
        let (name, input) = (words(&request["tool_name"]), &request["input"]);
        // It only loads the descriptions of its other tools.
        if name == "ToolSearch" {
            return Event::Send(respond(line, None));
        }
        let id = words(&request["tool_use_id"]).to_owned();
        self.uses.entry(id.clone()).or_insert_with(|| json!({"name": name, "input": input}));
        let steps = [Step { diff: diff(name, input), ..step(name, input) }].into();
        Event::Ask(Ask { id, request: line.clone(), steps })
    }
}

fn user(parts: &[Part]) -> Value {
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
    let (tool, ours, theirs) = match name {
        "Bash" | "Monitor" => (tools::SHELL, "command", "command"),
        "Read" => (tools::READ, "path", "file_path"),
        "Edit" | "MultiEdit" => (tools::EDIT, "path", "file_path"),
        "NotebookEdit" => (tools::EDIT, "path", "notebook_path"),
        "Write" => (tools::WRITE, "path", "file_path"),
        "WebFetch" => (tools::FETCH, "url", "url"),
        _ => return tools::other(name, input),
    };
    input[theirs].as_str().map_or_else(|| tools::other(name, input), |value| Step::new(tool, json!({ours: value})))
}

fn diff(name: &str, input: &Value) -> Option<String> {
    let path = Path::new(input["file_path"].as_str().filter(|_| matches!(name, "Edit" | "Write"))?);
    let before = match crate::system::fs::read_file(path, MAX_DIFFED_MIB) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
        read => String::from_utf8(read.ok()?).ok()?,
    };
    let (old, new) = (words(&input["old_string"]), words(&input["new_string"]));
    Some(match name {
        "Write" => unified_diff(&before, words(&input["content"])),
        _ if old.is_empty() || !before.contains(old) => unified_diff(old, new),
        _ if input["replace_all"] == true => unified_diff(&before, &before.replace(old, new)),
        _ => unified_diff(&before, &before.replacen(old, new, 1)),
    })
}

fn ending(line: &Value) -> Vec<Event> {
    // Its answer is not whole, and the Runner finds that the limit is reached when it asks for the rest.
    let is_over_budget = line["subtype"] == "error_max_budget_usd";
    // `subtype` says "success" even after an error.
    if line["is_error"] == true && !is_over_budget {
        let cause = line["result"].as_str().or(line["errors"][0].as_str()).unwrap_or(words(&line["subtype"]));
        let is_forgotten = cause.starts_with("No conversation found");
        return vec![if is_forgotten { Event::Forgotten } else { Event::Failed(cause.to_owned()) }];
    }
    let count = |name: &str| line["usage"][name].as_u64().unwrap_or(0);
    let (cached_tokens, cache_write_tokens) = (count("cache_read_input_tokens"), count("cache_creation_input_tokens"));
    let used = Event::Used(Usage {
        input_tokens: count("input_tokens").saturating_add(cached_tokens).saturating_add(cache_write_tokens),
        cached_tokens,
        cache_write_tokens,
        output_tokens: count("output_tokens"),
        reasoning_tokens: line["usage"]["output_tokens_details"]["thinking_tokens"].as_u64().unwrap_or(0),
    });
    let (cost, end) = (line["total_cost_usd"].as_f64(), if is_over_budget { Stop::Length } else { Stop::Done });
    [used].into_iter().chain(cost.map(Event::Cost)).chain([Event::End(end)]).collect()
}
