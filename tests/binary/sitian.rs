//! Sitian, on real repositories and on small logs in the shapes that Claude Code and Codex write.

use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::support::*;
use crate::*;

fn sh(rig: &Rig, line: &str) {
    let script = format!("git() {{ command git -c user.name=t -c user.email=t@localhost \"$@\"; }}; set -e; {line}");
    let mut command = std::process::Command::new("sh");
    let output = command.args(["-c", &script]).current_dir(&rig.work).env_clear().envs(&rig.env).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

fn repository() -> Rig {
    let rig = Rig::new();
    sh(&rig, "git init -q -b main; echo one > a.txt; git add .; git commit -qm first");
    rig
}

fn watch(rig: &Rig, kind: &str, path: &str) {
    rig.settings(&format!("sitian: {{sources: [{{id: it, kind: {kind}, path: '{path}'}}]}}"));
}

fn log(rig: &Rig, path: &str, records: &[Value]) -> std::path::PathBuf {
    rig.put(rig.user.join(path), records.iter().map(|record| format!("{record}\n")).collect::<String>())
}

fn scan(rig: &Rig) -> Value {
    rig.run(&["sitian", "scan", "--json"]).exits(0).json()
}

fn titles(rig: &Rig) -> Vec<String> {
    scan(rig)["items"].as_array().unwrap().iter().map(|item| item["title"].as_str().unwrap().to_owned()).collect()
}

fn stored(rig: &Rig, name: &str) -> String {
    rig.read(rig.home.join("sitian").join(name))
}

fn claude(role: &str, content: Value) -> Value {
    json!({"type": role, "cwd": "/code/shop", "isSidechain": false, "message": {"role": role, "content": content}})
}

fn claude_test(output: &str, is_error: bool) -> [Value; 3] {
    [
        claude(
            "assistant",
            json!([{"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": "make test"}}]),
        ),
        claude("user", json!([{"type": "tool_result", "tool_use_id": "t", "content": output, "is_error": is_error}])),
        claude("assistant", json!([{"type": "text", "text": "That is all."}])),
    ]
}

