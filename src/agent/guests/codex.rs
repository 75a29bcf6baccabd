//! Codex's `app-server`, which speaks JSON-RPC.

use std::collections::{HashMap, VecDeque};
use std::io;

use serde_json::{Value, json};
use tokio::process::Command;

use super::link::{Ask, Dialect, Done, Event, Link, Step, items, words};
use super::{Setup, tools};
use crate::kernel::{Part, Stop, Usage};
use crate::system::text::unified_diff;

// The ids of our requests.
const HELLO: &str = "hello";
const THREAD: &str = "thread";
const TURN: &str = "turn";

const SHELL_FOLDERS: [&str; 4] = ["/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin"];

pub fn start(mut command: Command, setup: &Setup, session: Option<&str>, message: &[Part]) -> io::Result<Link> {
    command.arg("app-server");
    let mut params = json!({
        "cwd": setup.cwd.to_string_lossy(),
        "model": setup.model,
        "developerInstructions": Some(&setup.instructions).filter(|text| !text.is_empty()),
        "approvalPolicy": "untrusted",
        "approvalsReviewer": "user",
        "sandbox": "read-only",
    });
    if let Some(id) = session {
        (params["threadId"], params["excludeTurns"]) = (id.into(), true.into());
    }
    let method = if session.is_some() { "thread/resume" } else { "thread/start" };
    let opening = json!({"id": THREAD, "method": method, "params": params});
    let client = json!({"clientInfo": {"name": "kongming", "version": env!("CARGO_PKG_VERSION")}});
    let hello = json!({"id": HELLO, "method": "initialize", "params": client});
    Link::start(command, Box::new(Codex { opening, input: input(message), ..Codex::default() }), &hello)
}

#[derive(Default)]
struct Codex {
    opening: Value,
    input: Value,
    thread: Value,
    turn: Value,
    /// A request to change files names only the item that announced them.
    changes: HashMap<String, Value>,
    has_streamed: bool,
}

impl Dialect for Codex {
    fn read(&mut self, line: &Value) -> Vec<Event> {
        match line["method"].as_str() {
            None => self.response(line),
            Some(method) if line["id"].is_null() => self.notice(method, &line["params"]).into_iter().collect(),
            Some(method) => vec![self.request(method, line)],
        }
    }

    fn verdict(&self, request: &Value, refusal: Option<&str>) -> Vec<Value> {
        let decision = if refusal.is_some() { "decline" } else { "accept" };
        // A decision has no room for a reason.
        let reason = refusal.map(|reason| self.remark(reason));
        reason.into_iter().chain([json!({"id": request["id"], "result": {"decision": decision}})]).collect()
    }

    fn remark(&self, text: &str) -> Value {
        let params = json!({"threadId": self.thread, "expectedTurnId": self.turn, "input": input(&[Part::text(text)])});
        json!({"id": fastrand::u32(..), "method": "turn/steer", "params": params})
    }
}

impl Codex {
    fn response(&mut self, line: &Value) -> Vec<Event> {
        match (words(&line["id"]), line["error"]["message"].as_str()) {
            (THREAD, Some(cause)) if cause.starts_with("no rollout found") => vec![Event::Forgotten],
            (HELLO | THREAD | TURN, Some(cause)) => vec![Event::Failed(cause.to_owned())],
            (HELLO, None) => vec![Event::Send(json!({"method": "initialized"})), Event::Send(self.opening.take())],
            (THREAD, None) => {
                self.thread = line["result"]["thread"]["id"].clone();
                // Left read-only, an approved command could fail to write and still count as a success.
                let sandbox = json!({"type": "workspaceWrite"});
                let params = json!({"threadId": self.thread, "input": self.input.take(), "sandboxPolicy": sandbox});
                let turn = json!({"id": TURN, "method": "turn/start", "params": params});
                vec![Event::Session(words(&self.thread).to_owned()), Event::Send(turn)]
            }
            _ => Vec::new(),
        }
    }

    fn notice(&mut self, method: &str, params: &Value) -> Option<Event> {
        let (item, delta) = (&params["item"], || words(&params["delta"]).to_owned());
        match (method, words(&item["type"])) {
            ("item/started", "fileChange") => _ = self.changes.insert(words(&item["id"]).to_owned(), item.clone()),
            ("item/completed", kind) if kind != "agentMessage" => {
                self.changes.remove(words(&item["id"]));
                return done(item).map(Event::Done);
            }
            // A thread that it has resumed repeats its last count, before the turn starts.
            ("thread/tokenUsage/updated", _) if !self.turn.is_null() => {
                return Some(Event::Used(usage(&params["tokenUsage"])));
            }
            // Its sub-agents have threads of their own.
            _ if params["threadId"] != self.thread => {}
            ("turn/started", _) => self.turn = params["turn"]["id"].clone(),
            ("item/started", "agentMessage") => return Some(Event::Paragraph),
            ("item/agentMessage/delta", _) => {
                self.has_streamed = true;
                return Some(Event::Text(delta()));
            }
            ("item/completed", _) if !std::mem::take(&mut self.has_streamed) => {
                return Some(Event::Text(words(&item["text"]).to_owned()));
            }
            ("item/reasoning/summaryTextDelta" | "item/reasoning/textDelta", _) => {
                return Some(Event::Reasoning(delta()));
            }
            ("turn/completed", _) if params["turn"]["status"] == "completed" => return Some(Event::End(Stop::Done)),
            ("turn/completed", _) => {
                let cause = params["turn"]["error"]["message"].as_str().unwrap_or("its turn was cut short");
                return Some(Event::Failed(cause.to_owned()));
            }
            _ => {}
        }
        None
    }

