//! What a receipt claims about the check's result before the turn.

use super::*;

/// The `failure` of a turn that writes "new" over "old" in `a.py`, in a project whose check is this script.
fn failure(script: &str) -> Value {
    let rig = Rig::new();
    rig.put(".gitignore", "build/\n");
    rig.put("a.py", "old");
    rig.put("check.sh", script.replace("WORKSPACE", rig.work.to_str().unwrap()));
    rig.settings("check: {command: sh check.sh}");
    commit_all(&rig);
    rig.put("build/program", "");
    let check = &run(&rig, [edit("a.py", "old", "new"), say("Done."), say("Done.")], &[], 0)["receipt"]["check"];
    assert_eq!(check["status"], "failed");
    check["failure"].clone()
}

fn by_version(old: &str, new: &str) -> String {
    format!("if grep -q old a.py; then {old}; else {new}; fi")
}

#[test]
fn a_failure_that_only_the_copy_has_is_not_called_an_old_one() {
    let needs_build = format!("cat build/program || exit 1; {}", by_version("true", "echo AssertionError; false"));
    for script in [&needs_build, "grep old WORKSPACE/a.py || { echo in WORKSPACE/a.py; false; }"] {
        assert_eq!(failure(script)["passed_before"], Value::Null, "{script}");
    }
}

#[test]
fn another_failure_than_before_is_told_apart() {
    let fails = |test: &str| format!("echo 'not ok 1 - {test}'; false");
    // In the first case the earlier run may have stopped before it reached the second test.
    for new in [fails("second"), "echo 'error: no such name'; false".to_owned()] {
        let failure = failure(&by_version(&fails("first"), &new));
        let claims = [&failure["passed_before"], &failure["failed_differently"], &failure["newly_failing"]];
        assert_eq!(json!(claims), json!([false, true, []]), "{new}");
    }
}

#[test]
fn a_program_that_the_turn_has_made_unfindable_is_a_failure() {
    assert_eq!(failure(&by_version("true", "no-such-program"))["passed_before"], true);
}

#[test]
fn known_failures_are_not_looked_up_again_in_the_next_turn() {
    let rig = project("+");
    let flags = [&ALLOW[..], &["--session-id", "s", "--output-format", "jsonl"]].concat();
    let runs = |replies: Vec<Reply>| {
        rig.task(replies, &flags).exits(0).events().iter().filter(|event| event["kind"] == "check.start").count()
    };
    assert_eq!(runs(vec![write("a.py", ""), say("One."), say("That is not mine.")]), 2);
    assert_eq!(runs(vec![write("b.py", ""), say("Two.")]), 1);
}