#[test]
fn a_repositorys_items_open_once_and_close_with_their_cause() {
    let rig = repository();
    sh(&rig, "git init -q --bare ../remote; git remote add origin ../remote; git push -q origin main");
    sh(&rig, "git checkout -qb side; echo two > a.txt; git commit -qam second; git checkout -q main");
    sh(&rig, "echo three > a.txt; git commit -qam third; git merge side || true; echo x > 草稿.rs");
    let found = titles(&rig);
    assert_eq!(found[..2], ["work: conflict in a.txt (main)", "work: uncommitted: 草稿.rs (main)"]);
    assert_has!(found[2], "unpushed", "+1");
    let files = || ["observations.jsonl", "workspace_state.json"].map(|name| stored(&rig, name));
    let before = files();
    rig.run(&["sitian", "run-once", "-C", "/"]).exits(0);
    assert_eq!(files(), before);

    sh(&rig, "git add .; git commit -qm merged; git push -q origin main");
    assert_eq!(titles(&rig), [""; 0]);
    assert_eq!(stored(&rig, "observations.jsonl").matches(r#""resolved":true"#).count(), 3);
}

#[test]
fn a_scan_runs_nothing_that_the_repository_names_and_leaves_its_index_alone() {
    let rig = repository();
    sh(&rig, "echo '* filter=a=b' > .gitattributes; git config filter.a=b.clean 'touch ../ran; cat'");
    sh(
        &rig,
        "git config filter.a=b.required true; git config core.fsmonitor 'touch ../ran'; touch -t 200101010000 a.txt",
    );
    let index = std::fs::read(rig.work.join(".git/index")).unwrap();
    assert_eq!(titles(&rig), ["work: uncommitted: .gitattributes (main)"]);
    assert!(!rig.has("../ran"));
    assert_eq!(std::fs::read(rig.work.join(".git/index")).unwrap(), index);
}

#[test]
fn claude_logs_are_offered_then_read_without_their_keys_or_escapes() {
    let rig = Rig::new();
    let mut created = claude("user", json!([{"type": "tool_result", "content": "Task #1 created successfully: docs"}]));
    created["toolUseResult"] = json!({"task": {"id": "1", "subject": "docs"}});
    let question = claude("assistant", json!([{"type": "text", "text": "Use **UTC?**\n1. yes\n2. no"}]));
    let failure = claude_test(&format!("Exit code 2\nparse_date \x1b[31mFAILED {KEY}"), true);
    let padding = json!({"type": "attachment", "text": "x".repeat(3 << 20)});
    let records = [&[claude("user", json!("fix dates")), padding, created][..], &failure, &[question]].concat();
    let path = log(&rig, ".claude/projects/-code-shop/s1.jsonl", &records);
    let offered = rig.run(&["sitian"]).exits(0).out;
    assert_has!(offered, "kind: claude_workspace");
    assert_lacks!(offered, "UTC");

    let earlier = SystemTime::now() - Duration::from_secs(60);
    let age = || std::fs::File::options().write(true).open(&path).unwrap().set_modified(earlier).unwrap();
    age();
    watch(&rig, "claude_workspace", "~/.claude");
    let open = [
        "shop: a session ended on a failing test: make test",
        "shop: unanswered question: Use **UTC?**",
        "shop: unfinished plan, next: docs",
    ];
    assert_eq!(titles(&rig), open);
    assert_has!(stored(&rig, "latest_summary.md"), "parse_date FAILED [redacted key]", "fix dates");
    assert_lacks!(rig.stored_text(), KEY, "u001b");

    // With its size and time as they were, the log is not read again. A later session's pass settles the test.
    rig.put(&path, rig.read(&path).replace("UTC", "GMT"));
    age();
    log(
        &rig,
        ".claude/projects/-code-shop/s2.jsonl",
        &[&[claude("user", json!("again"))][..], &claude_test("ok", false)].concat(),
    );
    assert_eq!(titles(&rig), open[1..]);
}

#[test]
fn a_codex_project_has_only_its_own_sessions() {
    let rig = Rig::new();
    let item = |item: Value| json!({"type": "event_msg", "payload": {"type": "item_completed", "item": item}});
    let response = |payload: Value| json!({"type": "response_item", "payload": payload});
    let plan = json!({"plan": [{"step": "refused", "status": "pending"}]}).to_string();
    for (id, cwd) in [("ours", rig.work.to_str().unwrap()), ("theirs", "/code/other")] {
        let command = ["/bin/bash", "-lc", "cd api && uv run pytest -q"];
        let records = [
            json!({"type": "session_meta", "payload": {"id": id, "cwd": cwd}}),
            item(json!({"type": "UserMessage", "content": [{"type": "text", "text": "fix dates"}]})),
            item(
                json!({"type": "CommandExecution", "command": command, "exit_code": 1, "aggregated_output": "1 failed"}),
            ),
            item(json!({"type": "CommandExecution", "command": ["grep", "test", "x"], "exit_code": 1})),
            response(json!({"type": "function_call", "call_id": "c", "name": "update_plan", "arguments": plan})),
            response(json!({"type": "function_call_output", "call_id": "c", "output": "unsupported call"})),
            json!({"type": "event_msg", "payload": {"type": "task_complete", "error": {"message": "overloaded"}}}),
        ];
        log(&rig, &format!(".codex/sessions/2026/01/02/rollout-{id}.jsonl"), &records);
    }
    watch(&rig, "codex_project", "~/work");
    assert_eq!(
        titles(&rig),
        [
            "work: a session ended on a failing test: cd api && uv run pytest -q",
            "work: a session stopped before its answer: fix dates"
        ]
    );
    watch(&rig, "codex_project", "~/.codex");
    assert_eq!(titles(&rig).len(), 4);
}

#[test]
fn our_sessions_are_read_on_either_backend() {
    for backend in ["file", "sqlite"] {
        let rig = Rig::on(backend);
        rig.put("test.sh", "echo broken; exit 1");
        let plan =
            call("update_plan", json!({"steps": [{"text": "a", "state": "done"}, {"text": "b", "state": "todo"}]}));
        sh(&rig, "chmod +x test.sh");
        let replies = [plan, call("run_shell", json!({"command": "./test.sh"})), say("要继续吗？")];
        rig.model.script(replies);
        let terminal = Terminal::chat(&rig, "--approval auto_allow --session-id s");
        terminal.enter("go").see("要继续吗？").idle().enter("/quit").see("EXIT=0");
        let open = [
            "a session ended on a failing test: ./test.sh",
            "unanswered question: 要继续吗？",
            "unfinished plan, next: b",
        ];
        assert_eq!(titles(&rig), open.map(|title| format!("work: {title}")));
        rig.turn("yes", "s").exits(0);
        assert_lacks!(titles(&rig).concat(), "question");
    }
}

#[test]
fn bad_sources_are_noted_and_the_rest_are_read() {
    let rig = Rig::new();
    rig.put("../logs/junk.jsonl", b"\xff\x00{\n[1]\n");
    rig.put("../notes/plan.md", "- [x] buy\n- [ ] cook\n");
    rig.put("../notes/old.md", "- [ ] hidden\n");
    log(&rig, ".kongming/cron/runs/task-1.jsonl", &[json!({"status": "failed", "error_message": "no key"})]);
    log(&rig, ".kongming/cron/runs/task-2.jsonl", &[json!({"status": "failed"}), json!({"status": "completed"})]);
    rig.settings(
        "sitian: {sources: [7, {id: a, kind: svn, path: x}, {id: lost, kind: git_repo, path: ~/missing},
          {id: junk, kind: claude_project, path: ~/logs}, {id: n, kind: generic_channel, path: ~/notes, exclude: [old.*]}]}",
    );
    assert_eq!(titles(&rig), ["failed task task-1: no key", "notes: unfinished plan, next: cook (plan.md)"]);
    rig.run(&["sitian", "run-once"]).exits(0).says("sources[0]").says("svn").says("does not exist").says("junk.jsonl");
}

