//! Schedules and the daemon.

use std::collections::HashSet;
use std::path::Path;
use std::process::Child;
use std::time::Duration;

use serde_json::{Value, json};

use crate::assert_has;
use crate::support::*;

const FAR: &str = "2999-01-01";

/// Dropping it kills it, with no chance to tidy up.
pub struct Daemon(Child);

impl Daemon {
    pub fn start(rig: &Rig) -> Self {
        Self(rig.start(&["daemon"]))
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[track_caller]
fn schedule(rig: &Rig, arguments: &[&str]) -> Value {
    rig.run(&[&["schedule", "--json"], arguments].concat()).exits(0).json()
}

fn column(rows: &Value, key: &str) -> Vec<String> {
    rows.as_array().unwrap().iter().map(|row| row[key].as_str().unwrap_or_default().to_owned()).collect()
}

/// Adds a task whose prompt is its name, and asks for one run.
fn due(rig: &Rig, name: &str, flags: &[&str]) {
    schedule(rig, &[&["add", FAR, name], flags].concat());
    schedule(rig, &["run-now", name]);
}

#[track_caller]
fn wait_for_runs(rig: &Rig, name: &str, statuses: &[&str]) -> Value {
    let look = || Some(schedule(rig, &["runs", name])).filter(|runs| column(runs, "status") == statuses);
    wait_for(&format!("{name} to be {statuses:?}"), look)
}

fn wait_for_requests(rig: &Rig, count: usize) {
    wait_for("a request", || (rig.model.count() >= count).then_some(()));
}

fn copy_fixture(rig: &Rig, name: &str) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name);
    for file in ignore::Walk::new(&folder).flatten().map(ignore::DirEntry::into_path).filter(|path| path.is_file()) {
        rig.put(rig.home.join("cron").join(file.strip_prefix(&folder).unwrap()), std::fs::read(&file).unwrap());
    }
}

/// The model writes the file that its prompt names, and then says `over`.
fn writer(rig: &Rig) {
    rig.model.answer_with(|request| match request.asked().iter().find(|text| text.ends_with(".txt")) {
        Some(name) if request.results().is_empty() => call("write_file", json!({"path": name, "content": "x"})),
        _ => say("over"),
    });
}

#[test]
fn adding_prints_three_runs_in_the_zone_and_says_that_no_daemon_runs() {
    let mut rig = Rig::new();
    rig.settings("scheduler: {default_timezone: Asia/Shanghai}");
    rig.set("TZ", "UTC");
    let added = rig.run(&["schedule", "add", "--name", "news", "0 9 * * *", "go"]).exits(0).says("no daemon");
    assert_eq!(added.out.matches(" 09:00 UTC+08:00").count(), 3, "{added:?}");
    assert_eq!(schedule(&rig, &["pause", "news"])["next_run_at"], Value::Null);
    assert!(schedule(&rig, &["resume", "news"])["next_run_at"].is_string());
    rig.run(&["schedule", "pause", "new"]).exits(2).says("Did you mean \"news\"");
    schedule(&rig, &["remove", "news"]);
    for bad in
        [&["61 * * * *", "x"][..], &["1h", " "], &["1h", "x", "--timezone", "Mars"], &["1h", "x", "--webhook", "x"]]
    {
        rig.run(&[&["schedule", "add"], bad].concat()).exits(2);
    }
    assert_eq!(schedule(&rig, &["list"]), json!([]));
}

#[test]
fn a_run_is_a_session_whose_result_is_read_once_and_delivered_as_text() {
    let rig = Rig::new();
    let answer = "a \"quoted\" $(touch leaked) 结果";
    rig.model.answer_with(move |_| say(answer));
    let hook = Server::start();
    hook.serve_page("/hook", stream(["ok"]));
    let _daemon = Daemon::start(&rig);
    let (command, url) = ("cat > got; echo \"$KONGMING_RUN_STATUS\" >> got", format!("{}/hook", hook.url));
    schedule(&rig, &["add", "1s", "report", "--deliver", command, "--webhook", &url]);
    let runs = wait_for_runs(&rig, "report", &["completed"]);
    wait_for("the webhook", || (hook.connections() > 0).then_some(()));
    assert_eq!((rig.read("got"), rig.has("leaked")), (format!("{answer}completed\n"), false));
    assert!(rig.run(&["sessions", "list", "--json"]).out.contains(runs[0]["session_id"].as_str().unwrap()));
    assert!(rig.model.last().raw.contains("[SILENT]"));
    assert!(rig.pipe(&["cli"], "/inbox\n").exits(0).out.contains(answer));
    assert_eq!(schedule(&rig, &["inbox"]), json!([]));
    assert_eq!(column(&schedule(&rig, &["inbox", "--again"]), "final_message_excerpt"), [answer]);
}