    fn request(&self, method: &str, line: &Value) -> Event {
        let params = &line["params"];
        let id = words(&params["itemId"]).to_owned();
        let steps = match method {
            "item/commandExecution/requestApproval" => [command(params)].into(),
            "item/fileChange/requestApproval" => self.changes.get(&id).map(patch).unwrap_or_default(),
            _ => VecDeque::new(),
        };
        if steps.is_empty() {
            return Event::Send(json!({"id": line["id"], "error": {"code": -32601, "message": "not supported"}}));
        }
        Event::Ask(Ask { id, request: line.clone(), steps })
    }
}

fn input(parts: &[Part]) -> Value {
    let each = |part: &Part| match part {
        Part::Text { text, .. } => json!({"type": "text", "text": text}),
        Part::Image { media_type, data } => json!({"type": "image", "url": format!("data:{media_type};base64,{data}")}),
    };
    parts.iter().map(each).collect()
}

fn usage(counts: &Value) -> Usage {
    let count = |name: &str| counts["last"][name].as_u64().unwrap_or(0);
    Usage {
        input_tokens: count("inputTokens"),
        cached_tokens: count("cachedInputTokens"),
        cache_write_tokens: count("cacheWriteInputTokens"),
        output_tokens: count("outputTokens"),
        reasoning_tokens: count("reasoningOutputTokens"),
    }
}

/// Rules are written for the command, not for the system's shell around it.
fn command(params: &Value) -> Step {
    let Some(whole) = params["command"].as_str().filter(|_| params["kind"] != "writeStdin") else {
        return tools::other("command", params);
    };
    let is_shell = |program: &str| {
        let (folder, name) = program.rsplit_once('/').unwrap_or_default();
        SHELL_FOLDERS.contains(&folder) && matches!(name, "sh" | "bash" | "zsh")
    };
    let split = shlex::split(whole).unwrap_or_default();
    let line = match &split[..] {
        [shell, flag, line] if is_shell(shell) && matches!(flag.as_str(), "-c" | "-lc") => line,
        _ => whole,
    };
    Step::new(tools::SHELL, json!({"command": line, "cwd": params["cwd"]}))
}

fn patch(item: &Value) -> VecDeque<Step> {
    let mut steps = VecDeque::new();
    for change in items(&item["changes"]) {
        let (kind, text) = (&change["kind"], words(&change["diff"]));
        let (tool, diff) = match words(&kind["type"]) {
            "add" => (tools::WRITE, unified_diff("", text)),
            "delete" => (tools::EDIT, unified_diff(text, "")),
            _ => (tools::EDIT, text.to_owned()),
        };
        steps.push_back(Step { tool, arguments: json!({"path": change["path"]}), diff: Some(diff) });
        steps.extend(kind["move_path"].as_str().map(|path| Step::new(tools::WRITE, json!({"path": path}))));
    }
    // The files change all at once, and the checkpoint of a file's call would hold only that file.
    if steps.len() > 1 {
        let paths: Value = steps.iter().map(|step| step.arguments["path"].clone()).collect();
        steps.push_back(tools::other("apply_patch", &paths));
    }
    steps
}

fn done(item: &Value) -> Option<Done> {
    let status = item["status"].as_str().unwrap_or("completed");
    let (step, text) = match words(&item["type"]) {
        "commandExecution" => {
            let code = item["exitCode"].as_i64().filter(|&code| code != 0).map(|code| format!("[exit code {code}]"));
            (command(item), format!("{}{}", words(&item["aggregatedOutput"]), code.unwrap_or_default()))
        }
        "fileChange" => (patch(item).pop_back()?, String::new()),
        "imageView" => (Step::new(tools::READ, json!({"path": item["path"]})), String::new()),
        "webSearch" => (tools::other("web_search", &item["query"]), String::new()),
        "mcpToolCall" => {
            let name = format!("{}__{}", words(&item["server"]), words(&item["tool"]));
            let texts = items(&item["result"]["content"]).map(|part| words(&part["text"]));
            (tools::other(&name, &item["arguments"]), texts.chain([words(&item["error"]["message"])]).collect())
        }
        _ => return None,
    };
    let text = if text.is_empty() { format!("({status})") } else { text };
    let result = if status == "completed" { Ok(text) } else { Err(text) };
    Some(Done { id: words(&item["id"]).to_owned(), step, result })
}
