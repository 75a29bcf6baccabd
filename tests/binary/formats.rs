//! Holds the product to `docs/formats.md`. A format whose feature's own tests open its fixture is
//! here only for its newer version.

use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use serde_json::{Value, json};

use crate::support::{Rig, call, say};
use crate::{assert_has, assert_lacks, sha256};

const PAGE: &str = include_str!("../../docs/formats.md");

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures")
}

fn fixture(name: &str) -> String {
    std::fs::read_to_string(fixtures().join(name)).unwrap()
}

fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

fn workspace_hash(rig: &Rig) -> String {
    sha256(rig.work.to_str().unwrap())
}

/// Lays out a fixture that holds several files by name, as if this rig had written them.
fn unpack(rig: &Rig, name: &str, folder: &str) -> Value {
    let text = fixture(name)
        .replace(&format!("project-{}", &sha256("/project")[..12]), &format!("work-{}", &workspace_hash(rig)[..12]))
        .replace("/project\\\"", &format!("{}\\\"", rig.work.display()))
        .replace("\"/project\"", &json!(rig.work).to_string())
        .replace("/home/me", rig.user.to_str().unwrap());
    let files = parse(&text);
    for (name, content) in files.as_object().unwrap() {
        rig.put(rig.home.join(folder).join(name), content.as_str().map_or_else(|| format!("{content}\n"), Into::into));
    }
    files
}

/// Whether `now` has every field of `then`, with a value of the same type.
fn keeps_fields(now: &Value, then: &Value) -> bool {
    match then {
        Value::Object(fields) => {
            fields.iter().all(|(name, field)| now.get(name).is_some_and(|now| keeps_fields(now, field)))
        }
        Value::Null => true,
        _ => std::mem::discriminant(now) == std::mem::discriminant(then),
    }
}

#[test]
fn the_page_names_every_fixture_of_a_format_and_no_other() {
    let is_of_a_format =
        |name: &str| !name.contains(['*', ' ']) && ["-v1", "-v2", "-python"].iter().any(|mark| name.contains(mark));
    let named = PAGE.split('`').skip(1).step_by(2).map(|name| name.trim_end_matches('/').to_owned());
    let stored = fixtures().read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let [named, stored] = [named.collect::<Vec<_>>(), stored.collect()]
        .map(|names| names.into_iter().filter(|name| is_of_a_format(name)).collect::<std::collections::BTreeSet<_>>());
    assert_eq!(named, stored);
}

#[test]
fn the_logs_keep_their_fields() {
    let mut rig = Rig::new();
    rig.set("KONGMING_TRACE_RAW_LLM", "1");
    rig.tool("write_file", json!({"path": "a", "content": "x"}));
    for (file, name) in [("trace.jsonl", "trace-v1.jsonl"), ("safety/audit.jsonl", "audit-v1.jsonl")] {
        let written: Vec<Value> = rig.read(rig.home.join(file)).lines().map(parse).collect();
        for then in fixture(name).lines().map(parse) {
            let is_kept =
                |now: &Value| now["kind"] == then["kind"] && now["v"] == then["v"] && keeps_fields(now, &then);
            assert!(written.iter().any(is_kept), "no line of {file} is like {then}: {written:#?}");
        }
    }
    let dump = parse(&rig.read(rig.home.join("debug").read_dir().unwrap().next().unwrap().unwrap().path()));
    assert!(dump["version"] == 1 && keeps_fields(&dump, &parse(&fixture("raw-llm-v1.json"))), "{dump:#}");
}

