//! Set-up for the user's own OpenAI-compatible server.

use std::path::PathBuf;

use anyhow::Context;
use serde_json::json;

use super::input::{read_line, read_secret};
use crate::config::{Catalog, Config, ConfigError};
use crate::system::console;

pub const PRESET: &str = "own";
const KEY_VARIABLE: &str = "OWN_API_KEY";
const CATALOG_VARIABLE: &str = "KONGMING_MODEL_PROVIDER_CATALOG";

pub struct OwnServer {
    file: PathBuf,
    catalog: String,
    /// The variable's name, and the key.
    pub key: Option<(String, String)>,
}

pub fn is_address(text: &str) -> bool {
    text.starts_with("http://") || text.starts_with("https://")
}

impl OwnServer {
    pub fn ask(address: &str, config: &Config) -> anyhow::Result<Self> {
        let named = config.env.get(CATALOG_VARIABLE).map(|path| config.home.expand(path.as_ref()));
        let file = named.unwrap_or_else(|| config.home.root.join("model-providers.yaml"));
        let provider = |model: &str, has_key: bool| {
            let mut provider = json!({"provider_id": PRESET, "protocol": "openai", "default_base_url": address});
            if has_key {
                provider["default_api_key_env"] = KEY_VARIABLE.into();
            }
            provider["models"] = json!([{"preset_id": PRESET, "model": model}]);
            provider
        };
        // An existing catalog is not rewritten, because that would lose the user's comments and layout.
        if file.exists() {
            let file = config.home.show(&file);
            let entry = serde_yaml::to_string(&[provider("THE-MODEL", true)])?;
            let advice = config.words().fill("init.own_catalog", &[&file]);
            anyhow::bail!(ConfigError(format!("{advice}\n{}", entry.trim_end())));
        }
        console::write(config.words().get("init.own_model"))?;
        let model = read_line()?.filter(|name| !name.is_empty()).unwrap_or_else(|| "auto".to_owned());
        let key = read_secret(config.words().get("init.own_key"))?;
        let catalog = serde_yaml::to_string(&json!({"version": 2, "providers": [provider(&model, key.is_some())]}))?;
        Ok(Self { file, catalog, key: key.map(|key| (KEY_VARIABLE.to_owned(), key)) })
    }

    /// Makes the preset known to these settings only, so that it is tried before it is stored.
    pub fn apply_to(&self, config: &mut Config) -> anyhow::Result<()> {
        let draft = tempfile::NamedTempFile::new()?;
        let mut env = config.env.clone();
        std::fs::write(draft.path(), &self.catalog)?;
        env.set_override(CATALOG_VARIABLE, &draft.path().to_string_lossy());
        config.catalog = Catalog::load(&config.home, &env, &mut Vec::new())?;
        Ok(())
    }

    pub fn save(&self, config: &Config) -> anyhow::Result<()> {
        let shown = config.home.show(&self.file);
        crate::system::fs::replace_private(&self.file, self.catalog.as_bytes())
            .with_context(|| format!("cannot write {shown}"))?;
        Ok(console::line(&config.words().fill("init.own_stored", &[&shown]))?)
    }
}
