//! Turns a run's events into an editor's updates and questions.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use agent_client_protocol::v1::schema::{RequestPermissionRequest, SessionNotification};
use serde_json::{Value, json};

use super::{Editor, typed};
use crate::kernel::{
    Block, Command, Control, Event, EventKind, EventSink, Message, Origin, Part, Question, Reply, Scope, Stage,
    StepState,
};
use crate::system::text::headline;

pub struct Updates {
    pub session_id: OnceLock<String>,
    editor: Editor,
    control: Control,
    cwd: PathBuf,
    is_running: AtomicBool,
    open_call: std::sync::Mutex<String>,
    /// The file of the call that is under way, if it changes one. Those run one at a time.
    edited: std::sync::Mutex<PathBuf>,
}

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn kind(tool: &str) -> &'static str {
    match tool {
        "read_file" | "list_dir" | "skill" | "recall" => "read",
        "write_file" | "edit_file" => "edit",
        "glob" | "grep" | "find_tools" => "search",
        "run_shell" | "shell_job" => "execute",
        "web_fetch" | "web_search" => "fetch",
        _ => "other",
    }
}

fn ending(id: &str, is_error: bool, content: Value) -> Value {
    json!({"toolCallId": id, "status": if is_error { "failed" } else { "completed" }, "content": content})
}

fn plain(output: &str) -> Value {
    json!([{"type": "content", "content": text(&format!("````\n{output}\n````"))}])
}

impl Updates {
    pub fn new(editor: Editor, control: Control, cwd: PathBuf) -> Self {
        Self {
            session_id: OnceLock::new(),
            editor,
            control,
            cwd,
            is_running: AtomicBool::new(false),
            open_call: Default::default(),
            edited: Default::default(),
        }
    }

    pub fn is_running(&self) -> bool {
        self.is_running.load(Ordering::Relaxed)
    }

    /// If the editor has gone, the server is about to end anyway.
    pub fn send(&self, kind: &str, mut update: Value) {
        update["sessionUpdate"] = kind.into();
        let notification = typed::<SessionNotification>(json!({"sessionId": self.session_id.get(), "update": update}));
        let _ = notification.and_then(|notification| self.editor.send_notification(notification));
    }

    pub fn say(&self, kind: &str, words: &str) {
        self.send(kind, json!({"content": text(words)}));
    }

    pub fn warn(&self, warning: &str) {
        self.say("agent_thought_chunk", &format!("\n\nkongming: {warning}\n\n"));
    }

    pub fn replay(&self, messages: &[Arc<Message>]) {
        for message in messages {
            match &**message {
                Message::User { origin: Origin::Person, parts } => self.say("user_message_chunk", Part::typed(parts)),
                Message::User { .. } => {}
                Message::Tool(result) => {
                    self.send("tool_call_update", ending(&result.call_id, result.is_error, plain(&result.text)))
                }
                Message::Assistant { blocks } => {
                    Some(Block::spoken(blocks))
                        .iter()
                        .filter(|said| !said.is_empty())
                        .for_each(|said| self.say("agent_message_chunk", said));
                    for call in Block::calls(blocks) {
                        self.start(
                            &call.id,
                            &call.name,
                            &call.arguments,
                            &serde_json::from_str(&call.arguments).unwrap_or_default(),
                        );
                    }
                }
            }
        }
    }

    fn start(&self, id: &str, tool: &str, summary: &str, arguments: &Value) {
        let file = arguments["path"].as_str().map(|path| self.cwd.join(path));
        let locations: Value = file.iter().map(|path| json!({"path": path.to_string_lossy()})).collect();
        if let (Some(file), "edit", Ok(mut edited)) = (file, kind(tool), self.edited.lock()) {
            *edited = file;
        }
        let _ = self.open_call.lock().map(|mut open| id.clone_into(&mut open));
        let title = format!("{tool} {}", headline(summary, 200));
        self.send("tool_call", json!({"toolCallId": id, "title": title, "kind": kind(tool), "status": "pending", "locations": locations, "rawInput": arguments}));
    }

    /// An editor takes the old text and the new, so each hunk is a diff of its own.
    fn diffs(&self, diff: &str) -> Value {
        let path = self.edited.lock().map(|path| path.display().to_string()).unwrap_or_default();
        let lines: Vec<&str> = diff.split_inclusive('\n').collect();
        let hunks = lines.split(|line| line.starts_with("@@")).skip(1).map(|hunk| {
            let side = |mark: char| hunk.iter().filter_map(|line| line.strip_prefix([' ', mark])).collect::<String>();
            json!({"type": "diff", "path": path, "oldText": Some(side('-')).filter(|old| !old.is_empty()), "newText": side('+')})
        });
        hunks.collect()
    }

