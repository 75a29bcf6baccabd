//! `kongming init`: chooses a model, tests it, and makes it the default.

use std::io::{self, IsTerminal};
use std::time::Duration;

use anyhow::Context;
use clap::Args;
use futures_util::future::join_all;

use super::input::{read_line, read_secret};
use super::own_server::{self, OwnServer, is_address};
use super::smoke;
use crate::agent::providers::Endpoint;
use crate::config::flags::LocationFlags;
use crate::config::{Config, ConfigError, Preset, Source, store_key, store_setting};
use crate::system::console;
use crate::system::text::table;

const PROBE_TIMEOUT: Duration = Duration::from_millis(1500);
const MODELS_PER_SERVER: usize = 8;

#[derive(Args)]
pub struct Init {
    /// Set up this preset instead of choosing from a list
    #[arg(long, value_name = "ID")]
    model_preset: Option<String>,
    #[command(flatten)]
    place: LocationFlags,
}

struct Choice {
    preset_id: String,
    provider: String,
    state: String,
    is_ready: bool,
}

impl Init {
    pub async fn execute(self) -> anyhow::Result<u8> {
        set_up(&self.place, self.model_preset, DefaultModel::Replace).await?;
        console::line("Start a chat with `kongming cli`, or try: kongming run \"what is in this folder?\"")?;
        Ok(0)
    }
}

/// Whether the model that is set up becomes the default.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum DefaultModel {
    Replace,
    KeepIfSet,
}

/// Returns the id of the preset that now works.
pub(super) async fn set_up(
    place: &LocationFlags,
    preset_id: Option<String>,
    default: DefaultModel,
) -> anyhow::Result<String> {
    let config = place.load()?;
    let picked = match preset_id {
        Some(id) => id,
        None => choose(&config).await?,
    };
    let own = is_address(&picked).then(|| OwnServer::ask(&picked, &config)).transpose()?;
    let (id, new_key) = match &own {
        Some(own) => (own_server::PRESET.to_owned(), own.key.clone()),
        None => {
            let preset = config.catalog.preset(&picked)?;
            (preset.id.clone(), ask_for_key(&preset, &config)?)
        }
    };

    console::line(&format!("Sending {id} a test request…"))?;
    let mut overrides = place.overrides();
    overrides.flags.push(("model.preset_id", id.as_str().into(), "init"));
    let mut test_config = Config { warnings: Vec::new(), ..Config::load(&overrides)? };
    if let Some((name, key)) = &new_key {
        test_config.env.set_override(name, key);
    }
    if let Some(own) = &own {
        own.apply_to(&mut test_config)?;
    }
    smoke::ask(test_config).await.context("the test failed, so nothing was changed")?;
    if let Some((name, key)) = &new_key {
        save_key(name, key, &config)?;
    }
    if let Some(own) = &own {
        own.save(&config)?;
    }

    let file = config.home.settings_file();
    if default == DefaultModel::KeepIfSet && *config.layers.source("model.preset_id") != Source::BuiltIn {
        console::line("It answered, and its key is saved.")?;
        return Ok(id);
    }
    store_setting(&file, "model.preset_id", &id)?;
    console::line(&format!("It answered. {id} is now the default model ({}).", config.home.show(&file)))?;
    super::config::warn_if_overridden(place, "model.preset_id", &file);
    Ok(id)
}

