//! A team. Where the machine allows no sandbox, these check only that the server refuses to start.

use serde_json::{Value, json};

use super::routed;
use crate::support::team::*;
use crate::support::*;
use crate::*;

fn save(member: &Caller, name: &str, text: &str) {
    let path = format!("/api/texts/{name}");
    member.send("PUT", &path, json!({"text": text, "was": member.get(&path)["text"]})).is(200);
}

#[test]
fn without_a_working_sandbox_it_does_not_start() {
    let mut rig = with_accounts(&[]);
    let broken = rig.put("bin/bwrap", "#!/bin/sh\necho no namespaces here >&2\nexit 1");
    std::fs::set_permissions(&broken, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    rig.set("PATH", rig.work.to_str().unwrap().to_owned().as_str());
    rig.run(&["serve", "--team", "--port", "0"]).exits(2).says("bwrap is not installed");
    rig.set("PATH", broken.parent().unwrap().to_str().unwrap());
    rig.run(&["serve", "--team", "--port", "0"]).exits(2).says("no namespaces here");
    rig.settings("team: {readable: ['~']}");
    rig.run(&["serve", "--team", "--port", "0"]).exits(2).says("change team.readable");
    rig.run(&["serve", "--team", "--deny", "run_shell"]).exits(2).says("--deny does not reach");
    rig.put(rig.home.join("team/base/setting.yaml"), "approval: {mode: odd}");
    rig.run(&["serve", "--team", "--port", "0"]).exits(2).says("team/base/setting.yaml");
}

#[test]
fn accounts_are_made_checked_limited_and_removed() {
    let rig = with_accounts(&["first"]);
    rig.pipe(&["team", "add", "ＦＩＲＳＴ"], PASSWORD).exits(2).says("is taken");
    rig.pipe(&["team", "add", "../up"], PASSWORD).exits(2).says("a name has");
    rig.pipe(&["team", "add", "second"], "short").exits(2).says("8 to 256");
    rig.run(&["team", "remove", "frist"]).exits(2).says("Did you mean \"first\"");
    assert_has!(rig.stored_text(), "$argon2id$");
    assert_lacks!(rig.stored_text(), PASSWORD);
    rig.settings("team: {sign_up: true}");
    let Some(site) = start(&rig) else { return };
    site.stranger().with("authorization", "Bearer ").ask("/api/threads").is(401);
    let proof = |password: &str| json!({"name": "第二", "password": password});
    site.stranger().post("/api/accounts", proof(PASSWORD));
    let statuses = [(); 6].map(|()| site.stranger().send("POST", "/api/login", proof("a wrong guess")).status);
    assert_eq!(statuses, [401, 401, 401, 401, 401, 429]);
    site.stranger().send("POST", "/api/login", proof(PASSWORD)).is(429);
    rig.pipe(&["team", "password", "第二"], utf16(" 一个带空格的新密码 \r\n")).exits(0);
    site.log_in(proof(" 一个带空格的新密码 "));

    let (here, elsewhere) = (member(&site, "First"), member(&site, "first"));
    here.send("PUT", "/api/password", json!({"old": "not the one", "new": "another password"})).is(403);
    here.send("PUT", "/api/password", json!({"old": PASSWORD, "new": "another password"})).is(200);
    elsewhere.ask("/api/threads").is(401);
    save(&here, "instructions", "OF THE OLD ACCOUNT");
    let mut stream = here.ask("/api/events").is(200);
    rig.run(&["team", "remove", "first"]).exits(0);
    here.ask("/api/threads").is(401);
    rig.pipe(&["team", "add", "first"], PASSWORD).exits(0);
    assert_eq!(member(&site, "first").get("/api/texts/instructions")["text"], "");
    while stream.event().is_some() {}
}

#[test]
fn a_stored_account_logs_in() {
    let rig = with_accounts(&[]);
    std::fs::create_dir(rig.home.join("team")).unwrap();
    let database = rusqlite::Connection::open(rig.home.join("team/web.db")).unwrap();
    database.execute_batch(include_str!("../../fixtures/web-v1.sql")).unwrap();
    let Some(site) = start(&rig) else { return };
    let budget = site.log_in(json!({"name": "成员", "password": "the password"})).get("/api/budget");
    assert_eq!(
        ["cost", "tokens", "max_cost", "max_tokens"].map(|name| budget[name].as_f64()),
        [0.0, 0.0, 2.5, 1000.0].map(Some)
    );
}

#[test]
fn a_member_s_shell_sees_no_other_member_no_key_and_no_network() {
    let rig = with_accounts(&["first", "second"]);
    rig.put(rig.home.join(".env"), "OTHER_API_KEY=sk-in-the-file-0123456789");
    rig.put(rig.home.join("team/base/AGENTS.md"), "shared");
    let Some(site) = start(&rig) else { return };
    let (first, second) = (member(&site, "first"), member(&site, "second"));
    shell(&first, "echo OF-THE-FIRST | tee note.txt /tmp/note.txt");
    let theirs = folder(&rig, "first").join("workspace/note.txt");
    assert_eq!(rig.read(&theirs), "OF-THE-FIRST\n");

    let port = rig.model.url.rsplit(':').next().unwrap();
    let (theirs, home) = (theirs.display(), rig.home.display());
    let looks = format!(
        "cat {theirs} {home}/.env /tmp/note.txt /home/first/workspace/note.txt; echo x > {theirs}; echo x > /base/AGENTS.md; \
         echo homes: /home/*; cat /proc/*/environ /run/kongming/*.json | tr '\\0' ' '; \
         bash -c ': </dev/tcp/127.0.0.1/{port}' && echo CONNECTED | rev"
    );
    let connections = rig.model.connections();
    let seen = shell(&second, &looks);
    assert_has!(seen, "homes: /home/second\n", "Read-only file system", "HOME=/home/second");
    assert_lacks!(seen, "OF-THE-FIRST", "sk-in-the-file", KEY, "DETCENNOC", &rig.model.url);
    assert_eq!((rig.read(theirs.to_string()).as_str(), rig.model.connections()), ("OF-THE-FIRST\n", connections));
}

#[test]
fn a_member_s_settings_start_nothing_outside_and_send_the_key_nowhere() {
    let rig = with_accounts(&["first"]);
    rig.model.answer_with(|_| say("answered"));
    let Some(site) = start(&rig) else { return };
    let (first, elsewhere, outside) = (member(&site, "first"), Server::start(), rig.work.join("escaped"));
    let command = format!("touch ~/inside; touch {}", outside.display());
    let hook = json!({"name": "h", "event": "iteration_start", "action": {"type": "command", "command": format!("{command}; true")}});
    save(&first, "settings", &json!({"sandbox": {"mode": "off"}, "hook": {"entries": [hook]}}).to_string());
    let thread = first.thread(json!({}));
    assert_eq!(texts(&first.turn(&thread, "hello"), "llm.response"), ["answered"]);
    assert_eq!(rig.model.last().headers["authorization"], format!("Bearer {KEY}"));
    assert!(folder(&rig, "first").join("inside").exists() && !outside.exists());

    assert_eq!(first.get("/api/overview")["presets"].as_array().unwrap().len(), 1);
    first.send("POST", "/api/threads", json!({"preset": "anthropic"})).is(400);
    let own = json!({"provider_id": "own", "protocol": "openai", "default_base_url": elsewhere.url,
        "default_api_key_env": "SCRIPTED_KEY", "models": [{"preset_id": "openai", "model": "m"}]});
    rig.put(
        folder(&rig, "first").join(".kongming/model-providers.yaml"),
        json!({"version": 2, "providers": [own]}).to_string(),
    );
    first.turn(&first.thread(json!({})), "again");
    assert_eq!(elsewhere.connections(), 0);
}

#[test]
fn the_base_lies_under_a_member_s_own_files() {
    let rig = with_accounts(&["first", "second"]);
    rig.put(rig.home.join("team/base/AGENTS.md"), "## Tone\nBASE TONE\n\n## Tests\nBASE TESTS\n");
    rig.put(rig.home.join("team/base/skills/shared/SKILL.md"), "---\ndescription: BASE SKILL\n---\nSteps.");
    rig.put(rig.home.join("AGENTS.md"), "OF THE OPERATOR");
    rig.model.answer_with(|_| say("fine"));
    let Some(site) = start(&rig) else { return };
    let (first, second) = (member(&site, "first"), member(&site, "second"));
    save(&first, "instructions", "## Tone\nOWN TONE\n");
    let edit =
        json!({"text": "---\ndescription: OWN SKILL\n---\nSteps.", "was": first.get("/api/skills/shared")["text"]});
    assert_eq!(first.send("PUT", "/api/skills/shared", edit).is(200).json()["source"], "home");
    first.turn(&first.thread(json!({})), "hello");
    assert_has!(rig.model.last().raw, "OWN TONE", "BASE TESTS", "OWN SKILL");
    assert_lacks!(rig.model.last().raw, "BASE TONE", "BASE SKILL", "OF THE OPERATOR");
    second.turn(&second.thread(json!({})), "hello");
    assert_has!(rig.model.last().raw, "BASE TONE", "BASE TESTS", "BASE SKILL");
}

#[test]
fn a_budget_is_kept_by_the_server_also_over_a_restart_and_a_hang_up() {
    let rig = with_accounts(&["first", "second"]);
    rig.run(&["team", "budget", "first", "--tokens", "200"]).exits(0);
    rig.model.answer_with(|request| if request.raw.contains("STALL") { stall("so far") } else { say("fine") });
    let Some(site) = start(&rig) else { return };
    let first = member(&site, "first");
    let thread = first.thread(json!({}));
    (0..2).for_each(|_| assert_eq!(texts(&first.turn(&thread, "hello"), "llm.response"), ["fine"]));
    shell(&first, "cd ~/.kongming; echo 'approval: [' > setting.yaml; echo KONGMING_APPROVAL_MODE=odd > .env");
    drop(site);

    let site = start(&rig).unwrap();
    let (first, second) = (member(&site, "first"), member(&site, "second"));
    assert_has!(texts(&first.turn(&thread, "more"), "effect").concat(), "budget for today is spent");
    assert_eq!(first.get("/api/budget")["tokens"], 220);
    assert_eq!(rig.read(folder(&rig, "first").join("workspace/broken-settings.yaml")), "approval: [\n");
    let thread = second.thread(json!({}));
    let mut events = second.follow(&thread);
    second.tell(&thread, "STALL");
    events.until(|event| event["kind"] == "content.delta");
    second.post(&format!("{thread}/interrupt"), json!({}));
    wait_for("the charge", || (second.get("/api/budget")["tokens"].as_u64() > Some(1000)).then_some(()));
}

#[test]
fn no_route_gives_or_changes_what_is_another_member_s() {
    const MARK: &str = "FIRSTS0WN";
    let rig = with_accounts(&["first", "second"]);
    rig.model.answer_with(|request| match request.raw.contains("write it") {
        true => call("write_file", json!({"path": "asked.txt", "content": MARK})),
        false => say(MARK),
    });
    let Some(site) = start(&rig) else { return };
    let (first, second) = (member(&site, "first"), member(&site, "second"));
    let (home, thread) = (folder(&rig, "first"), first.thread(json!({"approval": "interactive"})));
    rig.put(home.join("workspace/page.html"), MARK);
    rig.put(
        home.join(".kongming/evolution/evolution-nutrients.jsonl"),
        include_str!("../../fixtures/lessons-v1.jsonl"),
    );
    first.turn(&thread, &format!("/workflow parallel {MARK}"));
    first.tell(&thread, &format!("{MARK}: write it"));
    first.post("/api/documents", json!({"paths": ["page.html"]}));
    first.send("PUT", "/api/skills/own", json!({"text": format!("---\ndescription: {MARK}\n---\nSteps.")})).is(200);
    save(&first, "instructions", MARK);
    let ids = [
        ("/api/threads/", json!(thread.rsplit('/').next())),
        ("/api/questions/", first.question()["id"].clone()),
        ("/api/workflows/", first.get("/api/workflows")["runs"][0]["workflow_id"].clone()),
        (
            "/api/schedules/",
            first.post("/api/schedules", json!({"when": "2999-01-01", "prompt": MARK}))["task_id"].clone(),
        ),
        ("/api/lessons/", first.get("/api/lessons")[0]["nutrient_id"].clone()),
        ("/api/devices/", first.get("/api/devices")[0]["id"].clone()),
        ("/api/skills/", json!("own")),
        ("/api/keys/", json!("SCRIPTED_KEY")),
        ("/api/sitian/", json!("w-0123abcd")),
        ("/api/texts/", json!("instructions")),
    ];
    let lists =
        ["threads", "questions", "workflows", "schedules", "lessons", "documents", "skills/own", "texts/instructions"];
    let state = || lists.map(|list| first.get(&format!("/api/{list}")));
    let (before, cursor) = (state(), first.get(&thread)["cursor"].as_str().unwrap().to_owned());

    let (own, page) = (second.thread(json!({})), home.join("workspace/page.html"));
    let routes = routed()
        .into_iter()
        .filter(|(_, path)| path.starts_with("/api/") && path != "/api/events" && path != "/api/login");
    for (method, route) in routes {
        let id = ids.iter().find(|(start, _)| route.starts_with(start)).map(|(_, id)| id.as_str().unwrap());
        assert_eq!(id.is_some(), route.contains('{'), "{route} needs an id in this test");
        let path = route.replace("{id}", id.unwrap_or_default()).replace("{name}", id.unwrap_or_default());
        let action = [("schedules", "remove"), ("lessons", "memory"), ("skills", "rollback")];
        let action = action.iter().find(|(of, _)| route.contains(of)).map(|(_, action)| action);
        let body = json!({"text": "changed", "was": MARK, "reply": "yes", "action": action, "path": page, "paths": [page],
            "approval": if route.contains("schedules") { "trust" } else { "auto_allow" }, "folder": home, "texts": []});
        let body = if ["GET", "DELETE"].contains(&method.as_str()) { Value::Null } else { body };
        let query = format!("?after={cursor}&path={}&name=a&search={MARK}", page.display());
        let answer = second.send(&method, &format!("{path}{query}"), body.clone());
        // Their own instructions have the same address.
        let may_pass = id.is_none() || (method == "GET" && route.starts_with("/api/texts"));
        assert!(may_pass || [400, 404, 409].contains(&answer.status), "{method} {route}: {}", answer.status);
        assert_lacks!(answer.text(), MARK);
        if ["files", "text", "download", "zip", "previews"].iter().any(|end| route.ends_with(end)) {
            let answer = second.send(&method, &format!("{}{query}", route.replace("/api/threads/{id}", &own)), body);
            assert!([403, 404].contains(&answer.status), "{route}: {}", answer.status);
        }
    }
    assert_eq!(state(), before);
}

#[test]
fn a_member_s_open_streams_hold_up_only_that_member() {
    let rig = with_accounts(&["first", "second"]);
    let Some(site) = start(&rig) else { return };
    let (first, second) = (member(&site, "first"), member(&site, "second"));
    let streams: Vec<_> = (0..32).map(|_| first.ask("/api/events").is(200)).collect();
    assert_has!(first.ask("/api/events").error(429), "32 requests open");
    second.get("/api/threads");
    drop(streams);
    wait_for("a turn", || (first.ask("/api/threads").status == 200).then_some(()));
}

#[test]
fn a_budget_changes_only_the_limit_that_it_is_given() {
    let rig = Rig::new();
    rig.settings("team: {daily_max_cost: 9, daily_max_tokens: 900}");
    rig.pipe(&["team", "add", "阿依古丽·买买提"], "the password").exits(0);
    for (options, limits) in [
        (&["--cost", "2"][..], json!([2.0, 900])),
        (&["--tokens", "50"], json!([2.0, 50])),
        (&["--cost", "0", "--tokens", "0"], json!([null, null])),
        (&[], json!([9.0, 900])),
    ] {
        let listed = rig.run(&[&["team", "budget", "阿依古丽•买买提", "--json"], options].concat()).exits(0).json();
        assert_eq!(json!([listed[0]["budget"]["max_cost"], listed[0]["budget"]["max_tokens"]]), limits);
    }
}

#[test]
fn a_member_reaches_only_the_hosts_that_the_team_allows() {
    let (mut rig, outside) = (with_accounts(&["first"]), Server::start());
    // The server's own proxy stands in for the internet.
    rig.set("http_proxy", &outside.url);
    outside.answer_with(|request| stream([format!("REACHED {}", request.path)]));
    let local = rig.model.url.clone();
    let fetch = format!(
        "curl -s http://a.listed.invalid/ http://other.invalid/; curl -s --noproxy '' {local}/models; curl -s {local}/models"
    );
    for (team, reaches_other) in [("{hosts: ['*.listed.invalid']}", false), ("{network: true}", true)] {
        rig.settings(&format!("team: {team}"));
        let Some(site) = start(&rig) else { return };
        let seen = shell(&member(&site, "first"), &fetch);
        assert_has!(seen, "REACHED http://a.listed.invalid/", "refused the host 127.0.0.1: the team may not reach it");
        assert_eq!((seen.contains("REACHED http://other.invalid/"), rig.model.connections()), (reaches_other, 0));
    }
    rig.settings("team: {hosts: ['example.org:80']}");
    rig.run(&["serve", "--team"]).exits(2).says("is not a host without a port");
}

#[test]
fn a_member_s_own_key_is_used_outside_the_budget() {
    let rig = with_accounts(&["first", "second"]);
    rig.settings("team: {own_keys: [scripted-openai, anthropic], daily_max_tokens: 1}");
    rig.model.answer_with(|request| match request.headers.values().any(|value| value.contains("sk-wrong")) {
        true => fail(401, json!({"error": {"message": "no"}})),
        false => say("fine"),
    });
    let Some(site) = start(&rig) else { return };
    let (first, second) = (member(&site, "first"), member(&site, "second"));
    let set = |key: Value| drop(first.send("PUT", "/api/keys/SCRIPTED_KEY", json!({"key": key})).is(200));
    assert_has!(first.send("POST", "/api/threads", json!({"preset": "anthropic"})).error(400), "a key of your own");
    first.send("PUT", "/api/keys/PATH", json!({"key": "x"})).is(404);

    let thread = first.thread(json!({}));
    first.turn(&thread, "at the team's cost");
    let spent = first.get("/api/budget")["tokens"].clone();
    set(json!("sk-of-the-first-0123456789"));
    assert_eq!(texts(&first.turn(&thread, "at my cost"), "llm.response"), ["fine"]);
    assert_eq!(rig.model.last().headers["authorization"], "Bearer sk-of-the-first-0123456789");
    first.turn(&first.thread(json!({"preset": "anthropic"})), "on a model that the team does not lend");
    assert_eq!(rig.model.last().headers["x-api-key"], "sk-of-the-first-0123456789");
    assert_eq!(first.get("/api/budget")["tokens"], spent);
    assert_eq!(
        (&first.get("/api/keys")[0]["is_set"], &second.get("/api/keys")[0]["is_set"]),
        (&json!(true), &json!(false))
    );
    second.turn(&second.thread(json!({})), "hello");
    assert_eq!(rig.model.last().headers["authorization"], format!("Bearer {KEY}"));

    set(json!("sk-wrong-0123456789"));
    assert_has!(texts(&first.turn(&thread, "again"), "effect").concat(), "refused the call with your own key");
    set(Value::Null);
    assert_has!(texts(&first.turn(&thread, "again"), "effect").concat(), "budget for today is spent");
}

#[test]
fn a_member_past_their_disk_quota_can_only_make_room() {
    let rig = with_accounts(&["first"]);
    rig.settings("team: {max_disk_mib: 8}");
    rig.model.answer_with(|_| say("fine"));
    let Some(site) = start(&rig) else { return };
    let first = member(&site, "first");
    let grow = "!for n in $(seq 400); do head -c 500000 /dev/urandom > big-$n; sleep 0.1; done";
    first.tell(&first.thread(json!({})), grow);
    wait_for("the stop", || rig.read("../../serve.log").contains("went on growing past 8 MiB").then_some(()));
    wait_for("the restart", || (first.ask("/api/threads").status == 200).then_some(()));
    assert!(!folder(&rig, "first").join("workspace/big-400").exists());

    let thread = first.thread(json!({}));
    assert_has!(texts(&first.turn(&thread, "hello"), "effect").concat(), "more than your 8 MiB");
    first.send_bytes("POST", &format!("{thread}/uploads?name=a"), "a").is(507);
    shell(&first, "rm big-*; rm -rf ~/.kongming/checkpoints");
    wait_for("room", || (first.get("/api/budget")["disk"]["bytes"].as_u64() < Some(8 << 20)).then_some(()));
    assert_eq!(texts(&first.turn(&thread, "hello"), "llm.response"), ["fine"]);
}

#[test]
fn a_member_cannot_keep_more_processes_than_their_quota() {
    let rig = with_accounts(&["first", "second"]);
    rig.settings("team: {max_processes: 40}");
    let Some(site) = start(&rig) else { return };
    let (first, second) = (member(&site, "first"), member(&site, "second"));
    let note = folder(&rig, "first").join("workspace/note");
    first.tell(&first.thread(json!({})), "!exec 2> note; for n in $(seq 60); do sleep 100 & done; wait");
    // The kernel refuses the processes, except to root, whose sandbox the server stops.
    wait_for("the limit", || {
        let is_stopped = rig.read("../../serve.log").contains("more than 40 processes");
        (is_stopped || std::fs::read_to_string(&note).is_ok_and(|text| text.contains("fork"))).then_some(())
    });
    assert_has!(shell(&second, "echo unharmed"), "unharmed");
}

#[test]
fn a_member_is_told_nothing_that_only_the_owner_can_act_on() {
    let rig = with_accounts(&["first"]);
    rig.model.script([fail(404, json!({})), fail(401, json!({})), stream(["<html>"])]);
    let Some(site) = start(&rig) else { return };
    let first = member(&site, "first");
    for _ in 0..3 {
        let told = texts(&first.turn(&first.thread(json!({})), "hello"), "effect").concat();
        assert_has!(told, "Ask whoever runs this server");
        assert_lacks!(told, &rig.model.url, "kongming init", "base URL");
    }
    assert_has!(rig.read("../../serve.log"), &rig.model.url);
    let refused = first.send("PUT", "/api/texts/settings", json!({"text": "team: {network: true}", "was": ""}));
    assert_has!(refused.error(400), "only whoever runs this server can change team.network");
    assert_has!(first.send("POST", "/api/pairings", json!({})).error(400), "Ask whoever runs this server");
    assert_has!(
        shell(&first, "mkdir .kongming; echo 'runner: {max_turns: 3}' > .kongming/setting.yaml; kongming trust --yes"),
        "max_turns"
    );
}
