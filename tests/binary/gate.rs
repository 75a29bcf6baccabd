//! Modes, rules, secrets, saved permissions and project trust. A destructive command is only ever judged.

use serde_json::json;

use crate::support::*;
use crate::*;

fn verdict(rig: &Rig, command: &str, flags: &[&str]) -> String {
    rig.run(&[&["safety", "check", command, "--json"], flags].concat()).exits(0).json()["verdict"]
        .as_str()
        .unwrap()
        .to_owned()
}

/// The decisions on a read, a write and a command, as `+` or `-`.
fn decisions(rig: &Rig, flags: &[&str]) -> String {
    let answer =
        calls([("list_dir", json!({})), ("write_file", json!({"path": "a", "content": ""})), shell("hostname")]);
    let events = rig.task([answer, say("ok")], &[flags, &["--output-format", "jsonl"]].concat()).events();
    events
        .iter()
        .filter_map(|event| event["payload"]["allowed"].as_bool())
        .map(|allowed| if allowed { '+' } else { '-' })
        .collect()
}

fn shell(command: &str) -> (&'static str, serde_json::Value) {
    ("run_shell", json!({"command": command}))
}

#[test]
fn each_mode_and_rule_lets_its_own_calls_pass() {
    let rig = Rig::new();
    let cases: [(&[&str], &str); 9] = [
        (&[], "+--"),
        (&["--approval", "accept_edits"], "++-"),
        (&["--approval", "full_trust"], "+++"),
        (&["--approval", "auto_deny", "--allow", "*"], "---"),
        (&["--allow", "run_shell(hostname)", "--allow", "edit_file(a)"], "+++"),
        (&["--allow", "write_*"], "++-"),
        (&["--approval", "auto_allow", "--deny", "list_dir", "--deny", "run_shell"], "-+-"),
        (&["--approval", "auto_allow", "--deny", "read_file(a)"], "+-+"),
        (&["--approval", "plan", "--allow", "*"], "+--"),
    ];
    cases.iter().for_each(|(flags, expected)| assert_eq!(decisions(&rig, flags), *expected, "{flags:?}"));
    assert_has!(rig.model.last().raw, "Plan mode");
    rig.task([], &["--allow", "run_shell(git"]).exits(2).says("Rules look like");
}

#[test]
fn a_blocked_run_names_the_rule_that_would_let_it_pass() {
    let rig = Rig::new();
    rig.task([calls([shell("git add -A"), shell("cat .env")]), say("ok")], &[])
        .exits(3)
        .says("--allow 'run_shell(git add:*)' or --approval auto_allow")
        .says("Only a person");
    assert_eq!(
        rig.run(&["safety", "check", "make"]).out,
        "ask: it runs a command. This would let it pass: run_shell(make:*)\n"
    );
    assert_eq!(
        rig.run(&["safety", "check", "rm -rf ~"]).out,
        "deny: it wipes a home folder, which is blocked in every mode.\n"
    );
}

#[test]
fn secrets_stay_out_of_every_way_in() {
    let rig = Rig::new();
    for file in [".env", "config/.ENV.local", "server.pem", "private/plan.txt", "../.ssh/id_rsa", "../.kongming/.env"] {
        rig.put(file, "A=SECRET\n");
    }
    rig.put(".env.example", "A=example\n");
    std::os::unix::fs::symlink("../.ssh/id_rsa", rig.work.join("notes.txt")).unwrap();
    rig.settings("safety: {deny: [\"read_file(private/**)\"]}");
    let reads =
        [".env", "notes.txt", "private/plan.txt", "~/.kongming/.env"].map(|path| ("read_file", json!({"path": path})));
    let others = [
        ("grep", json!({"pattern": "A=[Se]", "path": "~"})),
        ("grep", json!({"pattern": "A=", "path": ".env"})),
        ("edit_file", json!({"path": ".env", "old_text": "A=X", "new_text": "B"})),
        ("write_file", json!({"path": ".git/hooks/pre-commit", "content": ""})),
        shell("cat server.pem"),
        shell("cat private/*"),
    ];
    rig.task(
        [calls(reads.into_iter().chain(others)), say("ok")],
        &["--approval", "auto_allow", "--deny", "web_*", "--no-trace"],
    )
    .exits(3);
    assert_has!(rig.model.last().results()[4], ".env.example\n1:A=example");
    assert_lacks!(rig.model.last().raw, "SECRET");
    assert!(!rig.has(".git/hooks/pre-commit"));
    for file in [".env", "notes.txt", "private/plan.txt"] {
        rig.task([], &["--attach", file]).exits(2).says("may hold secrets");
    }
}