/// Asks the user to choose, and returns the id of a preset or the address of a server.
async fn choose(config: &Config) -> anyhow::Result<String> {
    let choices = discover(config).await;
    let rows = choices.iter().zip(1..).map(|(choice, number)| {
        vec![format!("{number:>3}."), choice.preset_id.clone(), choice.provider.clone(), choice.state.clone()]
    });
    let default = choices.first().filter(|choice| choice.is_ready);
    console::line(if default.is_some() {
        "Models:\n"
    } else {
        "No model is reachable: no local server is running and no key is set.\n"
    })?;
    console::line(&table(&rows.collect::<Vec<_>>()))?;
    console::line("\nNo key? `kongming local` runs a model on this machine. `kongming models` lists more presets.")?;
    console::line(
        "For an OpenAI-compatible server of your own, type its address, such as https://llm.example.com/v1.",
    )?;
    loop {
        console::write(&format!("Number, preset id or address{}: ", if default.is_some() { " [1]" } else { "" }))?;
        let picked = match (read_line()?.as_deref(), default) {
            (None | Some(""), Some(default)) => default.preset_id.clone(),
            (None, None) => {
                return Err(ConfigError(
                    "no model was chosen. Run `kongming init` on a terminal, or name one with --model-preset."
                        .to_owned(),
                )
                .into());
            }
            (Some(""), None) => continue,
            (Some(typed), _) => {
                let numbered = typed.parse::<usize>().ok().and_then(|number| choices.get(number.checked_sub(1)?));
                numbered.map_or(typed, |choice| &choice.preset_id).to_owned()
            }
        };
        let checked = match picked.parse::<usize>() {
            Ok(_) => Err(ConfigError(format!("there is no number {picked}. Choose from 1 to {}.", choices.len()))),
            Err(_) if is_address(&picked) => url::Url::parse(&picked)
                .map(String::from)
                .map_err(|why| ConfigError(format!("that is no address: {why}."))),
            Err(_) => config.catalog.preset(&picked).map(|preset| preset.id),
        };
        match checked {
            Err(error) if io::stdin().is_terminal() => console::note(&error.0),
            checked => return Ok(checked?),
        }
    }
}

/// Lists running servers first, then providers whose key is set, then those that need one.
async fn discover(config: &Config) -> Vec<Choice> {
    let (local, hosted): (Vec<&Preset>, Vec<&Preset>) =
        config.catalog.presets().iter().partition(|preset| preset.is_loopback());
    let mut choices: Vec<Choice> =
        join_all(local.into_iter().map(|preset| served_by(preset, config))).await.into_iter().flatten().collect();
    for preset in hosted {
        let (state, is_ready) = match (preset.key(&config.env), preset.missing_key(&config.env)) {
            (Some((name, _)), _) => (format!("{name} is set"), true),
            (None, None) => (format!("at {}", preset.address()), true),
            (None, Some(name)) if preset.is_default => (format!("needs {name}"), false),
            (None, Some(_)) => continue,
        };
        choices.push(Choice { preset_id: preset.id.clone(), provider: preset.provider_name.clone(), state, is_ready });
    }
    choices.sort_by_key(|choice| !choice.is_ready);
    choices
}

async fn served_by(preset: &Preset, config: &Config) -> Vec<Choice> {
    let Ok(model) = config.model_named(&preset.id, None) else { return Vec::new() };
    let listed = tokio::time::timeout(PROBE_TIMEOUT, Endpoint::new(model, config.redactor()).chat_models()).await;
    let ids = match listed.ok().and_then(Result::ok).unwrap_or_default() {
        names if preset.model == "auto" && names.len() > 1 => {
            names.iter().take(MODELS_PER_SERVER).map(|name| format!("{}:{name}", preset.id)).collect()
        }
        names if names.is_empty() => Vec::new(),
        _ => vec![preset.id.clone()],
    };
    let state = format!("running at {}", preset.address());
    ids.into_iter()
        .map(|preset_id| Choice {
            preset_id,
            provider: preset.provider_name.clone(),
            state: state.clone(),
            is_ready: true,
        })
        .collect()
}

/// Returns the variable's name and the key, if the user gave a new key.
fn ask_for_key(preset: &Preset, config: &Config) -> anyhow::Result<Option<(String, String)>> {
    let current = preset.key(&config.env).map(|(name, _)| name);
    let Some(name) = current.or(preset.missing_key(&config.env)) else { return Ok(None) };
    let prompt = format!(
        "Paste {name} (it will not show){}: ",
        if current.is_some() { ", or press Enter to keep it" } else { "" }
    );
    Ok(read_secret(&prompt)?.map(|key| (name.to_owned(), key)))
}

fn save_key(name: &str, key: &str, config: &Config) -> anyhow::Result<()> {
    store_key(&config.env.file, name, key)?;
    console::line(&format!("Stored the key in {}.", config.home.show(&config.env.file)))?;
    if std::env::var(name).is_ok_and(|exported| !exported.trim().is_empty() && exported.trim() != key) {
        console::warn(&format!("{name} is also set in your environment, which wins. Unset it to use the stored key"));
    }
    Ok(())
}
