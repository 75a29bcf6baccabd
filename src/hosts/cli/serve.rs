//! `kongming serve`: the agent in a browser.

use clap::Args;
use futures_util::FutureExt;
use serde_json::json;

use crate::config::flags::{GateFlags, LocationFlags};
use crate::config::{Config, ConfigError};
use crate::hosts::daemon::run_background_tasks;
use crate::hosts::web::Server;
use crate::system::console;
use crate::system::process::Signals;

#[derive(Args)]
pub struct Serve {
    /// 0 takes a free one
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// The address to listen on; 0.0.0.0 lets other devices in
    #[arg(long, value_name = "ADDRESS")]
    host: Option<String>,
    /// Serve the accounts of `kongming team`, each in a sandbox
    #[arg(long)]
    team: bool,
    /// Print the address and the token as one line of JSON
    #[arg(long)]
    json: bool,
    /// The model of new threads
    #[arg(short, long, value_name = "ID")]
    model_preset: Option<String>,
    #[command(flatten)]
    gate: GateFlags,
    #[command(flatten)]
    place: LocationFlags,
}

impl Serve {
    pub async fn execute(self) -> anyhow::Result<u8> {
        let mut overrides = self.place.overrides();
        self.gate.add_to(&mut overrides);
        if self.team
            && let Some((_, _, flag)) = overrides.flags.first()
        {
            let fix = "Their defaults go in team/base/setting.yaml, and the sandbox is what holds them";
            return Err(ConfigError(format!("{flag} does not reach a team's members. {fix}.")).into());
        }
        if let Some(id) = self.model_preset {
            overrides.flags.push(("model.preset_id", json!(id), "--model-preset"));
        }
        if let Some(port) = self.port {
            overrides.flags.push(("web.port", json!(port), "--port"));
        }
        if let Some(host) = self.host {
            overrides.flags.push(("web.host", json!(host), "--host"));
        }
        let config = Config::load(&overrides)?;
        for warning in &config.warnings {
            console::warn(warning);
        }
        let mut signals = Signals::listen()?;
        let server = Server::bind(&config, self.team, console::warn).await?;
        let url = server.url();
        let token = server.token.as_ref();
        let link = token.map_or(format!("{url}/"), |token| format!("{url}/#token={token}"));
        if self.json {
            console::line(
                &json!({"url": url, "port": server.address().port(), "token": token, "link": link}).to_string(),
            )?;
        } else {
            console::line(&config.words().fill(if self.team { "serve.team" } else { "serve.open" }, &[&link]))?;
        }
        if !server.address().ip().is_loopback() {
            console::warn(config.words().get("serve.plain"));
        }
        let stop = signals.next().shared();
        // A member's schedules run in the member's own process.
        let background = async { if self.team { Ok(()) } else { run_background_tasks(&config, stop.clone()).await } };
        tokio::try_join!(server.serve(stop.clone()), background)?;
        Ok(0)
    }
}
