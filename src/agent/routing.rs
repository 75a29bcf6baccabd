//! Resolves the model just before a request: which preset `auto` means, and a local model's real context window.

use std::collections::HashMap;

use super::Agent;
use crate::agent::providers::Endpoint;
use crate::agent::sessions::Ledger;
use crate::config::{AUTO, AutoPolicy, Config, ConfigError, Preset};
use crate::kernel::{Message, Origin, Part};

const LATENCY_DAYS: u32 = 30;
/// Tokens to reserve for the system prompt, the tools and an answer.
const RESERVED_TOKENS: u64 = 4000;

impl Agent {
    pub(super) async fn resolve_model(&mut self, message: &[Part]) {
        if self.config().settings.guest.name.is_some() {
            return;
        }

        let is_auto = self.config().settings.model.preset_id.eq_ignore_ascii_case(AUTO);
        let chosen = if is_auto { self.choose_model(message) } else { Ok(()) };
        let measured = self.measure_window().await;
        if let Err(error) = chosen.and(measured) {
            self.warn(error.0);
        }
    }

    /// A session stays with the model that has answered in it.
    fn choose_model(&mut self, message: &[Part]) -> Result<(), ConfigError> {
        let keyed = self.config().keyed_presets();
        let earlier = self.history().first_preset().and_then(|id| keyed.iter().find(|preset| preset.id == id));
        let id = match earlier {
            Some(preset) => preset.id.clone(),
            None => {
                let id = self.best_for(message, keyed)?;
                self.warn(format!("auto chose {id}, for the lowest {}", self.config().settings.model.auto_policy));
                id
            }
        };

        if self.config().auto_choice.as_ref() == Some(&id) {
            return Ok(());
        }
        self.reconfigure(Config { auto_choice: Some(id), ..self.config().clone() })
    }

    fn best_for(&self, message: &[Part], mut presets: Vec<&Preset>) -> Result<String, ConfigError> {
        let has_image = message.iter().any(|part| matches!(part, Part::Image { .. }));
        let message = Message::User { origin: Origin::Person, parts: message.to_vec() };
        let tokens = self.history().tokens() + message.tokens() + RESERVED_TOKENS;
        presets.retain(|preset| preset.window() >= tokens && (preset.quirks.images || !has_image));
        if self.config().settings.model.auto_policy == AutoPolicy::Latency {
            self.sort_by_median_latency(&mut presets)?;
        }

        let Some(best) = presets.first() else {
            let images = if has_image { " and see images" } else { "" };
            return Err(ConfigError(format!(
                "no preset with a key can hold {tokens} tokens{images}, so auto takes the cheapest"
            )));
        };
        Ok(best.id.clone())
    }

    /// A preset with no recorded latency goes last.
    fn sort_by_median_latency(&self, presets: &mut [&Preset]) -> Result<(), ConfigError> {
        let mut latencies: HashMap<String, Vec<u64>> = HashMap::new();
        let read = Ledger::new(&self.config().home.root).read(Some(LATENCY_DAYS), |_, line| {
            latencies.entry(line.spend.preset_id).or_default().extend(line.spend.latency_ms)
        });
        read.map_err(|error| ConfigError(error.to_string()))?;

        for times in latencies.values_mut() {
            times.sort_unstable();
        }
        presets.sort_by_key(|preset| {
            let median = latencies.get(&preset.id).and_then(|times| times.get(times.len() / 2));
            median.copied().unwrap_or(u64::MAX)
        });
        Ok(())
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
