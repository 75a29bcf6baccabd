//! The front end in a real terminal: the transcript, the footer, and giving the terminal back.

use serde_json::json;

use crate::support::*;
use crate::*;

use std::time::Duration;

#[test]
fn a_whole_turn_on_screen() {
    let rig = Rig::new();
    rig.catalog(json!({"context_window_tokens": 1_000_000, "pricing": {"input_per_mtok": 10, "output_per_mtok": 100}}));
    rig.put(".git/HEAD", "ref: refs/heads/main\n");
    rig.put("sum.py", "def total(a, b):\n    return a - b\n");
    rig.model.script([
        calls([("read_file", json!({"path": "sum.py"})), ("read_file", json!({"path": "sum.pi"}))]).thinking("The sign\nis wrong."),
        call("edit_file", json!({"path": "sum.py", "old_text": "a - b", "new_text": "a + b"})),
        call("run_shell", json!({"command": "seq 9"})),
        say("## 结果\n\n这是**重点：**减号写错了，现在已经改成加号，并且运行过测试，全部通过了。\n\n```python\nreturn a + b\n```"),
    ]);
    let terminal = Terminal::sized(&rig, "kongming cli --approval auto_allow", 60, 40);
    terminal.idle().enter("修一下 sum.py").see("```\n").idle();
    insta::assert_snapshot!(terminal.screen().replace(env!("CARGO_PKG_VERSION"), "VERSION"));
    assert_has!(terminal.tmux(&["capture-pane", "-p", "-e"]), "\x1b[1m重点：", "return\x1b[39m a + b", "\x1b[31m -1");
    terminal.press("C-o").see("q closes").press("g").see("is wrong.").see("2→    return a - b").press("q").idle();
}

#[test]
fn leaving_keeps_the_transcript_and_restores_the_terminal() {
    for (how, code) in [("C-d", 0), ("C-c C-c", 130), ("TERM", 143)] {
        let rig = Rig::new();
        rig.model.script([stall("half an answer")]);
        let terminal = Terminal::chat(&rig, "--session-id s hello");
        terminal.see("half an answer");
        if how == "TERM" {
            let pid =
                rustix::process::Pid::from_raw(rig.read(rig.home.join("sessions/s/lock")).parse().unwrap()).unwrap();
            rustix::process::kill_process(pid, rustix::process::Signal::TERM).unwrap();
        } else {
            terminal.press(how);
        }
        terminal.see(&format!("EXIT={code}")).see(" icanon");
        assert_has!(terminal.text(), "› hello", "half an answer", "To resume: kongming cli --session-id s");
        assert_lacks!(terminal.text(), "~/work");
        assert_eq!(terminal.tmux(&["display-message", "-p", "#{cursor_flag}#{wrap_flag}"]), "11\n");
    }
}

#[test]
fn code_copies_as_it_was_written() {
    let rig = Rig::new();
    let code = format!("let long = \"{}\";\n    indented();", "长 word ".repeat(40));
    rig.model.script([say(&format!("1. Run:\n   ```rust\n   {}\n   ```\nEnd.", code.replace('\n', "\n   ")))]);
    assert_has!(Terminal::chat(&rig, "go").see("End.").text(), &format!("\n{code}\n"));
}

#[test]
fn resizing_in_the_middle_of_an_answer_loses_and_repeats_nothing() {
    let rig = Rig::new();
    let line = |number| format!("第{number:03}行 {}", "天下大势分久必合".repeat(4));
    let pieces =
        (0..60).flat_map(|number| [line(number), "\n".to_owned()]).map(|text| chunk(json!({"content": text}), None));
    rig.model
        .script([Reply { pause: Duration::from_millis(20), ..stream(pieces.chain([chunk(json!({}), Some("stop"))])) }]);
    let terminal = Terminal::chat(&rig, "go");
    for (number, columns) in [(5, "50"), (15, "110"), (25, "30"), (35, "90"), (45, "60")] {
        terminal.see(&format!("第{number:03}行")).tmux(&["resize-window", "-x", columns, "-y", "24"]);
    }
    terminal.see("第059行").idle().write(&"草稿".repeat(20)).see("草稿草稿");
    terminal.tmux(&["resize-window", "-x", "25"]);
    let text = terminal.write("END").see("END").text();
    assert_eq!(
        (0..60).filter(|number| text.matches(&format!("第{number:03}行")).count() != 1).collect::<Vec<_>>(),
        [0; 0],
        "{text}"
    );
    assert_eq!((text.matches('›').count(), text.matches('稿').count()), (2, 20), "{text}");
}

