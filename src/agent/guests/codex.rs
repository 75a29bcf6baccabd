//! Talks to Codex's `app-server`, which speaks JSON-RPC.

use std::collections::{HashMap, VecDeque};
use std::io;

use serde_json::{Value, json};
use tokio::process::Command;

use super::process::{Event, FinishedToolUse, GuestProcess, GuestRequest, Protocol, Step, as_text, items};
use super::setup::Setup;
use super::tools;
use crate::kernel::{Part, Stop, Usage};
use crate::system::text::unified_diff;

// The ids of our requests.
const INITIALIZE: &str = "hello";
const THREAD: &str = "thread";
const TURN: &str = "turn";

const SHELL_FOLDERS: [&str; 4] = ["/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin"];

pub fn start(mut command: Command, setup: &Setup, session: Option<&str>, message: &[Part]) -> io::Result<GuestProcess> {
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
        params["threadId"] = id.into();
        params["excludeTurns"] = true.into();
    }
    let method = if session.is_some() { "thread/resume" } else { "thread/start" };
    let thread_request = json!({"id": THREAD, "method": method, "params": params});

    let client = json!({"clientInfo": {"name": "kongming", "version": env!("CARGO_PKG_VERSION")}});
    let initialize = json!({"id": INITIALIZE, "method": "initialize", "params": client});
    GuestProcess::start(
        command,
        Box::new(Codex { thread_request, input: input(message), ..Codex::default() }),
        &initialize,
    )
}

#[derive(Default)]
struct Codex {
    /// The request that starts or resumes the thread. It is sent once `initialize` has been answered.
    thread_request: Value,
    input: Value,
    thread: Value,
    turn: Value,
    /// The file changes that were announced, by item id. A request to approve one names only that id.
    changes: HashMap<String, Value>,
    has_streamed: bool,
}

impl Protocol for Codex {
    fn read(&mut self, line: &Value) -> Vec<Event> {
        match line["method"].as_str() {
            None => self.read_response(line),
            Some(method) if line["id"].is_null() => {
                self.read_notification(method, &line["params"]).into_iter().collect()
            }
            Some(method) => vec![self.read_request(method, line)],
        }
    }

    fn approval_response(&self, request: &Value, refusal: Option<&str>) -> Vec<Value> {
        let decision = if refusal.is_some() { "decline" } else { "accept" };
        let mut lines = Vec::new();
        // A decision has no field for a reason, so the reason goes first, as a message.
        if let Some(reason) = refusal {
            lines.push(self.steer(reason));
        }
        lines.push(json!({"id": request["id"], "result": {"decision": decision}}));
        lines
    }

    fn steer(&self, text: &str) -> Value {
        let params = json!({"threadId": self.thread, "expectedTurnId": self.turn, "input": input(&[Part::text(text)])});
        json!({"id": fastrand::u32(..), "method": "turn/steer", "params": params})
    }
}

impl Codex {
    fn read_response(&mut self, line: &Value) -> Vec<Event> {
        match (as_text(&line["id"]), line["error"]["message"].as_str()) {
            (THREAD, Some(cause)) if cause.starts_with("no rollout found") => vec![Event::SessionLost],
            (INITIALIZE | THREAD | TURN, Some(cause)) => vec![Event::Failed(cause.to_owned())],
            (INITIALIZE, None) => {
                vec![Event::Send(json!({"method": "initialized"})), Event::Send(self.thread_request.take())]
            }
            (THREAD, None) => {
                self.thread = line["result"]["thread"]["id"].clone();
                // In a read-only sandbox, an approved command could fail to write and still count as a success.
                let sandbox = json!({"type": "workspaceWrite"});
                let params = json!({"threadId": self.thread, "input": self.input.take(), "sandboxPolicy": sandbox});
                let turn = json!({"id": TURN, "method": "turn/start", "params": params});
                vec![Event::Session(as_text(&self.thread).to_owned()), Event::Send(turn)]
            }
            _ => Vec::new(),
        }
    }

