//! Records an agent's limits, so that they also apply to work that it hands on, such as a scheduled task or a run on a
//! worker. This type is a stored format.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Permissions;
use crate::config::{Config, ConfigError, NetworkAccess, Rule, SandboxMode, Settings};
use crate::kernel::SessionId;

#[derive(Clone, Serialize, Deserialize)]
pub struct InheritedLimits {
    deny: Vec<Rule>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    ask: Vec<Rule>,
    tools: Option<Vec<String>>,
    files: bool,
    shell: bool,
    ask_for_reads: bool,
    allow_private: bool,
    sandbox: SandboxMode,
    network: NetworkAccess,
    writable: Vec<PathBuf>,
}

impl InheritedLimits {
    pub fn of(config: &Config, session: Option<&SessionId>, more_denied: &[Rule]) -> Result<Self, ConfigError> {
        let Settings { safety, tool, approval, sandbox, .. } = &config.settings;
        let mut saved: Vec<Rule> = Vec::new();
        if let Some(id) = session {
            let permissions = Permissions::of_thread(&config.home, id).load().map_err(ConfigError)?;
            saved.extend(permissions.deny.into_iter().map(|grant| grant.rule));
        }

        Ok(Self {
            deny: [&safety.deny, more_denied, &saved].concat(),
            ask: safety.ask.clone(),
            tools: tool.enabled.clone(),
            files: tool.file.enabled,
            shell: tool.shell.enabled,
            ask_for_reads: approval.ask_for_reads,
            allow_private: tool.web_fetch.allow_private,
            sandbox: sandbox.mode,
            network: sandbox.network,
            writable: sandbox.writable.clone(),
        })
    }

    pub fn denying(mut self, rules: Vec<Rule>) -> Self {
        self.deny.extend(rules);
        self
    }

    /// Tightens the settings wherever these limits are stricter.
    pub fn narrow(&self, settings: &mut Settings) {
        let Settings { safety, tool, approval, sandbox, .. } = settings;
        safety.deny.extend(self.deny.iter().cloned());
        safety.ask.extend(self.ask.iter().cloned());
        tool.enabled = match (self.tools.clone(), tool.enabled.take()) {
            (Some(then), Some(now)) => Some(then.into_iter().filter(|name| now.contains(name)).collect()),
            (then, now) => then.or(now),
        };
        tool.file.enabled &= self.files;
        tool.shell.enabled &= self.shell;
        tool.web_fetch.allow_private &= self.allow_private;
        approval.ask_for_reads |= self.ask_for_reads;
        if sandbox.mode == SandboxMode::Off || self.sandbox == SandboxMode::Always {
            sandbox.mode = self.sandbox;
        }
        sandbox.network = sandbox.network.min(self.network);
        sandbox.writable.retain(|path| self.writable.contains(path));
    }
}
