//! Workflows, through `kongming workflow`. A child is told from the others by what it was asked.

use std::collections::HashSet;
use std::path::PathBuf;
use std::process::Child;
use std::sync::Mutex;

use serde_json::{Value, json};

use crate::support::*;
use crate::*;

fn broken() -> Reply {
    fail(400, json!({"error": "THE-CAUSE"}))
}

fn data(answer: Value) -> Reply {
    say(&answer.to_string())
}

/// A child gets the first reply whose words are in its task. With none, it fails.
fn answers(rig: &Rig, replies: Vec<(&'static str, Reply)>) {
    rig.model.answer_with(move |request| {
        let task = request.asked().concat();
        replies.iter().find(|(words, _)| task.contains(words)).map_or_else(broken, |(_, reply)| reply.clone())
    });
}

fn echo(rig: &Rig) {
    rig.model.answer_with(|request| say(&format!("re {}", request.asked()[0])));
}

/// Holds a child back until `count` different ones are waiting.
fn meet(arrived: &Mutex<HashSet<String>>, name: &str, count: usize) {
    arrived.lock().unwrap().insert(name.to_owned());
    wait_for("the other children", || (arrived.lock().unwrap().len() >= count).then_some(()));
}

fn workflow(rig: &Rig, mode: &str, payload: Value) -> Ran {
    rig.run(&["workflow", "run", mode, &payload.to_string()])
}

/// A field of the latest run.
fn latest(rig: &Rig, field: &str) -> String {
    rig.run(&["workflow", "list", "--json"]).exits(0).json()[0][field].as_str().unwrap().to_owned()
}

fn resume(rig: &Rig, flags: &[&str]) -> Ran {
    let id = latest(rig, "workflow_id");
    rig.run(&[&["workflow", "resume", id.as_str()], flags].concat())
}

fn stored(rig: &Rig, file: &str) -> Value {
    serde_json::from_str(&rig.read(PathBuf::from(latest(rig, "dir")).join(file))).unwrap()
}

/// The result of a run that says, to a reader and to a program, which child failed and why.
#[track_caller]
fn partial(rig: &Rig, ran: &Ran, child: &str) -> Value {
    let (result, failed) = (stored(rig, "result.json"), format!("{child} failed"));
    assert_eq!((ran.code, result["status"].as_str()), (Some(1), Some("partial")), "{ran:?}");
    assert_has!(ran.out, "Status: partial", &failed, "THE-CAUSE");
    assert_has!(ran.err, &format!("kongming workflow resume {}", latest(rig, "workflow_id")));
    assert_has!(result["gaps"].to_string(), &failed, "THE-CAUSE");
    result
}

fn column<'a>(rows: &'a Value, field: &str) -> Vec<&'a str> {
    rows.as_array().unwrap().iter().map(|row| row[field].as_str().unwrap()).collect()
}

/// What the model was asked, from this request on.
fn tasks(rig: &Rig, from: usize) -> Vec<String> {
    rig.model.requests()[from..].iter().map(|request| request.asked().concat()).collect()
}

/// A run whose first task is done, whose second never ends, and whose third has not started.
fn stuck(rig: &Rig) -> Child {
    answers(rig, vec![("ONE", say("re ONE")), ("TWO", stall("…"))]);
    let payload = json!({"tasks": ["ONE", "TWO", "THREE"], "max_concurrency": 1});
    let process = rig.start(&["workflow", "run", "parallel", &payload.to_string()]);
    wait_for("the second task", || (rig.model.count() == 2).then_some(()));
    process
}

#[track_caller]
fn resumes_after_the_first_task(rig: &Rig) {
    let before = rig.model.count();
    echo(rig);
    resume(rig, &[]).exits(0);
    assert_eq!(tasks(rig, before), ["TWO", "THREE"]);
    assert_eq!(column(&stored(rig, "result.json")["reports"], "report"), ["re ONE", "re TWO", "re THREE"]);
}

