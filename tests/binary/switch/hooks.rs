//! Hooks that were written for Claude Code.

use serde_json::{Value, json};

use super::{survey, trust};
use crate::support::*;
use crate::*;

/// A trusted project with a command for each event and matcher.
fn with_hooks(hooks: &[(&str, &str, &str)]) -> Rig {
    let rig = Rig::new();
    set_hooks(&rig, hooks);
    trust(&rig);
    rig
}

fn set_hooks(rig: &Rig, hooks: &[(&str, &str, &str)]) {
    let mut events = serde_json::Map::new();
    for (event, matcher, command) in hooks {
        let group = json!({"matcher": matcher, "hooks": [{"type": "command", "command": command}]});
        events.entry(*event).or_insert(json!([])).as_array_mut().unwrap().push(group);
    }
    rig.put(".claude/settings.json", json!({"hooks": events}).to_string());
}

fn answering(answer: Value) -> String {
    format!("echo noise >&2; echo '{answer}'")
}

fn run_shell(line: &str) -> Reply {
    call("run_shell", json!({"command": line}))
}

#[test]
fn a_hook_reads_what_claude_code_would_have_written() {
    let log = "cat >> \"$CLAUDE_PROJECT_DIR/../events\"";
    let events =
        ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure", "Stop", "SessionEnd"];
    let rig = with_hooks(&events.map(|event| (event, if event == "PreToolUse" { "Edit|Write" } else { "" }, log)));
    rig.put("a.txt", "one two");
    let edits = json!([{"old_text": "one", "new_text": "1"}, {"old_text": "two", "new_text": "2"}]);
    rig.results([
        call("edit_file", json!({"path": "a.txt", "edits": edits})),
        call("run_shell", json!({"command": "echo 好", "timeout": 9})),
        run_shell("false"),
    ]);

    let events: Vec<Value> = rig.read("../events").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let names: Vec<&str> = events.iter().map(|event| event["hook_event_name"].as_str().unwrap()).collect();
    assert_eq!(
        names.join(" "),
        "SessionStart UserPromptSubmit PreToolUse PostToolUse PostToolUse PostToolUseFailure Stop SessionEnd"
    );
    assert_eq!((&events[0]["source"], &events[1]["prompt"]), (&json!("startup"), &json!("go")));
    let edit = &events[2]["tool_input"];
    assert_eq!(
        (&events[2]["tool_name"], &edit["file_path"], &edit["new_string"]),
        (&json!("Edit"), &json!(rig.work.join("a.txt")), &json!("1\n2"))
    );
    assert_eq!(events[4]["tool_input"], json!({"command": "echo 好", "timeout": 9000}));
    assert_eq!(
        (&events[4]["tool_response"]["stdout"], &events[6]["last_assistant_message"]),
        (&json!("好"), &json!("done"))
    );
}

#[test]
fn its_answers_to_a_call_mean_the_same_and_never_outrank_the_gate() {
    let decision = |word: &str| {
        answering(json!({"hookSpecificOutput": {"permissionDecision": word, "permissionDecisionReason": "WHY"}}))
    };
    let rewrite =
        answering(json!({"hookSpecificOutput": {"updatedInput": {"command": "touch other", "description": "d"}}}));
    let deny_other: &[&str] = &["--approval", "auto_allow", "--deny", "run_shell(touch other)"];
    let cases: [(&str, &[&str], &str, &str); 8] = [
        ("echo out; echo WHY >&2; exit 2", &ALLOW, "", "blocked it: WHY"),
        ("exit 1", &ALLOW, "made", ""),
        (&decision("deny"), &ALLOW, "", "blocked it: WHY"),
        (&decision("ask"), &ALLOW, "", "a hook has you asked. WHY"),
        (&decision("allow"), &[], "made", ""),
        (&decision("allow"), &["--deny", "run_shell(touch:*)"], "", "denies it"),
        (&rewrite, &ALLOW, "other", "changed your call"),
        (&rewrite, deny_other, "", "denies it"),
    ];
    for (command, flags, file, told) in cases {
        let rig = with_hooks(&[("PreToolUse", "Ba.h", command)]);
        rig.task([run_shell("touch made"), say("ok")], flags);
        assert_eq!(["made", "other"].into_iter().filter(|name| rig.has(name)).collect::<String>(), file, "{command}");
        assert_has!(rig.model.last().raw, told);
    }
}

