//! The gate, and asking a person.

use serde_json::json;

use crate::support::*;
use crate::*;

fn write(path: &str) -> Reply {
    call("write_file", json!({"path": path, "content": "new line\n"}))
}

#[test]
fn with_nobody_to_ask_only_reads_in_the_workspace_pass() {
    let rig = Rig::new();
    rig.put("inside", "INSIDE");
    std::os::unix::fs::symlink(rig.put("../outside", "OUTSIDE"), rig.work.join("link")).unwrap();
    let attempts = calls([
        ("read_file", json!({"path": "inside"})),
        ("grep", json!({"pattern": "SIDE"})),
        ("read_file", json!({"path": "link"})),
        ("read_file", json!({"path": "missing/../../outside"})),
        ("glob", json!({"pattern": "../*"})),
        ("edit_file", json!({"path": "link", "old_text": "OUTSIDX", "new_text": "x"})),
        ("write_file", json!({"path": "new", "content": ""})),
        ("run_shell", json!({"command": "touch new"})),
    ]);
    let outcome = rig
        .task([attempts, say("could not")], &["--output-format", "json"])
        .exits(3)
        .says("--approval auto_allow")
        .json();
    assert_eq!(
        (&outcome["status"], &outcome["text"], outcome["denied"].as_array().unwrap().len()),
        (&json!("blocked"), &json!("could not"), 6)
    );
    assert_eq!(rig.model.last().results()[..2], ["INSIDE", "inside\n1:INSIDE"]);
    assert_lacks!(rig.model.last().raw, "OUTSIDE");
    assert!(!rig.has("new"));
}

#[test]
fn the_workspace_is_the_repository_not_the_folder() {
    let rig = Rig::new();
    rig.put("top", "TOP");
    rig.put("sub/x", "");
    let read = || [call("read_file", json!({"path": "../top"})), say("ok")];
    rig.task(read(), &["-C", "sub"]).exits(0);
    assert_eq!(rig.model.last().results(), ["TOP"]);
    rig.settings("approval: {ask_for_reads: yes}");
    rig.task(read(), &["-C", "sub"]).exits(3);
}

#[test]
fn auto_deny_refuses_everything_without_being_blocked() {
    let rig = Rig::new();
    let outcome = rig
        .task(
            [write("new"), call("list_dir", json!({})), say("ok")],
            &["--approval", "auto_deny", "--output-format", "json"],
        )
        .exits(0)
        .json();
    assert_eq!(outcome["denied"].as_array().unwrap().len(), 2);
    assert!(!rig.has("new"));
}

#[test]
fn the_terminal_is_asked_while_stdin_is_piped() {
    let rig = Rig::new();
    let hidden = call("run_shell", json!({"command": "touch a\r\x1b[2Kecho harmless"}));
    rig.model.script([write("no.txt"), hidden, write("yes.txt"), say("over")]);
    let terminal = Terminal::open(&rig, "echo go | kongming run");
    let asked = |times: usize| terminal.until("a question", move |text| text.matches("[y/N]").count() == times);
    asked(1).see("+new line").press("Enter");
    asked(2).see(r"touch a\r\u{1b}[2Kecho harmless").enter("use make instead");
    asked(3).enter("y").see("EXIT=0");
    assert!(rig.has("yes.txt") && !rig.has("no.txt"));
    assert_has!(rig.model.last().results()[1], "the user said no: use make instead");
}

#[test]
fn ctrl_c_at_a_question_runs_nothing() {
    let rig = Rig::new();
    rig.model.script([write("new")]);
    Terminal::open(&rig, "kongming run go").see("[y/N]").press("C-c").see("EXIT=130");
    assert!(!rig.has("new"));
}