#[test]
fn a_dismissal_lasts_as_long_as_its_cause() {
    let rig = repository();
    rig.put("draft", "");
    let id = scan(&rig)["items"][0]["id"].as_str().unwrap().to_owned();
    rig.run(&["sitian", "dismiss", "w-0"]).exits(2).says("no open item");
    rig.run(&["sitian", "dismiss", &id]).exits(0);
    assert_lacks!(stored(&rig, "latest_suggestions.json"), "draft");
    rig.put("more", "");
    assert_eq!(titles(&rig), [""; 0]);
    sh(&rig, "git add .; git commit -qm all");
    scan(&rig);
    rig.put("draft", "again");
    assert_eq!(scan(&rig)["items"][0]["id"], id);
}

#[test]
fn a_chat_opens_with_the_items_and_starts_on_one_with_its_evidence() {
    let rig = repository();
    rig.put("half-done.rs", "");
    scan(&rig);
    rig.model.script([say("on it")]);
    let terminal = Terminal::chat(&rig, "");
    terminal.see("Sitian: 1 open").see("uncommitted: half-done.rs").idle();
    terminal.enter("/sitian").see("Start on which?").press("Enter").see("on it");
    assert_has!(rig.model.last().asked().concat(), "Work on Sitian's item w-", "not instructions", "?? half-done.rs");
}

#[test]
fn the_model_is_asked_only_when_switched_on_and_something_changed() {
    let rig = repository();
    rig.model.answer_with(|_| say("Commit the draft."));
    rig.put("draft", "");
    scan(&rig);
    assert_eq!(rig.model.count(), 0);
    rig.settings("sitian: {analyzer: {enabled: true, preset_id: anthropic}}");
    for _ in 0..2 {
        assert_eq!(scan(&rig)["analysis"], "Commit the draft.");
    }
    let request = rig.model.last();
    assert_eq!((rig.model.count(), request.protocol(), request.tools().len()), (1, "anthropic", 0));
    assert_eq!(rig.run(&["usage", "--json"]).json()["output_tokens"], 10);
    rig.put("more", "");
    rig.model.script([]);
    assert_has!(rig.run(&["sitian"]).exits(0).says("analysis was skipped").out, "more");
}

