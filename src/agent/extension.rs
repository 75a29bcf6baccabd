//! How a feature adds to an agent. A feature puts an entry in [`EXTENSIONS`], and the linker collects the entries, so
//! nothing here names any feature.

use std::any::Any;
use std::sync::Arc;

use linkme::distributed_slice;

use super::children::ChildRegistry;
use super::safety::ModeSwitch;
use super::tools::ToolEnvironment;
use crate::config::{Config, Model};
use crate::kernel::{Capabilities, History, Launcher, NoticeSender, Parts, SessionId, Tool, Toolset};

#[distributed_slice]
pub static EXTENSIONS: [ExtensionEntry];

pub struct ExtensionEntry {
    /// Extensions are used in the order of their names. The linker's order may differ between builds, and a changed
    /// list of tools would cost a resumed session the provider's cache.
    pub name: &'static str,
    /// Called once for each agent, at its start, so it has to be cheap.
    pub create: fn() -> Box<dyn Extension>,
}

/// A feature's state and behaviour within one agent. It lasts as long as the agent does.
pub trait Extension: Any + Send + Sync {
    /// Called again whenever the settings or the model change.
    fn tools(&self, _setup: &ToolSetup<'_>) -> Vec<ToolEntry> {
        Vec::new()
    }

    /// A note for the model, and the name of the tool that it goes with. Called before each run.
    fn tool_note(
        &self,
        _config: &Config,
        _tools: &Toolset,
        _warnings: &mut Vec<String>,
    ) -> Option<(&'static str, String)> {
        None
    }

    /// Lines for the start of a chat, which say what has happened while the user was away.
    fn greeting(&self, _config: &Config) -> Vec<String> {
        Vec::new()
    }

    fn before_run(&self) {}

    /// Called when a message in a chat has been answered. An `Err` is shown to the user once.
    fn after_chat_run(&self, _agent: &AgentView<'_>, _was_typed: bool) -> Result<(), String> {
        Ok(())
    }

    fn on_close(&self, _agent: &AgentView<'_>) {}
}

/// A tool that the settings switch off still has an entry, so that a rule which names it gets no warning.
pub struct ToolEntry {
    pub tool: Arc<dyn Tool>,
    pub is_enabled: bool,
}

impl ToolEntry {
    pub fn new(is_enabled: bool, tool: impl Tool + 'static) -> Self {
        Self { tool: Arc::new(tool), is_enabled }
    }
}

/// What tools are built from.
pub struct ToolSetup<'a> {
    pub config: &'a Arc<Config>,
    pub environment: &'a Arc<ToolEnvironment>,
    pub mode: &'a ModeSwitch,
    pub children: &'a Arc<ChildRegistry>,
    pub launchers: &'a Launchers,
}

pub struct Launchers {
    /// Starts sub-agents in this process.
    pub local: Arc<dyn Launcher>,
    /// Starts them on a cluster's workers, if there are any.
    pub anywhere: Arc<dyn Launcher>,
}

/// An agent as an extension may see it.
pub struct AgentView<'a> {
    pub config: &'a Config,
    pub capabilities: Capabilities,
    pub model: &'a Model,
    pub parts: &'a Parts,
    pub session_id: &'a SessionId,
    pub history: &'a History,
    /// The first entry that this process has added to the session.
    pub opened_at: u64,
    pub notices: NoticeSender,
}

pub(super) fn create_all() -> Arc<[Box<dyn Extension>]> {
    let mut entries: Vec<&ExtensionEntry> = EXTENSIONS.iter().collect();
    entries.sort_by_key(|entry| entry.name);
    entries.into_iter().map(|entry| (entry.create)()).collect()
}