#[test]
fn parallel_overlaps_its_tasks_and_keeps_every_report() {
    let (rig, arrived) = (Rig::new(), Mutex::default());
    rig.put("notes", "IN-THE-FILE");
    rig.model.answer_with(move |request| {
        let task = request.asked().concat();
        meet(&arrived, &task, 3);
        match (task.as_str(), request.results().first()) {
            ("ONE", None) => call("read_file", json!({"path": "notes"})),
            ("ONE", Some(text)) => say(&format!("read {text}")),
            ("TWO", _) => broken(),
            _ => say("re THREE"),
        }
    });
    let ran = workflow(&rig, "parallel", json!({"tasks": ["ONE", {"task_name": "第二", "prompt": "TWO"}, "THREE"]}));
    let result = partial(&rig, &ran, "第二");
    assert_eq!(column(&result["reports"], "status"), ["completed", "failed", "completed"]);
    assert_eq!(column(&result["reports"], "report"), ["read IN-THE-FILE", "", "re THREE"]);
    assert_eq!(rig.model.last().tools(), ["read_file", "list_dir", "glob", "grep"]);

    let index = stored(&rig, "reports/index.json");
    assert_eq!(column(&index["reports"], "file").len(), 3);
    for step in index["reports"].as_array().unwrap() {
        assert_eq!(stored(&rig, step["file"].as_str().unwrap())["status"], step["status"]);
    }
    let audit = rig.read(PathBuf::from(latest(&rig, "dir")).join("audit.jsonl"));
    assert_has!(audit, "workflow.start", "THE-CAUSE", "workflow.end");
    let shown = rig.run(&["workflow", "show", &latest(&rig, "workflow_id"), "--json"]).exits(0).json();
    assert_eq!(shown["result"], result);
}

#[test]
fn map_reduce_keeps_only_findings_that_exist_and_lists_what_is_unread() {
    let rig = Rig::new();
    rig.put(".gitignore", "ignored.txt\n");
    rig.put("src/ignored.txt", "IGNORED-TEXT\n");
    rig.put("src/a.txt", "ALPHA\nsecond\n");
    rig.put("src/b.txt", gbk("BETA 这个文件是用国标编码保存的。\r\n"));
    rig.put("src/c.txt", "GAMMA\n");
    rig.put("src/d.bin", [0_u8, 1, 2, 0]);
    let finding = |title: &str, severity: &str, path: &str, line: u32| {
        let locations = json!([{"path": path, "line_start": line}]);
        json!({"title": title, "severity": severity, "locations": locations})
    };
    let first = [
        finding("minor", "P3", "src/a.txt", 1),
        finding("twice", "P2", "src/a.txt", 2),
        finding("no file", "P0", "src/z.txt", 1),
        finding("no line", "P0", "src/a.txt", 3),
    ];
    let second = [finding("twice", "P1", "src/a.txt", 2)];
    answers(&rig, vec![("ALPHA", data(json!({"findings": first}))), ("BETA", data(json!({"findings": second})))]);
    let payload = json!({
        "objective": "Find faults.", "input_source": {"root_dir": "src"}, "shard_strategy": {"max_files_per_shard": 1},
    });
    let ran = workflow(&rig, "map_reduce", payload);
    let result = partial(&rig, &ran, "shard 3");
    assert_eq!(column(&result["findings"], "title"), ["twice", "minor"]);
    assert_eq!(column(&result["dropped"], "title"), ["no file", "no line"]);
    assert_eq!(column(&result["unread"], "path"), ["src/d.bin", "src/c.txt"]);
    assert_has!(ran.out, "- P1 twice (src/a.txt:2)", "src/d.bin: it is not text", "src/c.txt: shard 3 failed");
    assert_lacks!(ran.out, "src/z.txt", "src/a.txt:3");
    assert_has!(tasks(&rig, 0).concat(), "1|BETA 这个文件是用国标编码保存的。");
    assert_lacks!(tasks(&rig, 0).concat(), "ignored.txt", "IGNORED-TEXT");

    answers(&rig, vec![("GAMMA", data(json!({"findings": []})))]);
    assert_has!(resume(&rig, &[]).exits(0).out, "3 of 3 shards", "- P1 twice (src/a.txt:2)");
    assert_eq!(rig.model.count(), 4);
}