#[test]
fn silence_is_not_delivered_and_a_failed_delivery_is_reported() {
    let rig = Rig::new();
    rig.settings("scheduler: {deliver_command: exit 7}");
    rig.model.script([say("[SILENT]"), say("news")]);
    let _daemon = Daemon::start(&rig);
    due(&rig, "watch", &[]);
    wait_for_runs(&rig, "watch", &["silent"]);
    assert_eq!(schedule(&rig, &["inbox"]), json!([]));
    schedule(&rig, &["run-now", "watch"]);
    wait_for("the failure", || schedule(&rig, &["inbox"]).to_string().contains("exit code 7").then_some(()));
}

#[test]
fn a_check_decides_whether_the_model_is_asked() {
    let rig = Rig::new();
    rig.model.script([say("done")]);
    let _daemon = Daemon::start(&rig);
    for (name, check, status) in
        [("idle", "false", "skipped"), ("typo", "exit 127", "failed"), ("busy", "echo FOUND", "completed")]
    {
        due(&rig, name, &["--check", check]);
        wait_for_runs(&rig, name, &[status]);
    }
    assert!(rig.model.count() == 1 && rig.model.last().raw.contains("FOUND"));
}

#[test]
fn fail_closed_has_only_its_own_rules_whatever_the_settings_allow() {
    let rig = Rig::new();
    rig.settings("approval: {mode: auto_allow}\nsafety: {allow: [write_file]}");
    writer(&rig);
    let _daemon = Daemon::start(&rig);
    for (name, flags, status) in [
        ("closed.txt", &[][..], "failed"),
        ("ruled.txt", &["--allow", "write_file(ruled.txt)"], "completed"),
        ("trusted.txt", &["--approval", "trust"], "completed"),
    ] {
        due(&rig, name, flags);
        wait_for_runs(&rig, name, &[status]);
        assert_eq!(rig.has(name), status == "completed");
    }
}

#[test]
fn a_task_gets_no_more_than_the_agent_that_made_it() {
    let rig = Rig::new();
    let create = |more: Value| {
        let mut arguments = json!({"action": "create", "schedule": FAR, "input": "secret.txt"});
        arguments.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        [call("schedule", arguments), say("done")]
    };
    rig.task(create(json!({})), &["--tools", "schedule"]).exits(3);
    for (more, refusal) in
        [(json!({"approval_mode": "trust"}), "auto_allow"), (json!({"allow": ["run_shell"]}), "lacks")]
    {
        rig.task(create(more), &["--tools", "schedule", "--allow", "schedule"]);
        assert!(rig.model.last().results()[0].contains(refusal));
    }
    assert_eq!(schedule(&rig, &["list"]), json!([]));
    let flags = ["--tools", "schedule,write_file", "--approval", "auto_allow", "--deny", "write_file(secret.txt)"];
    rig.task(create(json!({"approval_mode": "trust"})), &flags).exits(0);
    rig.model.forget();
    writer(&rig);
    schedule(&rig, &["run-now", "secret.txt"]);
    let _daemon = Daemon::start(&rig);
    wait_for_requests(&rig, 2);
    assert_eq!(rig.model.last().tools(), ["write_file"]);
    assert!(rig.model.last().results()[0].contains("denies") && !rig.has("secret.txt"));
}

