//! Endpoints in the environment, search with the model's own key, and one memory for a repository.

use serde_json::json;

use super::shell;
use crate::support::*;
use crate::*;

#[test]
fn an_endpoint_that_was_set_up_for_claude_code_is_a_preset() {
    let mut rig = Rig::new();
    let address = rig.model.url.clone();
    rig.set("ANTHROPIC_BASE_URL", &address);
    rig.set("ANTHROPIC_AUTH_TOKEN", "sk-relay-0123456789");
    rig.set("ANTHROPIC_MODEL", "glm-5.3[1m]");
    let printenv = call("run_shell", json!({"command": "echo token=$ANTHROPIC_AUTH_TOKEN."}));
    rig.task([printenv, say("ok")], &["--model-preset", "env-anthropic", "--approval", "auto_allow"]).exits(0);
    let request = rig.model.last();
    assert_eq!((request.protocol(), &request.body["model"]), ("anthropic", &json!("glm-5.3")));
    assert_eq!(request.headers["authorization"], "Bearer sk-relay-0123456789");
    assert_eq!(request.results(), ["token=."]);

    rig.set("ANTHROPIC_BASE_URL", "nonsense");
    rig.task([say("ok")], &[]).exits(0).says("is not an address");
}

#[test]
fn the_web_is_searched_through_the_models_vendor() {
    let of_api = json!({"search_result": [{"title": "Tea", "link": "https://tea.example", "content": "Steep it."}]});
    let found = json!({"type": "web_search_tool_result", "content": [{"title": "Tea", "url": "https://tea.example"}]});
    let of_model = json!({"content": [found, {"type": "text", "text": "Steep it."}], "usage": {"input_tokens": 7, "output_tokens": 3}});
    for (path, answer, reached, searches) in
        [("/tools/search", of_api, "/tools/search", None), ("search", of_model, "/v1/search", Some(1))]
    {
        let rig = Rig::new();
        rig.preset("openai", json!({"search": {"path": path, "body": {"q": "find $QUERY"}}}));
        rig.model.answer_with(move |request| match request.body["q"].as_str() {
            Some("find \"茶\"") if request.path == reached => fail(200, answer.clone()),
            _ if request.results().is_empty() => call("web_search", json!({"query": "\"茶\""})),
            _ => say("ok"),
        });
        rig.run(&["run", "go", "--allow", "web_search"]).exits(0);
        assert_has!(rig.model.last().results()[0], "Tea\nhttps://tea.example", "Steep it.");
        assert_eq!(rig.model.requests()[1].headers["authorization"], format!("Bearer {KEY}"));
        assert_eq!(rig.run(&["usage", "--json"]).json()["by"]["purpose"]["search"]["calls"].as_u64(), searches);
    }
}

#[test]
fn a_repositorys_worktrees_share_its_memory() {
    let rig = Rig::new();
    shell(&rig, "git init -q; git commit -q --allow-empty -m one; git worktree add -q ../second");
    let note = json!({"action": "add", "target": "memory", "scope": "project", "content": "BUILD-WITH-NINJA"});
    rig.task([call("memory", note), say("ok")], &["-C", "../second"]).exits(0);
    rig.task([say("ok")], &[]).exits(0);
    assert_has!(rig.model.last().raw, "BUILD-WITH-NINJA");
}
