//! `/skills`, `/mcp` and `/init`.

use super::Effect;
use crate::agent::Agent;
use crate::agent::mcp::{Server, State};
use crate::kernel::Part;
use crate::system::text::{headline, table};

pub fn skills(agent: &mut Agent, _: &str) -> anyhow::Result<Effect> {
    let skills = agent.resources().skills();
    let rows = skills
        .all()
        .map(|skill| vec![format!("/{}", skill.name), skill.source.to_string(), headline(&skill.description, 70)]);
    let listed = table(&rows.collect::<Vec<_>>());
    agent.notices.extend(skills.faults().cloned());
    Ok(Effect::text(listed))
}

/// Restarts the MCP servers that are down, waits for all of them, and lists them.
pub async fn mcp(agent: &mut Agent, _: &str) -> anyhow::Result<Effect> {
    let servers = agent.resources().hub.servers();
    let words = agent.config().words();
    futures_util::future::join_all(servers.iter().map(|server| server.reconnect_if_down())).await;
    agent.await_servers().await;
    let row = |server: &Server| {
        let catalogue = server.catalogue();
        let prompts: String = catalogue.prompts.iter().map(|prompt| format!(" /{}", prompt.command)).collect();
        let state = match server.state() {
            State::Starting => words.get("mcp.starting").to_owned(),
            State::Ready(_) => words.fill("mcp.ready", &[&catalogue.tools.len()]) + &prompts,
            State::Down(why) => words.fill("mcp.down", &[&why]),
        };
        vec![server.launch.id.clone(), state]
    };
    let rows: Vec<Vec<String>> = servers.iter().map(|server| row(server)).collect();
    Ok(Effect::text(if rows.is_empty() { words.get("mcp.none").to_owned() } else { table(&rows) }))
}

pub async fn init(agent: &mut Agent, wishes: &str) -> anyhow::Result<Effect> {
    let typed = format!("/init {wishes}");
    let message = vec![Part::text(typed.trim_end()), Part::text(include_str!("../../../config/prompts/init.md"))];
    Ok(Effect::Ran(agent.run(message).await))
}