#[test]
fn overlap_follows_the_policy_and_cancel_reaches_another_process() {
    for (policy, requests, before, after) in [
        ("forbid", 1, ["running", "skipped"], ["cancelled", "skipped"]),
        ("allow", 2, ["running", "running"], ["cancelled", "cancelled"]),
        ("replace", 2, ["cancelled", "running"], ["cancelled", "cancelled"]),
    ] {
        let rig = Rig::new();
        rig.model.answer_with(|_| stall("working"));
        let _daemons = [Daemon::start(&rig), Daemon::start(&rig)];
        due(&rig, "slow", &["--overlap", policy]);
        wait_for_requests(&rig, 1);
        schedule(&rig, &["run-now", "slow"]);
        wait_for_requests(&rig, requests);
        wait_for_runs(&rig, "slow", &before);
        schedule(&rig, &["cancel", "slow"]);
        wait_for_runs(&rig, "slow", &after);
    }
}

#[test]
fn a_run_ends_at_its_time_limit_and_a_killed_daemons_run_is_abandoned() {
    let rig = Rig::new();
    rig.model.answer_with(|_| stall("working"));
    let daemon = Daemon::start(&rig);
    due(&rig, "late", &["--timeout", "1s"]);
    assert!(wait_for_runs(&rig, "late", &["failed"]).to_string().contains("time limit"));
    due(&rig, "lost", &[]);
    wait_for_runs(&rig, "lost", &["running"]);
    drop(daemon);
    wait_for_runs(&rig, "lost", &["abandoned"]);
    assert_eq!(column(&schedule(&rig, &["inbox"]), "status"), ["failed", "abandoned"]);
}

#[test]
fn the_daily_budget_stops_a_run_and_those_after_it() {
    let rig = Rig::new();
    rig.settings("scheduler: {daily_max_tokens: 1}");
    rig.model.answer_with(|_| call("list_dir", json!({"path": "."})));
    let _daemon = Daemon::start(&rig);
    for (name, status) in [("first", "failed"), ("second", "skipped"), ("third", "skipped")] {
        due(&rig, name, &[]);
        assert!(wait_for_runs(&rig, name, &[status]).to_string().contains("daily_max_tokens"));
    }
    assert_eq!(column(&schedule(&rig, &["inbox"]), "name"), ["first", "second"]);
}

#[test]
fn daemons_killed_at_any_moment_never_start_a_run_twice() {
    let rig = Rig::new();
    rig.model.answer_with(|_| say("ran"));
    let names = ["a", "b", "c", "d"];
    names.iter().for_each(|name| drop(schedule(&rig, &["add", "every 1s", name, "--overlap", "allow"])));
    let (mut random, mut daemons) = (fastrand::Rng::with_seed(8), [(); 3].map(|()| Daemon::start(&rig)));
    wait_for("enough runs", || {
        std::thread::sleep(Duration::from_millis(random.u64(..150)));
        daemons[random.usize(..3)] = Daemon::start(&rig);
        (rig.model.count() >= 12).then_some(())
    });
    drop(daemons);
    let briefing = |request: &Request| request.asked().into_iter().find(|text| text.contains("due at")).unwrap();
    let requests = rig.model.requests();
    assert_eq!(requests.iter().map(briefing).collect::<HashSet<_>>().len(), requests.len());
    for name in names {
        let runs = schedule(&rig, &["runs", name]);
        let times = column(&runs, "scheduled_for");
        assert_eq!(times.iter().collect::<HashSet<_>>().len(), times.len(), "{runs}");
        assert!(column(&runs, "status").iter().all(|status| status != "running"), "{runs}");
    }
}

#[test]
fn pythons_tasks_open_whole_and_missed_runs_follow_their_policy() {
    let rig = Rig::new();
    copy_fixture(&rig, "cron-python");
    let before = rig.read(rig.home.join("cron/scheduled_tasks.json"));
    rig.model.script([say("新闻")]);
    let _daemon = Daemon::start(&rig);
    let runs = wait_for_runs(&rig, "早报", &["inactivity_timeout", "completed"]);
    wait_for_runs(&rig, "late", &["skipped"]);
    let task = schedule(&rig, &["show", "早报"]);
    let kept = [&runs[0]["failure_reason"], &task["thread_id"], &task["target"]["metadata"]["kept"]];
    assert_eq!(json!(kept), json!(["inactivity_timeout", "thread-1", true]));
    assert_eq!(rig.read(rig.home.join("cron/scheduled_tasks.json")), before);
    schedule(&rig, &["remove", "late"]);
    rig.put(rig.home.join("cron/scheduled_tasks.json"), before + "\n");
    assert_eq!(column(&schedule(&rig, &["list"]), "when"), ["every 2h"]);
}

