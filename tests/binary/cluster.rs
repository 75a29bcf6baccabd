//! Hosts and workers that share a real NATS server, and no disk.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::*;
use crate::*;

struct Cluster {
    workers: Vec<(Running, Rig)>,
    nats: Nats,
    /// The host, whose model every worker asks.
    rig: Rig,
}

impl Cluster {
    fn new(workers: usize) -> Self {
        let rig = Rig::new();
        let mut cluster = Self { workers: Vec::new(), nats: Nats::start(&rig.user), rig };
        cluster.rig.settings(&cluster.settings());
        (0..workers).for_each(|_| cluster.add_worker());
        cluster
    }

    fn settings(&self) -> String {
        json!({"cluster": {"nats_url": self.nats.url, "lease_seconds": 3}}).to_string()
    }

    fn machine(&self) -> Rig {
        let rig = Rig::new();
        rig.settings(&self.settings());
        rig.put(rig.home.join("model-providers.yaml"), self.rig.read(self.rig.home.join("model-providers.yaml")));
        rig
    }

    fn add_worker(&mut self) {
        let rig = self.machine();
        let log = std::fs::File::create(rig.work.join("log")).unwrap();
        let worker = Running(rig.command(&["worker"]).stderr(log).spawn().unwrap());
        wait_for("the worker", || rig.read("log").contains("takes jobs").then_some(()));
        self.workers.push((worker, rig));
    }

    fn worker_that(&self, logged: &str) -> usize {
        wait_for(logged, || self.workers.iter().position(|(_, rig)| rig.read("log").contains(logged)))
    }

    fn await_requests(&self, count: usize) {
        wait_for("a request", || (self.rig.model.count() >= count).then_some(()));
    }
}

fn shell(command: &str) -> Reply {
    call("run_shell", json!({"command": command}))
}

fn allowed() -> Value {
    json!({"approval": "auto_allow"})
}

#[test]
fn with_no_worker_alive_nothing_is_taken() {
    Rig::new().run(&["worker"]).exits(2).says("cluster.nats_url");
    let mut cluster = Cluster::new(0);
    let site = Site::start(&cluster.rig, &[]);
    let (owner, health) = (site.owner(), || site.stranger().ask("/health/ready").status);
    let thread = owner.thread(json!({}));
    assert_eq!(health(), 503);
    assert_has!(owner.send("POST", &format!("{thread}/messages"), json!({"text": "go"})).error(503), "kongming worker");
    cluster.add_worker();
    wait_for("readiness", || (health() == 200).then_some(()));
    cluster.workers.clear();
    wait_for("the worker to be missed", || (health() == 503).then_some(()));
    assert_eq!(cluster.rig.model.count(), 0);
}

#[test]
fn a_worker_gets_the_workspace_asks_the_person_and_sends_its_files_back() {
    let cluster = Cluster::new(1);
    let rig = &cluster.rig;
    rig.put("资料/a.txt", "SENT ALONG");
    rig.put(".env", "TOKEN=stays-here");
    rig.put("old.txt", "old");
    rig.put(rig.home.join("AGENTS.md"), "MY OWN RULE");
    let write = call("write_file", json!({"path": "new.txt", "content": "made there"}));
    rig.model.script([shell("cat 资料/a.txt; ls -A; pwd; rm old.txt"), write, say("over")]);
    let site = Site::start(rig, &["--allow", "run_shell"]);
    let (owner, thread) = (site.owner(), site.owner().thread(json!({"approval": "interactive"})));
    let mut events = owner.follow(&thread);
    owner.tell(&thread, "go");
    owner.reply(&owner.question(), json!("yes"));
    assert_eq!(texts(&events.until_idle(), "content.delta").concat(), "over");
    let cache = cluster.workers[0].1.user.join(".cache/kongming/workspaces");
    assert_has!(rig.model.last().results()[0], "SENT ALONG", cache.to_str().unwrap());
    assert_lacks!(rig.model.last().results()[0], ".env");
    assert_has!(rig.model.last().raw, "MY OWN RULE");
    assert_eq!((rig.read("new.txt").as_str(), rig.has("old.txt"), rig.has(".env")), ("made there", false, true));
    owner.turn(&thread, "/undo");
    assert_eq!((rig.has("new.txt"), rig.has("old.txt")), (false, true));

    let listed = cluster.machine().run(&["sessions", "list", "--json"]).exits(0);
    assert_has!(listed.out, thread.rsplit('/').next().unwrap(), rig.work.to_str().unwrap());
    assert!(!rig.home.join("sessions").join(thread.rsplit('/').next().unwrap()).exists());
}

