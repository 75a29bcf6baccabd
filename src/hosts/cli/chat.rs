//! `kongming cli`: a conversation, in the fullest form that the terminal allows.

use std::io::{self, IsTerminal};
use std::time::Duration;

use clap::Args;

use super::agent_flags::AgentFlags;
use super::init::{self, DefaultModel};
use super::resume_from::Pick;
use crate::agent::providers::Endpoint;
use crate::config::Config;
use crate::hosts::headless::{self, Format};
use crate::hosts::tui;
use crate::kernel::Fault;
use crate::system::console;

/// A closed port answers at once; a server that is merely slow must not delay the prompt.
const PROBE_TIMEOUT: Duration = Duration::from_millis(300);

#[derive(Args)]
pub struct Chat {
    /// The first message
    prompt: Vec<String>,
    /// Print plain lines, and draw nothing
    #[arg(long)]
    plain: bool,
    #[command(flatten)]
    flags: AgentFlags,
}

impl Chat {
    pub async fn execute(mut self) -> anyhow::Result<u8> {
        if let Some(code) = self.flags.run_instead().await? {
            return Ok(code);
        }
        let mut config = self.flags.config()?;
        let has_terminal = io::stdin().is_terminal() && io::stdout().is_terminal();
        if has_terminal
            && config.settings.guest.name.is_none()
            && let Some(reason) = why_model_is_unusable(&config, self.flags.model_preset.is_some()).await
        {
            console::line(&(config.words().fill("init.reason", &[&reason]) + "\n"))?;
            let named = self.flags.model_preset.take();
            let default = if named.is_some() { DefaultModel::KeepIfSet } else { DefaultModel::Replace };
            self.flags.model_preset = Some(init::set_up(&self.flags.place, named, default).await?);
            config = self.flags.config()?;
        }
        if has_terminal {
            config.warnings.extend(super::trust::offer(&config));
        }
        let session = self.flags.session(&config, if has_terminal { Pick::Ask } else { Pick::Latest })?;
        let first = Some(self.prompt.join(" ")).filter(|prompt| !prompt.trim().is_empty());
        if has_terminal && !self.plain && config.env.get("TERM") != Some("dumb") {
            return tui::chat(config, session, first, tui::Options { verbose: self.flags.verbose }).await;
        }
        let style = self.flags.style(&config, Format::Text);
        headless::chat(config, session, first, style).await
    }
}

/// Returns why the selected model cannot answer, if that can be found out without contacting another machine.
/// For a model that the user has just named, only a missing key counts, since set-up would offer them another.
async fn why_model_is_unusable(config: &Config, is_named: bool) -> Option<String> {
    let preset = config.catalog.preset(&config.settings.model.preset_id).ok()?;
    if let Some(name) = preset.missing_key(&config.env) {
        return Some(config.words().fill("init.no_key", &[&preset.id, &name]));
    }
    let endpoint = Endpoint::new(config.model().ok().filter(|_| preset.is_loopback() && !is_named)?, config.redactor());
    let error = tokio::time::timeout(PROBE_TIMEOUT, endpoint.probe()).await.ok()?.err()?;
    (error.fault == Fault::Unreachable).then(|| config.words().fill("init.silent", &[&preset.id, &preset.address()]))
}
