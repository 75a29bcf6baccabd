//! No write destroys what the model has not seen, what another writer has added, or what a failure interrupts.

use std::process::{Command, Stdio};

use serde_json::json;

use crate::files::{edit, rewrite};
use crate::support::*;
use crate::*;

fn read(path: &str) -> Reply {
    call("read_file", json!({"path": path}))
}

fn write(path: &str, content: &str) -> Reply {
    call("write_file", json!({"path": path, "content": content}))
}

#[test]
fn a_write_needs_all_of_the_present_content_to_have_been_seen() {
    let (rig, old) = (Rig::new(), "one\ntwo\nthree\n");
    let page = |offset: u32, limit: u32| call("read_file", json!({"path": "a", "offset": offset, "limit": limit}));
    let change = || call("edit_file", json!({"path": "a", "old_text": "three", "new_text": "3"}));
    let after = |steps: Vec<Reply>| {
        rig.put("a", old);
        let result = rig.results(steps.into_iter().chain([write("a", "new\n")])).pop().unwrap();
        assert_eq!(rig.read("a") == "new\n", result.starts_with("Replaced"), "{result}");
        result
    };
    assert_has!(after(vec![]), "you have not seen");
    assert_has!(after(vec![change()]), "you have not seen");
    assert_has!(after(vec![page(1, 2)]), "only a part", "offset=3");
    assert_has!(after(vec![page(2, 9)]), "only a part", "Read it");
    assert_has!(after(vec![page(1, 2), page(3, 9)]), "Replaced");
    assert_has!(after(vec![read("a"), change(), write("a", "between\n")]), "Replaced");
    assert_has!(after(vec![Reply { calls: [read("a").calls, change().calls].concat(), ..say("") }]), "Replaced");

    rig.put("a", old);
    let blind = Reply { calls: [read("a").calls, write("a", "new\n").calls].concat(), ..say("") };
    assert_has!(rig.results([blind])[1], "before you had seen");
    assert_eq!(rig.read("a"), old);
    rig.put("empty", "");
    assert_has!(rig.results([write("empty", "x")])[0], "Replaced");
}

#[test]
fn a_page_that_was_shelved_or_converted_has_not_been_seen() {
    let rig = Rig::new();
    rig.put("page.html", "<p>Hello</p><script>keep()</script>");
    assert_has!(rewrite(&rig, "page.html", "<p>Bye</p>"), "not seen", "raw=true");
    rig.put("table.csv", "a,b\n1,2\n");
    assert_has!(rewrite(&rig, "table.csv", "a,b\n3,4\n"), "Replaced");
    rig.catalog(json!({"context_window_tokens": 32_000}));
    for name in ["a", "b"] {
        rig.put(name, "several words in a line\n".repeat(700));
    }
    let both = Reply { calls: [read("a").calls, read("b").calls].concat(), ..say("") };
    let results = rig.results([both, write("a", "x"), write("b", "x")]);
    assert_has!(results[1], "left out here");
    assert!(results[2].starts_with("Replaced") && results[3].contains("not seen"), "{:?}", &results[2..]);
}

#[test]
fn what_was_seen_lasts_as_long_as_the_session_and_covers_attachments() {
    for backend in ["file", "sqlite"] {
        let (rig, flags) = (Rig::on(backend), ["--approval", "auto_allow", "--session-id", "s"]);
        for name in ["a", "b"] {
            rig.put(name, "old\r\n");
        }
        rig.put("c", "attached\r\n");
        rig.task([read("a"), read("b"), say("read")], &[&flags[..], &["--attach", "c"]].concat()).exits(0);
        rig.put("b", "old\r\nMINE\r\n");
        rig.task([write("a", "new\n"), write("b", "new\n"), write("c", "new\n"), say("written")], &flags).exits(0);
        assert_eq!(["a", "b", "c"].map(|name| rig.read(name)), ["new\r\n", "old\r\nMINE\r\n", "new\r\n"]);
        assert_has!(rig.model.last().results()[3], "has changed since", "+MINE");
    }
}

#[test]
fn a_file_saved_while_the_question_waits_is_refused_with_what_changed() {
    let rig = Rig::new();
    rig.put("plan.md", "draft one\n");
    rig.model.script([read("plan.md"), write("plan.md", "draft two\n"), write("new.md", "ours\n"), say("over")]);
    let terminal = Terminal::chat(&rig, "go");
    terminal.see("+ draft two").see("y once");
    rig.put("plan.md", "draft one\nMY LINE\n");
    terminal.press("y").see("+ ours").see("y once");
    rig.put("new.md", "mine\n");
    terminal.press("y").see("over");
    assert_eq!([rig.read("plan.md"), rig.read("new.md")], ["draft one\nMY LINE\n", "mine\n"]);
    assert_has!(rig.model.last().results()[1], "What has changed:", " draft one\n+MY LINE");
}

