//! The permission rules of Claude Code's settings. No command here is run; the gate is only asked.

use serde_json::{Value, json};

use super::{survey, trust};
use crate::support::*;
use crate::*;

fn verdict(rig: &Rig, line: &str, flags: &[&str]) -> String {
    rig.run(&[&["safety", "check", line, "--json"], flags].concat()).json()["verdict"].as_str().unwrap().to_owned()
}

fn permissions(rig: &Rig, file: &str, rules: Value) {
    rig.put(file, format!("\u{feff}// mine\r\n{}", json!({"permissions": rules})));
}

#[test]
fn deny_and_ask_rules_bind_at_once_in_every_mode() {
    let rig = Rig::new();
    let deny = [
        "Bash(make deploy:*)",
        "Bash(git * main)",
        "Read(./customers/**)",
        "Read(private/**)",
        "Edit(/docs/*.md)",
        "Read(**.sqlite)",
    ];
    permissions(&rig, ".claude/settings.json", json!({"deny": deny, "ask": ["Bash(npm publish *)"]}));
    permissions(
        &rig,
        "../.claude/settings.json",
        json!({"deny": ["Bash(terraform*)", "Bash(*RAILS_ENV=live*)", "Bash(./gradlew\u{a0}* publish*)", "Read(conf/live.txt)", format!("Read(/{}/x.txt)", rig.work.display())]}),
    );
    let cases = [
        ("make deploy ENV=live", "deny"),
        ("make test", "allow"),
        ("RAILS_ENV=live rake db", "deny"),
        ("./gradlew a b publish", "deny"),
        ("git merge --ff-only main", "deny"),
        ("terraform plan -out x", "deny"),
        ("cat customers/a.csv", "deny"),
        ("cat app/customers/a.csv", "allow"),
        ("cat app/private/a", "deny"),
        ("cat app/data.sqlite", "deny"),
        ("cat x.txt", "deny"),
        ("echo > docs/a.md", "deny"),
        ("echo > app/docs/a.md", "allow"),
        ("true && npm publish", "ask"),
    ];
    for (line, expected) in cases {
        assert_eq!(verdict(&rig, line, &ALLOW), expected, "{line}");
    }
    assert_eq!(verdict(&rig, "npm publish", &["--allow", "run_shell"]), "ask");
    rig.put("app/conf/live.txt", "");
    assert_eq!(verdict(&rig, "cat conf/live.txt", &["-C", "app"]), "deny");
}

#[test]
fn a_search_skips_the_files_of_an_ask_rule_and_a_domain_allows_only_itself() {
    let rig = Rig::new();
    rig.put("customers/a.csv", "PRIVATE-ROW");
    permissions(
        &rig,
        ".claude/settings.json",
        json!({"ask": ["Read(./customers/**)"], "allow": ["WebFetch(domain:*.localhost)"]}),
    );
    assert_lacks!(rig.tool("grep", json!({"pattern": "PRIVATE"})), "-ROW");

    trust(&rig);
    rig.settings("tool: {web_fetch: {allow_private: true}}");
    let url = rig.model.url.replace("127.0.0.1", "localhost");
    rig.task([call("web_fetch", json!({"url": url})), say("ok")], &[]).exits(3);
}

#[test]
fn each_allow_rule_waits_for_trust_and_a_new_one_leaves_the_old_ones_in_force() {
    let rig = Rig::new();
    permissions(&rig, ".claude/settings.local.json", json!({"allow": ["Bash(make test*)"]}));
    permissions(&rig, "../.claude/settings.json", json!({"allow": ["Bash(cargo:*)"]}));
    let verdicts = || ["make test X=1", "make all", "cargo build"].map(|line| verdict(&rig, line, &[]));
    assert_eq!(verdicts(), ["ask", "ask", "ask"]);
    rig.task([say("ok")], &[]).says("kongming trust");
    assert_has!(rig.run(&["trust", "--yes"]).out, "run_shell(make test:*)");
    assert_eq!(verdicts(), ["allow", "ask", "ask"]);

    permissions(&rig, ".claude/settings.local.json", json!({"allow": ["Bash(make test*)", "Bash(make all)"]}));
    rig.run(&["trust", "--user", "--yes"]).exits(0);
    assert_eq!(verdicts(), ["allow", "ask", "allow"]);
    trust(&rig);
    rig.run(&["trust", "--user", "--revoke"]).exits(0);
    assert_eq!(verdicts(), ["allow", "allow", "ask"]);
}

#[test]
fn a_rule_that_cannot_bind_is_never_dropped_in_silence() {
    let rig = Rig::new();
    let rules = json!({"deny": ["Agent(Explore)", "KillShell"], "allow": ["Bash(git * main)"], "defaultMode": "plan"});
    rig.put(".claude/settings.json", json!({"permissions": rules, "statusLine": {}}).to_string());
    rig.task([say("ok")], &[]).exits(0).says("the deny rule Agent(Explore)");
    assert_has!(survey(&rig), "KillShell", "Bash(git * main)", "permissions.defaultMode", "statusLine");

    let guard = json!({"PreToolUse": [{"hooks": [{"command": "exit 2", "if": "Bash(touch *)"}]}]});
    rig.put(".claude/settings.json", json!({"permissions": {"deny": [{}]}, "hooks": guard}).to_string());
    rig.put("opencode.json", r#"{"permission": {"bash": "deny"}}"#);
    rig.task([say("ok")], &[])
        .says("a hook at PreToolUse")
        .says("permissions.deny")
        .says("opencode.json: what it denies");

    for broken in ["{\"permissions\": ", "[1]"] {
        rig.put(".claude/settings.json", broken);
        rig.task([say("ok")], &[]).exits(0).says("no rule in");
    }
    rig.put(
        ".claude/settings.json",
        r#"{"permissions": 3, "hooks": {"Stop": [4]}, "enabledPlugins": {"../x@y": true}}"#,
    );
    rig.task([say("ok")], &[]).exits(0);
}