    fn ask(&self, id: u64, question: &Question) {
        let (call, options): (Value, Vec<(String, &str, Reply)>) = match question {
            Question::Approval { call_id, tool, summary, diff, reason, rules, .. } => {
                if let (Some(_), Ok(mut edited)) = (diff, self.edited.lock()) {
                    *edited = self.cwd.join(summary);
                }
                let always = format!("Allow {} in this session", rules.join(" and "));
                let always = (!rules.is_empty()).then_some((always, "allow_always", Reply::Always(Scope::Thread)));
                let all = "Run all commands in the sandbox in this session".to_owned();
                let all =
                    question.offers_all_commands().then_some((all, "allow_always", Reply::AllCommands(Scope::Thread)));
                let content =
                    diff.as_ref().map_or_else(|| plain(&format!("{summary}\n({reason})")), |diff| self.diffs(diff));
                (
                    json!({"toolCallId": call_id, "title": format!("{tool} {}", headline(summary, 200)), "content": content}),
                    [("Allow".to_owned(), "allow_once", Reply::Yes)].into_iter().chain(always).chain(all).collect(),
                )
            }
            Question::Choice { prompt, options } => (
                json!({"toolCallId": format!("question-{id}"), "title": prompt}),
                options.iter().map(|option| (option.clone(), "allow_once", Reply::Text(option.clone()))).collect(),
            ),
        };
        let options: Vec<_> =
            options.into_iter().chain([("No".to_owned(), "reject_once", Reply::No { note: None })]).collect();
        let listed = options
            .iter()
            .enumerate()
            .map(|(number, (name, kind, _))| json!({"optionId": number.to_string(), "name": name, "kind": kind}));
        let request =
            json!({"sessionId": self.session_id.get(), "toolCall": call, "options": listed.collect::<Value>()});
        let (sent, control) = (
            typed::<RequestPermissionRequest>(request).map(|request| self.editor.send_request(request)),
            self.control.clone(),
        );
        tokio::spawn(async move {
            let outcome = async { sent.ok()?.block_task().await.ok() }.await.map(|answer| json!(answer.outcome));
            let chosen =
                outcome.and_then(|outcome| options.into_iter().nth(outcome["optionId"].as_str()?.parse().ok()?));
            control.send(Command::Answer { id, reply: chosen.map_or(Reply::No { note: None }, |(_, _, reply)| reply) });
        });
    }
}

impl EventSink for Updates {
    fn emit(&self, event: &Event) {
        match &event.kind {
            EventKind::RunStart { .. } => self.is_running.store(true, Ordering::Relaxed),
            EventKind::RunEnd(_) => self.is_running.store(false, Ordering::Relaxed),
            EventKind::ContentDelta { text } => self.say("agent_message_chunk", text),
            EventKind::ContentReset {} => self.say("agent_message_chunk", "\n\n*(That answer broke off.)*\n\n"),
            EventKind::ReasoningDelta { text } => self.say("agent_thought_chunk", text),
            EventKind::Warning { text } => self.warn(text),
            EventKind::Retry { reason, .. } => self.warn(&format!("{reason} Retrying.")),
            EventKind::Question { id, question } => self.ask(*id, question),
            EventKind::ToolStart { call_id, tool, summary, arguments } => self.start(call_id, tool, summary, arguments),
            EventKind::Child(child) => {
                let status = match child.state {
                    Stage::Waiting => "pending",
                    Stage::Running => "in_progress",
                    Stage::Done => "completed",
                    Stage::Failed | Stage::Cancelled => "failed",
                };
                let title = crate::agent::tree(std::slice::from_ref(child)).concat();
                let kind = if child.state == Stage::Waiting { "tool_call" } else { "tool_call_update" };
                self.send(kind, json!({"toolCallId": child.session_id, "title": title, "status": status}));
            }
            // A child's decisions are about calls that the editor has not seen.
            EventKind::Decision { call_id, allowed: true, .. }
                if self.open_call.lock().is_ok_and(|open| *open == *call_id) =>
            {
                self.send("tool_call_update", json!({"toolCallId": call_id, "status": "in_progress"}))
            }
            EventKind::ToolProgress { call_id, text } => {
                self.send("tool_call_update", json!({"toolCallId": call_id, "content": plain(text)}))
            }
            EventKind::ToolEnd { call_id, text, is_error, diff, .. } => {
                let content = diff.as_ref().map_or_else(|| plain(text), |diff| self.diffs(diff));
                self.send("tool_call_update", ending(call_id, *is_error, content));
            }
            EventKind::CheckEnd { command, text, .. } => {
                self.say("agent_message_chunk", &format!("\n````\n$ {command}\n{text}\n````\n"))
            }
            EventKind::Plan { steps } => {
                let entries = steps.iter().map(|step| {
                    let status = match step.state {
                        StepState::Pending => "pending",
                        StepState::Active => "in_progress",
                        StepState::Done => "completed",
                    };
                    json!({"content": step.text, "priority": "medium", "status": status})
                });
                self.send("plan", json!({"entries": entries.collect::<Value>()}));
            }
            _ => {}
        }
    }
}