#[test]
fn an_export_holds_the_log_and_its_large_results() {
    let rig = Rig::new();
    rig.put(rig.home.join("sessions/kept/kept.jsonl"), fixture("session-v1-compacted.jsonl"));
    rig.put(rig.home.join("sessions/kept/outputs/4.txt"), "THE-WHOLE");
    let (mut now, then) =
        (rig.run(&["sessions", "export", "kept", "--format", "json"]).json(), parse(&fixture("export-v1.json")));
    now["updated_ms"] = then["updated_ms"].clone();
    // A result gains the details that version 1 did not store.
    for entry in now["entries"].as_array_mut().unwrap() {
        if let Some(result) = entry.get_mut("message").filter(|message| message["role"] == "tool") {
            assert!(result.as_object_mut().unwrap().shift_remove("details").unwrap()["summary"].is_string());
        }
    }
    assert_eq!(now, then);
}

#[test]
fn a_large_result_in_sqlite_opens() {
    let rig = Rig::on("sqlite");
    let database = rusqlite::Connection::open(rig.home.join("sessions.db")).unwrap();
    database.execute_batch(&fixture("sessions-v1.sql")).unwrap();
    assert_eq!(rig.run(&["sessions", "export", "kept", "--format", "json"]).json()["outputs"]["6"], "THE-WHOLE");
}

#[test]
fn a_projects_saved_rules_open() {
    let rig = Rig::new();
    let file = format!("safety/project_permissions/{}.json", workspace_hash(&rig));
    rig.put(rig.home.join(file), fixture("permissions-v2.json"));
    let verdict = |command| rig.run(&["safety", "check", command, "--json"]).json()["verdict"].clone();
    assert_eq!(["git status", "make", "docker ps"].map(verdict), ["allow", "ask", "deny"]);
}

#[test]
fn a_completed_workflow_shows_its_result() {
    let rig = Rig::new();
    let id = "wf-3b0206fd9b25";
    let files = unpack(&rig, "workflow-v1-completed.json", &format!("agent-workflows/{id}"));
    let shown = rig.run(&["workflow", "show", id, "--json"]).exits(0).json();
    assert_eq!(shown["status"], "completed");
    assert_eq!((&shown["result"], &shown["report"]), (&files["result.json"], &files["report.md"]));
}

#[test]
fn an_accepted_lesson_can_be_reverted_and_its_review_is_not_repeated() {
    let rig = Rig::new();
    unpack(&rig, "evolution-v1.json", "evolution");
    let page = format!("memory/projects/work-{}/MEMORY.md", &workspace_hash(&rig)[..12]);
    rig.put(rig.home.join(page), "Uses tabs\n§\nRun make lint first\n");
    assert_eq!(rig.run(&["evolve", "list", "--all", "--json"]).json()[0]["status"], "accept_memory");
    assert_eq!(rig.run(&["evolve", "revert", "l-336bd052", "--json"]).exits(0).json()["status"], "open");
    assert_eq!(rig.run(&["memory"]).out, "[memory (project)] Uses tabs\n");

    let reviewed: String = fixture("session-v1.jsonl").split_inclusive('\n').take(7).collect();
    rig.put(rig.home.join("sessions/kept/kept.jsonl"), reviewed);
    rig.turn("LATER-WORDS", "kept").exits(0);
    rig.model.script([call("evolution_write", json!({"lessons": []})), say("done")]);
    rig.run(&["evolve", "review", "kept", "--new"]).exits(0);
    let window = rig.model.last().asked().concat();
    assert_has!(window, "LATER-WORDS");
    assert_lacks!(window, "这里有什么");
}

#[test]
fn sitians_analysis_opens() {
    let rig = Rig::new();
    unpack(&rig, "sitian-v1.json", "sitian");
    rig.put(rig.home.join("sitian/sitian_report.json"), fixture("sitian-report-v1.json"));
    assert_eq!(rig.run(&["sitian", "summary", "--json"]).json()["analysis"], "Settle the time zone first.");
}

