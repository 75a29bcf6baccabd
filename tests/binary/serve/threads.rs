//! Conversations.

use serde_json::{Value, json};

use super::served;
use crate::support::*;
use crate::*;

fn id(thread: &str) -> &str {
    thread.rsplit('/').next().unwrap()
}

fn story<'a>(snapshot: &'a Value, kind: &str) -> Vec<&'a str> {
    texts(snapshot["events"].as_array().unwrap(), kind)
}

/// It says nothing until the file exists.
fn held_until(rig: &Rig, file: &str, reply: Reply) -> impl Fn() -> Reply + use<> {
    let path = rig.user.join(file);
    move || wait_for("the test's go-ahead", || path.exists().then(|| reply.clone()))
}

#[test]
fn a_thread_is_a_session_that_the_terminal_shares() {
    let (rig, _site, owner) = served();
    rig.turn("from the terminal", "共用").exits(0);
    assert_eq!(owner.get("/api/threads")[0]["id"], "共用");
    let thread = "/api/threads/%E5%85%B1%E7%94%A8";
    rig.model.script([say("你好，世界")]);
    let events = owner.turn(thread, "from the web");
    assert_eq!(texts(&events, "content.delta").concat(), "你好，世界");
    let mut open_page = owner.follow(thread);
    rig.turn("terminal again", "共用").exits(0);
    owner.get(thread);
    assert_eq!(open_page.event().unwrap()["kind"], "resync");
    rig.model.script([say("last")]);
    owner.turn(thread, "web again");
    let all = ["from the terminal", "from the web", "terminal again", "web again"];
    assert_eq!(rig.model.last().asked(), all);
    assert_eq!(story(&owner.get(thread), "user.message"), all);
    assert_eq!(owner.get(&format!("{thread}?limit=3"))["earlier"], 5);
    assert_eq!(
        [owner.get("/api/threads?search=web")[0]["id"].clone(), owner.get("/api/threads?search=zebra")],
        [json!("共用"), json!([])]
    );

    owner.send("DELETE", thread, Value::Null).is(200);
    assert_has!(owner.ask(thread).error(404), "no session");
    assert_eq!(rig.run(&["sessions", "list", "--json"]).json(), json!([]));
}

#[test]
fn a_reader_who_comes_back_gets_exactly_what_it_missed() {
    let (rig, _site, owner) = served();
    let words: Vec<String> = (0..200).map(|number| format!("{number} ")).collect();
    let pieces = words.iter().map(|word| chunk(json!({"content": word}), None)).chain([chunk(json!({}), Some("stop"))]);
    rig.model.script([Reply {
        pause: std::time::Duration::from_millis(2),
        ..stream(pieces.chain(["data: [DONE]\n\n".into()]))
    }]);
    let thread = owner.thread(json!({}));
    let (mut steady, mut fickle, mut got) = (owner.follow(&thread), owner.follow(&thread), Vec::new());
    owner.tell(&thread, "count");
    let mut random = fastrand::Rng::with_seed(12);
    while !got.last().is_some_and(|event: &Value| event["payload"]["busy"] == false) {
        got.push(fickle.event().unwrap());
        if random.u8(..10) == 0 {
            fickle = owner.clone().with("last-event-id", &fickle.last_id).ask(&format!("{thread}/events?after=0.0"));
        }
    }
    assert_eq!(texts(&got, "content.delta"), words);
    assert_eq!(got, steady.until_idle());
    assert_eq!(owner.ask(&format!("{thread}/events?after=1.1")).event().unwrap()["kind"], "resync");
}

#[test]
fn a_page_that_opens_mid_run_is_told_everything_once() {
    let (rig, _site, owner) = served();
    rig.put("a.txt", "content");
    rig.model
        .script([Reply { text: "looking".into(), ..call("read_file", json!({"path": "a.txt"})) }, stall("so far")]);
    let thread = owner.thread(json!({}));
    let mut early = owner.follow(&thread);
    owner.tell(&thread, "go");
    early.until(|event| event["payload"]["text"] == "so far");
    let snapshot = owner.get(&thread);
    let mut late = owner.ask(&format!("{thread}/events?after={}", snapshot["cursor"].as_str().unwrap()));
    let all =
        [snapshot["events"].as_array().unwrap().clone(), late.until(|event| event["payload"]["text"] == "so far")]
            .concat();
    assert_eq!((texts(&all, "user.message"), texts(&all, "llm.response")), (vec!["go"], vec!["looking"]));
    assert_eq!((texts(&all, "tool.call.end").len(), texts(&all, "content.delta")), (1, vec!["so far"]));
    assert_eq!(owner.get("/api/threads")[0]["busy"], true);
    owner.send("DELETE", &thread, Value::Null).is(409);

    owner.tell(&thread, "/compact");
    assert_eq!(owner.post(&format!("{thread}/interrupt"), json!({}))["lines"], json!(["/compact"]));
    assert_has!(json!(late.until_idle()).to_string(), "\"status\":\"cancelled\"");
}

