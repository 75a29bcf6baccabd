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
        json!({"deny": ["Bash(terraform*)", format!("Read(/{}/x.txt)", rig.work.display())]}),
    );
    let cases = [
        ("make deploy ENV=live", "deny"),
        ("make test", "allow"),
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
