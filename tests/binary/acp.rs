//! `kongming acp`, with an editor that speaks raw JSON lines.

use std::io::Write;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::mcp::SCRIPT;
use crate::support::*;
use crate::*;

/// What the agent writes goes to a file, so that no read can block.
const HEARD: &str = "../acp.jsonl";

pub struct Editor<'a> {
    rig: &'a Rig,
    child: Child,
    requests: u64,
    questions: usize,
}

impl<'a> Editor<'a> {
    pub fn start(rig: &'a Rig) -> Self {
        let heard = std::fs::File::create(rig.work.join(HEARD)).unwrap();
        let child = rig.command(&["acp"]).stdin(Stdio::piped()).stdout(heard).stderr(Stdio::inherit()).spawn().unwrap();
        let mut editor = Self { rig, child, requests: 0, questions: 0 };
        let hello = editor.ask("initialize", json!({"protocolVersion": 1, "clientCapabilities": {}}));
        assert_eq!(hello["result"]["agentCapabilities"]["loadSession"], true);
        editor
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        writeln!(self.child.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    fn request(&mut self, method: &str, params: Value) -> u64 {
        self.requests += 1;
        let id = self.requests;
        self.send(json!({"id": id, "method": method, "params": params}));
        id
    }

    pub fn heard(&self) -> Vec<Value> {
        let text = self.rig.read(HEARD);
        let lines = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        lines.map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn answer(&self, id: u64) -> Value {
        let is_it = |message: &Value| message["id"] == id && message["method"].is_null();
        wait_for("an answer", || self.heard().into_iter().find(is_it))
    }

    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        let id = self.request(method, params);
        self.answer(id)
    }

    /// Returns the id of a new session.
    pub fn open(&mut self, servers: Value) -> Value {
        let params = json!({"cwd": self.rig.work, "mcpServers": servers});
        self.ask("session/new", params)["result"]["sessionId"].clone()
    }

    pub fn prompt(&mut self, session: &Value, text: &str) -> u64 {
        self.request("session/prompt", json!({"sessionId": session, "prompt": [{"type": "text", "text": text}]}))
    }

    fn turn(&mut self, session: &Value, text: &str) -> Value {
        let id = self.prompt(session, text);
        self.answer(id)
    }

    /// Ends the agent with no chance to tidy up.
    pub fn kill(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }

    /// Answers the next request for permission, and returns the call that it was about.
    pub fn choose(&mut self, kind: &str) -> Value {
        let is_question = |message: &Value| message["method"] == "session/request_permission";
        let question = wait_for("a question", || self.heard().into_iter().filter(is_question).nth(self.questions));
        self.questions += 1;
        let option = question["params"]["options"].as_array().unwrap().iter().find(|option| option["kind"] == kind);
        let outcome = json!({"outcome": "selected", "optionId": option.unwrap()["optionId"]});
        self.send(json!({"id": question["id"], "result": {"outcome": outcome}}));
        question["params"]["toolCall"].clone()
    }

    fn updates(&self, kind: &str) -> Vec<Value> {
        let updates = self.heard().into_iter().map(|message| message["params"]["update"].clone());
        updates.filter(|update| update["sessionUpdate"] == kind).collect()
    }

    fn chunks(&self, kind: &str) -> Vec<String> {
        self.updates(kind).iter().map(|update| update["content"]["text"].as_str().unwrap().to_owned()).collect()
    }

    fn see(&self, words: &str) {
        wait_for(words, || self.rig.read(HEARD).contains(words).then_some(()));
    }

    fn cancel(&mut self, session: &Value) {
        self.send(json!({"method": "session/cancel", "params": {"sessionId": session}}));
    }

    /// Closes stdin, and returns the exit code.
    fn leave(mut self) -> Option<i32> {
        drop(self.child.stdin.take());
        wait_for("its end", || self.child.try_wait().unwrap()).code()
    }
}

impl Drop for Editor<'_> {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
fn a_session_streams_and_loads_again_in_another_process() {
    let rig = Rig::new();
    rig.model.script([say("你好，编辑器").thinking("PONDER"), say("again")]);
    let mut editor = Editor::start(&rig);
    let session = editor.open(json!([]));
    assert_eq!(editor.turn(&session, "one")["result"]["stopReason"], "end_turn");
    assert_eq!(editor.chunks("agent_message_chunk").concat(), "你好，编辑器");
    assert_has!(editor.chunks("agent_thought_chunk").concat(), "PONDER");
    assert_eq!(editor.leave(), Some(0));

    let mut editor = Editor::start(&rig);
    let load = |id: &Value| json!({"sessionId": id, "cwd": rig.work, "mcpServers": []});
    assert!(editor.ask("session/load", load(&json!("unknown")))["error"].is_object());
    assert!(editor.ask("session/load", load(&session))["result"].is_object());
    assert_eq!(editor.chunks("user_message_chunk"), ["one"]);
    assert_eq!(editor.chunks("agent_message_chunk"), ["你好，编辑器"]);
    editor.turn(&session, "two");
    assert_eq!(rig.model.last().asked(), ["one", "two"]);
}

#[test]
fn an_edit_is_shown_as_a_diff_and_made_only_if_allowed() {
    let rig = Rig::new();
    let file = rig.put("a.txt", "old\n");
    let edit = |new: &str| call("edit_file", json!({"path": "a.txt", "old_text": "old", "new_text": new}));
    rig.model.script([call("read_file", json!({"path": "a.txt"})), edit("bad"), edit("new"), say("done")]);
    let mut editor = Editor::start(&rig);
    let session = editor.open(json!([]));
    let prompt = editor.prompt(&session, "go");
    editor.choose("reject_once");
    let diff = json!([{"type": "diff", "path": file, "oldText": "old\n", "newText": "new\n"}]);
    assert_eq!(editor.choose("allow_once")["content"], diff);
    assert_eq!(editor.answer(prompt)["result"]["stopReason"], "end_turn");
    assert_has!(rig.model.last().results()[1], "the user said no");
    let last = editor.updates("tool_call_update").pop().unwrap();
    assert_eq!((&last["status"], &last["content"]), (&json!("completed"), &diff));
    assert_eq!(rig.read("a.txt"), "new\n");
}

#[test]
fn a_session_goes_on_after_a_cancel_or_a_failure_and_ends_with_stdin() {
    let rig = Rig::new();
    rig.model.script([stall("FIRST-STALL"), fail(400, json!({"error": "NO-LUCK"})), say("fine"), stall("LAST-STALL")]);
    let mut editor = Editor::start(&rig);
    let session = editor.open(json!([]));
    let prompt = editor.prompt(&session, "one");
    editor.see("FIRST-STALL");
    editor.cancel(&session);
    assert_eq!(editor.answer(prompt)["result"]["stopReason"], "cancelled");
    assert_has!(editor.turn(&session, "two")["error"].to_string(), "NO-LUCK");
    assert_eq!(editor.turn(&session, "three")["result"]["stopReason"], "end_turn");
    editor.prompt(&session, "four");
    editor.see("LAST-STALL");
    assert_eq!(editor.leave(), Some(0));
}

#[test]
fn an_editors_mcp_server_reports_progress_and_hears_of_a_cancel() {
    let rig = Rig::new();
    rig.model.script([call("mcp__s__slow", json!({}))]);
    let mut editor = Editor::start(&rig);
    let session = editor.open(json!([{"name": "s", "command": "python3", "args": [SCRIPT, "slow"], "env": []}]));
    let prompt = editor.prompt(&session, "go");
    editor.choose("allow_once");
    editor.see("1/2 HALFWAY");
    editor.cancel(&session);
    assert_eq!(editor.answer(prompt)["result"]["stopReason"], "cancelled");
    wait_for("the server to hear", || rig.read("served").contains("notifications/cancelled").then_some(()));
}

#[test]
fn a_large_picture_is_scaled_and_a_large_file_is_offered_by_path() {
    use base64::Engine;
    let (rig, base64) = (Rig::new(), base64::engine::general_purpose::STANDARD);
    rig.catalog(json!({"context_window_tokens": 16_000}));
    rig.model.script([say("seen")]);
    let mut editor = Editor::start(&rig);
    let picture =
        json!({"type": "image", "mimeType": "image/png", "data": base64.encode(crate::documents::made::png(9000, 18))});
    let file =
        json!({"type": "resource", "resource": {"uri": "file:///notes.txt", "text": "some words\n".repeat(9000)}});
    let prompt = json!({"sessionId": editor.open(json!([])), "prompt": [picture, file]});
    editor.ask("session/prompt", prompt);
    let parts = rig.model.last().items()[1]["content"].clone();
    let sent = base64.decode(parts[1]["image_url"]["url"].as_str().unwrap().split_once(',').unwrap().1).unwrap();
    assert_eq!(image::load_from_memory(&sent).unwrap().width(), 2000);
    assert_has!(parts[2]["text"].as_str().unwrap(), "/notes.txt", "too large to attach whole");
}
