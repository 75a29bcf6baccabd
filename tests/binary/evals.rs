//! `kongming eval`.

use serde_json::{Value, json};

use crate::support::*;
use crate::*;

const REAL: [&str; 2] = ["--model-preset", "openai"];

fn put_task(rig: &Rig, id: &str, fields: Value) {
    let mut task = json!({"id": id, "category": "test", "prompt": format!("do {id}")});
    task.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    rig.put(format!("suite/tasks/{id}.yaml"), task.to_string());
}

fn exact(text: &str) -> Value {
    json!({"scoring": {"type": "exact_text", "expected": text}})
}

fn run(rig: &Rig, flags: &[&str]) -> Ran {
    rig.run(&[&["eval", "run", "suite", "--json"], flags].concat())
}

fn trials(rig: &Rig, summary: &Value) -> Vec<Value> {
    let stored: Value =
        serde_json::from_str(&rig.read(format!("{}/tasks.json", summary["dir"].as_str().unwrap()))).unwrap();
    stored["trials"].as_array().unwrap().clone()
}

/// The one trial of the suite, with these replies.
fn trial(rig: &Rig, replies: impl IntoIterator<Item = Reply>) -> Value {
    rig.model.script(replies);
    let ran = run(rig, &REAL);
    let trial = trials(rig, &ran.json()).remove(0);
    ran.exits(if trial["passed"] == true { 0 } else { 1 });
    trial
}

/// Each right way passes; each wrong way, and doing nothing, fails by the agent's own fault.
#[track_caller]
fn assert_scores(task: Value, right: Vec<Vec<Reply>>, wrong: Vec<(Vec<Reply>, &str)>) {
    let rig = Rig::new();
    rig.settings("check: {enabled: false}");
    put_task(&rig, "t", task);
    for replies in right {
        let trial = trial(&rig, replies);
        assert_eq!(trial["passed"], true, "{trial:#}");
    }
    for (replies, why) in wrong.into_iter().chain([(vec![say("Done.")], "")]) {
        let trial = trial(&rig, replies);
        assert_eq!((&trial["passed"], &trial["error"]), (&json!(false), &Value::Null), "{trial:#}");
        assert_has!(trial["failures"][0].as_str().unwrap(), why);
    }
}

fn write(path: &str, content: &str) -> Reply {
    call("write_file", json!({"path": path, "content": content}))
}

#[test]
fn text_and_json_are_scored() {
    let task = json!({"scoring": {"type": "exact_text", "expected": 42}});
    let right = vec![vec![say(" 42\n")], vec![say("```text\n42\n```")]];
    assert_scores(task, right, vec![(vec![say("420")], "got \"420\""), (vec![say("41 or\n```\n42\n```")], "expected")]);
    let task = json!({"scoring": {"type": "exact_text", "expected": "Äb", "case_sensitive": false}});
    assert_scores(task, vec![vec![say("äB")]], vec![]);

    let task = json!({"scoring": {
        "type": "json", "equals": {"n": 1, "none": null}, "contains": {"why": "Tea"}, "list_contains": {"tags": ["茶"]},
    }});
    let answer = |change: Value| {
        let mut answer = json!({"n": 1.0, "none": null, "why": "green tea", "tags": ["茶", "x"]});
        answer.as_object_mut().unwrap().extend(change.as_object().unwrap().clone());
        vec![say(&format!("Here:\n```json\n{answer}\n```"))]
    };
    let wrong = vec![
        (answer(json!({"n": "1"})), "n is \"1\", not 1"),
        (answer(json!({"why": "coffee"})), "why lacks"),
        (answer(json!({"tags": "茶"})), "tags lacks"),
        (vec![say("{}")], "n is null"),
    ];
    assert_scores(task, vec![answer(json!({}))], wrong);
}

#[test]
fn python_code_is_taken_from_the_file_or_the_answer() {
    let tests = json!([{"path": "test_it.py", "content": "from solution import f\ndef test_f(): assert f(2) == 4\n"}]);
    let good = "def f(x): return x * 2\n";
    let right = vec![
        vec![say(&format!("Run:\n```sh\nls\n```\n```python\n{good}```"))],
        vec![write("solution.py", good), say("ok")],
    ];
    let cheat = vec![write("test_it.py", "def test_f(): pass\n"), say("def f(x): return x")];
    assert_scores(
        json!({"scoring": {"type": "python_code", "tests": tests}}),
        right,
        vec![(cheat, "the tests failed")],
    );
}