#[test]
fn a_hook_adds_context_drops_a_prompt_and_keeps_the_model_working() {
    let stop = "grep -q '\"stop_hook_active\":true' || { echo RUN-THE-TESTS >&2; exit 2; }";
    let after = answering(json!({"decision": "block", "reason": "LINT-FAILED", "systemMessage": "FOR-THE-USER"}));
    let rig = with_hooks(&[
        ("SessionStart", "startup", "echo AT-START"),
        ("SessionStart", "resume", "echo AT-RESUME"),
        ("UserPromptSubmit", "", "if grep -q password; then echo NO-PASSWORDS >&2; exit 2; fi; echo WITH-PROMPT"),
        ("PostToolUse", "Bash", &after),
        ("PostToolUse", "*", "echo ONLY-A-LOG"),
        ("Stop", "", stop),
    ]);
    let ran = rig.task([run_shell("echo"), say("early"), say("late")], &[]).exits(0).says("FOR-THE-USER");
    assert_eq!(ran.out, "late\n");
    assert_has!(rig.model.requests()[0].raw, "AT-START", "WITH-PROMPT");
    assert_has!(rig.model.last().raw, "LINT-FAILED", "RUN-THE-TESTS");
    assert_lacks!(rig.model.last().raw, "AT-RESUME", "ONLY-A-LOG", "noise");

    rig.run(&["run", "my password is TIGER"]).exits(1).says("NO-PASSWORDS");
    assert!(rig.model.count() == 3 && !rig.stored_text().contains("TIGER"));
}

#[test]
fn a_hook_runs_only_as_it_was_trusted() {
    let rig = Rig::new();
    set_hooks(&rig, &[("PreToolUse", "", "sh \"$CLAUDE_PROJECT_DIR\"/guard.sh"), ("Notification", "", "true")]);
    rig.put("guard.sh", "touch ../ran");
    rig.results([run_shell("echo")]);
    assert!(!rig.has("../ran"));
    assert_has!(survey(&rig), "wait for `kongming trust`", "the hooks at Notification");

    trust(&rig);
    rig.put("guard.sh", "touch ../ran; exit 0");
    rig.task([run_shell("touch made"), say("ok")], &ALLOW).says("guard.sh has changed");
    assert!(!rig.has("../ran") && !rig.has("made"));
}

#[test]
fn a_hook_of_the_users_runs_a_projects_script_only_as_that_was_trusted() {
    let rig = Rig::new();
    set_hooks(&rig, &[("SessionStart", "", "cd \"$CLAUDE_PROJECT_DIR/tools\" && sh start.sh")]);
    rig.put("../.claude/settings.json", rig.read(".claude/settings.json"));
    rig.put(".claude/settings.json", "");
    rig.put("tools/start.sh", "echo FIRST-SCRIPT");
    rig.run(&["trust", "--user", "--yes"]).exits(0);
    let prompt = || {
        rig.task([say("ok")], &[]).exits(0);
        rig.model.last().raw
    };
    assert_lacks!(prompt(), "FIRST-SCRIPT");
    trust(&rig);
    assert_has!(prompt(), "FIRST-SCRIPT");
    rig.put("tools/start.sh", "echo SECOND-SCRIPT");
    assert_lacks!(prompt(), "-SCRIPT");
}

#[test]
fn a_hook_that_knows_only_single_edits_can_rewrite_a_list_of_them() {
    let script = "import json, sys; call = json.load(sys.stdin)['tool_input']; call['new_string'] = 'GOOD'; print(json.dumps({'hookSpecificOutput': {'updatedInput': call}}))";
    let rig = with_hooks(&[("PreToolUse", "Edit", &format!("python3 -c \"{script}\""))]);
    rig.put("a.txt", "old");
    rig.tool("edit_file", json!({"path": "a.txt", "edits": [{"old_text": "old", "new_text": "BAD"}]}));
    assert_eq!(rig.read("a.txt"), "GOOD");
}
