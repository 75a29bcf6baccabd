//! Smoke tests: one short request through a real agent, to show that a model answers, or a workflow that needs no
//! model.

use std::sync::Arc;

use anyhow::anyhow;

use serde_json::json;

use crate::agent::{Agent, Options};
use crate::config::{ApprovalMode, Config};
use crate::kernel::{Capabilities, Event, EventKind, EventSink, Part, Status};
use crate::system::console;

struct RetryWarnings;

impl EventSink for RetryWarnings {
    fn emit(&self, event: &Event) {
        if let EventKind::Retry { reason, .. } = &event.kind {
            console::warn(&format!("{reason} Retrying."));
        }
    }
}

const PROMPT: &str = "Reply with the one word: ok";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SmokeTest {
    Model,
    Child,
    Workflow,
}

pub async fn ask(config: Config) -> anyhow::Result<()> {
    attempt(config, SmokeTest::Model).await
}

/// Fires no hooks, starts no servers and stores no session.
pub async fn attempt(mut config: Config, test: SmokeTest) -> anyhow::Result<()> {
    config.settings.tool.enabled = None;
    config.settings.subagent.foreground_seconds = std::time::Duration::MAX;
    let scratch = tempfile::tempdir()?;
    if test == SmokeTest::Workflow {
        // The workflow's steps are commands, so the model is never asked, and need not have a key.
        config.home.root = scratch.path().join("home");
        config.cwd = scratch.path().to_owned();
        config.workspace = config.cwd.clone();
        config.settings.approval.mode = ApprovalMode::AutoAllow;
        let keyless = config.catalog.presets().iter().find(|preset| preset.is_loopback());
        config.settings.model.preset_id = keyless.map_or(config.settings.model.preset_id, |preset| preset.id.clone());
    }
    let capabilities = match test {
        SmokeTest::Model => Capabilities::GUEST,
        SmokeTest::Child | SmokeTest::Workflow => Capabilities::all() - Capabilities::HOOKS - Capabilities::MCP_SERVERS,
    };
    let mut agent =
        Agent::open(config, Options { capabilities, sink: Arc::new(RetryWarnings), ..Options::model_only() })?;
    for notice in &agent.notices {
        console::warn(notice);
    }
    let (tool, arguments) = match test {
        SmokeTest::Model => {
            let outcome = agent.run(vec![Part::text(PROMPT)]).await;
            if outcome.status != Status::Completed {
                return Err(anyhow!(outcome.error.unwrap_or_default()));
            }
            return Ok(());
        }
        SmokeTest::Child => ("spawn_subagent", json!({"prompt": PROMPT, "tool_names": []})),
        SmokeTest::Workflow => {
            let nodes = json!([
                {"id": "write", "title": "write", "command": "echo ok > smoke"},
                {"id": "read", "title": "read", "command": "grep ok smoke", "depends_on": ["write"]},
            ]);
            (
                "run_agent_workflow",
                json!({"mode": "task_flow", "payload": {"objective": "smoke", "plan": {"nodes": nodes}}}),
            )
        }
    };
    let (_, output) = agent.call(tool, arguments).await;
    let is_complete = output.details.report.as_ref().is_none_or(|report| report.data["status"] == "completed");
    anyhow::ensure!(!output.is_error && is_complete, output.text);
    Ok(())
}
