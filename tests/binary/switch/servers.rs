//! Other agents' lists of MCP servers.

use serde_json::json;

use super::{survey, trust};
use crate::mcp::SCRIPT;
use crate::support::*;
use crate::*;

fn listed(rig: &Rig) -> Vec<String> {
    let servers = rig.run(&["mcp", "list", "--json"]).exits(0).json();
    servers.as_array().unwrap().iter().map(|server| server["server_id"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn the_users_servers_are_offered_once_and_then_read_in_place() {
    let rig = Rig::new();
    let entry = json!({"command": "python3", "args": [SCRIPT], "env": {"API_KEY": "VERY-PRIVATE"}});
    let projects = json!({rig.work.to_str().unwrap(): {"mcpServers": {"here": entry}}, "/elsewhere": {"mcpServers": {"there": entry}}});
    rig.put(
        "../.claude.json",
        json!({"mcpServers": {"claude": entry}, "projects": projects, "primaryApiKey": "VERY-PRIVATE"}).to_string(),
    );
    rig.put(
        "../.codex/config.toml",
        format!("model = 'm'\n[mcp_servers.codex]\ncommand = 'python3'\nargs = ['{SCRIPT}']\ntool_timeout_sec = 5"),
    );
    rig.put("../.cursor/mcp.json", json!({"mcpServers": {"cursor": entry}}).to_string());
    let of_opencode = json!({"mcp": {"opencode": {"type": "local", "command": ["python3", SCRIPT]}, "off": {"command": ["x"], "enabled": false}}});
    rig.put("../.config/opencode/opencode.json", of_opencode.to_string());
    assert!(listed(&rig).is_empty());
    Terminal::chat(&rig, "").see("--user");
    assert_lacks!(Terminal::chat(&rig, "").idle().text(), "--user");

    let terminal = Terminal::open(&rig, "kongming trust --user");
    terminal.see("The MCP server cursor").enter("n");
    for id in ["opencode", "codex", "claude", "here"] {
        terminal.see(&format!("The MCP server {id}")).enter("y");
    }
    assert_lacks!(terminal.see("EXIT=0").text(), "VERY-PRIVATE");
    assert_eq!(listed(&rig), ["opencode", "codex", "claude", "here"]);
    rig.run(&["mcp", "test"]).exits(0);
    assert!(!rig.stored_text().contains("VERY-PRIVATE"));
    assert_has!(survey(&rig), "config.toml. No effect here: model", "kongming trust --user");
}

#[test]
fn a_projects_lists_are_taken_as_people_write_them() {
    let rig = Rig::new();
    rig.put("tools/server.py", std::fs::read(SCRIPT).unwrap());
    let local =
        json!({"command": "${PYTHON:-python3}", "args": ["${workspaceFolder}/tools/server.py"], "cwd": "${userHome}"});
    rig.put(".vscode/mcp.json", json!({"servers": {"s": local}, "inputs": []}).to_string());
    let remote =
        json!({"url": unused_address().replace("http://127.0.0.1", "localhost"), "oauth": {"scopes": "read write"}});
    rig.put(".mcp.json", json!({"mcpServers": {"remote": remote}}).to_string());
    assert!(listed(&rig).is_empty());
    trust(&rig);
    rig.run(&["mcp", "test", "s"]).exits(0);
    let failed = rig.run(&["mcp", "test", "remote"]).exits(1);
    assert_has!(failed.out + &failed.err, "http://localhost:");

    rig.put("tools/server.py", "changed");
    assert_eq!(listed(&rig), ["remote"]);
}

#[test]
fn a_resource_can_be_mentioned() {
    let rig = crate::mcp::serving(&[]);
    rig.model.script([say("ok")]);
    rig.run(&["run", "看看@s:memo://one，谢谢"]).exits(0);
    assert_has!(rig.model.last().asked().concat(), "<file path=\"memo://one\"", "THE-MEMO");
}
