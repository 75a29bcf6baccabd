//! Gives Sitian what it may not know itself: our sessions, and a model for its analysis.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{anyhow, ensure};

use super::{Agent, Audience, Host, SessionChoice};
use crate::agent::sessions::Store;
use crate::config::{Backend, Config};
use crate::features::schedules::Budget;
use crate::features::sitian::{self, Chat, Chats, Files, Scan, Scope, State};
use crate::kernel::{Control, Part, Status};
use crate::system::text::sanitize;

const PROMPT: &str = include_str!("../../config/prompts/sitian-analysis.md");
const SESSIONS_LISTED: usize = 500;
const ANALYSIS_TIMEOUT: Duration = Duration::from_secs(300);

/// Scans what is due, and returns the time until more is.
pub async fn observe_when_due(config: &Config) -> anyhow::Result<Duration> {
    let files = Files::new(config)?;
    let scan = scan(config, &files, Scope::Due).await?;
    if scan.has_looked {
        analyse(config, &files, &scan.state).await?;
    }
    Ok(scan.until_next)
}

pub async fn scan(config: &Config, files: &Files, scope: Scope) -> anyhow::Result<Scan> {
    let (config, files) = (config.clone(), files.clone());
    let work = move || {
        let store = Store::new(&config.settings.session);
        let list = || {
            let chats = store.list_personal(None, SESSIONS_LISTED)?.into_iter().map(|listing| Chat {
                id: listing.session_id,
                title: listing.title,
                workspace: listing.workspace,
                updated_ms: listing.updated_ms,
            });
            Ok(chats.collect())
        };
        sitian::scan(&config, &files, &Chats { list: &list, archive: &store }, scope)
    };
    tokio::task::spawn_blocking(work).await?
}

/// Asks the model only if that is switched on and the facts are not those of its last answer.
pub async fn analyse(config: &Config, files: &Files, state: &State) -> anyhow::Result<()> {
    let settings = &config.settings.sitian.analyzer;
    if !settings.enabled || (state.open().next().is_none() && state.recent.is_empty()) {
        return Ok(());
    }
    let Some(_lock) = files.lock_analysis() else { return Ok(()) };
    if files.analysis(state)?.is_some() {
        return Ok(());
    }
    ensure!(
        !Budget::is_spent(config),
        "today's budget for unattended work is spent. Raise it under scheduler, or wait."
    );
    let facts = state.open().map(|item| serde_json::json!({"id": item.id, "open": item.finding}));
    let facts = facts.chain(state.recent.iter().map(|finding| serde_json::json!({"recent": finding})));
    let facts = facts.flat_map(|fact| format!("{fact}\n").chars().collect::<Vec<_>>());
    let facts: String = facts.take(settings.max_context_chars as usize).collect();
    let message = format!("{PROMPT}{}\n\n{facts}", config.words().get("sitian.language"));

    let host =
        Host { is_whole_program: false, ..Host::new(Audience::Program, Arc::new(super::Nowhere), Control::default()) };
    let mut agent = Agent::open(bare(config), SessionChoice::New, host)?;
    let outcome = tokio::time::timeout(ANALYSIS_TIMEOUT, agent.run(vec![Part::text(message)]))
        .await
        .map_err(|_| anyhow!("the model took over five minutes. Name a faster one in sitian.analyzer.preset_id."))?;
    Budget::charge(config, &outcome);
    ensure!(outcome.status == Status::Completed, outcome.error.unwrap_or_default());
    files.store_analysis(state, &config.redactor().redact(sanitize(&outcome.text)))
}

/// No tools, hooks or servers, and no session that the next scan would find.
fn bare(config: &Config) -> Config {
    let mut config = config.clone();
    config.servers.clear();
    let settings = &mut config.settings;
    settings.session.backend = Backend::Memory;
    settings.guest.name = None;
    settings.tool.enabled = Some(Vec::new());
    settings.hook.entries.clear();
    settings.runner.max_turns = 2;
    (settings.evolution.memory.enabled, settings.evolution.learning.enabled) = (false, false);
    if let Some(preset) = settings.sitian.analyzer.preset_id.clone() {
        (settings.model.preset_id, settings.model.reasoning_effort) = (preset, None);
    }
    config
}
