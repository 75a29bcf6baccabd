//! `kongming daemon`: runs the schedules and Sitian's scans, and talks to the chat apps, in the foreground.

use clap::{Args, Subcommand};

use crate::config::flags::LocationFlags;
use crate::hosts::daemon;
use crate::system::console;

#[derive(Args)]
pub struct Daemon {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    place: LocationFlags,
}

#[derive(Subcommand)]
enum Action {
    /// Write a systemd or launchd unit that keeps the daemon running
    Install,
}

impl Daemon {
    pub async fn execute(self) -> anyhow::Result<u8> {
        let config = self.place.load()?;
        if let Some(Action::Install) = self.action {
            let (path, enable) = daemon::install(&config)?;
            let keys = config.home.show(&config.env.file);
            console::line(&format!(
                "Wrote {}. To start it now and at each login:\n  {enable}\nIt takes keys from {keys}, not from your shell.",
                config.home.show(&path)
            ))?;
            return Ok(0);
        }
        daemon::serve(&config).await.map(|()| 0)
    }
}
