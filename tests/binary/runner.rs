//! The loop: bad calls, loops, cut-off answers, checks, limits and interrupts.

use serde_json::json;

use crate::support::*;
use crate::*;

#[test]
fn a_bad_call_comes_back_with_the_way_to_fix_it() {
    let rig = Rig::new();
    let results = rig.results([calls([
        ("run_shell", json!(r#"{"command": "touch ran"#)),
        ("raed_file", json!({"path": "a"})),
        ("read_file", json!({"offset": 1})),
        ("read_file", json!({"path": "a", "limit": "many"})),
        ("read_file", json!("[1]")),
        ("工具 x", json!({})),
    ])]);
    assert_has!(results[0], "not valid JSON", "command (string, required)");
    assert_has!(results[1], "Did you mean \"read_file\"?", "run_shell");
    assert_has!(results[2], "\"path\" is missing");
    assert_has!(results[3], "\"limit\" must be of type integer");
    assert_has!(results[4], "must be a JSON object");
    assert_has!(results[5], "no tool named");
    assert!(!rig.has("ran"));
}

#[test]
fn arguments_are_understood_when_their_meaning_is_plain() {
    let rig = Rig::new();
    rig.put("a.txt", "one\ntwo\n");
    let twice_encoded = json!(json!(r#"{"path": "a.txt", "offset": 2.0}"#).to_string());
    let results = rig.results([calls([
        ("read_file", json!({"path": "a.txt", "offset": "2", "limit": -1})),
        ("read_file", json!({"path": "a.txt", "offset": 0, "limit": null})),
        ("functions.read_file", twice_encoded),
        ("write_file", json!({"path": "a.txt", "content": 3, "append": "True"})),
        ("list_dir", json!("")),
    ])]);
    assert_eq!(results[..3], ["2→two\n", "1→one\n2→two\n", "2→two\n"]);
    assert_eq!(rig.read("a.txt"), "one\ntwo\n3");
    assert_has!(results[4], "a.txt");
}

#[test]
fn reads_start_together_and_never_overtake_a_write() {
    let rig = Rig::new();
    rig.put("a.txt", "old");
    let read = ("read_file", json!({"path": "a.txt"}));
    let answer = calls([
        read.clone(),
        read.clone(),
        ("edit_file", json!({"path": "a.txt", "old_text": "old", "new_text": "new"})),
        read,
    ]);
    let events =
        rig.task([answer, say("done")], &["--approval", "auto_allow", "--output-format", "jsonl"]).exits(0).events();
    let order: Vec<&str> =
        events.iter().filter_map(|event| event["kind"].as_str()?.strip_prefix("tool.call.")).collect();
    assert_eq!(order, ["start", "start", "end", "end", "start", "end", "start", "end"]);
    assert_eq!(rig.model.last().results(), ["old", "old", "Edited a.txt at line 1.", "new"]);
}

#[test]
fn a_loop_gets_one_nudge_and_then_ends_the_run() {
    for (circle, requests) in [(1, 5), (2, 10)] {
        let rig = Rig::new();
        rig.model.answer_with(move |request| {
            call("glob", json!({"pattern": format!("*.{}", request.results().len() % circle)}))
        });
        rig.run(&["run", "go"]).exits(4).says("loop");
        assert_eq!(rig.model.count(), requests);
        assert_eq!(rig.model.last().asked().iter().filter(|said| said.contains("same call")).count(), 1);
    }
}

#[test]
fn the_same_call_with_new_results_is_no_loop() {
    let rig = Rig::new();
    assert_eq!(rig.results(vec![call("run_shell", json!({"command": "printf x >> n; cat n"})); 7])[6], "xxxxxxx");
    assert_eq!(rig.model.last().asked(), ["go"]);
}

#[test]
fn a_cut_off_answer_is_continued_a_bounded_number_of_times() {
    let rig = Rig::new();
    let cut = |text| Reply { cut_off: true, ..say(text) };
    for protocol in PROTOCOLS {
        assert_eq!(
            rig.task([cut("草船"), cut("借"), say("箭")], &["--model-preset", protocol]).exits(0).out,
            "草船借箭\n"
        );
    }
    assert_eq!(rig.task(vec![cut("a"); 9], &[]).exits(4).says("max_tokens").out, "aaaa\n");
}

#[test]
fn a_call_that_was_cut_off_does_not_run() {
    let rig = Rig::new();
    let results =
        rig.results([Reply { cut_off: true, ..call("write_file", json!(r#"{"path": "a", "content": "hal"#)) }]);
    assert_has!(results[0], "cut off by the output limit");
    assert!(!rig.has("a"));
}

#[test]
fn an_empty_answer_is_asked_again_and_never_sent_back() {
    let rig = Rig::new();
    for protocol in PROTOCOLS {
        let flags = ["--model-preset", protocol, "--session-id", protocol];
        assert_eq!(rig.task([say(""), say(" \n").thinking("hm"), say("here")], &flags).exits(0).out, "here\n");
        rig.task(vec![say(""); 9], &flags).exits(1).says("keeps answering nothing");
        rig.task([say("back")], &flags).exits(0);
    }
}

#[test]
fn until_feeds_the_failure_back_until_the_check_passes() {
    let rig = Rig::new();
    let flags = ["--approval", "auto_allow", "--until", "cat made.txt"];
    let replies =
        [say("all done"), call("write_file", json!({"path": "made.txt", "content": "x"})), say("really done")];
    assert_eq!(rig.task(replies, &flags).exits(0).out, "really done\n");
    assert_has!(rig.model.last().asked()[1], "$ cat made.txt", "No such file", "exit code 1");

    rig.settings("runner: {max_checks: 2}");
    rig.task(vec![say("done?"); 9], &["--until", "false"]).exits(4).says("still fails after 2 tries");
}

#[test]
fn the_turn_limit_leaves_a_session_that_resumes() {
    let rig = Rig::new();
    rig.model.answer_with(|request| call("glob", json!({"pattern": request.results().len().to_string()})));
    rig.run(&["run", "go", "--max-turns", "2", "--session-id", "s"]).exits(4).says("--session-id s");
    assert_eq!(rig.model.count(), 2);
    rig.task([say("ok")], &["--session-id", "s"]).exits(0);
    assert_eq!(rig.model.last().results().len(), 2);
}

#[test]
fn a_signal_stops_a_retry_wait_and_sets_the_exit_code() {
    use rustix::process::Signal;
    use std::io::BufRead;
    for (sent, code) in [(Signal::INT, 130), (Signal::TERM, 143), (Signal::HUP, 129)] {
        let rig = Rig::new();
        rig.model.script([fail(429, json!({})).with_header("retry-after", "590")]);
        let mut child = rig.start(&["run", "go", "--output-format", "json"]);
        let mut notice = String::new();
        std::io::BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut notice).unwrap();
        assert_has!(notice, "Retry 1 of 3 in 590");
        signal(&child, sent);
        assert_eq!(Ran::of(child).exits(code).json()["status"], "cancelled");
    }
}

#[test]
fn the_first_request_is_small_and_says_where_it_is() {
    let rig = Rig::new();
    rig.put(".git/HEAD", "ref: refs/heads/特性/x\n");
    rig.put("Makefile", "test:\n");
    (0..100).for_each(|number| drop(rig.put(format!("module_{number}.py"), "")));
    for (window, limit) in [(200_000, 9000), (8192, 4096)] {
        rig.catalog(json!({"context_window_tokens": window}));
        for protocol in PROTOCOLS {
            rig.task([say("ok")], &["--model-preset", protocol]).exits(0);
            let request = rig.model.last();
            let size = request.raw.replace(rig.work.to_str().unwrap(), "/home/someone/projects/something").len();
            assert!(size <= limit, "{protocol}: {size} bytes");
            assert_has!(
                request.raw,
                "Git branch: 特性/x",
                rig.work.to_str().unwrap(),
                "Date: 20",
                "Never end on a question"
            );
            assert_eq!(request.tools()[..4], ["read_file", "write_file", "edit_file", "list_dir"]);
            assert_has!(
                request.raw,
                "grep",
                "run_shell",
                "shell_job",
                "spawn_subagent",
                "recall",
                "web_fetch",
                "code-review",
                "call_tool"
            );
        }
    }
}

#[test]
fn only_the_chosen_tools_are_offered_or_run() {
    let rig = Rig::new();
    rig.task(
        [call("run_shell", json!({"command": "touch ran"})), say("ok")],
        &["--approval", "auto_allow", "--tools", "grep, read_file"],
    )
    .exits(0);
    assert_eq!(rig.model.last().tools(), ["read_file", "grep"]);
    assert!(!rig.has("ran"));
    rig.task([], &["--tools", "grap"]).exits(2).says("Did you mean \"grep\"?");
}
