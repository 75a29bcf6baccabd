//! Opens the models that are not for chat: those for embeddings and for images.

use std::sync::Arc;

use crate::agent::providers::{HttpService, ImageGenerator, Meter};
use crate::agent::sessions::Ledger;
use crate::config::{Config, ConfigError};
use crate::kernel::{Purpose, Service, Spend};

/// Records the calls that are made outside any run. `kongming usage` lists them under this name in place of a session.
pub fn ledger_entry(config: &Config, name: &'static str) -> impl Fn(Spend) + Send + Sync + use<> {
    let home = config.home.root.clone();
    move |spend| Ledger::record(&home, name, &spend)
}

pub fn embedder(config: &Config) -> Result<Option<Arc<dyn Service>>, ConfigError> {
    let Some(id) = &config.settings.documents.embedding_preset_id else { return Ok(None) };
    let meter = Meter { purpose: Purpose::Embedding, record: Box::new(ledger_entry(config, "docs")) };
    let service = HttpService::new(config, "documents.embedding_preset_id", id, Some(meter))?;
    Ok(Some(Arc::new(service)))
}

pub fn image_generator(
    config: &Config,
    record: impl Fn(Spend) + Send + Sync + 'static,
) -> Result<ImageGenerator, ConfigError> {
    let settings = &config.settings.image;
    let id = settings.preset_id.as_ref().ok_or_else(|| {
        let example = "kongming config set image.preset_id openai:gpt-image-2.6-flare";
        ConfigError(format!("no image model is set. Name one at an OpenAI-style endpoint: {example}"))
    })?;
    let is_on_local_network = config.catalog.preset(id).is_ok_and(|preset| preset.is_on_local_network());
    let meter = Meter { purpose: Purpose::Image, record: Box::new(record) };
    Ok(ImageGenerator {
        service: Arc::new(HttpService::new(config, "image.preset_id", id, Some(meter))?),
        size: settings.size.clone(),
        may_reach_private: is_on_local_network || config.settings.tool.web_fetch.allow_private,
    })
}