#[test]
fn a_run_outlives_its_worker_the_server_and_its_host_and_repeats_no_call() {
    let mut cluster = Cluster::new(3);
    cluster.rig.model.script([shell("echo one >> calls"), stall("half")]);
    let site = Site::start(&cluster.rig, &[]);
    let thread = site.owner().thread(allowed());
    site.owner().tell(&thread, "work");
    cluster.await_requests(2);

    let go_ahead = cluster.rig.user.join("go-ahead");
    cluster.rig.model.answer_with(move |request| match request.results().len() {
        1 => shell("echo two >> calls"),
        2 => wait_for("the restart", || go_ahead.exists().then(|| shell("echo three >> calls"))),
        _ => say("over"),
    });
    cluster.workers.remove(cluster.worker_that("started"));
    cluster.worker_that("resumed");
    cluster.await_requests(4);
    cluster.nats.stop();
    drop(site);
    let site = Site::start(&cluster.rig, &[]);
    site.stranger().ask("/health/ready").is(503);
    cluster.nats.start_again();
    cluster.rig.put("../go-ahead", "");

    let snapshot = site.owner().settled(&thread);
    let events = snapshot["events"].as_array().unwrap();
    assert_eq!(
        (texts(events, "user.message"), texts(events, "llm.response").concat()),
        (vec!["work"], "over".to_owned())
    );
    assert_eq!(cluster.rig.read("calls"), "one\ntwo\nthree\n");
}

#[test]
fn a_worker_that_wakes_can_write_nothing() {
    let cluster = Cluster::new(2);
    let (rig, go_ahead, is_first) =
        (&cluster.rig, cluster.rig.user.join("go-ahead"), std::sync::atomic::AtomicBool::new(true));
    let marker = rig.user.join("ran-late");
    let late = shell(&format!("touch late {}", marker.display()));
    rig.model.answer_with(move |_| match is_first.swap(false, std::sync::atomic::Ordering::SeqCst) {
        true => wait_for("the sleep", || go_ahead.exists().then(|| late.clone())),
        false => say("from the second"),
    });
    let site = Site::start(rig, &[]);
    let thread = site.owner().thread(allowed());
    site.owner().tell(&thread, "work");
    cluster.await_requests(1);
    let (sleeper, its_rig) = &cluster.workers[cluster.worker_that("started")];
    signal(&sleeper.0, Signal::STOP);
    rig.put("../go-ahead", "");
    let snapshot = site.owner().settled(&thread);
    let before = snapshot["events"].clone();
    assert_eq!(texts(before.as_array().unwrap(), "llm.response"), ["from the second"], "{snapshot}");
    signal(&sleeper.0, Signal::CONT);
    wait_for("it to give up", || its_rig.read("log").contains("let go of a job").then_some(()));
    assert_eq!(site.owner().get(&thread)["events"], before);
    assert!(!rig.has("late") && !marker.exists() && its_rig.stored_files().iter().all(|file| !file.ends_with("late")));
}

