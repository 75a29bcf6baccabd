//! `run --attempts`.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::*;
use crate::*;

/// Each attempt makes one of these calls, and then says that it is done.
fn script_attempts(rig: &Rig, first_calls: Vec<Reply>) {
    let next = AtomicUsize::new(0);
    rig.model.answer_with(move |request| match request.results().is_empty() {
        true => first_calls[next.fetch_add(1, Ordering::Relaxed) % first_calls.len()].clone(),
        false => say("attempt-done"),
    });
}

#[track_caller]
fn attempts(rig: &Rig, count: &str, flags: &[&str], code: i32) -> Value {
    rig.run(&[&["run", "fix it", "--json", "--attempts", count], &ALLOW[..], flags].concat()).exits(code).json()
}

#[test]
fn the_check_chooses_then_the_receipt_then_the_smaller_diff() {
    let rig = project("+");
    rig.put("draft.txt", "uncommitted");
    rig.put("staged.txt", "staged");
    sh(&rig, "git add staged.txt");
    let fix = "test -s draft.txt && sed -i.bak 's/[+]/*/' price.py && rm price.py.bak";
    let candidates = vec![
        say("Nothing to do."),
        operator("+", "-"),
        edit("test_price.py", ", 6)", ", 5)"),
        shell(&format!("{fix} && seq 20 > large.py")),
        shell(&format!("{fix} && seq 2 > small.py")),
    ];
    script_attempts(&rig, candidates);
    let result = attempts(&rig, "5", &["--require-proof", "--session-id", "s"], 0);

    assert_eq!(sh(&rig, "git status --porcelain"), " M price.py\nA  staged.txt\n?? draft.txt\n?? small.py");
    let reports = result["attempts"].as_array().unwrap();
    let chosen: Vec<&Value> = reports.iter().filter(|attempt| attempt["chosen"] == true).collect();
    assert_eq!((reports.len(), chosen.len(), &chosen[0]["receipt"]), (5, 1, &result["receipt"]));
    assert_eq!(result["usage"]["output_tokens"], rig.run(&["usage", "--json"]).json()["output_tokens"]);
    assert_tidy(&rig);

    rig.run(&["undo"]).exits(0);
    assert_eq!(sh(&rig, "git status --porcelain"), "A  staged.txt\n?? draft.txt");
    rig.turn("and now?", "s").exits(0);
    assert_eq!(rig.model.last().answered(), ["attempt-done"]);
}

#[test]
fn doing_nothing_beats_breaking_the_tests_and_a_real_try_beats_a_note() {
    let cases = [
        ("*", [operator("*", "-"), say("Nothing.")], ""),
        ("+", [write("a.md", ""), operator("+", "-")], " M price.py"),
    ];
    for (start, candidates, changed) in cases {
        let rig = project(start);
        script_attempts(&rig, candidates.into());
        attempts(&rig, "2", &[], 0);
        assert_eq!(sh(&rig, "git status --porcelain"), changed);
    }
}

#[test]
fn attempts_take_the_presets_in_turn_and_see_the_conversation() {
    let rig = project("+");
    rig.turn("earlier-words", "s").exits(0);
    rig.model.forget();
    rig.model.answer_with(|request| match (request.results().len(), request.protocol()) {
        (0, "anthropic") => operator("+", "*"),
        (0, _) => operator("+", "-"),
        _ => say("Done."),
    });
    let flags = ["run", "fix it", "--attempts", "3", "--attempt-presets", "openai,anthropic", "--session-id", "s"];
    let ran = rig.run(&[&flags[..], &ALLOW].concat()).exits(0);
    ran.says("Attempt 1 (openai): check failed")
        .says("Attempt 2 (anthropic), chosen: check passed")
        .says("Attempt 3 (openai)");
    assert!(rig.model.requests().iter().all(|request| request.answered()[0] == "re earlier-words"));
}

#[test]
fn an_attempt_cannot_touch_the_workspace_even_where_every_command_may_write() {
    let mut rig = project("+");
    let around = rig.user.with_file_name("tmp").join("work");
    std::fs::rename(&rig.work, &around).unwrap();
    rig.work = around;
    let price = rig.work.join("price.py").display().to_string();
    script_attempts(&rig, vec![edit(&price, "+", "-"), shell(&format!("echo broken > {price}"))]);
    assert_eq!(attempts(&rig, "2", &[], 0)["receipt"], Value::Null);
    assert_eq!(sh(&rig, "git status --porcelain"), "");
}

#[test]
fn the_users_edits_in_the_meantime_are_merged_or_stop_the_merge() {
    for (mine, merges) in [
        ("# Mine.\n\n\ndef total(count, each):\n    return count + each\n", true),
        ("def total(count, each):\n    return 0\n", false),
    ] {
        let rig = project("+");
        let price = rig.work.join("price.py");
        rig.model.answer_with(move |request| {
            std::fs::write(&price, mine).unwrap();
            if request.results().is_empty() { operator("+", "*") } else { say("Done.") }
        });
        let result = attempts(&rig, "1", &[], i32::from(!merges));
        assert_eq!(rig.read("price.py"), mine.replace('+', "*"));
        let kept = rig.run(&["worktree", "list", "--json"]).exits(0).json();
        if merges {
            assert_eq!((&result["receipt"]["check"]["status"], kept), (&json!("passed"), json!([])));
        } else {
            assert_has!(
                result["error"].as_str().unwrap(),
                "the same lines of price.py",
                "kongming worktree merge sub-"
            );
            assert_has!(rig.read(format!("{}/price.py", kept[0]["path"].as_str().unwrap())), "count * each");
        }
    }
}

#[test]
fn an_interrupt_merges_nothing_and_keeps_the_work() {
    let rig = project("+");
    rig.model.answer_with(|request| if request.results().is_empty() { operator("+", "*") } else { stall("wait") });
    let child = rig.start(&[&["run", "fix it", "--attempts", "2"], &ALLOW[..]].concat());
    wait_for("both attempts", || (rig.model.count() == 4).then_some(()));
    signal(&child, rustix::process::Signal::INT);
    Ran::of(child).exits(130).says("kongming worktree merge sub-");
    assert_eq!(sh(&rig, "git status --porcelain"), "");

    rig.run(&["worktree", "merge"]).exits(2).says("name its session");
    let kept = rig.run(&["worktree", "--json"]).exits(0).json();
    rig.run(&["worktree", "merge", kept[1]["session_id"].as_str().unwrap()]).exits(0);
    assert_has!(rig.read("price.py"), "count * each");
}

#[test]
fn what_would_fail_every_attempt_is_refused_before_any_request() {
    let rig = Rig::new();
    rig.run(&["run", "go", "--attempts", "2"]).exits(2).says("git init");
    rig.run(&["run", "go", "--worktree"]).exits(2).says("git init");
    sh(&rig, "git init -q");
    rig.run(&["run", "go", "--attempts", "2"]).exits(2).says("first commit");
    let rig = project("+");
    for flags in
        [&["0"][..], &["17"], &["2", "--attempt-presets", "opnai"], &["1", "--attempt-presets", "openai,anthropic"]]
    {
        rig.run(&[&["run", "go", "--attempts"], flags].concat()).exits(2);
    }
    assert_eq!(rig.model.count(), 0);
    assert_tidy(&rig);
}
