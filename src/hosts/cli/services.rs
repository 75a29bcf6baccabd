//! `kongming services`: lists and stops the commands that agents have left running, and prints their logs.

use clap::{Args, Subcommand};
use serde_json::json;

use crate::agent::shell_services::{ShellService, supervise};
use crate::config::flags::LocationFlags;
use crate::config::{Config, ConfigError};
use crate::system::console;
use crate::system::fs::read_file;
use crate::system::process::local_time;
use crate::system::text::{headline, table};

#[derive(Args)]
pub struct Services {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    place: LocationFlags,
}

#[derive(Subcommand)]
enum Action {
    /// List the services that are running
    List,
    /// Print what a service has printed, also after it has ended
    Logs {
        /// Its number
        id: u32,
    },
    /// End a service and all that it has started
    Stop {
        /// Its number
        id: u32,
    },
    /// Run one service; only kongming itself uses this
    #[command(hide = true)]
    Supervise,
}

impl Services {
    pub async fn execute(self) -> anyhow::Result<u8> {
        match self.action.unwrap_or(Action::List) {
            Action::List => list(&self.place.load()?, self.json)?,
            Action::Logs { id } => {
                let log = read_file(&find(&self.place.load()?, id)?.log_file(), 4).unwrap_or_default();
                console::write(&String::from_utf8_lossy(&log))?;
            }
            Action::Stop { id } => find(&self.place.load()?, id)?.stop().await?,
            Action::Supervise => supervise().await?,
        }
        Ok(0)
    }
}

fn list(config: &Config, as_json: bool) -> anyhow::Result<()> {
    let mut services = ShellService::all(&config.home);
    services.retain(ShellService::is_running);
    if as_json {
        let item = |it: &ShellService| json!({"service_id": it.service_id, "command": it.command, "cwd": it.cwd, "started_ms": it.started_ms});
        return Ok(console::json(&services.iter().map(item).collect::<Vec<_>>())?);
    }
    if services.is_empty() {
        console::note("No service is running.");
        return Ok(());
    }
    let row = |it: &ShellService| {
        vec![
            it.service_id.to_string(),
            local_time(it.started_ms).to_string(),
            config.home.show(&it.cwd),
            headline(&it.command, 80),
        ]
    };
    Ok(console::line(&table(&services.iter().map(row).collect::<Vec<_>>()))?)
}

fn find(config: &Config, id: u32) -> anyhow::Result<ShellService> {
    let unknown = ConfigError(format!("there is no service {id}. `kongming services list` shows them."));
    Ok(ShellService::open(&config.home, id)?.ok_or(unknown)?)
}