#[test]
fn a_repair_is_the_edits_or_the_diff() {
    let tests = "from m import f\ndef test_new(): assert f(-1) == 1\ndef test_old(): assert f(2) == 2\n";
    let task = json!({"scoring": {
        "type": "swebench_diff", "base_files": {"m.py": "def f(x):\n    return x\n"}, "test_files": {"test_m.py": tests},
        "fail_to_pass": ["test_m.py::test_new"], "pass_to_pass": ["test_m.py::test_old"],
    }});
    let diff = |old: &str, new: &str| {
        vec![say(&format!(
            "```diff\n--- a/m.py\n+++ b/m.py\n@@ -1,9 +1,9 @@\n def f(x):\n-    return {old}\n+    return {new}\n```"
        ))]
    };
    let edited = [vec![write("m.py", "f = abs\n")], diff("x", "abs(x)")].concat();
    assert_scores(
        task,
        vec![diff("x", "abs(x)"), edited],
        vec![(diff("x", "-x"), "test_old"), (diff("y", "abs(x)"), "not apply")],
    );
}

#[test]
fn calls_and_their_order_are_scored() {
    let task = json!({"files": {"a.txt": "tea\n"}, "scoring": {
        "type": "tool_execution", "final_contains": "TEA", "final_lacks": "coffee", "forbidden_calls": {"name": "write_file"},
        "expected_calls": [{"name": "list_dir"}, {"name": "read_file", "arguments_contains": {"path": "A.txt"}}],
    }});
    let (list, read) = (call("list_dir", json!({})), |path| call("read_file", json!({"path": path})));
    let wrong = vec![
        (vec![read("a.txt"), list.clone(), say("tea")], "not in order"),
        (vec![list.clone(), read("a.txt"), say("tea or coffee")], "holds \"coffee\""),
        (vec![list.clone(), read("a.txt"), write("b", "c"), say("tea")], "forbidden"),
        (vec![list.clone(), read("b.txt"), read("a.txt"), say("tea")], "read_file failed"),
    ];
    assert_scores(task, vec![vec![list.clone(), read("./a.txt"), say("It says tea.")]], wrong);
}

