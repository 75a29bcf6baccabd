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
        console::line(Config::load(&self.place.overrides())?.words().get("init.next"))?;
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

    let words = config.words();
    console::line(&words.fill("init.testing", &[&id]))?;
    let mut overrides = place.overrides();
    overrides.flags.push(("model.preset_id", id.as_str().into(), "init"));
    let mut test_config = Config { warnings: Vec::new(), ..Config::load(&overrides)? };
    if let Some((name, key)) = &new_key {
        test_config.env.set_override(name, key);
    }
    if let Some(own) = &own {
        own.apply_to(&mut test_config)?;
    }
    smoke::ask(test_config).await.context(words.get("init.failed"))?;
    if let Some((name, key)) = &new_key {
        save_key(name, key, &config)?;
    }
    if let Some(own) = &own {
        own.save(&config)?;
    }

    let file = config.home.settings_file();
    if default == DefaultModel::KeepIfSet && *config.layers.source("model.preset_id") != Source::BuiltIn {
        console::line(words.get("init.key_works"))?;
        return Ok(id);
    }
    store_setting(&file, "model.preset_id", &id)?;
    console::line(&words.fill("init.done", &[&id, &config.home.show(&file)]))?;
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
    let words = config.words();
    console::line(if default.is_some() { words.get("init.models") } else { words.get("init.none") })?;
    console::line(&format!("\n{}", table(&rows.collect::<Vec<_>>())))?;
    console::line(&format!("\n{}\n{}", words.get("init.local"), words.get("init.own")))?;
    loop {
        console::write(&words.fill("init.choose", &[&if default.is_some() { " [1]" } else { "" }]))?;
        let picked = match (read_line()?.as_deref(), default) {
            (None | Some(""), Some(default)) => default.preset_id.clone(),
            (None, None) => {
                return Err(ConfigError(words.get("init.unchosen").to_owned()).into());
            }
            (Some(""), None) => continue,
            (Some(typed), _) => {
                let numbered = typed.parse::<usize>().ok().and_then(|number| choices.get(number.checked_sub(1)?));
                numbered.map_or(typed, |choice| &choice.preset_id).to_owned()
            }
        };
        let checked = match picked.parse::<usize>() {
            Ok(_) => Err(ConfigError(words.fill("init.no_number", &[&picked, &choices.len()]))),
            Err(_) if is_address(&picked) => url::Url::parse(&picked)
                .map(String::from)
                .map_err(|why| ConfigError(words.fill("init.no_address", &[&why]))),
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
            (Some((name, _)), _) => (config.words().fill("init.key_set", &[&name]), true),
            (None, None) => (config.words().fill("init.at", &[&preset.address()]), true),
            (None, Some(name)) if preset.is_default => (config.words().fill("init.needs", &[&name]), false),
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
    let state = config.words().fill("init.running", &[&preset.address()]);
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
    let prompt = config.words().fill(if current.is_some() { "init.paste_or_keep" } else { "init.paste" }, &[&name]);
    Ok(read_secret(&prompt)?.map(|key| (name.to_owned(), key)))
}

fn save_key(name: &str, key: &str, config: &Config) -> anyhow::Result<()> {
    store_key(&config.env.file, name, key)?;
    console::line(&config.words().fill("init.stored", &[&config.home.show(&config.env.file)]))?;
    if std::env::var(name).is_ok_and(|exported| !exported.trim().is_empty() && exported.trim() != key) {
        console::warn(&config.words().fill("init.shadowed", &[&name]));
    }
    Ok(())
}