#[test]
fn a_stored_budget_binds_on_its_own_day_only() {
    let mut rig = Rig::new();
    rig.turn("hi", "s").exits(0);
    let days = rig.run(&["usage", "--json"]).json()["by"]["day"].take();
    let today = days.as_object().unwrap().keys().next().unwrap();
    rig.set("KONGMING_SITIAN_ANALYZER_ENABLED", "true");
    rig.model.script([say("An analysis.")]);
    for (day, requests) in [(today.as_str(), 1), ("2020-01-01", 2)] {
        rig.put(rig.home.join("cron/budget.json"), fixture("cron-v1/budget.json").replace("2026-01-01", day));
        let ran = rig.run(&["sitian", "scan"]).exits(0);
        assert_eq!((ran.err.contains("budget"), rig.model.count()), (requests == 1, requests), "{ran:?}");
    }
}

#[test]
fn pythons_tasks_are_not_copied_again_while_their_file_is_as_noted() {
    let rig = Rig::new();
    let tasks = parse(&fixture("cron-python/scheduled_tasks.json")).to_string();
    let path = rig.put(rig.home.join("cron/scheduled_tasks.json"), tasks.clone() + &" ".repeat(1200 - tasks.len()));
    rig.put(rig.home.join("cron/imported.json"), fixture("cron-v1/imported.json"));
    for (modified, copied) in [(1_746_057_600, 0), (1_746_057_601, 2)] {
        std::fs::File::open(&path).unwrap().set_modified(UNIX_EPOCH + Duration::from_secs(modified)).unwrap();
        assert_eq!(rig.run(&["schedule", "list", "--json"]).json().as_array().unwrap().len(), copied);
    }
}

#[test]
fn a_newer_version_is_refused_and_left_alone() {
    let only = |key: &str| format!("{}\n", json!({key: 99}));
    let cases = [
        ("sessions/s/s.jsonl", only("v"), "sessions fork s"),
        ("usage/2020-03.jsonl", only("v"), "usage"),
        ("projects/HASH.json", only("version"), "trust --revoke"),
        ("checkpoints/HASH/turns/1-a.json", only("version"), "undo"),
        ("safety/project_permissions/HASH.json", only("schema_version"), "permissions deny glob"),
        ("cron/inbox-read.jsonl", only("v"), "schedule inbox --again"),
        ("cron/scheduled_tasks.json", only("schema_version"), "schedule list"),
        ("sitian/runtime_state.json", only("version"), "sitian scan"),
        ("sitian/latest_suggestions.json", only("version"), "sitian scan"),
        ("sitian/sitian_report.json", only("version"), "sitian scan"),
        ("evolution/evolution.state.json", only("kongming_format"), "evolve review kept --new"),
        ("evolution/decisions/evo-review:run-1f0efadf4aec.json", only("kongming_format"), "evolve revert l-336bd052"),
        ("evolution/apply-jobs/run-1f0efadf4aec-l-336bd052.json", only("kongming_format"), "evolve revert l-336bd052"),
    ];
    for (file, text, command) in cases {
        let rig = Rig::new();
        unpack(&rig, "evolution-v1.json", "evolution");
        rig.put(rig.home.join("sessions/kept/kept.jsonl"), fixture("session-v1.jsonl"));
        let path = rig.put(rig.home.join(file.replace("HASH", &workspace_hash(&rig))), &text);
        let ran = rig.run(&command.split(' ').collect::<Vec<_>>());
        assert!(ran.err.contains("newer"), "{file}: {ran:?}");
        assert_eq!(rig.read(path), text, "{file}");
    }
}

#[test]
fn a_newer_login_is_refused_and_left_alone() {
    let rig = Rig::new();
    let url = format!("{}/mcp", rig.model.url);
    rig.run(&["mcp", "add", "s", &url]).exits(0);
    let path = rig.put(rig.home.join(format!("mcp-logins/{}.json", sha256(&url))), r#"{"version": 99}"#);
    let ran = rig.run(&["mcp", "test"]).exits(1);
    assert_has!(ran.out + &ran.err, "newer");
    assert_eq!(rig.read(path), r#"{"version": 99}"#);
}