#[test]
fn a_structured_answer_is_repaired_or_else_a_failure() {
    let rig = Rig::new();
    rig.put("a.txt", "ALPHA\n");
    rig.model.script([say("prose"), data(json!({"findings": [{"title": 1}]})), data(json!({"findings": []}))]);
    rig.run(&["workflow", "run", "map_reduce", "Find faults."]).exits(0);
    assert_eq!(rig.model.count(), 3);
    rig.model.answer_with(|_| say("prose"));
    let ran = rig.run(&["workflow", "run", "map_reduce", "Find faults."]).exits(1);
    assert_has!(ran.out, "Status: failed", "does not match the schema", "a.txt: shard 1 failed");
}

#[test]
fn deep_research_checks_quotations_cites_what_was_fetched_and_shows_conflicts() {
    let rig = Rig::new();
    rig.settings("tool: {web_fetch: {allow_private: true}}");
    let page = stream(["A survey found that the tower is 330 metres tall."]).with_header("content-type", "text/plain");
    rig.model.serve_page("/new", page);
    rig.put("old.txt", "The guide says that the tower is 300 metres tall.\n");
    rig.put("third.txt", "Nothing comes of this one.\n");
    let old = json!({"facts": [
        {"claim": "It is 300 m.", "quote": "the tower is 300 metres tall"},
        {"claim": "MADE-UP", "quote": "the tower is made of cheese"},
        {"claim": "Guides never err.", "quote": "The guide says"},
    ]});
    let new = json!({"facts": [{"claim": "It is 330 m.", "quote": "the tower is 330 metres tall"}]});
    let votes = json!({"votes": [
        {"fact": 1, "verdict": "support", "conflicts_with": [2]},
        {"fact": 2, "verdict": "support"},
        {"fact": 3, "verdict": "reject", "reason": "not said"},
    ]});
    let draft = json!({"paragraphs": [
        {"text": "They differ [7], see https://invented.invalid/page", "facts": [1, 2]},
        {"text": "BASELESS", "facts": [3, 9]},
    ]});
    answers(
        &rig,
        vec![
            ("You are a juror", data(votes)),
            ("Write the answer", data(draft)),
            ("The guide says", data(old)),
            ("A survey found", data(new)),
        ],
    );
    let url = format!("{}/new", rig.model.url);
    let payload = json!({"topic": "How tall?", "sources": ["old.txt", url, "missing.txt", "third.txt"]});
    let ran = rig.run(&["workflow", "run", "deep_research", &payload.to_string(), "--approval", "auto_allow"]);
    let result = partial(&rig, &ran, "reading third.txt");
    assert_has!(ran.out, "fetching missing.txt failed");
    assert_eq!(result["sources"], json!(["old.txt", url, "third.txt"]));
    assert_eq!(column(&result["facts"], "standing"), ["upheld", "upheld", "rejected"]);
    assert_eq!(result["stats"]["false_quotations"], 1);
    let report = result["report"].as_str().unwrap();
    assert_has!(report, "They differ, see (not fetched) [1][2]", "It is 300 m. [1] ↔ It is 330 m. [2]", "not said");
    assert_lacks!(report, "MADE-UP", "BASELESS", "invented.invalid", "[7]", "missing.txt");
    assert_lacks!(tasks(&rig, 0).concat(), "MADE-UP");
}

