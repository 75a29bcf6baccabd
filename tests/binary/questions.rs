//! Approvals, choices and the plan in the front end.

use serde_json::json;

use crate::support::*;
use crate::*;

const READY: &str = "y once";

#[test]
fn an_edit_is_shown_before_it_is_made_and_only_y_allows_it() {
    let rig = Rig::new();
    rig.put("a.txt", "keep\nold\n");
    rig.model.answer_with(|request| match request.items().last().unwrap()["role"].as_str() {
        Some("user") => call("edit_file", json!({"path": "a.txt", "old_text": "old", "new_text": "new"})),
        _ => say(&format!("over {}", request.results().len())),
    });
    let terminal = Terminal::sized(&rig, "kongming cli go", 70, 30);
    insta::assert_snapshot!(terminal.see(READY).screen().replace(env!("CARGO_PKG_VERSION"), "VERSION"));
    for (count, key) in (1..).zip(["Enter", "n"]) {
        terminal.see(READY).press(key).see(&format!("over {count}")).idle().enter("again");
    }
    terminal.see(READY).press("Escape").see("Interrupted.").idle().enter("again");
    assert_lacks!(terminal.text(), "over 3");
    terminal.see(READY).press("Tab").enter("用 sed").see("over 4").see("› 用 sed").idle().enter("again");
    assert_eq!(rig.read("a.txt"), "keep\nold\n");
    terminal.see(READY).press("y").see("over 5");
    assert_eq!(rig.read("a.txt"), "keep\nnew\n");
    assert_has!(rig.model.last().results()[3], "the user said no: 用 sed");
}

#[test]
fn a_command_is_shown_whole() {
    let rig = Rig::new();
    let command =
        format!("{}touch end\r\x1b[2K", (0..60).map(|line| format!("echo line-{line}\n")).collect::<String>());
    rig.model.script([call("run_shell", json!({"command": command}))]);
    assert_has!(Terminal::chat(&rig, "go").see(READY).text(), "echo line-0\n", "echo line-59\ntouch end\\r\\u{1b}[2K");
}

#[test]
fn typing_that_was_under_way_cannot_answer_and_the_draft_survives() {
    let rig = Rig::new();
    let (go, typing) = std::sync::mpsc::channel();
    let typing = std::sync::Mutex::new(typing);
    rig.model.answer_with(move |request| match request.results().len() {
        0 => typing.lock().unwrap().recv().map(|()| call("write_file", json!({"path": "a", "content": ""}))).unwrap(),
        _ => say("over"),
    });
    let terminal = Terminal::chat(&rig, "go");
    terminal.write("x").see("› x");
    go.send(()).unwrap();
    terminal.until("the question", |text| {
        terminal.write("y");
        text.contains("[y/N]")
    });
    terminal.write("y!").see("y!").see(READY);
    terminal.write("y").write("et").see("y!yet").see(READY);
    assert!(!rig.has("a"));
    terminal.press("y Enter").see("over").see("› xy").see("y!yet\n");
    assert_eq!(rig.model.last().asked(), ["go"]);
    assert!(rig.has("a"));
}

#[test]
fn the_agent_asks_with_choices_and_keeps_a_plan_in_view() {
    let rig = Rig::new();
    let plan = |second: &str| {
        call("update_plan", json!({"steps": [{"text": "look", "state": "done"}, {"text": "fix", "state": second}]}))
    };
    let ask = call("ask_user", json!({"question": "Which one?", "options": ["red", "blue"]}));
    rig.model.script([ask.clone(), ask, plan("in_progress"), say("paused"), plan("done"), say("finished")]);
    let terminal = Terminal::chat(&rig, "go");
    terminal.see("Which one?").see("or a number").press("Down").see("→ 2. blue").press("Enter").see("  blue\n");
    terminal.see("or a number").enter("绿色").see("paused").see("  ✓ look\n  → fix").idle();
    assert_eq!(rig.model.last().results()[..2], ["blue", "绿色"]);
    terminal.enter("on").see("finished").see("Plan\n  ✓ look\n  ✓ fix").idle();
    assert_lacks!(terminal.text().split_once("› on").unwrap().1, "→ fix");
    assert_eq!(terminal.tmux(&["display-message", "-p", "#{window_bell_flag}"]), "1\n");
    assert!(rig.model.requests()[0].raw.len() < 9000);
}

#[test]
fn a_word_typed_at_an_approval_is_a_note_and_saves_no_rule() {
    let rig = Rig::new();
    rig.model.answer_with(|request| match request.results().len() {
        count @ ..4 => call("write_file", json!({"path": format!("file-{count}"), "content": ""})),
        _ => say("over"),
    });
    let terminal = Terminal::chat(&rig, "--session-id s go");
    for (count, word) in ["please", "actually", "you"].iter().enumerate() {
        let keys: String = word.chars().flat_map(|letter| [letter, ' ']).collect();
        terminal.see(&format!("file-{count}")).see(READY).press(&keys).see(&format!("› {word}")).see("with this note");
        terminal.press("Enter").see(&format!("file-{count} refused"));
        assert!(!rig.has(format!("file-{count}")));
    }
    terminal.see("file-3").see(READY).press("y e s Enter").see("over").idle();
    terminal.enter("/permissions").see("No rules").press("C-d").see("EXIT=0");
    assert!(rig.has("file-3"));
    assert_has!(rig.model.last().results()[0], "the user said no: please");

    let resumed = Terminal::chat(&rig, "--session-id s");
    resumed.see("› you\n").see("file-2 refused").see("over");
    assert_lacks!(resumed.text(), "Do not try", "New session");
}

#[test]
fn a_child_is_described_in_chinese_and_its_report_is_typeset() {
    let mut rig = Rig::new();
    rig.set("LC_MESSAGES", "zh_CN.UTF-8");
    let spawn = call("spawn_subagent", json!({"prompt": "看看系统", "name": "甲"}));
    rig.model.script([spawn, call("run_shell", json!({"command": "hostname"})), say("## 结论\n**很好**"), say("over")]);
    let terminal = Terminal::chat(&rig, "--session-id s go");
    terminal.see("#1 甲: 它要运行命令").see("y 允许一次").press("y").see("#1 甲 · 已完成 · 第 2 步").see("over");
    assert_lacks!(terminal.enter("/agents 1").see("很好").text(), "##", "**");
    terminal.press("C-d").see("EXIT=0");
    Terminal::chat(&rig, "--session-id s").see("• spawn_subagent 看看系统");
}
