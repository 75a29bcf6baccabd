//! When the check runs, and what the model hears of it.

use super::*;
use crate::*;

/// Makes the check a script that counts its runs, and returns a function that reads the count.
fn counting_check(rig: &Rig, rest: &str) -> impl Fn() -> usize + use<> {
    let log = rig.user.with_file_name("tmp").join("runs");
    rig.put("check.sh", format!("echo run >> {}\n{rest}\n", log.display()));
    rig.settings("check: {command: sh check.sh}");
    move || std::fs::read_to_string(&log).unwrap_or_default().lines().count()
}

#[test]
fn a_failure_goes_back_once_and_says_what_the_turn_broke() {
    let rig = project("*");
    rig.put(
        "test_old.py",
        "import unittest\nclass Old(unittest.TestCase):\n    def test_old(self):\n        self.fail()\n",
    );
    let result = run(&rig, [operator("*", "+"), say("Done."), operator("+", "-"), say("Done again.")], &[], 0);

    let told = rig.model.requests()[2].asked().pop().unwrap();
    assert_has!(told, "5 != 6", "Newly failing: test_total (", "Failed before too: test_old (");
    assert_eq!((rig.model.count(), &result["text"]), (4, &json!("Done again.")));
    let check = &result["receipt"]["check"];
    assert_eq!((&check["command"], &check["status"]), (&json!("make test"), &json!("failed")));
    let names = |list: &str| {
        check["failure"][list]
            .as_array()
            .unwrap()
            .iter()
            .map(|name| name.as_str().unwrap()[..8].to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        (names("newly_failing"), names("failed_before")),
        (vec!["test_tot".to_owned()], vec!["test_old".to_owned()])
    );
    assert_has!(rig.read("price.py"), "count - each");
    assert_tidy(&rig);
}

#[test]
fn an_old_failure_goes_back_only_once_in_a_session() {
    let rig = project("+");
    let flags = ["--session-id", "s"];
    run(&rig, [write("a.py", ""), say("One."), say("That is not mine.")], &flags, 0);
    assert_has!(last_told(&rig), "also failed before your changes");
    let result = run(&rig, [write("b.py", ""), say("Two.")], &flags, 0);
    assert_eq!((rig.model.count(), &result["receipt"]["check"]["status"]), (2, &json!("failed")));
}

#[test]
fn the_models_own_run_counts_only_if_its_exit_code_is_the_checks_and_no_code_changed_since() {
    let rig = project("*");
    let runs = counting_check(&rig, "");
    let cases: [(&[Reply], usize); 8] = [
        (&[write("a.py", ""), shell("sh check.sh")], 1),
        (&[write("b.py", ""), shell("cd . && sh check.sh 2>&1"), write("NOTES.md", "prose")], 1),
        (&[write("c.py", ""), shell("sh check.sh | tail -1")], 2),
        (&[write("d.py", ""), shell("sh check.sh || true")], 2),
        (&[shell("sh check.sh"), shell("touch e.py")], 2),
        (&[write("g.py", ""), shell("sh check.sh"), write("data.txt", "x")], 2),
        (&[shell("sh check.sh"), write("node_modules/a/index.js", "x")], 2),
        (&[write("f.py", ""), shell("sh check.sh"), write("requirements.txt", "x")], 2),
    ];
    for (position, (replies, expected)) in cases.into_iter().enumerate() {
        let before = runs();
        let result = run(&rig, replies.iter().cloned().chain([say("Done.")]), &[], 0);
        assert_eq!(
            (runs() - before, &result["receipt"]["check"]["status"]),
            (expected, &json!("passed")),
            "{position}"
        );
    }
}

#[test]
fn an_edit_from_outside_after_the_models_own_run_makes_the_check_run_again() {
    let rig = project("+");
    let price = rig.work.join("price.py");
    rig.model.answer_with(move |request| match request.results().len() {
        0 => operator("+", "*"),
        1 => shell("make test"),
        _ => {
            std::fs::write(&price, "broken(").unwrap();
            // A scan is reused for a moment, in which no person could edit a file.
            std::thread::sleep(std::time::Duration::from_millis(50));
            say("Done.")
        }
    });
    let result = rig.run(&[&["run", "go", "--json"], &ALLOW[..]].concat()).exits(0).json();
    assert_eq!(result["receipt"]["check"]["status"], "failed");
}

#[test]
fn a_turn_that_changed_no_code_runs_nothing() {
    let rig = project("*");
    let runs = counting_check(&rig, "");
    assert_eq!(run(&rig, [shell("true"), say("Nothing.")], &[], 0)["receipt"], Value::Null);
    assert_eq!(run(&rig, [operator("*", "+"), operator("+", "*"), say("Back.")], &[], 0)["receipt"], Value::Null);
    let receipt = &run(
        &rig,
        [write("docs/说明.MD", "文字\n"), write("specs/test_plan.md", "a"), say("Written.")],
        &[],
        0,
    )["receipt"];
    assert_eq!(receipt["check"], json!({"command": "sh check.sh", "status": "not_run", "reason": "only_prose"}));
    assert_eq!(runs(), 0);
}

#[test]
fn the_check_passes_the_gate_and_the_sandbox_and_never_blocks_the_run() {
    let rig = project("*");
    let runs = counting_check(&rig, "touch ../outside");
    let cases: [(&[&str], &str); 3] = [
        (&["--approval", "accept_edits"], "needs_approval"),
        (&["--approval", "auto_allow", "--deny", "run_shell(sh:*)"], "denied"),
        (&["--approval", "auto_allow", "--tools", "write_file"], "denied"),
    ];
    for (position, (flags, reason)) in cases.into_iter().enumerate() {
        let replies = [write(&format!("{position}.py"), ""), say("Done.")];
        let result = rig.task(replies, &[flags, &["--json"]].concat()).exits(0).json();
        assert_eq!((&result["receipt"]["check"]["reason"], &result["denied"]), (&json!(reason), &json!([])));
    }
    assert_eq!(runs(), 0);
    run(&rig, [write("last.py", ""), say("Done."), say("It is the sandbox.")], &[], 0);
    assert!(runs() > 0 && !rig.has("../outside"));
}

#[test]
fn a_check_with_no_real_result_is_never_a_pass_and_is_not_sent_back() {
    let rig = project("*");
    for (command, reason) in [("no-such-runner", "missing_program"), ("python3 -B -m unittest -k absent", "no_tests")] {
        rig.settings(&format!("check: {{command: {command}}}"));
        let result = run(&rig, [write(&format!("{reason}.py"), ""), say("Done.")], &["--require-proof"], 5);
        assert_eq!(result["receipt"]["check"], json!({"command": command, "status": "not_run", "reason": reason}));
    }
}

#[test]
fn a_check_that_timed_out_is_not_waited_for_in_later_turns() {
    let rig = project("*");
    rig.settings("check: {command: sleep 600, timeout_seconds: 0.2}");
    let flags = ["--session-id", "s"];
    let first = run(&rig, [write("a.py", ""), say("One."), say("It is slow.")], &flags, 0);
    assert_has!(last_told(&rig), "timed out after 0.2 s");
    let second = run(&rig, [write("b.py", ""), say("Two.")], &flags, 0);
    assert_eq!([first, second].map(|result| result["receipt"]["check"]["reason"].clone()), ["timed_out", "too_slow"]);
}

#[test]
fn a_long_output_goes_back_as_its_failing_part() {
    let rig = project("*");
    let script = "seq -f 'test case_%g ... ok' 3000; echo '---- tax::rounds stdout ----'; echo 'panicked at tax.rs: 7 != 8'; seq -f 'detail %g' 3000; echo '1 failed'; exit 1";
    let runs = counting_check(&rig, script);
    let result = run(&rig, [write("a.py", ""), say("Done."), say("Done.")], &[], 0);
    let told = last_told(&rig);
    assert_has!(told, "7 != 8", "1 failed");
    assert_eq!(runs(), 2);
    assert!(told.len() < 6000 && !told.contains("case_"), "{told}");
    assert_eq!(result["receipt"]["check"]["failure"]["tests"], json!(["tax::rounds"]));
}

#[test]
fn required_proof_needs_a_change_and_a_passing_check() {
    let rig = project("+");
    rig.settings("check: {enabled: false}");
    assert_eq!(run(&rig, [write("a.py", ""), say("Done.")], &[], 0)["receipt"]["check"]["status"], "none");

    let result = run(&rig, [say("It is fine as it is."), say("Really.")], &["--require-proof"], 5);
    assert_has!(last_told(&rig), "5 != 6");
    assert_eq!((&result["status"], &result["receipt"]), (&json!("unproven"), &Value::Null));
    let fixed = rig.task([operator("+", "*"), say("Fixed.")], &[&ALLOW[..], &["--require-proof"]].concat()).exits(0);
    assert_eq!(fixed.out, "Fixed.\n");
    fixed.says("Changed price.py (+1 −1)\n✓ `make test` passed after the last edit.");
}

#[test]
fn until_is_the_check_and_the_last_turn_keeps_its_exit_code() {
    let rig = project("+");
    let result = run(&rig, [operator("+", "-"), say("Done.")], &["--max-turns", "2"], 0);
    assert_eq!(result["receipt"]["check"]["status"], "failed");
    let result = run(&rig, [operator("-", "*"), say("Done.")], &["--until", "grep -q '[*]' price.py"], 0);
    assert_eq!(result["receipt"]["check"], json!({"command": "grep -q '[*]' price.py", "status": "passed"}));
}

#[test]
fn a_person_who_declined_is_not_asked_again_and_their_note_reaches_the_model() {
    let rig = project("*");
    let flags = "--approval accept_edits --session-id s";
    rig.model.script([write("a.py", ""), say("first-done"), say("note-read"), write("b.py", ""), say("second-done")]);
    let terminal = Terminal::chat(&rig, flags);
    terminal
        .enter("one")
        .see("the project's check")
        .enter("no tests today")
        .see("note-read")
        .see("you declined `make test`");
    assert_eq!(last_told(&rig), "no tests today");
    terminal.idle().enter("/quit").see("kongming cli --session-id");
    drop(terminal);

    let terminal = Terminal::chat(&rig, flags);
    terminal.see("Changed a.py").enter("two").see("second-done").see("Changed b.py").idle();
    assert_eq!(terminal.text().matches("you declined").count(), 2);
}

#[test]
fn the_chat_shows_the_end_of_a_failed_checks_output() {
    let rig = project("*");
    let _runs = counting_check(&rig, "[ ! -e a.py ] || { seq 30; echo 1 test failed; exit 1; }");
    rig.model.script([write("a.py", ""), say("Done."), say("gave-up")]);
    Terminal::chat(&rig, "--approval auto_allow go").see("gave-up").see("\n  30\n  1 test failed");
}

#[test]
fn escape_skips_the_check_and_a_signal_still_ends_a_script() {
    let rig = project("*");
    let runs = counting_check(&rig, "sleep 600");
    rig.model.script([write("a.py", ""), say("all-done")]);
    let terminal = Terminal::chat(&rig, "--approval auto_allow");
    terminal.enter("go");
    wait_for("the check", || (runs() == 1).then_some(()));
    terminal.press("Escape").see("Not checked: the turn ended before `sh check.sh` had a result.").idle();
    assert_lacks!(terminal.text(), "Interrupted");

    rig.model.script([write("b.py", ""), say("Done.")]);
    let child = rig.start(&[&["run", "go", "--json"], &ALLOW[..]].concat());
    wait_for("the check", || (runs() == 2).then_some(()));
    signal(&child, rustix::process::Signal::INT);
    assert_eq!(Ran::of(child).exits(130).json()["receipt"]["check"]["reason"], "interrupted");
}