#[test]
fn a_message_steers_a_run_that_nobody_watches() {
    let (rig, _site, owner) = served();
    let first = held_until(&rig, "go-ahead", call("list_dir", json!({"path": "."})));
    rig.model.answer_with(move |request| if request.results().is_empty() { first() } else { say("over") });
    let thread = owner.thread(json!({}));
    owner.tell(&thread, "start");
    wait_for("the request", || (rig.model.count() == 1).then_some(()));
    owner.tell(&thread, "and also this");
    assert_eq!(owner.get(&thread)["state"]["waiting"], json!(["and also this"]));
    rig.put("../go-ahead", "");
    assert_eq!(story(&owner.settled(&thread), "user.message"), ["start", "and also this"]);
    assert_eq!(rig.model.count(), 2);
}

#[test]
fn one_inbox_holds_the_questions_of_threads_children_and_schedules() {
    let (rig, _site, owner) = served();
    rig.model.answer_with(|request| match request.asked().iter().find(|text| text.ends_with(".txt")) {
        _ if !request.results().is_empty() => say("over"),
        Some(name) => call("write_file", json!({"path": name, "content": "x"})),
        None => call("spawn_subagent", json!({"prompt": "child.txt"})),
    });
    let [own, parent] = [(); 2].map(|()| owner.thread(json!({"approval": "interactive"})));
    owner.tell(&own, "own.txt");
    owner.tell(&parent, "delegate");
    let task = owner.post("/api/schedules", json!({"when": "2999-01-01", "prompt": "../scheduled.txt"}));
    owner.post(&format!("/api/schedules/{}", task["task_id"].as_str().unwrap()), json!({"action": "run_now"}));
    let all =
        wait_for("three questions", || owner.get("/api/questions").as_array().filter(|all| all.len() == 3).cloned());
    let about = |name: &str| all.iter().find(|question| question["summary"].as_str().unwrap().contains(name)).unwrap();
    assert_eq!([&about("own.txt")["thread"], &about("child.txt")["thread"]], [id(&own), id(&parent)]);
    assert_has!(about("own.txt")["diff"].as_str().unwrap(), "+x");
    let path = format!("/api/questions/{}", about("own.txt")["id"].as_str().unwrap());
    owner.send("POST", &path, json!({"reply": {"text": "maybe"}})).is(400);
    owner.reply(about("own.txt"), json!({"no": {"note": "NOT THERE"}}));
    owner.send("POST", &path, json!({"reply": "yes"})).is(404);
    owner.reply(about("child.txt"), json!("yes"));
    owner.reply(about("scheduled.txt"), json!("yes"));
    assert_has!(story(&owner.settled(&own), "tool.call.end").concat(), "NOT THERE");
    owner.settled(&parent);
    let result = wait_for("the result", || owner.get("/api/results")["unread"].get(0).cloned());
    assert_eq!(result["status"], "completed");
    assert_eq!(["own.txt", "child.txt", "../scheduled.txt"].map(|file| rig.has(file)), [false, true, true]);
    owner.post("/api/results", json!({}));
    assert_eq!(owner.get("/api/results"), json!({"unread": [], "read": [result]}));
}

