//! `--resume-from`. The logs were written by Claude Code 2.1.358, Codex 0.177.3 and pi 1.10.0 against a scripted model,
//! whose quota runs out in the second turn. Their prompts and other long texts are left out.

use std::path::PathBuf;

use crate::support::*;
use crate::*;

const LOGS: [(&str, &str); 3] = [
    ("claude", include_str!("logs/claude.jsonl")),
    ("codex", include_str!("logs/codex.jsonl")),
    ("pi", include_str!("logs/pi.jsonl")),
];

fn store(rig: &Rig, agent: &str, id: &str, log: &str) -> PathBuf {
    let work = rig.work.to_str().unwrap();
    let folder = match agent {
        "claude" => format!(".claude/projects/{}", work.replace(|c: char| !c.is_ascii_alphanumeric(), "-")),
        "codex" => ".codex/sessions/2026/12/31".to_owned(),
        _ => format!(".pi/agent/sessions/-{}--", work.replace('/', "-")),
    };
    rig.put(format!("../{folder}/{id}.jsonl"), log.replace("/project", work))
}

#[test]
fn each_agents_conversation_goes_on_in_every_protocol_and_its_log_is_untouched() {
    for ((agent, log), protocol) in LOGS.into_iter().flat_map(|log| PROTOCOLS.map(|protocol| (log, protocol))) {
        let rig = Rig::new();
        let file = store(&rig, agent, "one", log);
        let before = rig.read(&file);
        rig.task([say("went on")], &["--resume-from", agent, "--model-preset", protocol]).exits(0);
        let request = rig.model.last();
        assert_has!(request.asked().concat(), "Rename the module", "再加测试", "took place in");
        assert_has!(request.raw, "I will look first.", "echo second; exit 3");
        assert_lacks!(request.raw, "quota", "environment_context", "No response requested", "No result was recorded");
        assert_has!(request.results()[0], "第一");
        assert_has!(request.results().last().unwrap(), "third");
        assert_eq!(rig.read(&file), before);
        assert_eq!(rig.run(&["sessions", "list", "--json"]).json()[0]["title"], "Rename the module");
    }
}

#[test]
fn a_damaged_log_gives_what_it_has_and_no_call_runs_again() {
    for (agent, log) in LOGS {
        let rig = Rig::new();
        let lines: Vec<&str> = log.lines().collect();
        let call = lines.iter().position(|line| line.contains("echo third")).unwrap();
        let cut = format!(
            "{}\n{{\"type\":\"us",
            lines[..=call].join("\r\n").replace("echo third", &format!("touch made {KEY}"))
        );
        store(&rig, agent, "one", &cut.replacen("I will look", "\"", 1));
        rig.task([say("ok")], &["--resume-from", agent, "--approval", "auto_allow"]).exits(0);
        assert_has!(rig.model.last().raw, "Rename the module", "may or may not have run");
        assert!(!rig.has("made") && !rig.model.last().raw.contains(KEY) && !rig.stored_text().contains(KEY));
    }
}

#[test]
fn the_chat_lists_this_folders_sessions_and_replays_the_chosen_one() {
    let rig = Rig::new();
    rig.run(&["run", "go", "--resume-from", "codex"]).exits(2).says("Codex has no session in ~/work");
    let log = LOGS[1].1;
    let older = store(&rig, "codex", "a1", &log.replace("Rename the module", "The older task"));
    std::fs::File::open(older).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    store(&rig, "codex", "b2", log);
    store(&rig, "codex", "c3", &log.replace("/project", "/elsewhere").replace("Rename the module", "Another folder"));
    rig.task([say("ok")], &["--resume-from", "codex:a1"]).exits(0);
    assert_has!(rig.model.last().raw, "The older task");

    rig.model.script([say("went-on")]);
    let terminal = Terminal::open(&rig, "kongming cli --resume-from codex");
    terminal
        .see("Go on with")
        .enter("2")
        .see("› The older task")
        .see("First part done.")
        .idle()
        .enter("more")
        .see("went-on");
    assert_lacks!(terminal.text(), "Another folder");
}

#[test]
fn a_large_picture_half_a_character_and_a_late_side_record_lose_nothing() {
    let rig = Rig::new();
    let picture =
        format!(r#"[{{"type":"image","data":"{}"}},{{"type":"text","text":"Rename \ud83d it"}}]"#, "A".repeat(2 << 20));
    let first_id = LOGS[0].1.split("\"uuid\":").nth(1).unwrap().split(',').next().unwrap();
    let late = format!(r#"{{"type":"progress","uuid":"late","parentUuid":{first_id}}}"#);
    store(&rig, "claude", "one", &(LOGS[0].1.replace("\"Rename the module\"", &picture) + &late));
    rig.task([say("ok")], &["--resume-from", "claude"]).exits(0);
    assert_has!(rig.model.last().asked().concat(), "A picture was here", "Rename \u{fffd} it", "再加测试");
}
