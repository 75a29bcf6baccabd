//! What `run` and a piped `cli` read and print.

use serde_json::json;

use crate::support::*;
use crate::*;

#[test]
fn the_prompt_is_the_argument_the_pipe_or_both() {
    let rig = Rig::new();
    rig.model.answer_with(|_| say("ok"));
    let cases: [(&[&str], Vec<u8>, &str); 5] = [
        (&["run", "two", "words"], vec![], "two words"),
        (&["run"], utf16("管道\r\n"), "管道"),
        (&[], b"bare\n".to_vec(), "bare"),
        (&["run", "sum up"], gbk("草船借箭"), "sum up\n\n<stdin>\n草船借箭\n</stdin>"),
        (&["run", "alone", "--no-stdin"], b"ignored".to_vec(), "alone"),
    ];
    for (arguments, input, asked) in cases {
        assert_eq!(rig.pipe(arguments, input).exits(0).out, "ok\n");
        assert_eq!(rig.model.last().asked(), [asked]);
    }
    rig.pipe(&["run", " "], "\n").exits(2).says("no prompt");
    rig.pipe(&["run"], b"\0\x01").exits(2).says("binary");
    rig.pipe(&["run"], vec![b'x'; 17 << 20]).exits(2).says("16 MiB");
}

#[test]
fn a_silent_pipe_gets_a_hint_and_is_still_read() {
    use std::io::{BufRead, Write};
    let rig = Rig::new();
    rig.model.script([say("ok")]);
    let mut child = rig.command(&["run", "explain"]).stdin(std::process::Stdio::piped()).spawn().unwrap();
    let mut hint = String::new();
    std::io::BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut hint).unwrap();
    assert_has!(hint, "--no-stdin");
    child.stdin.take().unwrap().write_all(b"late").unwrap();
    Ran::of(child).exits(0);
    assert_has!(rig.model.last().asked()[0], "late");
}

#[test]
fn stdout_holds_the_final_answer_alone() {
    let rig = Rig::new();
    let ran = rig
        .task([Reply { text: "Looking.".into(), ..call("list_dir", json!({})) }, say("done\n\n").thinking("hm")], &[])
        .exits(0);
    assert_eq!((ran.out.as_str(), ran.err.as_str()), ("done\n", "• list_dir .\n"));
}

#[test]
fn a_terminal_gets_the_stream_with_no_escapes() {
    let rig = Rig::new();
    rig.model.script([Reply {
        ending: Ending::Hang,
        ..stream([chunk(json!({"content": "so \x1b]2;TITLE\x07far"}), None)])
    }]);
    let terminal = Terminal::open(&rig, "kongming run go");
    terminal.see("so far").press("C-c").see("EXIT=130");
    assert_lacks!(terminal.tmux(&["display-message", "-p", "#{pane_title}"]), "TITLE");
    rig.task([say("ok")], &["--resume-last"]).exits(0);
    assert_has!(rig.model.last().answered()[0], "far");
}

#[test]
fn json_is_one_object_whatever_happens() {
    let rig = Rig::new();
    let flags = ["--output-format", "json", "--session-id", "s"];
    let usage = json!({"input_tokens": 100, "cached_tokens": 40, "cache_write_tokens": 0, "output_tokens": 10, "reasoning_tokens": 0});
    let expected = json!({"status": "completed", "text": "好", "session_id": "s", "turns": 1, "usage": usage, "cost": null, "currency": null, "denied": [], "error": null, "receipt": null});
    assert_eq!(rig.task([say("好")], &flags).exits(0).json(), expected);
    assert_has!(rig.task([fail(400, json!({"error": "no"}))], &flags).exits(1).json()["error"].to_string(), "HTTP 400");
    assert_eq!(
        rig.task([], &["--output-format", "json", "--model-preset", "nope"]).exits(2).json()["status"],
        "failed"
    );
}