#[test]
fn deep_research_needs_only_a_question() {
    let mut rig = Rig::new();
    let url = rig.model.url.clone();
    rig.set("TAVILY_API_KEY", "tvly-test-0123456789");
    rig.settings(
        &json!({"tool": {"web_fetch": {"allow_private": true}}, "web_search": {"tavily_url": format!("{url}/search")}})
            .to_string(),
    );
    let found = json!({"results": [{"title": "Survey", "url": format!("{url}/new"), "content": "An excerpt."}]});
    rig.model.serve_page("/search", stream([found.to_string()]));
    let page = stream(["A survey found that the tower is 330 metres tall."]).with_header("content-type", "text/plain");
    rig.model.serve_page("/new", page);
    rig.model.script([
        data(json!({"queries": ["tower height"]})),
        data(json!({"facts": [{"claim": "It is 330 m.", "quote": "the tower is 330 metres tall"}]})),
        data(json!({"votes": [{"fact": 1, "verdict": "support"}]})),
        data(json!({"votes": [{"fact": 1, "verdict": "support"}]})),
        data(json!({"votes": [{"fact": 1, "verdict": "unsure"}]})),
        data(json!({"paragraphs": [{"text": "330 m.", "facts": [1]}]})),
    ]);
    let ran = rig.run(&["workflow", "run", "deep_research", "How tall?", "--approval", "auto_allow"]).exits(0);
    assert_has!(tasks(&rig, 0)[0], "Plan the web searches", "How tall?");
    assert_has!(ran.out, "\n330 m. [1]\n", &format!("[1] {url}/new"));
}

#[test]
fn a_roundtable_reviews_alone_then_on_a_board_that_the_arbiter_reads() {
    let rig = Rig::new();
    rig.put("cache.txt", "THE-MATERIAL\n");
    let ruling =
        json!({"summary": "SUMMARY", "consensus": ["AGREED"], "disagreements": ["DISPUTED"], "risks": ["RISKY"]});
    let reviewer = json!({"comments": [
        {"claim": 2, "stance": "refute", "reason": "REFUTATION"},
        {"claim": 1, "stance": "support", "reason": "SELF-PRAISE"},
        {"claim": 9, "stance": "support", "reason": "NO-SUCH-CLAIM"},
    ]});
    let architect = json!({"comments": [{"claim": 1, "stance": "support", "reason": "SECONDED"}]});
    answers(
        &rig,
        vec![
            ("You are the arbiter", data(ruling.clone())),
            ("the reviewer at a review, in round", data(reviewer)),
            ("the architect at a review, in round", data(architect)),
            ("the reviewer at a review.", data(json!({"claims": [{"claim": "IT-RACES"}]}))),
            ("the architect at a review.", data(json!({"claims": [{"claim": "IT-LEAKS"}]}))),
        ],
    );
    let payload = json!({"topic": "Is it safe?", "module_path": "cache.txt", "limits": {"discussion_rounds": 6}});
    let ran = workflow(&rig, "roundtable_review", payload);
    let result = partial(&rig, &ran, "tester, alone");
    // Three alone, then the two that are left until nobody changes their stance, then the arbiter.
    let asked = tasks(&rig, 0);
    assert_eq!((asked.len(), result["rounds"].as_u64()), (8, Some(2)));
    for alone in &asked[..3] {
        assert!(alone.contains("THE-MATERIAL") && !alone.contains("IT-RACES") && !alone.contains("IT-LEAKS"));
    }
    assert!(asked[3..].iter().all(|task| task.contains("IT-RACES") && task.contains("IT-LEAKS")));
    assert!(asked[5..].iter().all(|task| task.contains("REFUTATION") && task.contains("SECONDED")));
    assert_lacks!(asked[7], "SELF-PRAISE", "NO-SUCH-CLAIM");
    assert_eq!(result["ruling"], ruling);
    assert_has!(ran.out, "## Consensus\n- AGREED", "## Disagreements\n- DISPUTED", "## Risks\n- RISKY");
    assert_has!(ran.out, "voted down\n- Claim 2 (architect; 0 for, 1 against): IT-LEAKS");
}