#[test]
fn the_first_format_opens_and_a_newer_one_is_left_alone() {
    let rig = Rig::new();
    copy_fixture(&rig, "cron-v1");
    assert_eq!(column(&schedule(&rig, &["runs", "digest"]), "status"), ["completed"]);
    assert!(rig.run(&["schedule", "inbox"]).exits(0).out.contains("Three commits."));
    for (file, arguments) in [
        ("runs/task-000000000001.jsonl", &["runs", "digest"][..]),
        ("inbox.jsonl", &["inbox"]),
        ("tasks/task-000000000001.json", &["remove", "task-000000000001"]),
    ] {
        let path = rig.put(rig.home.join("cron").join(file), "{\"v\":2}\n");
        rig.run(&[&["schedule"], arguments].concat()).exits(2).says("newer than this kongming");
        assert_eq!(rig.read(path), "{\"v\":2}\n");
    }
}

#[test]
fn install_writes_a_unit_in_which_paths_stay_text() {
    let mut rig = Rig::new();
    rig.set("KONGMING_HOME", &format!("{}/a \"b\" 100% <c>", rig.user.display()));
    rig.set("https_proxy", "http://me:secret@proxy.invalid:3128");
    let installed = rig.run(&["daemon", "install"]).exits(0);
    assert_eq!(installed.out.contains("loginctl enable-linger"), !cfg!(target_os = "macos"));
    let (file, escaped) = if cfg!(target_os = "macos") {
        ("Library/LaunchAgents/kongming.plist", "a \"b\" 100% &lt;c&gt;")
    } else {
        (".config/systemd/user/kongming.service", "a \\\"b\\\" 100%% <c>\"")
    };
    assert_has!(rig.read(rig.user.join(file)), escaped, "https_proxy", "http://me:secret@proxy.invalid:3128");
    let mode = std::os::unix::fs::MetadataExt::mode(&rig.user.join(file).metadata().unwrap());
    assert_eq!(mode & 0o077, 0);
}

#[test]
fn the_daily_budget_binds_children_too() {
    let rig = Rig::new();
    rig.settings("scheduler: {daily_max_tokens: 300}");
    rig.model.answer_with(|request| match request.raw.contains("You are a sub-agent") {
        true => call("list_dir", json!({"offset": request.results().len() + 1})),
        false => call("spawn_subagent", json!({"prompt": "TASK"})),
    });
    let _daemon = Daemon::start(&rig);
    due(&rig, "t", &[]);
    wait_for_runs(&rig, "t", &["failed"]);
    assert_eq!(rig.model.count(), 3);
}

#[test]
fn a_run_that_its_daemon_cuts_short_is_reported_and_is_nobodys_last_session() {
    let rig = Rig::new();
    rig.turn("mine", "mine").exits(0);
    rig.model.script([stall("…"), say("resumed")]);
    let daemon = Daemon::start(&rig);
    due(&rig, "nightly", &[]);
    wait_for_requests(&rig, 2);
    crate::signal(&daemon.0, rustix::process::Signal::TERM);
    wait_for_runs(&rig, "nightly", &["abandoned"]);
    assert_eq!(column(&schedule(&rig, &["inbox"]), "name"), ["nightly"]);
    assert_eq!(rig.run(&["run", "go", "--resume-last", "--output-format", "json"]).json()["session_id"], "mine");
    crate::assert_has!(rig.run(&["sitian", "scan"]).exits(0).out, "nightly");
    schedule(&rig, &["remove", "nightly"]);
    crate::assert_lacks!(rig.run(&["sitian", "scan"]).exits(0).out, "nightly");
}

#[test]
fn a_prompt_typed_in_a_chat_is_kept_whole() {
    let rig = Rig::new();
    Terminal::chat(&rig, "").enter("/schedule add 30m what's new in #12?").see("task-");
    assert_eq!(column(&schedule(&rig, &["list"]), "name"), ["what's new in #12?"]);
}