#[test]
fn a_server_that_is_killed_goes_on_and_repeats_no_call() {
    let rig = Rig::new();
    rig.model.script([call("run_shell", json!({"command": "echo ran >> log"})), stall("half")]);
    let site = Site::start(&rig, &[]);
    let thread = site.owner().thread(json!({"approval": "auto_allow", "preset": "openai"}));
    site.owner().tell(&thread, "work");
    wait_for("the second request", || (rig.model.count() == 2).then_some(()));
    site.owner().tell(&thread, "do not lose this");
    drop(site);

    rig.model.script([stall("half")]);
    let mut site = Site::start(&rig, &[]);
    wait_for("the third request", || (rig.model.count() == 3).then_some(()));
    signal(&site.process.0, rustix::process::Signal::TERM);
    assert!(site.process.0.wait().unwrap().success());

    rig.model.answer_with(|_| say("over"));
    let site = Site::start(&rig, &[]);
    let snapshot = site.owner().settled(&thread);
    assert_eq!(story(&snapshot, "user.message"), ["work", "do not lose this"]);
    assert_eq!(rig.model.requests()[3].asked(), ["work"]);
    assert_eq!((rig.read("log").as_str(), &snapshot["state"]["choices"]["approval"]), ("ran\n", &json!("auto_allow")));
}

#[test]
fn commands_and_choices_work_as_in_the_terminal() {
    let (rig, _site, owner) = served();
    let thread = owner.thread(json!({}));
    rig.model.answer_with(|request| say(request.protocol()));
    assert_has!(owner.send("PATCH", &thread, json!({"preset": "antropic"})).error(400), "antropic");
    owner.send("PATCH", &thread, json!({"preset": "anthropic"})).is(200);
    assert_eq!(texts(&owner.turn(&thread, "which?"), "llm.response"), ["anthropic"]);
    let menu = owner.turn(&thread, "/model");
    assert_has!(json!(menu).to_string(), "\"line\":\"/model openai-responses\"");
    owner.turn(&thread, "/model openai-responses");
    assert_eq!(owner.get(&thread)["state"]["choices"]["preset"], "openai-responses");
    assert_has!(json!(owner.turn(&thread, "!expr 40 + 2")).to_string(), "42");
    assert_has!(texts(&owner.turn(&thread, "/modle"), "effect").concat(), "/model");

    let events = owner.turn(&thread, "/new");
    let moved = events.iter().find(|event| event["kind"] == "thread.moved").unwrap();
    let new = format!("/api/threads/{}", moved["payload"]["id"].as_str().unwrap());
    assert_eq!(texts(&owner.turn(&new, "fresh"), "llm.response"), ["openai-responses"]);
    assert_eq!(rig.model.last().asked(), ["fresh"]);
    assert_has!(owner.send("POST", &format!("{new}/messages"), json!({"text": " "})).error(400), "empty");
    assert_has!(owner.send("POST", "/api/threads", json!({"folder": "nowhere"})).error(400), "nowhere");
    assert_has!(owner.get("/api/overview?lang=zh").to_string(), "\"name\":\"help\"", "会话", "\"unready\":null");
}

#[test]
fn a_thread_can_have_a_guest_as_its_back_end() {
    let rig = crate::guests::hosting();
    let site = Site::start(&rig, &[]);
    for guest in ["claude", "codex"] {
        let thread = site.owner().thread(json!({"backend": guest, "approval": "auto_allow"}));
        assert_has!(texts(&site.owner().turn(&thread, "run expr 40 + 2"), "tool.call.end").concat(), "42");
    }
    assert_eq!(rig.model.count(), 0);
}

#[test]
fn a_stored_queue_and_register_open_and_newer_ones_are_refused() {
    let rig = Rig::new();
    let open = |name: &str| rusqlite::Connection::open(rig.home.join(name)).unwrap();
    open("jobs.db").execute_batch(include_str!("../../fixtures/jobs-v1.sql")).unwrap();
    open("web.db").execute_batch(include_str!("../../fixtures/web-v1.sql")).unwrap();
    rig.model.answer_with(|request| say(request.protocol()));
    let site = Site::start(&rig, &[]);
    let cookie = format!("kongming{}=the-cookie", site.url.rsplit(':').next().unwrap());
    let browser = site.stranger().with("cookie", &cookie).with("x-kongming-key", "the-key");
    // The stored thread is in plan mode.
    browser.reply(&browser.question(), json!({"no": {"note": null}}));
    let snapshot = browser.settled("/api/threads/kept");
    assert_eq!(
        (story(&snapshot, "user.message"), story(&snapshot, "llm.response")),
        (vec!["还没做的事"], vec!["anthropic"])
    );
    drop(site);
    for name in ["web.db", "jobs.db"] {
        open(name).pragma_update(None, "user_version", 2).unwrap();
        rig.run(&["serve", "--port", "0"]).exits(1).says(name).says("newer than this kongming");
    }
}