#[test]
fn jsonl_and_the_trace_hold_the_same_events() {
    let rig = Rig::new();
    let events = rig.task([call("list_dir", json!({})), say("ok")], &["--output-format", "jsonl"]).exits(0).events();
    let kinds: Vec<&str> = events.iter().map(|event| event["kind"].as_str().unwrap()).collect();
    let expected = "run.start user.message turn.start llm.response usage tool.call.start approval.decision tool.call.end \
        turn.start content.delta content.delta llm.response usage run.end";
    assert_eq!(kinds.join(" "), expected);
    assert!(events.iter().all(|event| event["run_id"] == events[0]["run_id"]
        && event["turn"].is_u64()
        && event["timestamp_ms"].is_u64()));
    let traced: Vec<serde_json::Value> =
        rig.read(rig.home.join("trace.jsonl")).lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(traced, events.into_iter().filter(|event| event["kind"] != "content.delta").collect::<Vec<_>>());

    rig.task([say("ok")], &["--no-trace"]).exits(0);
    assert_eq!(rig.read(rig.home.join("trace.jsonl")).lines().count(), traced.len());
}

#[test]
fn the_trace_holds_no_key_and_no_long_text() {
    for key in ["sk-plain-0123456789", r#"sk-"quoted\0123456789"#] {
        let mut rig = Rig::new();
        rig.set("DEEPSEEK_API_KEY", key);
        let call = call("grep", serde_json::json!({"pattern": key}));
        rig.task([call, say(&"long ".repeat(1000))], &[]).exits(0);
        let trace = rig.read(rig.home.join("trace.jsonl"));
        assert_has!(trace, r#""pattern":"[redacted key]""#, "bytes)");
        assert_lacks!(trace, "sk-plain-0123456789", r#""pattern":"sk-"#, &"long ".repeat(500));
    }
}

#[test]
fn a_full_trace_is_rotated() {
    let rig = Rig::new();
    std::fs::File::create(rig.home.join("trace.jsonl")).unwrap().set_len(17 << 20).unwrap();
    rig.task([say("ok")], &[]).exits(0);
    assert!(
        rig.read(rig.home.join("trace.jsonl")).starts_with(r#"{"kind":"run.start""#)
            && rig.has(rig.home.join("trace.jsonl.1"))
    );
}

#[test]
fn a_reader_that_leaves_is_no_failure() {
    let rig = Rig::new();
    rig.model.answer_with(|_| say("ok"));
    for arguments in
        [&["run", "go"][..], &["run", "go", "--output-format", "jsonl"], &["models"], &["completions", "bash"]]
    {
        let (_, writer) = std::io::pipe().unwrap();
        Ran::of(rig.command(arguments).stdout(writer).spawn().unwrap()).exits(0);
    }
}

#[test]
fn a_signal_ends_a_run_whose_output_nobody_reads() {
    use std::io::Read;
    let rig = Rig::new();
    rig.model.script([say(&"x".repeat(1 << 20))]);
    let mut child = rig.start(&["run", "go"]);
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    signal(&child, rustix::process::Signal::TERM);
    assert_eq!(child.wait().unwrap().code(), Some(143));
}

#[test]
fn a_piped_chat_takes_a_message_a_line() {
    let rig = Rig::new();
    rig.model.script([say("一"), fail(400, json!({"error": "no"})), say("三")]);
    assert_eq!(rig.pipe(&["cli", "first"], gbk("第二个问题\r\n\r\nthird")).exits(1).out, "一\n三\n");
    assert_eq!(rig.model.last().asked(), ["first", "第二个问题", "third"]);
}

#[test]
fn the_diagnostic_log_has_each_step_and_none_of_its_text() {
    let mut rig = Rig::new();
    rig.env.insert("KONGMING_LOG".to_owned(), "diagnostics.log".to_owned());
    rig.task([call("run_shell", json!({"command": "echo PRIVATE-COMMAND"})), say("PRIVATE-ANSWER")], &ALLOW).exits(0);
    let log = rig.read("diagnostics.log");
    crate::assert_has!(log, "status=200 OK", "starting a command", "tool.call.end", "run.end");
    crate::assert_lacks!(log, "PRIVATE", KEY);

    rig.env.insert("KONGMING_LOG".to_owned(), "diagnostics.log/inside-a-file".to_owned());
    rig.task([say("ok")], &[]).exits(0).says("Check KONGMING_LOG");
}