#[test]
fn steering_and_an_interrupt_reach_the_worker_and_a_file_changed_on_both_sides_is_kept_twice() {
    let cluster = Cluster::new(1);
    let rig = &cluster.rig;
    rig.put("both.txt", "base\n");
    rig.model.script([shell("echo theirs > both.txt"), stall("half"), say("unused")]);
    let site = Site::start(rig, &[]);
    let (owner, thread) = (site.owner(), site.owner().thread(allowed()));
    owner.tell(&thread, "work");
    cluster.await_requests(2);
    rig.put("both.txt", "ours\n");
    owner.post(&format!("{thread}/interrupt"), json!({}));
    owner.settled(&thread);
    assert_eq!([rig.read("both.txt"), rig.read("both.txt.worker")], ["ours\n", "theirs\n"]);

    let go_ahead = rig.user.join("go-ahead");
    rig.model.answer_with(move |_| wait_for("the steering", || go_ahead.exists().then(|| say("fine"))));
    owner.tell(&thread, "again");
    cluster.await_requests(3);
    owner.tell(&thread, "and this");
    rig.put("../go-ahead", "");
    assert_eq!(
        texts(owner.settled(&thread)["events"].as_array().unwrap(), "user.message"),
        ["work", "again", "and this"]
    );
}

#[test]
fn scheduled_runs_and_workflow_children_go_to_workers() {
    let cluster = Cluster::new(1);
    let (rig, worker) = (&cluster.rig, &cluster.workers[0].1);
    rig.model.answer_with(|request| {
        match ["a.txt", "b.txt", "c.txt"].iter().find(|it| request.asked().concat().contains(*it)) {
            Some(name) if request.results().is_empty() => call("write_file", json!({"path": name, "content": "x"})),
            _ => say("over"),
        }
    });
    let tasks = json!(["a.txt", "b.txt"].map(|name| json!({"prompt": name, "tool_names": ["write_file"]})));
    rig.run(&["workflow", "run", "parallel", &tasks.to_string(), "--approval", "auto_allow"]).exits(0);
    assert!(rig.has("a.txt") && rig.has("b.txt"));
    assert_eq!(worker.read("log").matches("started").count(), 2);

    rig.run(&["schedule", "add", "2999-01-01", "c.txt", "--allow", "write_file"]).exits(0);
    rig.run(&["schedule", "run-now", "c.txt"]).exits(0);
    let _daemon = Running(rig.start(&["daemon"]));
    let runs = || rig.run(&["schedule", "runs", "c.txt", "--json"]).json()[0].clone();
    let run = wait_for("the run", || Some(runs()).filter(|run| run["finished_at"].is_string()));
    assert_eq!(run["status"], "completed", "{run}");
    assert!(rig.has("c.txt"));
    assert_eq!(worker.read("log").matches("started").count(), 3);
    assert_eq!(rig.run(&["usage", "--json"]).json()["calls"], 6);
}

#[test]
fn sessions_move_into_a_cluster_and_out_again() {
    let rig = Rig::new();
    rig.turn("before", "moved").exits(0);
    let nats = Nats::with_flags(&rig.user, &["--user", "me", "--pass", "the-nats-password"]);
    rig.settings(&format!("cluster: {{nats_url: '{}'}}", nats.url.replace("//", "//me:a-wrong-password@")));
    assert_lacks!(rig.run(&["sessions", "list"]).exits(1).says("cluster.nats_url").err, "a-wrong-password");
    rig.settings(&format!("cluster: {{nats_url: '{}'}}", nats.url.replace("//", "//me:the-nats-password@")));
    rig.run(&["sessions", "migrate", "--to", "nats"]).exits(0);
    rig.turn("inside", "moved").exits(0);
    for arguments in [&["config", "show"][..], &["config", "--json"], &["config", "get", "cluster"], &["doctor"]] {
        let shown = rig.run(arguments).out;
        assert!(shown.contains(&nats.url[7..]) && !shown.contains("the-nats-password"), "{shown}");
    }
    rig.run(&["sessions", "migrate", "--to", "file"]).exits(0);
    rig.settings("");
    rig.turn("after", "moved").exits(0);
    assert_eq!(rig.model.last().asked(), ["before", "inside", "after"]);
}

