//! `kongming acp`: serve an editor.

use clap::Args;

use super::agent_flags::AgentFlags;

#[derive(Args)]
pub struct Acp {
    #[command(flatten)]
    flags: AgentFlags,
}

impl Acp {
    pub async fn execute(self) -> anyhow::Result<u8> {
        crate::hosts::acp::serve(self.flags.overrides()?).await
    }
}
