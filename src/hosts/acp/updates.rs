//! Turns a conversation's events into an editor's updates and questions.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use agent_client_protocol::v1::schema::{RequestPermissionRequest, SessionNotification};
use serde_json::{Value, json};

use super::protocol::{Editor, typed};
use crate::agent::children::tree;
use crate::agent::proof::receipt_text;
use crate::config::{ApprovalMode, Words};
use crate::conversation::{Conversation, Event, Listener, Output};
use crate::kernel::{CheckPurpose, EventKind, Question, Reply, Scope, Stage, Status, StepState, ToolKind};
use crate::system::text::headline;

pub struct Updates {
    editor: Editor,
    cwd: PathBuf,
    session_id: OnceLock<String>,
    editor_state: Mutex<EditorState>,
}

/// What the editor has been told.
#[derive(Default)]
struct EditorState {
    mode: Option<ApprovalMode>,
    /// The calls that have not ended, each with its file if it has one.
    open_calls: HashMap<String, Option<String>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Delivery {
    Live,
    Replayed,
}

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn finished_call(id: &str, is_error: bool, content: Value) -> Value {
    json!({"toolCallId": id, "status": if is_error { "failed" } else { "completed" }, "content": content})
}

fn code_block(output: &str) -> Value {
    json!([{"type": "content", "content": text(&format!("````\n{output}\n````"))}])
}

impl Updates {
    pub fn new(editor: Editor, cwd: PathBuf) -> Self {
        Self { editor, cwd, session_id: OnceLock::new(), editor_state: Mutex::default() }
    }

    fn editor_state(&self) -> MutexGuard<'_, EditorState> {
        self.editor_state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Records the mode that the editor shows. Returns whether it showed a different one before.
    pub fn record_mode(&self, mode: ApprovalMode) -> bool {
        self.editor_state().mode.replace(mode).is_some_and(|earlier| earlier != mode)
    }

    /// Errors are ignored, because if the editor has gone, the server is about to end anyway.
    pub fn send(&self, kind: &str, mut update: Value) {
        update["sessionUpdate"] = kind.into();
        let notification = typed::<SessionNotification>(json!({"sessionId": self.session_id.get(), "update": update}));
        let _ = notification.and_then(|notification| self.editor.send_notification(notification));
    }

    pub fn send_text(&self, kind: &str, content: &str) {
        self.send(kind, json!({"content": text(content)}));
    }

    pub fn warn(&self, warning: &str) {
        self.send_text("agent_thought_chunk", &format!("\n\nkongming: {warning}\n\n"));
    }

    /// Sends how full the window is, and the mode if a command has changed it.
    fn send_state(&self, conversation: &Conversation) {
        let Some(agent) = conversation.agent_state() else { return };
        self.send("usage_update", json!({"used": agent.context.tokens, "size": agent.window}));
        if self.record_mode(agent.approval.get()) {
            self.send("current_mode_update", json!({"currentModeId": agent.approval.get()}));
        }
    }

    fn show(&self, conversation: &Conversation, event: Event, delivery: Delivery) {
        match event {
            Event::Replay(events) => {
                for event in events {
                    self.show(conversation, event, Delivery::Replayed);
                }
            }
            Event::Run(event) => self.show_run_event(conversation, &event.kind, delivery),
            // The editor itself shows a line that it has just sent, so only replayed lines are sent to it.
            Event::Command(line) if delivery == Delivery::Replayed => self.send_text("user_message_chunk", &line),
            Event::Output(Output::Markdown(text)) => self.send_text("agent_message_chunk", &format!("{text}\n")),
            Event::Output(output) => {
                if let Some(text) = &output.plain() {
                    self.send_verbatim(text);
                }
            }
            Event::Returned { text, notice: Some(notice) } => self.send_verbatim(&format!("{text}\n{notice}")),
            Event::Error { text, .. } => self.warn(&text),
            Event::Finished { .. } => self.send_state(conversation),
            _ => {}
        }
    }

    fn send_verbatim(&self, text: &str) {
        self.send_text("agent_message_chunk", &format!("```\n{text}\n```\n"));
    }

    fn ask(&self, conversation: &Conversation, id: u64, question: &Question) {
        let (call, mut options): (Value, Vec<(String, &str, Reply)>) = match question {
            Question::Approval { call_id, tool, summary, diff, reason, rules, child, .. } => {
                // A sub-agent's call was never announced, but the summary of an edit is its path.
                let path = self
                    .editor_state()
                    .open_calls
                    .get(call_id)
                    .cloned()
                    .flatten()
                    .unwrap_or_else(|| self.cwd.join(summary).display().to_string());
                let asker = child.as_ref().map(|child| format!("{child}: ")).unwrap_or_default();
                let mut options = vec![("Allow".to_owned(), "allow_once", Reply::Yes)];
                if !rules.is_empty() {
                    let label = format!("Allow {} in this session", rules.join(" and "));
                    options.push((label, "allow_always", Reply::Always(Scope::Thread)));
                }
                if question.offers_all_commands() {
                    let label = "Run all commands in the sandbox in this session".to_owned();
                    options.push((label, "allow_always", Reply::AllCommands(Scope::Thread)));
                }
                let content = match diff {
                    Some(diff) => diffs(&path, diff),
                    None => code_block(&format!("{summary}\n({asker}{reason})")),
                };
                let title = format!("{tool} {}", headline(summary, 200));
                (json!({"toolCallId": call_id, "title": title, "content": content}), options)
            }
            Question::Choice { prompt, options } => (
                json!({"toolCallId": format!("question-{id}"), "title": prompt}),
                options.iter().map(|option| (option.clone(), "allow_once", Reply::Text(option.clone()))).collect(),
            ),
        };
        options.push(("No".to_owned(), "reject_once", Reply::No { note: None }));
        let listed = options
            .iter()
            .enumerate()
            .map(|(number, (name, kind, _))| json!({"optionId": number.to_string(), "name": name, "kind": kind}));
        let request =
            json!({"sessionId": self.session_id.get(), "toolCall": call, "options": listed.collect::<Value>()});
        let sent = typed::<RequestPermissionRequest>(request).map(|request| self.editor.send_request(request));
        let conversation = conversation.clone();
        tokio::spawn(async move {
            let outcome = async { sent.ok()?.block_task().await.ok() }.await.map(|answer| json!(answer.outcome));
            let chosen =
                outcome.and_then(|outcome| options.into_iter().nth(outcome["optionId"].as_str()?.parse().ok()?));
            conversation.answer(id, chosen.map_or(Reply::No { note: None }, |(_, _, reply)| reply));
        });
    }