#[test]
fn nothing_that_is_said_can_drive_the_terminal() {
    let rig = Rig::new();
    let attack = "\x1b]2;TAKEN\x07\x1b[2J\x1b[3J&#27;]2;TAKEN&#7;";
    rig.put("a", attack);
    let answer = stream(
        format!("before{attack}after")
            .chars()
            .map(|c| chunk(json!({"content": c}), None))
            .chain([chunk(json!({}), Some("stop"))]),
    );
    rig.model.script([
        calls([("run_shell", json!({"command": "cat a"})), ("read_file", json!({"path": attack}))]).thinking(attack),
        answer,
    ]);
    let terminal = Terminal::chat(&rig, "--approval auto_allow first");
    assert_has!(
        terminal.see("after").idle().press("C-o").see("q closes").press("q").idle().text(),
        "› first",
        "before"
    );
    assert_lacks!(terminal.tmux(&["display-message", "-p", "#{pane_title}"]), "TAKEN");
}

#[test]
fn a_running_command_shows_its_last_lines_and_esc_ends_it() {
    let rig = Rig::new();
    rig.model.script([call("run_shell", json!({"command": "echo $$ > pid; seq 101 109; sleep 300"})), say("next")]);
    let terminal = Terminal::chat(&rig, "--approval auto_allow go");
    assert_lacks!(terminal.see("  105\n").see("  109\n").text(), "104");
    terminal.press("Escape").see("Interrupted.").enter("more").see("next");
    assert!(!is_alive(&rig.read("pid")));
    assert_has!(rig.model.last().results()[0], "109\n[the user interrupted it]");
}

#[test]
fn a_retry_is_one_line_and_a_half_answer_is_withdrawn() {
    let rig = Rig::new();
    rig.model.script([
        stream([chunk(json!({"content": "half\nmore"}), None)]),
        fail(503, json!({"error": "busy"})).with_header("retry-after", "500"),
    ]);
    let terminal = Terminal::chat(&rig, "go");
    assert_eq!(
        terminal
            .see("Retry 2/3 in 499 s: openai answered with HTTP 503: busy")
            .see("withdrawn")
            .text()
            .matches("Retry")
            .count(),
        1
    );
    terminal.press("Escape").gone("Retry");
}

#[test]
fn a_command_in_the_middle_of_a_code_block_leaves_it_one() {
    let rig = Rig::new();
    rig.model.script([stall("```\nfirst\n# a*b*c")]);
    Terminal::chat(&rig, "go")
        .see("a*b*c")
        .enter("/status")
        .see("Session")
        .see("# a*b*c")
        .press("C-o")
        .see("q closes")
        .see("first\n# a*b*c");
}

#[test]
fn reasoning_is_open_on_request() {
    let rig = Rig::new();
    rig.model.script([say("ok").thinking("first\nsecond")]);
    assert_has!(Terminal::chat(&rig, "--show-reasoning go").see("ok\n").text(), "first\nsecond\n");
}

#[test]
fn a_resumed_session_shows_its_recent_turns() {
    let rig = Rig::new();
    rig.model.answer_with(|request| say(&format!("answer {}", request.asked().len())));
    rig.pipe(&["cli"], "one\ntwo\nthree\nfour\n").exits(0);
    let terminal = Terminal::chat(&rig, "--resume-last");
    assert_lacks!(terminal.see("answer 4").see("answer 2").see("400 in 40 out").text(), "answer 1");
    terminal.press("C-o").see("answer 1");
}

#[test]
fn it_speaks_chinese_in_twenty_columns_with_no_colour() {
    let mut rig = Rig::new();
    rig.set("LC_MESSAGES", "zh_CN.UTF-8");
    rig.set("NO_COLOR", "1");
    rig.put("a", "旧\n");
    rig.model.script([Reply {
        text: "先改文件，再看结果。好的，开始。".into(),
        ..call("edit_file", json!({"path": "a", "old_text": "旧", "new_text": "新"}))
    }]);
    let terminal = Terminal::sized(&rig, "kongming cli 你好", 20, 24);
    insta::assert_snapshot!(terminal.see("y 允许一次").screen().replace(env!("CARGO_PKG_VERSION"), "VERSION"));
    assert_lacks!(terminal.tmux(&["capture-pane", "-p", "-e"]), "[31m", "[32m", "[35m", "[36m");
}

#[test]
fn a_dumb_terminal_gets_a_prompt_and_plain_lines() {
    for start in ["TERM=dumb kongming cli", "kongming cli --plain"] {
        let rig = Rig::new();
        rig.model.script([call("write_file", json!({"path": "a", "content": ""})), stall("**so far**"), say("again")]);
        let terminal = Terminal::open(&rig, start);
        let prompts = |count: usize| {
            terminal.until("a prompt", move |text| text.lines().filter(|line| line.starts_with('>')).count() == count)
        };
        prompts(1).enter("go").see("[y/N]").enter("y").see("**so far**").press("C-c");
        prompts(2).enter("/model anthropic").see("Model: anthropic");
        prompts(3).enter("more").see("again");
        prompts(4).press("C-d").see("EXIT=0").see(" icanon");
        assert!(rig.has("a"));
        assert_eq!(rig.model.last().asked(), ["go", "more"]);
    }
}

