//! Looking at the work in the terminal: diffs and the pager.

use serde_json::json;

use crate::proof::edit;
use crate::support::*;
use crate::*;

#[test]
fn a_diff_has_syntax_colours_and_marks_the_changed_words() {
    let rig = Rig::new();
    rig.put("a.py", "def total(count):\n    return count + 价格\n");
    rig.model.script([edit("a.py", "价格", "税率"), say("all-done")]);
    let terminal = Terminal::chat(&rig, "--approval accept_edits go");
    let screen = terminal.see("all-done").tmux(&["capture-pane", "-p", "-e"]);
    let after_last_escape = |text: &str| text.rsplit('m').next().unwrap().to_owned();
    let reversed: Vec<String> =
        screen.split("\x1b[7m").skip(1).map(|rest| after_last_escape(rest.split("\x1b[0").next().unwrap())).collect();
    assert_eq!(reversed.concat().replace(char::is_whitespace, ""), "价格税率", "{screen:?}");
    assert_has!(screen, "5mdef");
}

#[test]
fn diff_shows_the_net_change_of_the_whole_session() {
    let rig = Rig::new();
    rig.put("a.txt", "start\n");
    rig.put("b.txt", "same\n");
    let flags = [&ALLOW[..], &["--session-id", "s"]].concat();
    rig.task([edit("a.txt", "start", "middle"), edit("b.txt", "same", "other"), say("ok")], &flags).exits(0);
    rig.task([edit("a.txt", "middle", "end"), edit("b.txt", "other", "same"), say("ok")], &flags).exits(0);
    let shown = |line: &str| rig.pipe(&["cli", "--session-id", "s"], line);
    assert_has!(shown("/diff\n").out, "-middle\n+end", "b.txt");
    assert_eq!(shown("/diff session\n").out.trim_end(), "--- a.txt\n+++ a.txt\n@@ -1 +1 @@\n-start\n+end");
    shown("/diff everything\n").says("/diff [session]");

    rig.put("a.txt", "mine\nend\n");
    rig.task([edit("a.txt", "end", "last"), say("ok")], &flags).exits(0);
    let with_own_edit = shown("/diff session\n").out;
    assert_has!(with_own_edit, "-start\n+end", "-end\n+last");
    assert_lacks!(with_own_edit, "+mine");
}

#[test]
fn the_pager_finds_text_and_steps_through_the_matches() {
    let rig = Rig::new();
    let output = "echo first 草船 NEEDLE; seq 100; echo second 草船 needle; seq 100";
    rig.put("print.sh", output);
    rig.model.script([call("run_shell", json!({"command": "sh print.sh"})), say("all-done")]);
    let terminal = Terminal::chat(&rig, "--approval auto_allow go");
    terminal.see("all-done").idle().press("C-o").see("/ searches");
    terminal.press("/").enter("草船 needle").see("2 of 2").see("second 草船");
    terminal.press("n").see("1 of 2").see("first 草船").press("N").see("2 of 2");
    terminal.press("/").enter("q absent").see("q absent: not found");
    terminal.press("/").write("x").see("/x").press("Escape").see("/ searches").press("q").idle();
}
