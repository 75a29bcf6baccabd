//! `kongming local`: starts llama.cpp's server where the local preset expects it.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use clap::Args;

use crate::agent::providers::Endpoint;
use crate::config::flags::LocationFlags;
use crate::config::{Config, ConfigError, Preset};
use crate::kernel::Fault;
use crate::system::console;
use crate::system::platform;
use crate::system::process::{Input, Job, Shell, Signals};
use crate::system::text::headline;

const DEFAULT_PRESET: &str = "local-gemma-4-e4b-it";
const HOW_TO_INSTALL: &str = "llama-server is not installed. Install llama.cpp with `brew install llama.cpp` or \
    `conda install -c conda-forge llama.cpp`, or get a build from https://github.com/ggml-org/llama.cpp/releases \
    and name it with --server.";

#[derive(Args)]
pub struct Local {
    /// A .gguf file, or a Hugging Face name (OWNER/REPO[:QUANT]) for the server to download
    #[arg(default_value = "ggml-org/gemma-4-E4B-it-GGUF")]
    model: String,
    /// The llama-server program
    #[arg(long, value_name = "PATH", default_value = "llama-server")]
    server: PathBuf,
    /// More arguments for llama-server, after --
    #[arg(last = true)]
    extra: Vec<String>,
    #[command(flatten)]
    place: LocationFlags,
}

impl Local {
    pub async fn execute(self) -> anyhow::Result<u8> {
        let config = self.place.load()?;
        let chosen = config.catalog.preset(&config.settings.model.preset_id).ok().filter(Preset::is_loopback);
        let is_default = chosen.is_some();
        let preset = chosen.map_or_else(|| config.catalog.preset(DEFAULT_PRESET), Ok)?;
        let line = self.command_line(&preset, &config)?;
        let endpoint = Endpoint::new(config.model_named(&preset.id, None)?, config.redactor());
        if !endpoint.probe().await.is_err_and(|error| error.fault == Fault::Unreachable) {
            bail!(
                "something already answers at {}. If it is your model, run `kongming cli`; if not, stop it first.",
                preset.address()
            );
        }

        let mut signals = Signals::listen()?;
        console::note(&format!("Starting {line}"));
        let shell = Shell::new(config.key_variables(), 4000, config.settings.text.decoder);
        let server = shell
            .start(&format!("exec {line}"), &config.cwd, Input::Closed, None)
            .context("cannot start llama-server")?;
        let serve = async {
            show_progress(&server, &endpoint).await;
            let flag = if is_default { String::new() } else { format!(" --model-preset {}", preset.id) };
            console::line(&format!(
                "The model is ready at {}. In another terminal, run `kongming cli{flag}`. Ctrl-C stops it.",
                preset.address()
            ))?;
            std::future::pending().await
        };
        tokio::select! {
            failed = serve => failed,
            ending = server.wait() => bail!("llama-server ended ({ending}). Its last output:\n{}", server.output().last_lines(15)),
            signal = signals.next() => {
                server.stop().await;
                Ok(signal.exit_code())
            }
        }
    }

    fn command_line(&self, preset: &Preset, config: &Config) -> Result<String, ConfigError> {
        let server = which::which(&self.server).map_err(|_| ConfigError(HOW_TO_INSTALL.to_owned()))?;
        let file = crate::system::fs::resolve(Path::new(&self.model), &config.cwd, &config.home.user);
        let is_hub_name = self.model.split('/').count() == 2
            && !self.model.starts_with(['.', '/', '~', '-'])
            && !self.model.to_lowercase().ends_with(".gguf");
        let (source, model) = match (file.is_file(), is_hub_name) {
            (true, _) => ("-m", file.to_string_lossy().into_owned()),
            (false, true) => ("-hf", self.model.clone()),
            (false, false) => {
                return Err(ConfigError(format!(
                    "{} is neither a file nor a Hugging Face name such as OWNER/REPO.",
                    self.model
                )));
            }
        };
        let port = preset.base_url.port_or_known_default().unwrap_or_default().to_string();
        let window = preset.window().to_string();
        let server = server.to_string_lossy();
        let ours = [&*server, source, &model, "--host", "127.0.0.1", "--port", &port, "--ctx-size", &window, "--jinja"];
        let words = ours.into_iter().chain(self.extra.iter().map(String::as_str));
        platform::dialect().command_line(words).map_err(|error| ConfigError(format!("bad argument: {error}.")))
    }
}

/// Shows the server's output while it downloads and loads the model, until it answers.
async fn show_progress(server: &Job, endpoint: &Endpoint) {
    let started = Instant::now();
    let on_terminal = std::io::stderr().is_terminal();
    let mut shown = String::new();
    let mut shown_at = started;
    while endpoint.chat_models().await.is_err() {
        let latest = headline(&server.output().last_lines(1), 100);
        // A download prints nothing when it has no terminal, so the elapsed time is shown even without new output.
        let interval_seconds = if latest != shown {
            1
        } else if on_terminal {
            10
        } else {
            60
        };
        if shown_at.elapsed().as_secs() >= interval_seconds {
            console::note(&format!("[{:>4} s] {latest}", started.elapsed().as_secs()));
            shown = latest;
            shown_at = Instant::now();
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}