#[test]
fn a_stored_session_and_job_are_taken_up() {
    use std::io::{BufRead, Write};
    let mut cluster = Cluster::new(0);
    cluster.rig.run(&["sessions", "list"]).exits(0);
    let mut socket = std::net::TcpStream::connect(&cluster.nats.url[7..]).unwrap();
    write!(socket, "CONNECT {{\"verbose\":false,\"headers\":true}}\r\nSUB stored 1\r\n").unwrap();
    let mut said = std::io::BufReader::new(socket.try_clone().unwrap()).lines();
    for record in include_str!("../fixtures/jetstream-v1.jsonl").lines() {
        let [subject, headers, body]: [String; 3] = serde_json::from_str(record).unwrap();
        let head = format!("NATS/1.0\r\n{headers}\r\n");
        write!(socket, "HPUB {subject} stored {} {}\r\n{head}{body}\r\n", head.len(), head.len() + body.len()).unwrap();
        assert_lacks!(said.by_ref().flatten().find(|line| line.starts_with('{')).unwrap(), "error");
    }
    cluster.rig.model.script([call("read_file", json!({"path": "说明.txt"})), say("over")]);
    cluster.add_worker();
    cluster.worker_that("completed");
    assert_eq!(cluster.rig.model.last().asked()[0], "an earlier turn");
    assert_has!(cluster.rig.model.last().raw, "the job that waits", "a file of the workspace");
}

#[test]
fn what_is_too_large_stays_behind_and_what_was_written_comes_back() {
    let cluster = Cluster::new(1);
    let rig = &cluster.rig;
    rig.put(".gitignore", "dist/");
    rig.put("folder/a", "a");
    let write = call("write_file", json!({"path": "dist/report.html", "content": "report"}));
    let make = shell("truncate -s 300M huge.bin; rm folder/a; rmdir folder; echo file > folder");
    rig.model.script([make, write, say("over"), say("again")]);
    let site = Site::start(rig, &[]);
    let (owner, thread) = (site.owner(), site.owner().thread(allowed()));
    assert_has!(texts(&owner.turn(&thread, "make"), "warning").concat(), "huge.bin and 0 more did not come back");
    assert_eq!([rig.read("dist/report.html"), rig.read("folder")], ["report", "file\n"]);
    assert_eq!(texts(&owner.turn(&thread, "more"), "llm.response"), ["again"]);
}

#[test]
fn steering_is_heard_once_though_its_host_restarts() {
    let cluster = Cluster::new(1);
    let (rig, go_ahead) = (&cluster.rig, cluster.rig.user.join("go-ahead"));
    rig.model.answer_with(move |_| wait_for("the restart", || go_ahead.exists().then(|| say("fine"))));
    let site = Site::start(rig, &[]);
    let thread = site.owner().thread(allowed());
    site.owner().tell(&thread, "work");
    cluster.await_requests(1);
    site.owner().tell(&thread, "only once");
    site.owner().get(&thread);
    drop(site);
    rig.put("../go-ahead", "");
    let snapshot = Site::start(rig, &[]).owner().settled(&thread);
    assert_eq!(texts(snapshot["events"].as_array().unwrap(), "user.message"), ["work", "only once"]);
}

#[test]
fn a_worker_makes_the_streams_anew_when_the_server_has_lost_them() {
    let mut cluster = Cluster::new(1);
    cluster.nats.stop();
    std::fs::remove_dir_all(cluster.rig.user.join("nats/jetstream")).unwrap();
    cluster.nats.start_again();
    cluster.rig.model.script([say("fine")]);
    cluster.worker_that("made the streams anew");
    let site = Site::start(&cluster.rig, &[]);
    assert_eq!(texts(&site.owner().turn(&site.owner().thread(allowed()), "go"), "llm.response"), ["fine"]);
}