#[test]
fn a_thread_of_commands_is_listed_and_told_again() {
    let (rig, _site, owner) = served();
    let thread = owner.thread(json!({}));
    owner.turn(&thread, "!expr 40 + 2");
    assert_eq!(owner.get("/api/threads")[0]["title"], "!expr 40 + 2");
    let plan = call("update_plan", json!({"steps": [{"text": "THE STEP", "state": "todo"}]}));
    rig.model.script([say("THE REPORT"), plan, fail(400, json!({"error": "refused"}))]);
    owner.turn(&thread, "/workflow parallel a task");
    let events = owner.turn(&thread, " /not a command");
    let error = events.iter().find(|event| event["payload"]["type"] == "error").unwrap();
    assert_eq!(error["payload"]["draft"], Value::Null, "it is stored, so it is not given back");
    let snapshot = owner.get(&thread);
    assert_has!(story(&snapshot, "check.end").concat(), "42");
    assert_has!(story(&snapshot, "effect").concat(), "THE REPORT");
    assert_has!(story(&snapshot, "user.message").concat(), "/not a command");
    assert_has!(snapshot.to_string(), r#"{"steps":[{"text":"THE STEP","state":"pending"}]}"#);
}

#[test]
fn a_line_waits_while_the_terminal_has_its_session() {
    let (rig, _site, owner) = served();
    rig.model.script([stall("busy"), say("at last")]);
    let terminal = Running(rig.start(&["run", "first", "--session-id", "held"]));
    wait_for("the request", || (rig.model.count() == 1).then_some(()));
    let (thread, is_notice) = ("/api/threads/held", |event: &Value| event["kind"] == "warning");
    let mut events = owner.follow(thread);
    owner.tell(thread, "taken back");
    events.until(is_notice);
    owner.post(&format!("{thread}/interrupt"), json!({}));
    assert_has!(json!(events.until_idle()).to_string(), "\"draft\":\"taken back\"");
    owner.tell(thread, "second");
    events.until(is_notice);
    drop(terminal);
    assert_eq!(story(&owner.settled(thread), "user.message"), ["first", "second"]);
}

#[test]
fn choices_are_shared_by_servers_and_a_goal_outlasts_them() {
    let (rig, _site, owner) = served();
    rig.model.answer_with(|request| say(request.protocol()));
    let thread = owner.thread(json!({}));
    owner.turn(&thread, "/goal touch checked");
    Site::start(&rig, &[]).owner().send("PATCH", &thread, json!({"preset": "anthropic"})).is(200);
    assert_eq!(texts(&owner.turn(&thread, "go"), "llm.response"), ["anthropic"]);
    assert!(rig.has("checked"));
}

#[test]
fn a_message_runs_once_though_it_is_sent_again_after_a_restart() {
    let (rig, site, owner) = served();
    rig.model.answer_with(|_| say("done"));
    let thread = owner.thread(json!({}));
    let send = |owner: Caller, id: &str| {
        owner.post(&format!("{thread}/messages"), json!({"text": "go", "id": id}));
        owner.settled(&thread);
        rig.model.count()
    };
    assert_eq!([send(site.owner(), "a"), send(site.owner(), "a")], [1, 1]);
    drop(site);
    let site = Site::start(&rig, &[]);
    assert_eq!([send(site.owner(), "a"), send(site.owner(), "b")], [1, 2]);
}

#[test]
fn a_deleted_thread_leaves_no_text_in_the_trace() {
    let (rig, _site, owner) = served();
    rig.model.script([say("PRIVATE ANSWER"), say("KEPT ANSWER")]);
    let threads = ["PRIVATE QUESTION", "KEPT QUESTION"].map(|text| {
        let thread = owner.thread(json!({}));
        owner.turn(&thread, text);
        thread
    });
    owner.send("DELETE", &threads[0], Value::Null).is(200);
    let trace = rig.read(rig.run(&["config", "get", "trace.output_path"]).out.trim());
    assert_has!(trace, "KEPT QUESTION", "KEPT ANSWER");
    assert_lacks!(trace, "PRIVATE");
    assert!(trace.lines().all(|line| serde_json::from_str::<Value>(line).is_ok()));
}
