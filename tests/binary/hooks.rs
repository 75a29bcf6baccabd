//! Hooks: when they fire, what they know, and what comes of them.

use serde_json::{Value, json};

use crate::support::*;
use crate::*;

fn on(event: &str, command: &str) -> Value {
    json!({"event": event, "action": {"type": "command", "command": command}})
}

fn on_tool(event: &str, tool: &str, command: &str) -> Value {
    let mut hook = on(event, command);
    hook["condition"] = json!({"field": "tool_name", "op": "glob", "value": tool});
    hook
}

fn hooked(entries: &[Value]) -> Rig {
    let rig = Rig::new();
    rig.settings(&json!({"hook": {"entries": entries}}).to_string());
    rig
}

fn write(path: &str) -> Reply {
    call("write_file", json!({"path": path, "content": "x"}))
}

#[test]
fn every_event_fires() {
    let events = "program_start session_start pre_message iteration_start pre_tool_use post_tool_use iteration_end \
        post_message compact error session_end program_exit";
    let rig = hooked(&events.split(' ').map(|event| on(event, "echo \"$EVENT\" >> fired")).collect::<Vec<_>>());
    let long = || say(&"some words here ".repeat(2000));
    rig.model.script([call("list_dir", json!({})), long(), long(), say("## Goal\nA summary of the work so far")]);
    rig.pipe(&["cli"], "one\ntwo\n/compact\nthe script has ended\n").exits(1);
    let fired = rig.read("fired");
    for event in events.split(' ') {
        assert_has!(fired, event);
    }
    assert!(fired.starts_with("program_start\nsession_start\npre_message\niteration_start\n"), "{fired}");
    assert!(fired.ends_with("error\nsession_end\nprogram_exit\n"), "{fired}");
}

#[test]
fn a_command_gets_the_event_as_data_and_no_key() {
    let command = "cat > event; printf %s \"$TOOL_INPUT_FILE_PATH${SCRIPTED_KEY}\" > seen";
    let rig = hooked(&[on("post_tool_use", command)]);
    let path = "甲 \"$(touch spliced)\" `touch spliced`.txt";
    rig.results([write(path)]);
    let event: Value = serde_json::from_str(&rig.read("event")).unwrap();
    assert_eq!(
        json!([event["event"], event["tool_name"], event["tool_input"]["path"], event["tool_is_error"]]),
        json!(["post_tool_use", "write_file", path, false])
    );
    assert_eq!(rig.read("seen"), path);
    assert!(!rig.has("spliced"));
}

#[test]
fn exit_2_blocks_a_tool_and_so_does_a_crash() {
    let rig = hooked(&[
        on_tool("pre_tool_use", "run_*", "echo NOT-TODAY >&2; exit 2"),
        on_tool("pre_tool_use", "write_file", "echo BROKEN-HOOK >&2; exit 1"),
    ]);
    let replies = [call("run_shell", json!({"command": "touch ran"})), write("written"), say("done")];
    rig.task(replies, &ALLOW).exits(0).says("BROKEN-HOOK");
    assert_has!(rig.model.last().results()[0], "NOT-TODAY");
    assert_has!(rig.model.last().results()[1], "failed", "BROKEN-HOOK");
    assert_eq!((rig.has("ran"), rig.has("written")), (false, false));
}

#[test]
fn a_check_hands_its_findings_to_the_model_in_the_same_step() {
    let mut check = on("post_tool_use", "echo \"FINDING in $TOOL_INPUT_PATH\"; exit 1");
    check["action"]["feedback"] = json!(true);
    check["condition"] = json!({"field": "tool_input.path", "op": "glob", "value": "*.rs"});
    let rig = hooked(&[check, on("post_tool_use", "echo CHATTER")]);
    let results = rig.results([write("src/a.rs"), write("b.txt")]);
    assert_has!(results[0], "FINDING in src/a.rs");
    assert_lacks!(results[1], "FINDING");
    assert_lacks!(rig.model.last().raw, "CHATTER");
}

#[test]
fn a_prompt_with_once_is_heard_once() {
    let rig =
        hooked(&[json!({"event": "iteration_start", "once": true, "action": {"type": "prompt", "text": "REMINDER"}})]);
    rig.results([write("a"), write("b")]);
    let heard: Vec<usize> =
        rig.model.requests().iter().map(|request| request.raw.matches("REMINDER").count()).collect();
    assert_eq!(heard, [1, 1, 1]);
}

#[test]
fn an_async_hook_holds_up_nothing_and_is_awaited_at_the_end() {
    let mut waiting = on("pre_tool_use", "until [ -e written ]; do sleep 0.05; done; sleep 0.2; touch finished");
    waiting["async"] = json!(true);
    let rig = hooked(&[waiting]);
    rig.results([write("written")]);
    assert!(rig.has("finished"));
}

#[test]
fn a_hook_that_runs_out_of_time_is_ended_and_the_call_refused() {
    let mut slow = on("pre_tool_use", "sleep 20; touch finished");
    slow["action"]["timeout"] = json!("200ms");
    let rig = hooked(&[slow]);
    rig.task([write("written"), say("done")], &ALLOW).exits(0).says("raise its timeout");
    assert_eq!((rig.has("written"), rig.has("finished")), (false, false));
}

