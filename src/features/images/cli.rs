//! `kongming image`.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::Args;
use serde_json::json;

use crate::agent::services;
use crate::config::ConfigError;
use crate::config::flags::LocationFlags;
use crate::system::console;

#[derive(Args)]
pub struct Image {
    /// What the picture shows
    #[arg(required = true)]
    prompt: Vec<String>,
    /// A .png or .jpg file; by default image.png, or the next name that is free
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The image model, in place of image.preset_id
    #[arg(short, long, visible_alias = "model", value_name = "ID")]
    model_preset: Option<String>,
    /// One that the model offers, such as 1024x1024
    #[arg(long)]
    size: Option<String>,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    place: LocationFlags,
}

impl Image {
    pub async fn execute(self) -> anyhow::Result<u8> {
        let mut config = self.place.load()?;
        let settings = &mut config.settings.image;
        settings.preset_id = self.model_preset.or(settings.preset_id.take());
        settings.size = self.size.or(settings.size.take());
        let image_generator = services::image_generator(&config, services::ledger_entry(&config, "image"))?;

        let free = || {
            crate::system::fs::numbered("image").map(|name| name + ".png").find(|name| !config.cwd.join(name).exists())
        };
        let name = self.output.or_else(|| free().map(PathBuf::from)).unwrap_or_default();
        let path = crate::system::fs::resolve(&name, &config.cwd, &config.home.user);
        let taken = || ConfigError(format!("{} exists. Name another file, or pass --force.", name.display()));
        ensure!(!path.exists() || (self.force && path.is_file()), taken());

        if std::io::IsTerminal::is_terminal(&std::io::stderr()) {
            console::note(&format!("Drawing with {}…", image_generator.service.model()));
        }
        let bytes = image_generator.draw(&self.prompt.join(" "), &path).await.map_err(anyhow::Error::msg)?;
        crate::system::fs::replace(&path, &bytes).with_context(|| format!("cannot write {}", name.display()))?;
        let record =
            json!({"path": path.to_string_lossy(), "model": image_generator.service.model(), "bytes": bytes.len()});
        if self.json {
            console::json(&record)?;
        } else {
            console::line(&name.to_string_lossy())?;
        }
        Ok(0)
    }
}