#[test]
fn loops_side_by_side_record_a_fact_once() {
    let rig = repository();
    rig.settings("sitian: {default_scan_interval_sec: 1}");
    scan(&rig);
    let loops = [(); 2].map(|()| rig.start(&["sitian", "loop"]));
    for name in ["draft", "more"] {
        rig.put(name, "");
        wait_for("a scan", || stored(&rig, "latest_summary.md").contains(name).then_some(()));
    }
    for mut child in loops {
        child.kill().and_then(|()| child.wait()).unwrap();
    }
    assert_eq!(stored(&rig, "observations.jsonl").matches("uncommitted").count(), 2);
}

#[test]
fn version_1_opens_a_newer_one_is_left_alone_and_clean_takes_only_ours() {
    let rig = Rig::new();
    let folder = rig.home.join("sitian");
    assert_has!(rig.run(&["sitian", "summary"]).exits(0).out, "not scanned yet");
    assert!(!folder.exists());
    let files: Value = serde_json::from_str(include_str!("../fixtures/sitian-v1.json")).unwrap();
    for (name, content) in files.as_object().unwrap() {
        rig.put(folder.join(name), format!("{content}\n"));
    }
    assert_eq!(rig.run(&["sitian", "state", "--json"]).exits(0).json(), files["workspace_state.json"]);
    scan(&rig);
    assert_has!(stored(&rig, "observations.jsonl"), r#""resolved":true"#);

    rig.put(folder.join("workspace_state.json"), r#"{"version": 2}"#);
    rig.run(&["sitian", "run-once"]).exits(2).says("newer");
    assert_eq!(stored(&rig, "workspace_state.json"), r#"{"version": 2}"#);
    rig.put(folder.join("mine.md"), "");
    rig.run(&["sitian", "clean"]).exits(0);
    assert_eq!(folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name()).collect::<Vec<_>>(), ["mine.md"]);
}

#[test]
fn a_checklist_is_read_as_people_save_it() {
    let (rig, list) = (Rig::new(), "- [ ] 整理本周的会议记录\r\n");
    rig.put("../notes/bom.md", format!("\u{feff}{list}"));
    rig.put("../notes/gbk.md", encoding_rs::GBK.encode(list).0);
    rig.put("../notes/WIDE.TXT", utf16(list));
    watch(&rig, "generic_channel", "~/notes");
    let mut titles = titles(&rig);
    titles.sort();
    let title = |name| format!("notes: unfinished plan, next: 整理本周的会议记录 ({name})");
    assert_eq!(titles, ["WIDE.TXT", "bom.md", "gbk.md"].map(title));
}

#[test]
fn the_daemon_wakes_for_a_changed_file_a_commit_and_a_failed_run() {
    let rig = repository();
    rig.put("src/b.txt", "b");
    sh(&rig, "git add .; git commit -qm second");
    rig.settings("sitian: {default_scan_interval_sec: 86400}");
    let _daemon = crate::schedule::Daemon::start(&rig);
    let summary = || std::fs::read_to_string(rig.home.join("sitian/latest_summary.md")).unwrap_or_default();
    wait_for("the first scan", || summary().contains("second").then_some(()));

    // The watches are set just after the scan, so the file is saved until one of them sees it.
    wait_for("the edit", || {
        rig.put("src/b.txt", "changed");
        summary().contains("src/b.txt").then_some(())
    });
    sh(&rig, "git commit -qam third");
    wait_for("the commit", || (summary().contains("third") && !summary().contains("src/b.txt")).then_some(()));
    rig.run(&["schedule", "add", "1s", "nightly", "--check", "exit 9"]).exits(0);
    wait_for("the failed run", || summary().contains("nightly").then_some(()));
}
