//! Opens the models that are not for chat: those for embeddings and for images.

use std::sync::Arc;

use crate::agent::providers::HttpService;
use crate::agent::providers::ImageGenerator;
use crate::config::{Config, ConfigError};
use crate::kernel::Service;

pub fn embedder(config: &Config) -> Result<Option<Arc<dyn Service>>, ConfigError> {
    let Some(id) = &config.settings.documents.embedding_preset_id else { return Ok(None) };
    let service = HttpService::new(config, "documents.embedding_preset_id", id)?;
    Ok(Some(Arc::new(service)))
}

pub fn image_generator(config: &Config) -> Result<ImageGenerator, ConfigError> {
    let settings = &config.settings.image;
    let id = settings.preset_id.as_ref().ok_or_else(|| {
        let example = "kongming config set image.preset_id openai:gpt-image-2.6-flare";
        ConfigError(format!("no image model is set. Name one at an OpenAI-style endpoint: {example}"))
    })?;
    let is_on_local_network = config.catalog.preset(id).is_ok_and(|preset| preset.is_on_local_network());
    Ok(ImageGenerator {
        service: Arc::new(HttpService::new(config, "image.preset_id", id)?),
        size: settings.size.clone(),
        may_reach_private: is_on_local_network || config.settings.tool.web_fetch.allow_private,
    })
}