#[test]
fn a_scheduled_run_outlives_its_daemon_and_is_counted_once() {
    let cluster = Cluster::new(1);
    let (rig, go_ahead) = (&cluster.rig, cluster.rig.user.join("go-ahead"));
    rig.model.answer_with(move |request| match request.results().len() {
        0 => shell("echo one >> calls"),
        1 => wait_for("the daemon's death", || go_ahead.exists().then(|| shell("echo two >> calls"))),
        _ => say("over"),
    });
    let calls = || rig.run(&["usage", "--json"]).json()["calls"].clone();
    rig.run(&["schedule", "add", "1s", "nightly", "--allow", "run_shell"]).exits(0);
    let daemon = Running(rig.start(&["daemon"]));
    cluster.await_requests(2);
    wait_for("the first call's cost", || (calls() == 1).then_some(()));
    let runs = || rig.run(&["schedule", "runs", "nightly", "--json"]).json();
    assert_eq!(runs()[0]["status"], "running");
    drop(daemon);
    rig.put("../go-ahead", "");
    cluster.worker_that("completed");
    assert_eq!(runs()[0]["status"], "running");

    let _daemon = Running(rig.start(&["daemon"]));
    wait_for("the run's end", || (runs()[0]["status"] == "completed").then_some(()));
    assert_eq!((rig.read("calls"), calls(), rig.model.count()), ("one\ntwo\n".to_owned(), json!(3), 3));
}

#[test]
fn a_resumed_workflow_collects_the_child_that_finished_without_it() {
    let cluster = Cluster::new(1);
    let (rig, go_ahead) = (&cluster.rig, cluster.rig.user.join("go-ahead"));
    rig.model.answer_with(move |request| match request.results().len() {
        0 => wait_for("the host's death", || go_ahead.exists().then(|| shell("echo one >> calls"))),
        _ => say("THE ANSWER"),
    });
    let tasks = json!([{"prompt": "work", "tool_names": ["run_shell"]}]).to_string();
    let host = Running(rig.start(&["workflow", "run", "parallel", &tasks, "--approval", "auto_allow"]));
    cluster.await_requests(1);
    drop(host);
    rig.put("../go-ahead", "");
    cluster.worker_that("completed");

    let id = rig.run(&["workflow", "list", "--json"]).json()[0]["workflow_id"].as_str().unwrap().to_owned();
    assert_has!(rig.run(&["workflow", "resume", &id, "--approval", "auto_allow"]).exits(0).out, "THE ANSWER");
    let calls = rig.run(&["usage", "--json"]).json()["calls"].clone();
    assert_eq!((rig.read("calls"), calls, rig.model.count()), ("one\n".to_owned(), json!(2), 2));
}

#[test]
fn an_open_question_outlives_its_worker() {
    let mut cluster = Cluster::new(2);
    cluster.rig.model.script([call("write_file", json!({"path": "a.txt", "content": "x"})), say("over")]);
    let site = Site::start(&cluster.rig, &[]);
    let (owner, thread) = (site.owner(), site.owner().thread(json!({"approval": "interactive"})));
    owner.tell(&thread, "go");
    let first = owner.question();
    cluster.workers.remove(cluster.worker_that("started"));

    let again = wait_for("the same question", || Some(owner.question()).filter(|asked| asked["id"] != first["id"]));
    owner.reply(&again, json!("yes"));
    owner.settled(&thread);
    assert_eq!((cluster.rig.read("a.txt").as_str(), cluster.rig.model.count()), ("x", 2));
}

fn git(rig: &Rig, line: &str) -> String {
    let mut shell = std::process::Command::new("sh");
    let ran = shell.args(["-ec", line]).current_dir(&rig.work).env("HOME", &rig.user).output().unwrap();
    assert!(ran.status.success(), "{ran:?}");
    String::from_utf8(ran.stdout).unwrap()
}

const REPOSITORY: &str = "git init -q -b main; git config user.name Tester; git config user.email t@example.org";