    fn read_notification(&mut self, method: &str, params: &Value) -> Option<Event> {
        let item = &params["item"];
        let delta = || as_text(&params["delta"]).to_owned();
        match (method, as_text(&item["type"])) {
            ("item/started", "fileChange") => {
                self.changes.insert(as_text(&item["id"]).to_owned(), item.clone());
            }
            ("item/completed", kind) if kind != "agentMessage" => {
                self.changes.remove(as_text(&item["id"]));
                return finished_tool_use(item).map(Event::ToolFinished);
            }
            // A resumed thread repeats its last count before the turn starts, and that must not be counted again.
            ("thread/tokenUsage/updated", _) if !self.turn.is_null() => {
                return Some(Event::Usage(usage(&params["tokenUsage"])));
            }
            // Sub-agents have threads of their own, whose other notifications are ignored.
            _ if params["threadId"] != self.thread => {}
            ("turn/started", _) => self.turn = params["turn"]["id"].clone(),
            ("item/started", "agentMessage") => return Some(Event::Paragraph),
            ("item/agentMessage/delta", _) => {
                self.has_streamed = true;
                return Some(Event::Text(delta()));
            }
            ("item/completed", _) if !std::mem::take(&mut self.has_streamed) => {
                return Some(Event::Text(as_text(&item["text"]).to_owned()));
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

    fn read_request(&self, method: &str, line: &Value) -> Event {
        let params = &line["params"];
        let id = as_text(&params["itemId"]).to_owned();
        let steps = match method {
            "item/commandExecution/requestApproval" => [command_step(params)].into(),
            "item/fileChange/requestApproval" => self.changes.get(&id).map(patch_steps).unwrap_or_default(),
            _ => VecDeque::new(),
        };
        if steps.is_empty() {
            return Event::Send(json!({"id": line["id"], "error": {"code": -32601, "message": "not supported"}}));
        }
        Event::ApprovalNeeded(GuestRequest { id, request: line.clone(), steps })
    }
}

fn input(parts: &[Part]) -> Value {
    let to_json = |part: &Part| match part {
        Part::Text { text, .. } => json!({"type": "text", "text": text}),
        Part::Image { media_type, data } => json!({"type": "image", "url": format!("data:{media_type};base64,{data}")}),
    };
    parts.iter().map(to_json).collect()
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

/// Removes the `sh -c` that Codex wraps a command in, because permission rules are written for the command itself.
fn command_step(params: &Value) -> Step {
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

fn patch_steps(item: &Value) -> VecDeque<Step> {
    let mut steps = VecDeque::new();
    for change in items(&item["changes"]) {
        let kind = &change["kind"];
        let text = as_text(&change["diff"]);
        let (tool, diff) = match as_text(&kind["type"]) {
            "add" => (tools::WRITE, unified_diff("", text)),
            "delete" => (tools::EDIT, unified_diff(text, "")),
            _ => (tools::EDIT, text.to_owned()),
        };
        steps.push_back(Step { tool, arguments: json!({"path": change["path"]}), diff: Some(diff) });
        if let Some(path) = kind["move_path"].as_str() {
            steps.push_back(Step::new(tools::WRITE, json!({"path": path})));
        }
    }

    // All the files change when the last step runs. The checkpoint of a file's own call would cover only that file, so
    // the last step is one that stands for the whole patch.
    if steps.len() > 1 {
        let paths: Value = steps.iter().map(|step| step.arguments["path"].clone()).collect();
        steps.push_back(tools::other("apply_patch", &paths));
    }
    steps
}

fn finished_tool_use(item: &Value) -> Option<FinishedToolUse> {
    let status = item["status"].as_str().unwrap_or("completed");
    let (step, text) = match as_text(&item["type"]) {
        "commandExecution" => {
            let code = item["exitCode"].as_i64().filter(|&code| code != 0).map(|code| format!("[exit code {code}]"));
            (command_step(item), format!("{}{}", as_text(&item["aggregatedOutput"]), code.unwrap_or_default()))
        }
        "fileChange" => (patch_steps(item).pop_back()?, String::new()),
        "imageView" => (Step::new(tools::READ, json!({"path": item["path"]})), String::new()),
        "webSearch" => (tools::other("web_search", &item["query"]), String::new()),
        "mcpToolCall" => {
            let name = format!("{}__{}", as_text(&item["server"]), as_text(&item["tool"]));
            let texts = items(&item["result"]["content"]).map(|part| as_text(&part["text"]));
            (tools::other(&name, &item["arguments"]), texts.chain([as_text(&item["error"]["message"])]).collect())
        }
        _ => return None,
    };
    let text = if text.is_empty() { format!("({status})") } else { text };
    let result = if status == "completed" { Ok(text) } else { Err(text) };
    Some(FinishedToolUse { id: as_text(&item["id"]).to_owned(), step, result })
}
