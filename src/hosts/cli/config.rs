//! `kongming config`: read and change settings.

use clap::{Args, Subcommand};
use serde_json::{Value, json};

use crate::config::flags::LocationFlags;
use crate::config::{Config, Home, Source, check_name, store_setting};
use crate::system::console;
use crate::system::text::table;

#[derive(Args)]
pub struct Settings {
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
    /// Every setting, its value and where that came from
    Show,
    /// One setting's value
    Get {
        /// A dotted key, such as model.preset_id
        key: String,
    },
    /// Change a setting in the home's file, or in the one that --config names; "" resets it
    Set {
        /// A dotted key, such as model.preset_id
        key: String,
        /// Its new value
        #[arg(allow_negative_numbers = true)]
        value: String,
    },
    /// Where the settings file is
    Path,
}

impl Settings {
    pub async fn execute(self) -> anyhow::Result<u8> {
        // `set` and `path` load no settings: they are how a broken file gets fixed.
        let home = Home::locate()?;
        let file = self.place.config.as_ref().map_or_else(|| home.settings_file(), |file| home.expand(file));
        match self.action.as_ref().unwrap_or(&Action::Show) {
            Action::Path if self.json => {
                console::json(&json!({"path": file.to_string_lossy(), "home": home.root.to_string_lossy()}))?
            }
            Action::Path => console::line(&file.to_string_lossy())?,
            Action::Show if self.json => console::json(&load_masked(&self.place)?.layers.tree())?,
            Action::Show => console::line(&overview(&load_masked(&self.place)?))?,
            Action::Get { key } if self.json => {
                console::json(&json!({"key": key, "value": load_masked(&self.place)?.layers.get(key)?}))?
            }
            Action::Get { key } => console::line(&unquoted(&load_masked(&self.place)?.layers.get(key)?))?,
            Action::Set { key, value } => {
                let key = key.to_lowercase();
                check_name(&home, &key, value)?;
                store_setting(&file, &key, value)?;
                warn_if_overridden(&self.place, &key, &file);
                if self.json {
                    console::json(&json!({"key": key, "value": value, "path": file.to_string_lossy()}))?;
                }
            }
        }
        Ok(0)
    }
}

pub(super) fn warn_if_overridden(place: &LocationFlags, key: &str, file: &std::path::Path) {
    match Config::load(&place.overrides()).as_ref().map(|config| config.layers.source(key)) {
        Ok(Source::BuiltIn) => {}
        Ok(Source::File(winner)) if winner == file => {}
        Ok(winner) => console::warn(&format!("{key} is saved, but {} overrides it", winner.describe(key))),
        Err(error) => console::warn(&error.to_string()),
    }
}

fn overview(config: &Config) -> String {
    let row = |(key, value, source): (&str, &Value, &Source)| {
        let origin = if *source == Source::BuiltIn { String::new() } else { format!("  # {}", source.describe(key)) };
        vec![key.to_owned(), format!("{}{origin}", unquoted(value))]
    };
    table(&config.layers.active().map(row).collect::<Vec<_>>())
}

fn unquoted(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// Loads the settings, and masks the NATS server's password.
fn load_masked(place: &LocationFlags) -> anyhow::Result<Config> {
    const KEY: &str = "cluster.nats_url";
    let mut config = place.load()?;
    if let Some(address) = config.settings.session.nats.as_ref().filter(|address| address.secret().is_some()) {
        let source = config.layers.source(KEY).clone();
        config.layers.set(KEY, address.place().replace("//", "//***@").into(), source);
    }
    Ok(config)
}