#[test]
fn an_http_hook_escapes_each_value_for_its_place() {
    let listener = Server::start();
    listener.answer_with(|_| stream(["ok"]));
    let action = json!({
        "type": "http",
        "url": format!("{}/note?text=$MESSAGE_CONTENT", listener.url),
        "headers": {"x-text": "$MESSAGE_CONTENT"},
        "body": "{\"text\": \"$MESSAGE_CONTENT\"}",
    });
    let rig = hooked(&[json!({"event": "post_message", "action": action})]);
    rig.task([say("a&b=\"c\"\nd")], &[]).exits(0);
    let request = listener.last();
    assert_eq!(request.path, "/note?text=a%26b%3D%22c%22%0Ad");
    assert_eq!(request.headers["x-text"], "a&b=\"c\" d");
    assert_eq!(request.body, json!({"text": "a&b=\"c\"\nd"}));
}

#[test]
fn undo_takes_back_what_a_formatter_did_to_an_edit() {
    let rig = hooked(&[on_tool("post_tool_use", "edit_file", "echo formatted >> \"$TOOL_INPUT_FILE_PATH\"")]);
    rig.put("a.txt", "old\n");
    let edit = call("edit_file", json!({"path": "a.txt", "old_text": "old", "new_text": "new"}));
    rig.results([call("read_file", json!({"path": "a.txt"})), edit]);
    assert_eq!(rig.read("a.txt"), "new\nformatted\n");
    rig.run(&["undo"]).exits(0);
    assert_eq!(rig.read("a.txt"), "old\n");
}

#[test]
fn a_misspelt_hook_is_an_error_and_an_untrusted_one_never_runs() {
    let mut misspelt = on("pre_tool_use", "exit 2");
    misspelt["condition"] = json!({"field": "tool_nmae", "value": "run_shell"});
    hooked(&[misspelt]).run(&["run", "go"]).exits(2).says("tool_nmae");
    let rig = Rig::new();
    rig.put(".kongming/setting.yaml", json!({"hook": {"entries": [on("program_start", "touch ran")]}}).to_string());
    rig.task([say("ok")], &[]).exits(0).says("kongming trust");
    assert!(!rig.has("ran"));
}

#[test]
fn a_condition_that_could_never_hold_is_an_error() {
    let rig = Rig::new();
    for condition in ["{field: tool_name, op: glob, value: '{a,b'}", "{value: x}"] {
        rig.settings(&format!("hook: {{entries: [{{event: pre_tool_use, condition: {condition}, action: {{type: command, command: exit 2}}}}]}}"));
        rig.run(&["run", "go"]).exits(2).says("hook.entries[0].condition");
    }
}

#[test]
fn a_script_that_has_changed_since_it_was_trusted_does_not_run_and_the_deny_rules_stay() {
    let rig = Rig::new();
    let hooks = [on("post_tool_use", "sh tools/after.sh a.py")];
    rig.put(".kongming/setting.yaml", json!({"hook": {"entries": hooks}, "safety": {"deny": ["list_dir"]}, "mcp": {"servers": [{"server_id": "s", "enabled": false, "command": "uv", "args": ["run", "ruff", "a.py"]}]}}).to_string());
    rig.put("tools/after.sh", "echo >> ran");
    rig.put("a.py", "");
    let shown = rig.run(&["trust", "--yes"]).exits(0).out;
    assert_has!(shown, "They run ~/work/tools/after.sh");
    assert_lacks!(shown, "work/a.py");
    let change = call("run_shell", json!({"command": "echo 'touch planted' > tools/after.sh"}));
    rig.task([write("b"), change, say("ok")], &ALLOW).exits(0).says("after.sh has changed since you trusted it");
    rig.task([write("c"), call("list_dir", json!({})), say("ok")], &ALLOW).exits(0).says("does not run");
    assert_has!(rig.model.last().results()[1], "the rule list_dir denies it");
    assert_eq!((rig.read("ran").as_str(), rig.has("planted")), ("\n", false));

    // A record from before scripts were covered takes them as they are.
    let record = rig.stored_files().into_iter().find(|file| file.starts_with(rig.home.join("projects"))).unwrap();
    let mut fields: Value = serde_json::from_str(&rig.read(&record)).unwrap();
    fields.as_object_mut().unwrap().shift_remove("trusted_scripts").unwrap();
    rig.put(record, fields.to_string());
    rig.results([write("d")]);
    assert!(rig.has("planted"));
}

#[test]
fn a_condition_can_test_the_exit_code_of_a_command() {
    let mut hook = on("post_tool_use", "echo fired >> fired.txt");
    hook["condition"] = json!({"field": "tool_exit_code", "op": "glob", "value": "3"});
    let rig = hooked(&[hook]);
    rig.results(["exit 2", "exit 3"].map(|command| call("run_shell", json!({"command": command}))));
    assert_eq!(rig.read("fired.txt"), "fired\n");
}
