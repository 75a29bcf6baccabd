//! `kongming daemon`: runs the schedules and Sitian's scans, and talks to the chat apps, in the foreground.

use clap::{Args, Subcommand};

use crate::config::Overrides;
use crate::config::flags::{LocationFlags, load_and_warn};
use crate::hosts::daemon;
use crate::system::console;

#[derive(Args)]
pub struct Daemon {
    #[command(subcommand)]
    action: Option<Action>,
    /// In place of KONGMING_HOME, since a task on Windows cannot set a variable
    #[arg(long, hide = true)]
    home: Option<std::path::PathBuf>,
    #[command(flatten)]
    place: LocationFlags,
}

#[derive(Subcommand)]
enum Action {
    /// Write a systemd unit, a launchd agent or a Windows task that keeps the daemon running
    Install,
}

impl Daemon {
    pub async fn execute(self) -> anyhow::Result<u8> {
        let config = load_and_warn(&Overrides { home: self.home, ..self.place.overrides() })?;
        if let Some(Action::Install) = self.action {
            let unit = daemon::install(&config)?;
            let [path, keys] = [&unit.path, &config.env.file].map(|path| config.home.show(path));
            console::line(&format!("Wrote {path}. To start it now and at each login:\n  {}", unit.enable))?;
            if let Some(linger) = unit.linger {
                console::line(&format!("To keep it running after you log out:\n  {linger}"))?;
            }
            console::line(&format!("It takes keys from {keys}, not from your shell."))?;
            return Ok(0);
        }
        daemon::serve(&config).await.map(|()| 0)
    }
}