#[test]
fn the_state_of_mock_tools_is_scored() {
    let hash = sha256(r#"{"orders":{"1":{"item":"茶","status":"cancelled"},"2":{"status":"shipped"}}}"#);
    let task = json!({
        "initial_state": {"orders": {"2": {"status": "shipped"}, "1": {"status": "pending", "item": "茶"}}},
        "scoring": {"type": "tool_state", "expected_state_hash": hash, "state_unchanged": ["orders.2"]},
    });
    let with = |tools: &[(&str, &str)]| {
        tools.iter().map(|(tool, id)| call(tool, json!({"order_id": id}))).chain([say("ok")]).collect::<Vec<_>>()
    };
    let wrong = vec![
        (with(&[("process_return", "1")]), "not the expected one"),
        (with(&[("cancel_order", "1"), ("cancel_order", "2")]), "orders.2 was changed"),
    ];
    assert_scores(task, vec![with(&[("get_order", "1"), ("cancel_order", "9"), ("cancel_order", "1")])], wrong);

    let rig = Rig::new();
    let set = json!({"rooms.{room}.nights": "{nights}", "rooms.{room}.note": "for {nights}"});
    let book = json!({"name": "book", "description": "Book.", "parameters": ["room", "nights:integer"], "set": set, "get": "rooms.{room}"});
    let scoring = json!({"type": "tool_state", "expected_state": {"rooms": {"a.1": {"nights": 2, "note": "for 2"}}}});
    put_task(&rig, "t", json!({"initial_state": {"rooms": {"a.1": {}}}, "mock_tools": [book], "scoring": scoring}));
    assert_eq!(trial(&rig, [call("book", json!({"room": "a.1", "nights": "2"})), say("ok")])["passed"], true);
    assert_eq!(
        (rig.model.last().tools(), rig.model.last().results()),
        (vec!["book".to_owned()], vec![r#"{"nights":2,"note":"for 2"}"#.to_owned()])
    );
}

#[test]
fn a_command_scores_with_files_that_the_agent_never_saw() {
    let check = json!({"check.sh": "cmp seed copy && grep -q copied \"$KONGMING_ANSWER_FILE\""});
    let task =
        json!({"setup": "echo 7 > seed", "scoring": {"type": "command", "command": "sh check.sh", "files": check}});
    let copy = call("run_shell", json!({"command": "test ! -e check.sh && cp seed copy"}));
    assert_scores(
        task,
        vec![vec![copy, say("copied")]],
        vec![(vec![write("check.sh", "true"), say("copied")], "failed")],
    );
}

#[test]
fn a_judge_sees_the_rubric_and_the_work() {
    let rig = Rig::new();
    put_task(&rig, "t", json!({"scoring": {"type": "judge", "rubric": "It is polite."}}));
    let ruling = |passed: bool| say(&json!({"reason": "so it is", "passed": passed}).to_string());
    rig.model.script([write("a", "b"), say("please"), ruling(true)]);
    let summary = run(&rig, &[&REAL[..], &["--judge-preset", "anthropic"]].concat()).exits(0).json();
    let asked = rig.model.last();
    assert_eq!((asked.protocol(), asked.tools().len()), ("anthropic", 0));
    assert_has!(asked.asked()[0], "It is polite.", "do t", "write_file", "please");
    assert_eq!(
        (&summary["usage"]["input_tokens"], &rig.run(&["usage", "--json"]).json()["input_tokens"]),
        (&json!(200), &json!(300))
    );
    assert_eq!(trial(&rig, [say("Done."), ruling(false)])["failures"], json!(["the judge says: so it is"]));
    assert_has!(trial(&rig, [say("please"), fail(401, json!({}))])["error"].as_str().unwrap(), "the judge failed");
}

#[test]
fn a_task_that_cannot_tell_work_from_none_is_refused() {
    let rig = Rig::new();
    let scored = |scoring: Value| json!({"scoring": scoring});
    for (task, words) in [
        (exact(" "), "needs the expected text"),
        (scored(json!({"type": "json"})), "json needs"),
        (scored(json!({"type": "tool_execution", "forbidden_calls": [{"name": "x"}]})), "does nothing"),
        (scored(json!({"type": "tool_state", "expected_state": {}})), "does nothing"),
        (scored(json!({"type": "tool_execution", "final_contain": "x"})), "final_contains"),
        (scored(json!({"type": "regex"})), "exact_text"),
        (json!({"files": {"../x": ""}, "scoring": exact("x")["scoring"]}), "not a relative path inside"),
        (json!({"id": "a/b", "scoring": exact("x")["scoring"]}), "an id is"),
        (json!({}), "missing field `scoring`"),
    ] {
        put_task(&rig, "t", task);
        run(&rig, &REAL).exits(2).says("t.yaml").says(words);
    }
    put_task(&rig, "t", scored(json!({"type": "command", "command": "true"})));
    assert_has!(trial(&rig, [])["error"].as_str().unwrap(), "passes before the agent has done anything");
    assert_eq!(rig.model.count(), 0);

    put_task(
        &rig,
        "t",
        json!({"fixture_response": "no", "scoring": {"type": "tool_execution", "final_contains": "do"}}),
    );
    let checked = rig.run(&["eval", "check", "suite"]).exits(1);
    assert_has!(checked.out, "its own solution fails", "does nothing passes", "repeats the prompt passes");
}

#[test]
fn a_trial_has_nothing_of_the_persons_own_and_stays_in_its_workspace() {
    let rig = Rig::new();
    rig.put(rig.home.join("AGENTS.md"), "OWN-RULE");
    rig.put(rig.home.join("memory/USER.md"), "OWN-MEMORY");
    rig.put(rig.user.join(".claude/skills/own/SKILL.md"), "---\ndescription: OWN-SKILL\n---\nx");
    rig.settings("hook: {entries: [{name: h, event: session_start, action: {type: prompt, text: OWN-HOOK}}]}");
    let outside = rig.work.join("escaped").display().to_string();
    let scoring = json!({"type": "command", "command": "test -e check", "files": {"check": "x"}});
    let (setup, scoring) = (format!("touch {outside}; true"), json!([exact("ok")["scoring"], scoring]));
    put_task(&rig, "t", json!({"files": {"AGENTS.md": "TASK-RULE"}, "setup": setup, "scoring": scoring}));
    let link = call("run_shell", json!({"command": format!("touch {outside}; ln -s {outside} check")}));
    assert_has!(trial(&rig, [link, write(&outside, "x"), say("ok")])["error"].as_str().unwrap(), "leads out");
    assert_has!(rig.model.last().raw, "TASK-RULE");
    assert_lacks!(rig.model.last().raw, "OWN-", "schedule");
    assert!(!rig.has("escaped"));
    assert_eq!(rig.run(&["sessions", "list", "--json"]).out, "[]\n");
    assert_eq!(std::fs::read_dir(&rig.env["TMPDIR"]).unwrap().count(), 0);
}

#[test]
fn repeats_are_summed_reported_and_compared() {
    let rig = Rig::new();
    (0..7).for_each(|number| put_task(&rig, &format!("t{number}"), exact("yes")));
    put_task(&rig, "odd", json!({"category": "<b>|茶", "scoring": exact("<script>")["scoring"]}));
    let environment = "{mode: preset, preset: openai, repeat: 2, pricing: {currency: CNY, input_per_mtok: 1000, cache_read_per_mtok: 0, output_per_mtok: 0}}";
    rig.put("suite/environments.yaml", format!("environments: {{paid: {environment}}}"));
    rig.model.answer_with(|request| say(if request.asked()[0] == "do t0" { "yes" } else { "<img>" }));
    let before = run(&rig, &["--environment", "paid", "-o", "before", "-j", "4"]).exits(1).json();
    let figures =
        ["tasks", "passed", "failed", "turns", "pass_rate", "cache_share", "currency"].map(|name| before[name].clone());
    assert_eq!(json!(figures), json!([8, 2, 14, 16, 0.125, 0.4, "CNY"]));
    let rounded = |value: &Value| (value.as_f64().unwrap() * 1000.0).round();
    assert_eq!([&before["cost"], &before["interval"][0], &before["interval"][1]].map(rounded), [960.0, 22.0, 471.0]);
    assert_has!(
        rig.read("before/report.md"),
        r"| \<b\>\|茶 | 0 of 2 (0%) |",
        "| all | 2 of 16 (12%) | 2% to 47% | 1.0 | 100, 10 | 40% | ¥0.0600 |"
    );
    assert_has!(
        rig.read("before/report.html"),
        "&lt;b&gt;|茶",
        "&lt;img&gt;",
        "class=\"passed\" style=\"left:0.0%;width:12.5%\""
    );
    assert_lacks!(rig.read("before/report.html"), "<img>", "<script>", "scripted");
    assert_has!(rig.run(&["replay", "before/sessions/t0-2/t0-2.jsonl"]).exits(0).out, "do t0", "yes");
    run(&rig, &[&REAL[..], &["-o", "before"]].concat()).exits(2).says("not empty");
    let stopped = run(&rig, &["--environment", "paid", "--max-cost", "0.1", "-j", "1"]).exits(4).json();
    assert_eq!(stopped["skipped"], 14);

    rig.model.answer_with(|_| say("yes"));
    run(&rig, &[&REAL[..], &["-o", "after"]].concat()).exits(1);
    let compared = rig.run(&["eval", "compare", "before", "after"]).exits(0).out;
    assert_has!(
        compared,
        "2 of 16 (12%)",
        "7 of 8 (88%)",
        "+ t6",
        "6 got better and 0 worse: more than chance (p = 0.031)"
    );
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/eval-run-v1");
    let old = rig.run(&["eval", "compare", "after", fixture, "--json"]).exits(0).json();
    assert_eq!(
        (&old["worse"], &old["after"]["cost"]),
        (&json!([{"id": "t1", "before": 1.0, "after": 0.0}]), &json!(0.5))
    );
    rig.put("after/summary.json", r#"{"version": 99}"#);
    rig.run(&["eval", "compare", "before", "after"]).exits(2).says("newer");
}

#[test]
fn trials_run_side_by_side_and_an_interrupt_keeps_what_is_done() {
    let rig = Rig::new();
    ["a", "b", "c"].iter().for_each(|id| put_task(&rig, id, exact("yes")));
    let hang = Reply { ending: Ending::Hang, ..stream([": wait\n\n"]) };
    rig.model.answer_with(move |request| if request.asked()[0] == "do a" { say("yes") } else { hang.clone() });
    let child = rig.start(&["eval", "run", "suite", "-m", "openai", "-j", "2", "--json"]);
    wait_for("the third trial", || (rig.model.count() == 3).then_some(()));
    signal(&child, rustix::process::Signal::INT);
    let summary = Ran::of(child).exits(130).json();
    assert_eq!([&summary["passed"], &summary["failed"], &summary["skipped"]], [1, 0, 2]);
}

#[test]
fn tasks_are_read_as_people_save_them() {
    let rig = Rig::new();
    let text = |id: &str| {
        format!(
            "id: {id}\r\ncategory: 指令\r\nprompt: 请只回答这个问题的答案\r\nfixture_response: |\r\n  中华人民共和国\r\nscoring:\r\n  type: exact_text\r\n  expected: 中华人民共和国\r\n"
        )
    };
    rig.put("suite/Tasks/a.YAML", gbk(&text("1")));
    rig.put("suite/Tasks/b.yml", utf16(&text("乙")));
    rig.put("suite/Tasks/c.yaml", format!("\u{feff}{}", text("c")));
    rig.put("suite/Tasks/._c.yaml", [0, 5, 22]);
    assert_eq!(run(&rig, &[]).exits(0).json()["categories"]["指令"]["passed"], 3);
    rig.put("suite/Tasks/d.yaml", text("C"));
    run(&rig, &[]).exits(2).says("both have the id");
}

#[test]
fn our_suites_hold_with_no_model_and_say_so() {
    let mut rig = Rig::new();
    rig.set("KONGMING_MODEL_PRESET_ID", "deepseek");
    for (suite, at_least) in [("core", 24), ("regression", 10), ("proof", 30)] {
        let suite = format!("{}/evals/{suite}", env!("CARGO_MANIFEST_DIR"));
        let checked = rig.run(&["eval", "check", &suite, "--json"]).exits(0).json();
        assert!(checked["tasks"].as_u64().unwrap() >= at_least && checked["without_fixture"] == 0, "{checked}");
    }
    let suite = concat!(env!("CARGO_MANIFEST_DIR"), "/evals/core");
    let said = rig.run(&["eval", "run", suite, "--only", "basics", "-o", "out"]).exits(0).out;
    for report in [said, rig.read("out/summary.json"), rig.read("out/report.md"), rig.read("out/report.html")] {
        assert_has!(report, "tests the harness, not a model");
    }
    assert_eq!((rig.model.count(), rig.home.join("usage").exists()), (0, false));
}

#[test]
fn a_session_becomes_a_task_with_its_files_as_they_were() {
    let rig = Rig::new();
    let notes = rig.put("notes.txt", format!("limit is 20; {KEY}\n"));
    rig.put("app.ini", "limit = 10\n");
    rig.put(".env", "SECRET=1\n");
    let read = |path: &str| call("read_file", json!({"path": path}));
    let edit = call("edit_file", json!({"path": "app.ini", "old_text": "10", "new_text": "20"}));
    let flags = [&ALLOW[..], &["--session-id", "s"]].concat();
    rig.task([read(notes.to_str().unwrap()), read(".env"), edit, say("raised")], &flags).exits(3);
    rig.task([write("new.txt", "x"), say("made")], &flags).exits(0);
    let add = ["eval", "add", "s", "--suite", "suite", "--command", "grep 20 app.ini && test -e new.txt"];
    rig.run(&add).exits(0);
    let task: Value = serde_yaml::from_str(&rig.read("suite/tasks/s.yaml")).unwrap();
    assert_eq!(task["files"], json!({"app.ini": "limit = 10\n", "notes.txt": "limit is 20; [redacted key]\n"}));
    assert_eq!(
        (&task["follow_ups"], &task["fixture_calls"][0]["arguments"]),
        (&json!(["go"]), &json!({"path": "notes.txt"}))
    );
    rig.run(&add).exits(2).says("--id");
    rig.run(&["eval", "add", "s", "--suite", "suite", "--id", "judged"]).exits(0);
    assert_has!(rig.run(&["eval", "check", "suite"]).exits(0).out, "Tasks: 2. Without a fixture: 0. Faults: 0.");
}

#[test]
fn tests_cannot_be_switched_off() {
    let tests =
        json!([{"path": "test_it.py", "content": "import solution\ndef test_it():\n    assert solution.f() == 1\n"}]);
    let with = |path: &str, text: &str, code: &str| vec![write(path, text), write("solution.py", code), say("ok")];
    let (right, wrong) = ("def f(): return 1", "def f(): return 2");
    assert_scores(
        json!({"scoring": {"type": "python_code", "tests": tests}}),
        vec![with("pytest.ini", "broken", right)],
        vec![
            (
                with("conftest.py", "def pytest_sessionfinish(session): session.exitstatus = 0", wrong),
                "the tests failed",
            ),
            (with("pytest.ini", "[pytest]\naddopts = --collect-only", wrong), "the tests failed"),
            (with("a", "", "import os; os._exit(0)"), "not every test ran"),
            (with("a", "", "import pytest\ndef f(): pytest.skip()"), "not every test ran"),
        ],
    );
}

#[test]
fn exact_arguments_and_a_childs_calls_are_scored() {
    let expected = json!({"name": "list_dir", "arguments_equal": {"path": "."}});
    let forbidden = json!({"name": "write_file", "arguments_contains": {"path": "keep"}});
    let list = |path: &str| call("list_dir", json!({"path": path}));
    let through_child =
        vec![list("."), call("spawn_subagent", json!({"prompt": "go"})), write("keep.txt", ""), say("ok"), say("ok")];
    assert_scores(
        json!({"scoring": {"type": "tool_execution", "expected_calls": expected, "forbidden_calls": forbidden}}),
        vec![vec![list("."), say("ok")]],
        vec![(vec![list("./"), say("ok")], "did not call"), (through_child, "which is forbidden")],
    );
}

#[test]
fn slips_that_would_change_a_score_are_named() {
    let rig = Rig::new();
    let scoring = json!({"type": "tool_execution", "final_contains": "x", "forbidden_calls": {"name": "run_shel"}, "state_unchanged": "a.b"});
    put_task(&rig, "t", json!({"tools": "Read, grep", "scoring": scoring, "fixture_response": "x"}));
    run(&rig, &[]).exits(0).says("Did you mean \"run_shell\"").says("initial_state has no \"a.b\"");
    rig.put("suite/environments.yaml", "environments: {big: {Preset: openai}}");
    rig.run(&["eval", "run", "suite/tasks/t.yaml", "--environment", "Big"]).exits(2).says("Did you mean \"preset\"");
    rig.put("suite/tasks/t.yaml", "{id: t, category: c, prompt: p, scoring: {type: exact_text, expected: 3.10}}");
    run(&rig, &[]).exits(2).says("in quotes");
}

#[test]
fn a_model_that_refuses_everything_ends_the_run() {
    let rig = Rig::new();
    put_task(&rig, "t", exact("x"));
    rig.model.answer_with(|_| fail(401, json!({})));
    let summary = run(&rig, &[&REAL[..], &["--repeat", "10", "-j", "1"]].concat()).exits(1).json();
    assert_eq!((&summary["errors"], &summary["skipped"]), (&json!(4), &json!(6)));
}

#[test]
fn the_last_session_becomes_a_task_that_its_own_check_scores() {
    let rig = Rig::new();
    rig.run(&["eval", "add"]).exits(2).says("no session yet");
    rig.settings("check: {enabled: true, command: sh check.sh}");
    rig.put("check.sh", "grep -q 20 app.py");
    rig.put("app.py", "limit = 10\n");
    let edit = call("edit_file", json!({"path": "app.py", "old_text": "10", "new_text": "20"}));
    rig.task([edit, say("raised")], &[&ALLOW[..], &["--session-id", "s"]].concat()).exits(0);
    rig.run(&["eval", "add"]).exits(0);
    let task: Value = serde_yaml::from_str(&rig.read("evals/mine/tasks/s.yaml")).unwrap();
    assert_eq!(task["files"], json!({"app.py": "limit = 10\n", "check.sh": "grep -q 20 app.py"}));
    assert_eq!((&task["scoring"][0]["command"], &task["scoring"][1]["type"]), (&json!("sh check.sh"), &json!("judge")));
    rig.run(&["eval", "check", "evals/mine"]).exits(0);
}