#[test]
fn task_flow_overlaps_what_is_independent_and_skips_what_follows_a_failure() {
    let (rig, arrived) = (Rig::new(), Mutex::default());
    rig.model.answer_with(move |request| {
        let task = request.asked().concat();
        let step = task.split_once("Your step: ").unwrap().1.lines().next().unwrap();
        if ["LEFT", "RIGHT"].contains(&step) {
            meet(&arrived, step, 2);
        }
        if step == "BROKEN" { broken() } else { say(&format!("re {step}")) }
    });
    let nodes = json!([
        {"title": "JOIN", "depends_on": ["l", "r"]},
        {"id": "l", "title": "LEFT"},
        {"id": "r", "title": "RIGHT"},
        {"id": "b", "title": "BROKEN"},
        {"title": "AFTER", "depends_on": ["b"]},
    ]);
    let ran = workflow(&rig, "task_flow", json!({"plan": {"nodes": nodes}}));
    let result = partial(&rig, &ran, "BROKEN");
    assert_eq!(column(&result["steps"], "status"), ["completed", "completed", "completed", "failed", "skipped"]);
    assert_has!(ran.err, "[pending] JOIN", "[active] JOIN", "[done] JOIN");
    let asked = tasks(&rig, 0);
    assert_eq!(asked.len(), 4);
    assert_has!(asked.iter().find(|task| task.contains("Your step: JOIN")).unwrap(), "re LEFT", "re RIGHT");

    answers(&rig, vec![("Your step: BROKEN", say("MENDED")), ("MENDED", say("done"))]);
    assert_has!(resume(&rig, &[]).exits(0).out, "5 of 5 steps");
    assert_eq!(rig.model.count(), 6);
}

#[test]
fn a_check_passes_the_gate_and_a_child_mends_what_it_finds() {
    let rig = Rig::new();
    rig.model.answer_with(|request| {
        if request.raw.contains("its check failed") && request.results().is_empty() {
            call("write_file", json!({"path": "made", "content": ""}))
        } else {
            say("done")
        }
    });
    let payload = json!({"plan": {"nodes": [{"title": "MAKE", "check": "touch checked; test -e made"}]}});
    workflow(&rig, "task_flow", payload).exits(3).says("--allow 'run_shell(touch:*)'");
    let denied = resume(&rig, &["--approval", "auto_allow", "--deny", "run_shell(touch:*)"]).exits(1);
    assert_has!(denied.out, "checking MAKE failed", "denies it");
    assert!(!rig.has("checked") && rig.model.count() == 1);
    resume(&rig, &ALLOW).exits(0);
    assert!(rig.has("checked") && rig.has("made") && rig.model.count() == 3);
}

#[test]
fn a_choice_between_plans_goes_to_the_user_or_stops_the_run() {
    let rig = Rig::new();
    let plans =
        ["QUICK", "THOROUGH"].map(|name| json!({"title": name, "nodes": [{"id": "a", "title": format!("DO-{name}")}]}));
    answers(&rig, vec![("Make a plan", data(json!({"plans": plans}))), ("Your step", say("done"))]);
    let ran = rig.run(&["workflow", "run", "task_flow", "Tidy up."]).exits(1);
    assert_has!(ran.out, "nobody to ask", "QUICK: DO-QUICK", "THOROUGH: DO-THOROUGH");
    assert_eq!(rig.model.count(), 1);

    let terminal = Terminal::chat(&rig, "");
    terminal.enter(&format!("/workflow resume {}", latest(&rig, "workflow_id")));
    terminal.see("Which plan").see("or a number").press("2").see("1 of 1 steps completed");
    assert_eq!(rig.model.count(), 2);
    assert_has!(rig.model.last().raw, "Your step: DO-THOROUGH");

    workflow(&rig, "task_flow", json!({"plans": plans, "choice": "quick"})).exits(0);
    assert_has!(rig.model.last().raw, "Your step: DO-QUICK");
}