    fn show_run_event(&self, conversation: &Conversation, event: &EventKind, delivery: Delivery) {
        match event {
            EventKind::UserMessage { text } if delivery == Delivery::Replayed => {
                self.send_text("user_message_chunk", text)
            }
            // A prompt that has just failed is answered with its error.
            EventKind::RunEnd(outcome) if delivery == Delivery::Replayed || outcome.status == Status::Limit => {
                if let Some(error) = &outcome.error {
                    self.warn(error);
                }
            }
            EventKind::ContentDelta { text } => self.send_text("agent_message_chunk", text),
            EventKind::ContentReset {} => self.send_text("agent_message_chunk", "\n\n*(That answer broke off.)*\n\n"),
            EventKind::ReasoningDelta { text } => self.send_text("agent_thought_chunk", text),
            EventKind::Warning { text } => self.warn(text),
            EventKind::Retry { reason, .. } => self.warn(&format!("{reason} Retrying.")),
            EventKind::Question { id, question } => self.ask(conversation, *id, question),
            EventKind::ToolStart { call_id, tool, summary, arguments, kind, path } => {
                self.editor_state().open_calls.insert(call_id.clone(), path.clone());
                let call = json!({
                    "toolCallId": call_id,
                    "title": format!("{tool} {}", headline(summary, 200)),
                    "kind": if *kind == ToolKind::Ask { ToolKind::Other } else { *kind },
                    "status": "pending",
                    "locations": path.iter().map(|path| json!({"path": path})).collect::<Value>(),
                    "rawInput": arguments,
                });
                self.send("tool_call", call);
            }
            EventKind::Child(child) => {
                let status = match child.state {
                    Stage::Waiting => "pending",
                    Stage::Running => "in_progress",
                    Stage::Done => "completed",
                    Stage::Failed | Stage::Cancelled => "failed",
                };
                let title = tree(std::slice::from_ref(child), Words::default()).concat();
                let kind = if child.state == Stage::Waiting { "tool_call" } else { "tool_call_update" };
                self.send(kind, json!({"toolCallId": child.session_id, "title": title, "status": status}));
            }
            // A child's decisions are about calls that the editor has not seen.
            EventKind::Decision { call_id, allowed: true, .. }
                if self.editor_state().open_calls.contains_key(call_id) =>
            {
                self.send("tool_call_update", json!({"toolCallId": call_id, "status": "in_progress"}))
            }
            EventKind::ToolProgress { call_id, text } => {
                self.send("tool_call_update", json!({"toolCallId": call_id, "content": code_block(text)}))
            }
            EventKind::ToolEnd { call_id, text, is_error, details, .. } => {
                self.editor_state().open_calls.remove(call_id);
                let content = match &details.diff {
                    Some(diff) => diffs(details.path.as_ref().unwrap_or(&details.summary), diff),
                    None => code_block(details.text_for_user(text)),
                };
                self.send("tool_call_update", finished_call(call_id, *is_error, content));
            }
            EventKind::Receipt(receipt) => {
                let words = conversation.agent_state().map(|agent| agent.words).unwrap_or_default();
                self.send_text("agent_message_chunk", &format!("\n\n````\n{}\n````\n", receipt_text(receipt, words)))
            }
            // An editor folds the output of a call, and that of a check is seldom read.
            EventKind::CheckEnd {
                command, purpose: CheckPurpose::Check | CheckPurpose::Copy, passed, text, ..
            } => {
                let id = crate::system::text::random_id("check");
                self.send(
                    "tool_call",
                    json!({"toolCallId": id, "title": headline(command, 200), "kind": ToolKind::Execute}),
                );
                self.send("tool_call_update", finished_call(&id, !passed, code_block(text)));
            }
            EventKind::CheckEnd { command, text, .. } => {
                self.send_text("agent_message_chunk", &format!("\n````\n$ {command}\n{text}\n````\n"))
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

impl Listener for Updates {
    fn on_event(&self, conversation: &Conversation, event: Event) {
        if self.session_id.get().is_none()
            && let Some(agent) = conversation.agent_state()
        {
            self.session_id.get_or_init(|| agent.session_id.to_string());
            self.record_mode(agent.approval.get());
        }
        self.show(conversation, event, Delivery::Live);
    }
}

/// An editor takes the old text and the new, so each hunk is a diff of its own.
fn diffs(path: &str, diff: &str) -> Value {
    let lines: Vec<&str> = diff.split_inclusive('\n').collect();
    let hunks = lines.split(|line| line.starts_with("@@")).skip(1).map(|hunk| {
        let side = |mark: char| hunk.iter().filter_map(|line| line.strip_prefix([' ', mark])).collect::<String>();
        json!({"type": "diff", "path": path, "oldText": Some(side('-')).filter(|old| !old.is_empty()), "newText": side('+')})
    });
    hunks.collect()
}