#[test]
fn a_task_takes_its_sessions_denials_from_any_file_that_the_gate_reads() {
    let (v1, v2) = (include_str!("../fixtures/permissions-v1.json"), include_str!("../fixtures/permissions-v2.json"));
    for saved in [v1.as_bytes().to_vec(), crate::utf16(v2)] {
        let rig = Rig::new();
        rig.put(rig.home.join(format!("safety/thread_permissions/{}.json", crate::sha256("s"))), saved);
        let create = call("schedule", json!({"action": "create", "schedule": FAR, "input": "tidy"}));
        rig.task([create, say("ok")], &["--session-id", "s", "--approval", "auto_allow"]).exits(0);
        crate::assert_has!(schedule(&rig, &["show", "tidy"])["limits"]["deny"].to_string(), "docker");
    }
}

#[test]
fn the_daemon_logs_each_run_and_the_list_reads_well() {
    let rig = Rig::new();
    crate::assert_has!(rig.run(&["schedule"]).exits(0).out, "kongming schedule add");
    crate::assert_has!(rig.pipe(&["cli"], "/inbox").exits(0).out, "/schedule inbox --again");
    rig.run(&["schedule", "add", "0", "9", "*", "*", "*", "总结"]).exits(2).says("needs quotes");
    assert_eq!(schedule(&rig, &["add", "9：00", "later"])["next_run_at"].as_str().unwrap()[10..16], *"T09:00");
    schedule(&rig, &["remove", "later"]);
    schedule(&rig, &["add", FAR, "far"]);
    schedule(&rig, &["add", "1s", "soon"]);
    rig.model.script([fail(400, json!({"error": "THE-CAUSE"}))]);
    Terminal::sized(&rig, "kongming daemon", 200, 30).see(") running").see(") failed: ").see("THE-CAUSE");
    let listed = rig.run(&["schedule"]).exits(0).out;
    crate::assert_has!(listed, "NEXT", "2999-01-01 00:00  ", "failed");
    crate::assert_lacks!(listed, "T00:00", "exhausted", "finished");
}

#[test]
fn an_edited_task_keeps_its_history_and_is_told_its_last_result() {
    let rig = Rig::new();
    rig.model.script([say("the price is 41"), say("now 42")]);
    let _daemon = Daemon::start(&rig);
    due(&rig, "price", &["--check", "true", "--allow", "run_shell(ls)"]);
    wait_for_runs(&rig, "price", &["completed"]);

    let flags = ["--at", "每天9点", "--timezone", "Asia/Shanghai", "--prompt", "compare", "--check", ""];
    let task = schedule(&rig, &[&["edit", "price"], &flags[..]].concat());
    assert_eq!(
        (&task["trigger"]["expr"], &task["check"], &task["allow"]),
        (&json!("0 9 * * *"), &Value::Null, &json!(["run_shell(ls)"]))
    );
    assert!(task["next_run_at"].as_str().unwrap().ends_with("T09:00:00+08:00"));
    rig.run(&["schedule", "edit", "price"]).exits(2).says("nothing is to be changed");
    rig.run(&["schedule", "edit", "price", "--at", "tomorrow", "--prompt", "lost"]).exits(2).says("no time of day");

    schedule(&rig, &["run-now", "price"]);
    wait_for_runs(&rig, "price", &["completed", "completed"]);
    crate::assert_has!(rig.model.last().raw, "compare", "earlier_run", "the price is 41");
}

#[test]
fn an_agent_may_move_a_task_that_it_may_not_rewrite() {
    let rig = Rig::new();
    schedule(&rig, &["add", FAR, "mine", "--allow", "run_shell(git push)"]);
    schedule(&rig, &["add", FAR, "sent", "--deliver", "cat"]);
    let edit = |task: &str, field: &str, value: &str| {
        rig.tool("schedule", json!({"action": "edit", "task_id": task, field: value}))
    };
    crate::assert_has!(edit("mine", "input", "push it"), "lacks the allow rule");
    crate::assert_has!(edit("sent", "input", "tell all"), "only its schedule and name");
    crate::assert_has!(edit("mine", "schedule", "every 2 weeks"), "Changed");
    assert_eq!(schedule(&rig, &["show", "mine"])["target"]["input_text"], "mine");
}

