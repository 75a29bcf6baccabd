//! Commands that outlive their run, and `kongming services`.

use serde_json::{Value, json};

use crate::support::*;
use crate::*;

/// Stops the services even if the test fails.
struct Services<'a>(&'a Rig);

impl Services<'_> {
    fn list(&self) -> Vec<Value> {
        self.0.run(&["services", "list", "--json"]).json().as_array().cloned().unwrap_or_default()
    }
}

impl Drop for Services<'_> {
    fn drop(&mut self) {
        for service in self.list() {
            self.0.run(&["services", "stop", &service["service_id"].to_string()]);
        }
    }
}

fn service(command: &str) -> Reply {
    call("run_shell", json!({"command": command, "service": true}))
}

#[test]
fn a_service_stays_in_its_sandbox_after_the_run_until_it_is_stopped() {
    let rig = Rig::new();
    let services = Services(&rig);
    rig.put(".env", "TOKEN=hidden-value\n");
    rig.put("serve.sh", "echo $$ > pid; echo up$SCRIPTED_KEY; until [ -e go ]; do sleep 0.02; done; cat .env; touch ../outside .mcp.json; echo tried; sleep 300");
    // The second leaves its server behind, as `nohup server &` does.
    for (id, command) in [("1", "sh serve.sh"), ("2", "sh serve.sh &")] {
        assert_has!(rig.results([service(command)])[0], "is a service", &format!("kongming services stop {id}"));
        assert_eq!(services.list()[0]["command"], command);

        rig.put("go", "");
        let log =
            wait_for("the log", || Some(rig.run(&["services", "logs", id]).out).filter(|log| log.contains("tried")));
        assert!(log.starts_with("up\n") && !log.contains("hidden-value"), "{log}");
        assert!(!rig.has("../outside") && !rig.has(".mcp.json"));

        rig.run(&["services", "stop", id]).exits(0);
        wait_for("its end", || (!is_alive(rig.read("pid").trim())).then_some(()));
        assert!(services.list().is_empty());
        std::fs::remove_file(rig.work.join("go")).unwrap();
    }
    rig.run(&["services", "stop", "9"]).exits(2).says("kongming services list");
}

#[test]
fn the_model_can_fetch_from_its_service_and_stop_it() {
    let rig = Rig::new();
    let services = Services(&rig);
    rig.put("page.txt", "the-page");
    rig.settings("tool: {web_fetch: {allow_private: true}}");
    rig.model.answer_with(|request| match &request.results()[..] {
        [] => service("python3 -u -m http.server --bind 127.0.0.1 0 | tee address"),
        [_] => call("run_shell", json!({"command": "until grep -so 'http:[/0-9.:]*' address; do sleep 0.05; done"})),
        [_, address] => call("web_fetch", json!({"url": format!("{}page.txt", address.trim())})),
        [_, _, _] => call("shell_job", json!({"id": 1, "action": "stop"})),
        _ => say("done"),
    });
    rig.run(&[&["run", "go"], &ALLOW[..]].concat()).exits(0);
    let results = rig.model.last().results();
    assert_has!(results[2], "the-page");
    assert_has!(results[3], "GET /page.txt", "[job 1 has ended]");
    assert!(services.list().is_empty());
}

#[test]
fn a_log_has_whole_lines_however_they_were_written() {
    let rig = Rig::new();
    let _services = Services(&rig);
    rig.put("slow.sh", r"printf 'one \344'; sleep 0.5; printf '\270\255\n\n'; sleep 0.5; printf last");
    rig.results([service("sh slow.sh"), call("shell_job", json!({"id": 1, "wait": 60}))]);
    assert_eq!(rig.run(&["services", "logs", "1"]).out, "one 中\n\nlast\n[exit code 0]\n");
}

#[test]
fn a_sub_agent_leaves_no_service_and_a_failure_at_the_start_is_reported() {
    let rig = Rig::new();
    let services = Services(&rig);
    let failing = [service("no-such-server"), call("shell_job", json!({"id": 1, "wait": 60}))];
    assert_has!(rig.results(failing).concat(), "command not found", "[exit code 127]", "has ended");
    rig.model.forget();
    rig.results([call("spawn_subagent", json!({"prompt": "go"})), service("sleep 300"), say("child")]);
    assert_has!(rig.model.requests()[2].results()[0], "Use background");
    assert!(services.list().is_empty());
}

#[test]
fn a_stored_record_opens_and_a_newer_one_is_refused() {
    let rig = Rig::new();
    let record = include_str!("../fixtures/service-v1.json");
    let file = rig.put(rig.home.join("services/7/service.json"), record);
    rig.put(file.with_file_name("output.log"), "its output\n");
    // A lock that nobody holds names a process that is no longer the service's.
    rig.put(file.with_file_name("supervisor.pid"), std::process::id().to_string());
    assert_eq!(rig.run(&["services", "logs", "7"]).exits(0).out, "its output\n");
    rig.run(&["services", "stop", "7"]).exits(0);
    rig.put(&file, record.replace("\"version\": 1", "\"version\": 2"));
    rig.run(&["services", "stop", "7"]).exits(1).says("newer");
}