#[test]
fn a_resume_after_a_failure_runs_only_what_failed_and_then_nothing() {
    let rig = Rig::new();
    answers(&rig, vec![("ONE", say("re ONE")), ("THREE", say("re THREE"))]);
    rig.run(&["workflow", "run", "parallel", "ONE\nTWO\nTHREE"]).exits(1);
    echo(&rig);
    for _ in 0..2 {
        let record = resume(&rig, &["--json"]).exits(0).json();
        assert_eq!(record["status"], "completed");
        assert_has!(record["report"].as_str().unwrap(), "re ONE", "re TWO", "re THREE");
        assert_eq!(tasks(&rig, 3), ["TWO"]);
    }
}

#[test]
fn a_killed_run_resumes_without_its_finished_steps() {
    let rig = Rig::new();
    let process = stuck(&rig);
    signal(&process, rustix::process::Signal::KILL);
    assert_eq!(Ran::of(process).code, None);
    assert_eq!(latest(&rig, "status"), "interrupted");
    resumes_after_the_first_task(&rig);
}

#[test]
fn another_process_can_cancel_a_run_but_not_run_it_too() {
    let rig = Rig::new();
    let mut process = stuck(&rig);
    let id = latest(&rig, "workflow_id");
    assert_eq!(latest(&rig, "status"), "running");
    resume(&rig, &[]).exits(2).says(&format!("is running in process {}", process.id()));
    rig.run(&["workflow", "cancel", &id]).exits(0);
    wait_for("its end", || process.try_wait().unwrap());
    assert_has!(Ran::of(process).exits(1).out, "Status: cancelled", "re ONE");
    assert_eq!(rig.model.count(), 2);
    rig.run(&["workflow", "cancel", &id]).exits(2).says("its status is cancelled");
    resumes_after_the_first_task(&rig);
}

