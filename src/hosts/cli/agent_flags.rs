//! The flags that `cli` and `run` share.

use std::path::PathBuf;

use clap::Args;
use serde_json::{Value, json};

use super::resume_from::{Pick, ResumeFrom};
use super::smoke::SmokeTest;
use super::{sessions, smoke};
use crate::agent::SessionChoice;
use crate::agent::sessions::Store;
use crate::config::flags::{GateFlags, LocationFlags};
use crate::config::{Config, ConfigError, Effort, Guest, Home, Overrides, read_bytes};
use crate::hosts::headless::{Format, Style};
use crate::kernel::SessionId;
use crate::system::console;

#[derive(Args)]
pub struct AgentFlags {
    /// The model: an id from `kongming models`, PRESET:MODEL, or auto
    #[arg(short, long, visible_alias = "model", value_name = "ID")]
    pub model_preset: Option<String>,
    /// none, low, medium, high or max
    #[arg(long, value_name = "EFFORT")]
    reasoning_effort: Option<Effort>,
    /// Show the model's reasoning
    #[arg(long)]
    show_reasoning: bool,
    /// Show tool results and token counts
    #[arg(short, long)]
    pub verbose: bool,
    /// Resume this session, or create it
    #[arg(long, value_name = "ID")]
    session_id: Option<SessionId>,
    /// Resume the latest session of this workspace
    #[arg(long, visible_alias = "continue", conflicts_with = "session_id")]
    resume_last: bool,
    /// Go on with a copy of a session of claude, codex or pi; add :ID for a certain one
    #[arg(long, value_name = "AGENT", conflicts_with_all = ["session_id", "resume_last"])]
    resume_from: Option<ResumeFrom>,
    /// List sessions and exit
    #[arg(long)]
    list_sessions: bool,
    /// With --list-sessions: print JSON
    #[arg(long, requires = "list_sessions")]
    pub json: bool,
    #[command(flatten)]
    gate: GateFlags,
    /// Work in a git worktree of this session's own, and leave the workspace alone until you merge it
    #[arg(long)]
    worktree: bool,
    /// Offer only these tools, such as read_file,grep
    #[arg(long, value_name = "NAMES")]
    tools: Option<String>,
    /// Stop after this many model answers
    #[arg(long, value_name = "N")]
    max_turns: Option<u32>,
    /// Stop once the run has cost this much, in the currency of the model's prices
    #[arg(long, value_name = "AMOUNT")]
    max_cost: Option<String>,
    /// Add this file to the model's instructions; may be repeated
    #[arg(long, value_name = "FILE")]
    instructions_file: Vec<PathBuf>,
    /// Write no trace
    #[arg(long)]
    no_trace: bool,
    /// Ask for each answer in one piece
    #[arg(long)]
    no_stream: bool,
    /// Send the model one short request and exit
    #[arg(long)]
    smoke: bool,
    /// Have a sub-agent send the model one short request, and exit
    #[arg(long)]
    subagent_smoke: bool,
    /// Run a workflow that needs no model, and exit
    #[arg(long)]
    workflow_smoke: bool,
    /// Have claude (Claude Code) or codex do the work
    #[arg(long, value_name = "PROGRAM")]
    backend: Option<Guest>,
    #[command(flatten)]
    pub place: LocationFlags,
}

impl AgentFlags {
    pub fn config(&self) -> Result<Config, ConfigError> {
        Config::load(&self.overrides()?)
    }

    pub fn overrides(&self) -> Result<Overrides, ConfigError> {
        let given: [(&str, Value, &str); 9] = [
            ("guest.name", json!(self.backend), "--backend"),
            ("model.preset_id", json!(self.model_preset), "--model-preset"),
            ("model.reasoning_effort", json!(self.reasoning_effort), "--reasoning-effort"),
            ("cli.show_reasoning", json!(self.show_reasoning.then_some(true)), "--show-reasoning"),
            ("tool.enabled", json!(self.tools), "--tools"),
            ("runner.max_turns", json!(self.max_turns), "--max-turns"),
            ("runner.max_cost", json!(self.max_cost), "--max-cost"),
            ("trace.enabled", json!(self.no_trace.then_some(false)), "--no-trace"),
            ("stream.enabled", json!(self.no_stream.then_some(false)), "--no-stream"),
        ];
        let mut overrides = self.place.overrides();
        overrides.flags.extend(given.into_iter().filter(|(_, value, _)| !value.is_null()));
        self.gate.add_to(&mut overrides);
        overrides.wants_worktree = self.worktree;
        for file in &self.instructions_file {
            let missing = || ConfigError(format!("--instructions-file: {} does not exist.", file.display()));
            let path = Home::locate()?.expand(file);
            read_bytes(&path)?.ok_or_else(missing)?;
            overrides.instructions.push(path);
        }
        Ok(overrides)
    }

    pub fn session(&self, config: &Config, pick: Pick) -> anyhow::Result<SessionChoice> {
        match (&self.resume_from, &self.session_id) {
            (Some(other), _) => other.session(config, pick),
            (None, Some(id)) => Ok(SessionChoice::Named(id.clone())),
            (None, None) if self.resume_last => Ok(SessionChoice::Last),
            (None, None) => Ok(SessionChoice::New),
        }
    }

    pub fn style(&self, config: &Config, format: Format) -> Style {
        Style {
            format,
            show_reasoning: config.settings.cli.show_reasoning,
            verbose: self.verbose,
            final_answer_only: false,
            words: config.words(),
        }
    }

    /// Does what a flag asks for in place of a conversation. Returns `None` if no such flag was given.
    pub async fn run_instead(&self) -> anyhow::Result<Option<u8>> {
        if self.list_sessions {
            self.print_sessions()?;
            return Ok(Some(0));
        }
        let asked = [
            (self.smoke, SmokeTest::Model),
            (self.subagent_smoke, SmokeTest::Child),
            (self.workflow_smoke, SmokeTest::Workflow),
        ];
        for (_, test) in asked.iter().filter(|(is_asked, _)| *is_asked) {
            smoke::attempt(self.config()?, *test).await?;
            console::line("[smoke] ok status=completed")?;
        }
        Ok(asked.iter().any(|(is_asked, _)| *is_asked).then_some(0))
    }

    fn print_sessions(&self) -> anyhow::Result<()> {
        let config = self.config()?;
        Ok(sessions::print(&Store::new(&config.settings.session).list(None, usize::MAX)?, self.json, &config)?)
    }
}
