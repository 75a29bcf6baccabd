//! Settles the model just before it is asked: which one `auto` means, and a local one's real window.

use std::collections::HashMap;

use super::Agent;
use crate::agent::providers::Endpoint;
use crate::agent::sessions::Ledger;
use crate::config::{AUTO, AutoPolicy, Config, ConfigError, Preset};
use crate::kernel::{Message, Origin, Part};

const LATENCY_DAYS: u32 = 30;
/// For the prompt, the tools and an answer.
const ROOM_TOKENS: u64 = 4000;

impl Agent {
    pub(super) async fn settle_model(&mut self, message: &[Part]) {
        if self.config().settings.guest.name.is_some() {
            return;
        }
        let chosen = match self.config().settings.model.preset_id.eq_ignore_ascii_case(AUTO) {
            true => self.choose_model(message),
            false => Ok(()),
        };
        if let Err(error) = chosen.and(self.measure_window().await) {
            self.warn(error.0);
        }
    }

    /// A session stays with the model that has answered in it.
    fn choose_model(&mut self, message: &[Part]) -> Result<(), ConfigError> {
        let keyed = self.config().keyed_presets();
        let earlier = self.history().first_preset().and_then(|id| keyed.iter().find(|preset| preset.id == id));
        let (id, is_news) = match earlier {
            Some(preset) => (preset.id.clone(), false),
            None => (self.best_for(message, keyed)?, true),
        };
        if is_news {
            self.warn(format!("auto chose {id}, for the lowest {}", self.config().settings.model.auto_policy));
        }
        if self.config().auto_choice.as_ref() == Some(&id) {
            return Ok(());
        }
        self.reconfigure(Config { auto_choice: Some(id), ..self.config().clone() })
    }

    fn best_for(&self, message: &[Part], mut presets: Vec<&Preset>) -> Result<String, ConfigError> {
        let has_image = message.iter().any(|part| matches!(part, Part::Image { .. }));
        let message = Message::User { origin: Origin::Person, parts: message.to_vec() };
        let tokens = self.history().tokens() + message.tokens() + ROOM_TOKENS;
        presets.retain(|preset| preset.window() >= tokens && (preset.quirks.images || !has_image));
        if self.config().settings.model.auto_policy == AutoPolicy::Latency {
            let mut times: HashMap<String, Vec<u64>> = HashMap::new();
            let read = Ledger::new(&self.config().home.root).read(Some(LATENCY_DAYS), |_, line| {
                times.entry(line.spend.preset_id).or_default().extend(line.spend.latency_ms)
            });
            read.map_err(|error| ConfigError(error.to_string()))?;
            times.values_mut().for_each(|times| times.sort_unstable());
            presets.sort_by_key(|preset| {
                times.get(&preset.id).and_then(|times| times.get(times.len() / 2)).unwrap_or(&u64::MAX)
            });
        }
        presets.first().map(|preset| preset.id.clone()).ok_or_else(|| {
            let sight = if has_image { " and see images" } else { "" };
            ConfigError(format!("no preset with a key can hold {tokens} tokens{sight}, so auto takes the cheapest"))
        })
    }

    async fn measure_window(&mut self) -> Result<(), ConfigError> {
        let preset = &self.model.preset;
        if preset.declared_window.is_some() || !preset.is_on_local_network() {
            return Ok(());
        }
        let Some(window) = Endpoint::new(self.model.clone(), self.config().redactor()).window().await else {
            return Ok(());
        };
        let mut config = self.config().clone();
        config.catalog.windows.insert(preset.id.clone(), window);
        self.reconfigure(config)
    }
}