#[test]
fn a_bad_payload_starts_nothing_and_leaves_nothing() {
    let rig = Rig::new();
    for (mode, payload, why) in [
        ("paralel", "x", "Did you mean \"parallel\""),
        ("parallel", r#"{"tasks": ["#, "not valid JSON"),
        ("parallel", r#"{"tasks": []}"#, "from 1 to 256"),
        ("parallel", r#"{"tasks": [{"prompt": 7}]}"#, "tasks[0].prompt"),
        ("parallel", r#"{"tasks": ["x"], "max_concurrency": 0}"#, "max_concurrency"),
        ("parallel", r#"{"tasks": [{"prompt": "x", "role": "explorer"}]}"#, "Did you mean \"explore\""),
        ("parallel", "--payload=absent.json", "does not exist"),
        ("map_reduce", r#"{"objective": "x", "input_source": {"include": ["["]}}"#, "glob"),
        ("deep_research", r#"{"topic": " "}"#, "\"topic\" is missing"),
        ("roundtable_review", r#"{"topic": "x", "participants": ["tester", "tester"]}"#, "named twice"),
        ("task_flow", r#"{"plan": {"nodes": [{"title": "x", "depends_on": ["y"]}]}}"#, "no node's id"),
        ("task_flow", r#"{"plan": {"nodes": [{"title": "x"}]}, "choice": 2}"#, "nor the title of a plan"),
    ] {
        assert_eq!(rig.run(&["workflow", "run", mode, payload]).exits(2).says(why).out, "");
    }
    assert!(rig.model.count() == 0 && !rig.home.join("agent-workflows").exists());
}

#[test]
fn a_payload_file_loads_as_people_save_it() {
    let (rig, task) = (Rig::new(), "请总结这个项目的设计文档。");
    echo(&rig);
    let object = format!("{{\r\n  \"tasks\": [\"{task}\"]\r\n}}\r\n");
    for bytes in
        [format!("\u{feff}{object}").into_bytes(), gbk(&object), utf16(&object), gbk(&format!("- {task}\r\n\r\n"))]
    {
        rig.put("任务.json", bytes);
        rig.run(&["workflow", "run", "parallel", "--payload", "任务.json"]).exits(0);
    }
    assert_eq!(tasks(&rig, 0), [task; 4]);
}

#[test]
fn a_stored_run_of_version_1_resumes_and_a_newer_one_is_refused_untouched() {
    let rig = Rig::new();
    let mut manifest: Value = serde_json::from_str(include_str!("../fixtures/workflow-v1/workflow.json")).unwrap();
    let id = manifest["workflow_id"].as_str().unwrap().to_owned();
    let folder = rig.home.join("agent-workflows").join(&id);
    manifest["workspace"] = json!(rig.work.to_str());
    rig.put(folder.join("audit.jsonl"), include_str!("../fixtures/workflow-v1/audit.jsonl"));
    rig.put(folder.join("reports/task-1.json"), include_str!("../fixtures/workflow-v1/reports/task-1.json"));

    let mut newer = manifest.clone();
    newer["version"] = json!(2);
    let path = rig.put(folder.join("workflow.json"), newer.to_string());
    for action in ["resume", "show", "cancel"] {
        rig.run(&["workflow", action, &id]).exits(2).says("newer than this kongming");
    }
    assert_eq!((rig.read(&path), rig.model.count()), (newer.to_string(), 0));

    rig.put(&path, manifest.to_string());
    assert_eq!(latest(&rig, "status"), "interrupted");
    resumes_after_the_first_task(&rig);
}

#[test]
fn any_white_space_ends_the_first_word_of_a_command() {
    let rig = Rig::new();
    let ran = rig.pipe(&["cli"], "/workflow describe\u{3000}parallel\n/workflow describe\ttask_flow\n").exits(0);
    assert_has!(ran.out, "parallel: Independent tasks", "task_flow: ");
}

#[test]
fn a_chat_typesets_a_report_and_hides_the_line_for_the_model() {
    let rig = Rig::new();
    answers(&rig, vec![("GOOD", say("a **bold** claim"))]);
    let terminal = Terminal::chat(&rig, "");
    terminal.enter("/workflow parallel [\"GOOD\"]").see("a bold claim").idle();
    terminal.enter("/workflow parallel [\"BAD\"]").see("THE-CAUSE").idle();
    assert_lacks!(terminal.text(), "**", "workflow_id");
}

#[test]
fn a_resume_runs_no_command_a_second_time_unless_a_person_says_so() {
    let rig = Rig::new();
    let payload = json!({"plan": {"nodes": [{"title": "PAY", "command": "echo >> paid; test -e ready"}]}});
    workflow(&rig, "task_flow", payload).exits(3);
    resume(&rig, &ALLOW).exits(1);
    rig.put("ready", "");
    assert_has!(resume(&rig, &ALLOW).exits(1).out, "An earlier attempt started", "Resume on a terminal");
    assert_eq!(rig.read("paid"), "\n");
    let line = format!("kongming workflow resume {} --approval auto_allow", latest(&rig, "workflow_id"));
    Terminal::open(&rig, &line).see("3. Run it again").enter("3").see("EXIT=0");
    assert_eq!(rig.read("paid"), "\n\n");
}

#[test]
fn a_child_that_starts_again_is_refused_what_it_ran_before() {
    let rig = Rig::new();
    let send = || call("run_shell", json!({"command": "echo >> sent"}));
    rig.model.script([send(), broken()]);
    rig.run(&[
        "workflow",
        "run",
        "parallel",
        r#"{"tasks": [{"prompt": "SEND", "tool_names": ["run_shell"]}]}"#,
        "--approval",
        "auto_allow",
    ])
    .exits(1);
    rig.model.script([send(), say("done")]);
    resume(&rig, &ALLOW).exits(0);
    assert_has!(rig.model.last().results()[0], "an earlier attempt");
    assert_eq!(rig.read("sent"), "\n");
}