#[test]
fn a_judge_sees_the_request_and_the_call_and_any_doubt_goes_to_the_person() {
    let rig = Rig::new();
    rig.put("a", "INJECTED");
    rig.settings("approval: {mode: llm, judge_preset_id: anthropic}");
    for (opinion, code, tokens) in
        [(say("ALLOW."), 0, 40), (say("ASK"), 3, 40), (say("Do not ALLOW"), 3, 40), (fail(500, json!({})), 3, 30)]
    {
        let replies = [
            call("read_file", json!({"path": "a"})),
            Reply { text: "INJECTED".into(), ..calls([shell("touch judged")]) },
            opinion,
            say("ok"),
        ];
        assert_eq!(
            rig.task(replies, &["--output-format", "json"]).exits(code).json()["usage"]["output_tokens"],
            tokens
        );
    }
    let asked = &rig.model.requests()[2];
    assert_eq!((asked.protocol(), asked.tools().len()), ("anthropic", 0));
    assert_has!(asked.asked()[0], "[\"go\"]", "touch judged");
    assert_lacks!(asked.raw, "INJECTED");
    rig.task([calls([shell("cat .env")]), say("ALLOW")], &[]).exits(3);
    assert_eq!(rig.model.last().protocol(), "openai");
}

#[test]
fn always_saves_a_rule_for_the_thread_or_the_project() {
    let rig = Rig::new();
    rig.model
        .script([calls([shell("touch one"), shell("touch two"), shell("hostname"), shell("cat .env")]), say("over")]);
    let terminal = Terminal::chat(&rig, "--session-id s go");
    terminal.see("y once").see("a for this session, p for this project: run_shell(touch:*)").press("a");
    terminal
        .see("run_shell(hostname:*)")
        .see("y once")
        .press("p")
        .see("Allowed in this project: run_shell(hostname:*). To undo: /permissions remove run_shell(hostname:*)")
        .see("may hold secrets")
        .see("y once")
        .gone("a for this")
        .press("n")
        .see("over")
        .idle();
    terminal
        .enter("/permissions deny run_shell(git push:*)")
        .see("deny   session   run_shell(git push:*)")
        .see("allow  project   run_shell(hostname:*)")
        .idle();
    terminal.press("BTab").see("· accept_edits").press("BTab").see("· plan").press("C-d").see("EXIT=0");

    assert!(rig.has(rig.home.join(format!("safety/thread_permissions/{}.json", sha256("s")))));
    rig.task([calls([shell("touch again; hostname")]), say("ok")], &["--session-id", "s"]).exits(0);
    assert_eq!(
        [
            verdict(&rig, "touch", &[]),
            verdict(&rig, "hostname", &[]),
            verdict(&rig, "git push", &["--session-id", "s"])
        ],
        ["ask", "allow", "deny"]
    );

    let audit: Vec<serde_json::Value> =
        rig.read(rig.home.join("safety/audit.jsonl")).lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let row = |number: usize| {
        ["v", "session_id", "summary", "allowed", "by", "rules"].map(|field| audit[number][field].to_string()).join(" ")
    };
    assert_eq!(
        [row(1), row(3)],
        [r#"1 "s" "touch two" true "gate" ["run_shell(touch:*)"]"#, r#"1 "s" "cat .env" false "person" []"#]
    );
}

#[test]
fn the_permissions_command_lists_adds_and_removes() {
    let rig = Rig::new();
    rig.put("../other/.git/HEAD", "");
    rig.run(&["permissions", "allow", "run_shell(make:*)"]).exits(0);
    rig.run(&["permissions", "deny", "run_shell(make deploy:*)"]).exits(0);
    assert_eq!(
        [verdict(&rig, "make", &[]), verdict(&rig, "make deploy", &[]), verdict(&rig, "make", &["-C", "../other"])],
        ["allow", "deny", "ask"]
    );
    let left = rig.run(&["permissions", "remove", "run_shell(make:*)", "--json"]).exits(0).json();
    assert_eq!(
        left,
        json!([{"effect": "deny", "rule": "run_shell(make deploy:*)", "scope": "project", "outside_sandbox": false}])
    );
    rig.run(&["permissions", "remove", "nothing"]).exits(2).says("no saved rule");
    rig.run(&["permissions", "mode", "plan"]).exits(0);
    assert_eq!(
        [verdict(&rig, "cc", &[]), verdict(&rig, "cc", &ALLOW), verdict(&rig, "cc", &["-C", "../other"])],
        ["deny", "allow", "ask"]
    );
}

#[test]
fn stored_permissions_open_and_a_damaged_file_fails_closed() {
    let rig = Rig::new();
    let file = rig.home.join(format!("safety/thread_permissions/{}.json", sha256("s")));
    rig.settings("approval: {ask_for_reads: true}");
    let verdicts = || ["git status", "make", "docker ps"].map(|command| verdict(&rig, command, &["--session-id", "s"]));
    rig.put(&file, include_str!("../fixtures/permissions-v1.json"));
    assert_eq!(verdicts(), ["ask", "ask", "deny"]);
    rig.put(&file, utf16(include_str!("../fixtures/permissions-v2.json")));
    assert_eq!(verdicts(), ["allow", "ask", "deny"]);
    assert_has!(rig.run(&["safety", "check", "brew install x", "--session-id", "s"]).out, "outside the sandbox");
    for (broken, why) in [("{\"deny\": [", "cannot be read"), ("{\"schema_version\": 3}", "newer than this kongming")] {
        rig.put(&file, broken);
        assert_eq!(verdicts(), ["deny"; 3]);
        rig.run(&["permissions", "allow", "glob", "--session-id", "s"]).exits(2).says(why);
        assert_eq!(rig.read(&file), broken);
    }
}

#[test]
fn a_projects_settings_apply_only_as_they_were_trusted() {
    let rig = Rig::new();
    rig.settings("safety: {deny: [\"run_shell(docker:*)\"]}");
    rig.put(".kongming/setting.yaml", "broken: [");
    rig.run(&["models"]).exits(0).says("not trusted");
    rig.run(&["trust", "--yes"]).exits(2).says("not valid YAML");
    rig.put(".kongming/setting.yaml", "approval: {mode: auto_allow}\nsafety: {deny: [glob]}");
    assert_eq!(verdict(&rig, "make", &[]), "ask");
    assert_has!(rig.run(&["trust"]).exits(2).says("--yes").out, "auto_allow");
    Terminal::open(&rig, "kongming trust").see("[y/N]").enter("y").see("EXIT=0");
    assert_eq!([verdict(&rig, "make", &[]), verdict(&rig, "docker ps", &[])], ["allow", "deny"]);
    rig.put(".kongming/setting.yaml", "approval: {mode: auto_allow}\nsandbox: {mode: off}");
    assert_has!(rig.run(&["safety", "check", "make"]).says("changed since you trusted it").out, "ask");
    rig.run(&["trust", "--yes"]).exits(0);
    rig.run(&["trust", "--revoke"]).exits(0);
    assert_eq!(verdict(&rig, "make", &[]), "ask");

    rig.put(".kongming/setting.yaml", "runner: {max_turns: 7}\n");
    rig.put(
        rig.home.join(format!("projects/{}.json", sha256(rig.work.to_str().unwrap()))),
        include_str!("../fixtures/project-v1.json"),
    );
    assert_eq!(
        ["runner.max_turns", "approval.mode"].map(|key| rig.run(&["config", "get", key]).out),
        ["7\n", "plan\n"]
    );
    assert_eq!(rig.run(&["models", "-C", "~"]).err, "");
}

#[test]
fn a_note_with_a_refusal_is_for_the_model_to_follow() {
    let rig = Rig::new();
    rig.model.script([calls([shell("touch a")]), say("over")]);
    Terminal::open(&rig, "kongming run go").see("[y/N]").enter("use write_file").see("EXIT=0");
    assert_eq!(rig.model.last().results(), ["Refused: the user said no: use write_file. Follow that note."]);
}

#[test]
fn a_moved_project_keeps_its_deny_rules_or_they_are_named() {
    let mut rig = Rig::new();
    rig.run(&["permissions", "deny", "run_shell(make:*)"]).exits(0);
    rig.run(&["permissions", "allow", "run_shell(cc:*)"]).exits(0);
    let renamed = rig.user.join("renamed");
    std::fs::rename(std::mem::replace(&mut rig.work, renamed.clone()), &renamed).unwrap();
    assert_eq!([verdict(&rig, "make", &[]), verdict(&rig, "cc", &[])], ["deny", "ask"]);
    assert_lacks!(rig.task([say("ok")], &[]).err, "is gone");

    rig.put("../copied/.git/HEAD", "");
    std::fs::remove_dir_all(std::mem::replace(&mut rig.work, rig.user.join("copied"))).unwrap();
    rig.task([say("ok")], &[]).says("renamed is gone").says("run_shell(make:*)");
    assert_lacks!(rig.task([say("ok")], &[]).err, "is gone");
}

#[test]
fn a_change_of_settings_and_a_mistyped_mode_leave_plan_on() {
    let rig = Rig::new();
    rig.settings("approval: {mode: plan}");
    rig.model.script([say("first"), calls([shell("touch a")]), say("second")]);
    let terminal = Terminal::chat(&rig, "go");
    terminal.see("Go on planning").press("Escape").idle();
    rig.settings("approval: {mode: auto_allow}");
    terminal.enter("/approval nonsense").see("is not one of").idle().enter("again").see("second").see("· plan");
    assert!(!rig.has("a"));
}

#[test]
fn git_that_would_change_an_agents_settings_asks_before_it_starts() {
    let rig = Rig::new();
    let history = "git init -qb main; git config user.name t; git config user.email t@example.com; echo 1 > .mcp.json; git add .
        git commit -qm one; git branch same; git checkout -qb other; echo 2 > .mcp.json; git commit -qam two; git checkout -q main";
    assert!(std::process::Command::new("sh").args(["-ec", history]).current_dir(&rig.work).status().unwrap().success());
    let lines = ["git checkout same", "git stash", "git checkout other", "git merge other", "git cherry-pick other"];
    assert_eq!(lines.map(|line| verdict(&rig, line, &ALLOW)), ["allow", "allow", "ask", "ask", "ask"]);
}