#[test]
fn a_worker_has_the_latest_commits_and_its_own_come_back() {
    let cluster = Cluster::new(1);
    let rig = &cluster.rig;
    let history = "ln -s a.txt link; for n in $(seq 52); do echo $n > a.txt; git add -A; git commit -qm step-$n; done";
    git(rig, &format!("{REPOSITORY}; {history}; echo edited > a.txt; echo mine > staged.txt; git add staged.txt"));
    rig.model.script([
        shell("git log --oneline | wc -l; git status -sb; git commit -qm 'by the worker' a.txt"),
        say("over"),
        shell("git log -1 --format=%s; echo more > a.txt; git commit -q --amend -m amended a.txt; git checkout -qb other; git commit -qm elsewhere; git checkout -q main; echo last > a.txt; git stash -q"),
        say("over"),
    ]);
    let site = Site::start(rig, &[]);
    let (owner, thread) = (site.owner(), site.owner().thread(allowed()));
    owner.turn(&thread, "commit");
    assert_has!(rig.model.last().results()[0], "50\n## main\n M a.txt\nA  staged.txt");
    let state =
        "git log -1 --format='%an: %s' --name-only; git status -s; git fsck --no-dangling; git log --oneline | wc -l";
    assert_eq!(git(rig, state).replace("      ", ""), "Tester: by the worker\n\na.txt\nA  staged.txt\n53\n");

    assert_has!(
        texts(&owner.turn(&thread, "again"), "warning").concat(),
        "are at kongming/",
        "are at other",
        "git stash pop"
    );
    assert_has!(rig.model.last().results()[1], "by the worker");
    let state = "git branch --format='%(subject)'; cat a.txt; git show stash:a.txt";
    assert_eq!(git(rig, state), "amended\nby the worker\nelsewhere\nmore\nlast\n");
}

#[test]
fn commits_that_hold_a_secret_file_stay_on_the_host() {
    let cluster = Cluster::new(1);
    let rig = &cluster.rig;
    let commit = "git add -A; git commit -qm step";
    git(rig, &format!("{REPOSITORY}; touch a; {commit}; echo KEY=HIDDEN > .env; {commit}; rm .env; {commit}"));
    rig.model.script([shell("ls -A .git; echo listed"), say("over")]);
    let site = Site::start(rig, &[]);
    let events = site.owner().turn(&site.owner().thread(allowed()), "look");
    assert_has!(texts(&events, "warning").concat(), "no git repository: its commits hold .env");
    assert_lacks!(rig.model.last().results()[0], "objects");
}

#[test]
fn a_hung_server_holds_up_only_the_requests_that_need_it() {
    let cluster = Cluster::new(1);
    cluster.rig.model.answer_with(|_| say("fine"));
    let site = Site::start(&cluster.rig, &[]);
    let owner = site.owner();
    let [renamed, deleted, read] = [(); 3].map(|()| owner.thread(json!({})));
    [&renamed, &deleted, &read].into_iter().for_each(|thread| drop(owner.turn(thread, "hello")));

    cluster.nats.signal(Signal::STOP);
    // Each of these fails if it waits out its timeout, which is what would end a stall of the server.
    std::thread::scope(|scope| {
        scope.spawn(|| assert_lacks!(texts(&owner.turn(&renamed, "/rename new"), "effect").concat(), "NATS"));
        scope.spawn(|| owner.send("DELETE", &deleted, Value::Null).is(200).text());
        scope.spawn(|| owner.get(&read));
        wait_for("the server to be missed", || (owner.get("/api/overview")["unready"] != Value::Null).then_some(()));
        owner.get("/api/questions");
        cluster.nats.signal(Signal::CONT);
    });
}

#[test]
fn a_run_that_changed_something_under_an_earlier_daemon_is_not_retried() {
    let cluster = Cluster::new(1);
    let (rig, go_ahead) = (&cluster.rig, cluster.rig.user.join("go-ahead"));
    rig.model.answer_with(move |request| match request.results().len() {
        0 => shell("echo one >> calls"),
        _ => wait_for("the daemon's death", || go_ahead.exists().then(|| fail(503, json!({})))),
    });
    rig.run(&["schedule", "add", "1s", "nightly", "--allow", "run_shell"]).exits(0);
    let daemon = Running(rig.start(&["daemon"]));
    cluster.await_requests(2);
    drop(daemon);
    rig.put("../go-ahead", "");
    cluster.worker_that("failed");

    let _daemon = Running(rig.start(&["daemon"]));
    let runs = || rig.run(&["schedule", "runs", "nightly", "--json"]).json();
    wait_for("the run's end", || (runs()[0]["status"] == "failed").then_some(()));
    assert_eq!(rig.run(&["schedule", "show", "nightly", "--json"]).json()["retry"], Value::Null);
}