#[test]
fn edits_and_appends_by_several_processes_all_land() {
    let rig = Rig::new();
    let lines = |state: &str| (0..40).map(|number| format!("{number:02}: {state}\n")).collect::<String>();
    rig.put("tasks", lines("open") + &"padding\n".repeat(3000));
    rig.model.answer_with(|request| {
        let first = request.asked()[0].parse::<u32>().unwrap() * 10;
        let steps = (first..first + 10).flat_map(|number| {
            let edit = json!({"path": "tasks", "old_text": format!("{number:02}: open"), "new_text": format!("{number:02}: done")});
            let append = |path| ("write_file", json!({"path": path, "content": format!("added {number}\n"), "append": true}));
            [append("new/log"), ("edit_file", edit), append("tasks")]
        });
        if request.results().is_empty() { calls(steps) } else { say("done") }
    });
    let running = ["0", "1", "2", "3"].map(|number| rig.start(&["run", number, "--approval", "auto_allow"]));
    running.into_iter().for_each(|child| drop(Ran::of(child).exits(0)));
    assert!(rig.read("tasks").starts_with(&lines("done")));
    assert_eq!(["tasks", "new/log"].map(|name| rig.read(name).matches("added ").count()), [40, 40]);
}

#[test]
fn an_append_keeps_the_file_that_a_program_has_open() {
    let rig = Rig::new();
    let mut log = std::fs::OpenOptions::new().append(true).open(rig.put("log", "first\n")).unwrap();
    rig.tool("write_file", json!({"path": "log", "content": "second\n", "append": true}));
    std::io::Write::write_all(&mut log, b"third\n").unwrap();
    assert_eq!(rig.read("log"), "first\nsecond\nthird\n");
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_leaves_a_file_whole_also_a_hard_linked_one() {
    let rig = Rig::new();
    let large = "x".repeat(100_000);
    let grow = |path| ("edit_file", json!({"path": path, "old_text": "precious", "new_text": large}));
    let append = ("write_file", json!({"path": "small/plain", "content": large, "append": true}));
    rig.model.script([calls([grow("small/plain"), grow("small/linked"), append]), say("done")]);
    let small = rig.put("small/hidden", "").with_file_name("");
    let script = r#"cd small; echo precious | tee plain > linked; ln linked other; cd ..; "$0" run go --approval auto_allow; cd small; ls -A; cat *"#;
    let mut command = Command::new("bwrap");
    command.args(["--dev-bind", "/", "/", "--size", "65536", "--tmpfs"]).arg(small).args(["sh", "-c", script, BINARY]);
    command
        .env_clear()
        .envs(&rig.env)
        .current_dir(&rig.work)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let ran = Ran::of(command.spawn().unwrap()).exits(0);
    assert_eq!(ran.out, format!("done\nlinked\nother\nplain\n{}", "precious\n".repeat(3)));
    rig.model.last().results().iter().for_each(|result| assert_has!(result, "No space left", "Nothing was changed"));
}

#[test]
fn a_workspace_that_was_moved_is_not_made_again() {
    let rig = Rig::new();
    let work = rig.work.clone();
    rig.model.answer_with(move |request| {
        if !request.results().is_empty() {
            return say("done");
        }
        std::fs::rename(&work, work.with_file_name("moved")).unwrap();
        calls([("write_file", json!({"path": "src/a", "content": "x"})), ("run_shell", json!({"command": "true"}))])
    });
    rig.run(&["run", "go", "--approval", "auto_allow"]).exits(0);
    rig.model.last().results().iter().for_each(|result| assert_has!(result, "moved or deleted"));
    assert!(!rig.work.exists());
}

#[test]
fn a_remark_replaces_no_code_through_either_tool() {
    let (rig, code) = (Rig::new(), "fn a() {}\nfn b() {}\nfn c() {}\n");
    rig.put("a.txt", code);
    assert_has!(rewrite(&rig, "a.txt", "fn a() { 1 }\n// 其余代码不变\n"), "其余代码不变", "would be lost");
    assert_has!(edit(&rig, "a.txt", code, "fn a() { 1 }\n// ... existing code ...\n"), "would be lost");
    assert_eq!(rig.read("a.txt"), code);
}

#[test]
fn a_name_that_only_looks_the_same_means_the_file_that_is_there() {
    let rig = Rig::new();
    let names = [
        ("Shot 9.41\u{202f}AM.txt", "Shot 9.41 AM.txt"),
        ("AI产品/第3季.md", "AI 产品/第 3 季.md"),
        ("cafe\u{301}", "caf\u{e9}"),
        ("周报 v2", "周报v2"),
    ];
    for (real, typed) in names {
        rig.put(real, "old\n");
        assert_eq!(rewrite(&rig, typed, "new\n"), format!("Replaced {real} (1 line)."));
        assert!(rig.read(real) == "new\n" && !rig.has(typed));
    }
    rig.put("ab", "other");
    assert_has!(rig.tool("write_file", json!({"path": "a b", "content": "x"})), "Created a b");
    rig.task([read("AI 产品/第 3 季.md"), say("done")], &["--deny", "read_file(AI产品/**)"]).exits(0);
    assert_has!(rig.model.last().results()[0], "Refused");
}

#[test]
fn a_picture_that_was_not_seen_is_not_drawn_over() {
    let (rig, painter) = crate::images::with_painter();
    painter.answer_with(|_| stream([crate::images::inline().to_string()]));
    rig.put("photo.png", "mine");
    let draw = |path| call("generate_image", json!({"prompt": "a boat", "path": path}));
    let results = rig.results([draw("photo.png"), draw("new.png"), draw("new.png")]);
    assert!(results[0].contains("not seen") && results[2].starts_with("Saved"), "{results:?}");
    assert_eq!((rig.read("photo.png"), painter.count()), ("mine".into(), 2));
}