#[test]
fn the_first_run_opens_the_set_up() {
    let mut rig = Rig::new();
    rig.env.remove("KONGMING_MODEL_PRESET_ID");
    rig.model.script([say("ok"), say("welcome")]);
    Terminal::open(&rig, "kongming")
        .see("does not answer at")
        .see("[1]:")
        .press("Enter")
        .see("Paste")
        .press("Enter")
        .idle()
        .enter("hi")
        .see("welcome");
}

#[test]
fn notices_say_what_happened_and_what_to_do_in_a_chat() {
    let rig = Rig::new();
    rig.model.answer_with(|request| match request.asked().len() {
        1 if request.tools().len() > 1 => fail(500, json!({"error": "down"})),
        _ => say("fine"),
    });
    let terminal = Terminal::chat(&rig, "--session-id typo");
    terminal.see(concat!("kongming ", env!("CARGO_PKG_VERSION"), " · New session typo"));
    terminal.enter("看 @不存在.md 和 @someone").see("@不存在.md names no file").see("send another message").idle();
    terminal.enter("@app.get(\"/\") again").see("fine").idle().enter("/status").see("effort left to the model");
    terminal.enter("/evolve review").see("review of this chat for lessons failed");
    assert_eq!(terminal.text().matches("names no file").count(), 1);
}

#[test]
fn lists_keep_their_columns_and_the_footer_one_row() {
    let rig = Rig::new();
    rig.catalog(json!({"context_window_tokens": 64_000, "pricing": {"input_per_mtok": 10, "output_per_mtok": 100}}));
    rig.put(".git/HEAD", "ref: refs/heads/a-long-name-for-a-branch\n");
    rig.model.script([say("fine"), say("twice")]);
    let terminal = Terminal::sized(&rig, &format!("kongming cli {}", "word ".repeat(30)), 80, 30);
    let screen = terminal.see("fine").idle().screen();
    assert_has!(screen.lines().next_back().unwrap(), "openai · interactive", "$0.0020");
    for (command, end) in [("/help", "leave"), ("/skills", "/code-review"), ("/workflow", "task_flow")] {
        let text = terminal.enter(command).see(end).idle().text();
        let listed = text.split_once(&format!("› {command}\n\n")).unwrap().1.split("\n\n").next().unwrap();
        let column =
            |line: &str| line.find("  ").map(|gap| line.chars().count() - line[gap..].trim_start().chars().count());
        assert!(listed.lines().any(|line| line.starts_with(' ')), "{listed}");
        assert!(listed.lines().all(|line| column(line).is_some()), "{listed}");
        assert!(command == "/skills" || listed.lines().all(|line| column(line) == column(listed)), "{listed}");
    }
    terminal.tmux(&["resize-window", "-x", "50"]);
    let screen = terminal.enter("short").see("twice").idle().enter("/back").see("→ short").screen();
    assert!(screen.lines().all(|line| !line.ends_with("  …")), "{screen}");
}

#[test]
fn ctrl_z_suspends_and_fg_comes_back() {
    let rig = Rig::new();
    let terminal = Terminal::open(&rig, "set -m; kongming cli; stty -a; read -r; fg");
    terminal.idle().write("draft").see("› draft").press("C-z").see(" icanon").gone("› draft").press("Enter");
    terminal.see("› draft").write(" more").see("› draft more");
}

#[test]
fn every_phrase_that_the_source_asks_for_exists_in_both_languages() {
    let phrases: std::collections::HashMap<String, [String; 2]> = serde_yaml::from_str(concat!(
        include_str!("../../config/words.yaml"),
        include_str!("../../config/words-schedule.yaml"),
        include_str!("../../config/words-proof.yaml"),
        include_str!("../../config/words-setup.yaml"),
        include_str!("../../config/words-sitian.yaml"),
        include_str!("../../config/words-channels.yaml")
    ))
    .unwrap();
    assert!(phrases.values().all(|[english, chinese]| english.matches("{}").count() == chinese.matches("{}").count()));
    for file in
        ignore::Walk::new(concat!(env!("CARGO_MANIFEST_DIR"), "/src")).flatten().filter(|file| file.path().is_file())
    {
        let source = std::fs::read_to_string(file.path()).unwrap().replace("words()", "words");
        let asked = ["words.get(\"", "words.fill(\""].iter().flat_map(|call| source.split(call).skip(1));
        asked.map(|rest| rest.split('"').next().unwrap()).for_each(|key| assert!(phrases.contains_key(key), "{key}"));
    }
}
