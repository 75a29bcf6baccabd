//! `kongming models`: the catalog.

use clap::Args;
use serde_json::{Value, json};

use crate::config::flags::LocationFlags;
use crate::config::{Config, Preset};
use crate::system::console;
use crate::system::text::table;

#[derive(Args)]
pub struct Models {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    place: LocationFlags,
}

impl Models {
    pub async fn execute(self) -> anyhow::Result<u8> {
        let config = self.place.load()?;
        let selected = config.catalog.preset(&config.settings.model.preset_id).ok();
        let mut presets: Vec<&Preset> = config.catalog.presets().iter().collect();
        presets.extend(
            selected.iter().filter(|chosen| !config.catalog.presets().iter().any(|listed| listed.id == chosen.id)),
        );
        let is_selected = |preset: &Preset| selected.as_ref().is_some_and(|chosen| chosen.id == preset.id);
        if self.json {
            console::json(
                &presets.iter().map(|preset| record(preset, is_selected(preset), &config)).collect::<Vec<_>>(),
            )?;
            return Ok(0);
        }
        let mut rows = vec![["  PRESET", "MODEL", "WINDOW", "IN/OUT PER MTOK", "KEY"].map(str::to_owned).to_vec()];
        rows.extend(presets.iter().map(|preset| row(preset, is_selected(preset), &config)));
        console::line(&format!(
            "{}\n\n* in use   ~ assumed\nSwitch with: kongming config set model.preset_id PRESET",
            table(&rows)
        ))?;
        Ok(0)
    }
}

fn record(preset: &Preset, selected: bool, config: &Config) -> Value {
    json!({
        "preset_id": preset.id,
        "model": preset.model,
        "protocol": preset.protocol,
        "provider_id": preset.provider_id,
        "base_url": preset.address(),
        "context_window_tokens": preset.window(),
        "context_window_assumed": preset.declared_window.is_none(),
        "max_tokens": preset.max_tokens,
        "pricing": preset.pricing,
        "api_key_env": preset.key_variables.first(),
        "key_missing": preset.missing_key(&config.env).is_some(),
        "selected": selected,
    })
}

fn row(preset: &Preset, selected: bool, config: &Config) -> Vec<String> {
    let key = match (preset.key(&config.env), preset.missing_key(&config.env)) {
        (Some(_), _) => "set".to_owned(),
        (None, Some(name)) => format!("needs {name}"),
        (None, None) => "none needed".to_owned(),
    };
    vec![
        format!("{} {}", if selected { "*" } else { " " }, preset.id),
        preset.model.clone(),
        format!("{}{}K", if preset.declared_window.is_none() { "~" } else { "" }, preset.window() / 1000),
        preset
            .pricing
            .as_ref()
            .map(|price| format!("{}/{} {}", price.input_per_mtok, price.output_per_mtok, price.currency))
            .unwrap_or_default(),
        key,
    ]
}