#[test]
fn another_time_zone_does_not_move_an_interval() {
    let rig = Rig::new();
    let first = |task: Value| task["next_run_at"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    let before = first(schedule(&rig, &["add", "every 2 weeks on friday at 9", "a"]));
    assert_eq!(first(schedule(&rig, &["edit", "a", "--timezone", "Asia/Shanghai"])), before);
}

#[test]
fn a_run_is_tried_again_only_after_a_passing_fault_and_before_any_change() {
    let mut rig = Rig::new();
    rig.set("KONGMING_RETRY_MAX_RETRIES", "0");
    rig.settings("{scheduler: {retry_after_seconds: [1], deliver_command: 'echo $KONGMING_TASK_NAME $KONGMING_RUN_STATUS >> got'}}");
    let down = || fail(503, json!({"error": {"message": "busy"}}));
    let _daemon = Daemon::start(&rig);
    let write = call("write_file", json!({"path": "a.txt", "content": "x"}));
    for (name, answers, statuses) in [
        ("back", vec![down(), say("done")], &["failed", "completed"][..]),
        ("down", vec![down(), down()], &["failed", "failed"]),
        ("wrote", vec![write, down()], &["failed"]),
        ("wrong", vec![fail(400, json!({"error": {"message": "no"}}))], &["failed"]),
    ] {
        rig.model.script(answers);
        let finds_news_once = format!("mkdir seen-{name}");
        schedule(&rig, &["add", "1s", name, "--allow", "write_file", "--check", &finds_news_once]);
        wait_for("its delivery", || (rig.has("got") && rig.read("got").contains(name)).then_some(()));
        assert_eq!(column(&schedule(&rig, &["runs", name]), "status"), statuses);
        assert_eq!(schedule(&rig, &["show", name])["retry"], Value::Null);
    }
    assert_eq!(rig.read("got"), "back completed\ndown failed\nwrote failed\nwrong failed\n");
    let listed = rig.run(&["schedule", "list"]).out;
    assert_eq!((listed.matches("finished").count(), listed.matches("failed").count()), (1, 3), "{listed}");
}

#[test]
fn the_next_daemon_delivers_a_run_that_a_killed_one_abandoned() {
    let rig = Rig::new();
    let daemon = Daemon::start(&rig);
    schedule(
        &rig,
        &["add", "1s", "slow", "--check", "touch began; sleep 600", "--deliver", "echo $KONGMING_RUN_STATUS >> got"],
    );
    wait_for("the run", || rig.has("began").then_some(()));
    drop(daemon);
    wait_for_runs(&rig, "slow", &["abandoned"]);
    assert_eq!(schedule(&rig, &["list"])[0]["unfinished"], "abandoned");
    let _daemon = Daemon::start(&rig);
    wait_for("its delivery", || (rig.has("got") && rig.read("got") == "abandoned\n").then_some(()));
}

/// The fixture is what a daemon leaves that ran while the clock showed the year 2099.
#[test]
fn a_clock_that_was_ahead_and_is_put_right_stops_nothing() {
    let rig = Rig::new();
    copy_fixture(&rig, "cron-v1-clock-ahead");
    rig.settings("scheduler: {deliver_command: cat > got}");
    rig.model.answer_with(|_| say("[SILENT]"));
    let once = schedule(&rig, &["show", "once"]);
    assert_eq!((&once["lifecycle"], &once["next_run_at"]), (&json!("scheduled"), &json!("2098-12-01T09:00:00+00:00")));
    let _daemon = Daemon::start(&rig);
    wait_for_requests(&rig, 1);
    wait_for("the old result", || (rig.has("got") && rig.read("got") == "All is well.").then_some(()));
}

#[test]
fn a_running_daemon_starts_nothing_once_it_is_switched_off() {
    let rig = Rig::new();
    let _daemon = Daemon::start(&rig);
    schedule(&rig, &["add", "1s", "first", "--check", "exit 1"]);
    wait_for_runs(&rig, "first", &["skipped"]);
    rig.settings("scheduler: {enabled: false}");
    schedule(&rig, &["add", "1s", "second", "--check", "exit 1"]);
    std::thread::sleep(std::time::Duration::from_millis(2500));
    assert_eq!(schedule(&rig, &["runs", "second"]), json!([]));
}
