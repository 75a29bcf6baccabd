//! Plugins and marketplaces that were made for Claude Code.

use serde_json::json;

use super::shell;
use crate::mcp::SCRIPT;
use crate::support::*;
use crate::*;

fn write_plugin(rig: &Rig, root: &str) {
    let put = |name: &str, text: &str| drop(rig.put(format!("{root}/{name}"), text));
    put("commands/greet.md", "Greet $ARGUMENTS from ${CLAUDE_PLUGIN_ROOT}");
    put("commands/own.md", "---\nallowed-tools: Bash(sh:*)\n---\n!`sh ${CLAUDE_PLUGIN_ROOT}/hooks/start.sh`");
    put("agents/critic.md", "---\nname: critic\ndescription: Criticises\ntools: Read, Grep\n---\nBe harsh.");
    put("skills/brew/SKILL.md", "---\ndescription: Brews tea\n---\nSteep.");
    put("hooks/start.sh", "echo FROM-THE-HOOK");
    let hook = json!({"type": "command", "command": "sh \"${CLAUDE_PLUGIN_ROOT}/hooks/start.sh\""});
    put("hooks/hooks.json", &json!({"description": "d", "hooks": {"SessionStart": [{"hooks": [hook]}]}}).to_string());
    put("server.py", &std::fs::read_to_string(SCRIPT).unwrap());
    put(".mcp.json", &json!({"s": {"command": "python3", "args": ["${CLAUDE_PLUGIN_ROOT}/server.py"]}}).to_string());
}

fn greet(rig: &Rig) -> String {
    rig.model.script([say("ok")]);
    rig.run(&["run", "/kit:greet you"]).exits(0);
    rig.model.last().raw
}

#[test]
fn a_plugin_of_a_marketplace_is_shown_pinned_and_used() {
    let rig = Rig::new();
    write_plugin(&rig, "../repository/plugins/kit");
    let commit = shell(&rig, "cd ../repository; git init -q; git add .; git commit -qm one; git rev-parse HEAD");
    shell(&rig, "cd ../repository; echo later > plugins/kit/commands/greet.md; git commit -qam two");
    let url = format!("file://{}", rig.user.join("repository").display());
    let plugins = json!([
        {"name": "kit", "source": {"source": "git-subdir", "url": url, "path": "plugins/kit", "sha": commit}},
        {"name": "escape", "source": "./../repository"},
        {"name": "packed", "source": {"source": "npm"}},
    ]);
    rig.put("../market/.claude-plugin/marketplace.json", json!({"plugins": plugins}).to_string());

    let add = |flags: &[&str]| rig.run(&[&["plugins", "add", "../market"], flags].concat());
    add(&[]).exits(2).says("kit, escape, packed");
    add(&["--plugin", "escape"]).exits(1).says("is not in");
    add(&["--plugin", "packed"]).exits(2).says("npm");
    add(&["--plugin", "kit"]).exits(1).says("A hook at SessionStart runs").says("The MCP server plugin_kit_s");
    assert_eq!(rig.run(&["plugins", "list", "--json"]).json(), json!([]));

    add(&["--plugin", "kit", "--force"]).exits(0);
    assert_eq!(rig.run(&["plugins", "list", "--json"]).json()[0]["origin"]["commit"], commit);
    let root = rig.home.join("plugins/kit");
    assert_has!(
        greet(&rig),
        &format!("Greet you from {}", root.display()),
        "FROM-THE-HOOK",
        "kit:brew",
        "kit:critic",
        "mcp__plugin_kit_s__"
    );
    rig.model.script([say("ok")]);
    rig.run(&["run", "/own"]).exits(0);
    assert_eq!(rig.model.last().raw.matches("FROM-THE-HOOK").count(), 2);
    rig.run(&["plugins", "remove", "kit"]).exits(0);
    assert_lacks!(greet(&rig), "Greet you", "FROM-THE-HOOK");
}

#[test]
fn a_plugin_that_is_enabled_in_claude_code_is_read_in_place_and_runs_nothing_before_trust() {
    let rig = Rig::new();
    write_plugin(&rig, "../.claude/plugins/cache/market/kit/1.0.0");
    rig.put("../.claude/settings.json", r#"{"enabledPlugins": {"kit@market": true}}"#);
    let before = greet(&rig);
    assert_has!(before, "Greet you");
    assert_lacks!(before, "FROM-THE-HOOK", "mcp__plugin");
    rig.run(&["trust", "--user", "--yes"]).exits(0);
    assert_has!(greet(&rig), "FROM-THE-HOOK", "mcp__plugin_kit_s__");

    // The hook could be a guard, so the project cannot switch it off by itself.
    rig.put(".claude/settings.json", r#"{"enabledPlugins": {"kit@market": false}}"#);
    assert_has!(greet(&rig), "FROM-THE-HOOK");
    super::trust(&rig);
    assert_lacks!(greet(&rig), "FROM-THE-HOOK");
}
