//! One short request through the real engine, to show that a model answers; or a workflow that needs none.

use std::sync::Arc;

use anyhow::anyhow;

use serde_json::json;

use crate::agent::{Agent, Audience, Host, SessionChoice};
use crate::config::{ApprovalMode, Backend, Config};
use crate::features::subagents::SpawnTool;
use crate::features::workflows::Workflows;
use crate::hosts::headless::console;
use crate::kernel::{Control, Event, EventKind, EventSink, Part, Status};

struct Retries;

impl EventSink for Retries {
    fn emit(&self, event: &Event) {
        if let EventKind::Retry { reason, .. } = &event.kind {
            console::warn(&format!("{reason} Retrying."));
        }
    }
}

const PROMPT: &str = "Reply with the one word: ok";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trial {
    Model,
    Child,
    Workflow,
}

pub async fn ask(config: Config) -> anyhow::Result<()> {
    attempt(config, Trial::Model).await
}

/// Fires no hooks, starts no servers and stores no session.
pub async fn attempt(mut config: Config, trial: Trial) -> anyhow::Result<()> {
    config.settings.session.backend = Backend::Memory;
    config.settings.tool.enabled = (trial == Trial::Model).then(Vec::new);
    config.settings.subagent.foreground_seconds = std::time::Duration::MAX;
    config.settings.hook.entries.clear();
    config.servers.clear();
    let scratch = tempfile::tempdir()?;
    if trial == Trial::Workflow {
        // Its steps are commands, so the model is never asked, and need not have a key.
        (config.home.root, config.cwd) = (scratch.path().join("home"), scratch.path().to_owned());
        (config.workspace, config.settings.approval.mode) = (config.cwd.clone(), ApprovalMode::AutoAllow);
        let keyless = config.catalog.presets().iter().find(|preset| preset.is_loopback());
        config.settings.model.preset_id = keyless.map_or(config.settings.model.preset_id, |preset| preset.id.clone());
    }
    let host = Host::new(Audience::Program, Arc::new(Retries), Control::default());
    let mut agent = Agent::open(config, SessionChoice::New, host)?;
    agent.notices.iter().for_each(|notice| console::warn(notice));
    let (tool, arguments) = match trial {
        Trial::Model => {
            let outcome = agent.run(vec![Part::text(PROMPT)]).await;
            return (outcome.status == Status::Completed)
                .then_some(())
                .ok_or_else(|| anyhow!(outcome.error.unwrap_or_default()));
        }
        Trial::Child => (SpawnTool::NAME, json!({"prompt": PROMPT, "tool_names": []})),
        Trial::Workflow => {
            let nodes = json!([
                {"id": "write", "title": "write", "command": "echo ok > smoke"},
                {"id": "read", "title": "read", "command": "grep ok smoke", "depends_on": ["write"]},
            ]);
            (Workflows::NAME, json!({"mode": "task_flow", "payload": {"objective": "smoke", "plan": {"nodes": nodes}}}))
        }
    };
    let said = agent.call(tool, arguments).await.1.map_err(|why| anyhow!(why))?;
    anyhow::ensure!(trial == Trial::Child || said.contains(r#""status":"completed""#), said);
    Ok(())
}
