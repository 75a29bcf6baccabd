//! Checks that are made before any trial starts, so that a mistake costs no tokens.

use crate::config::{AUTO, Config, ConfigError};
use crate::features::evals::{Suite, Task};
use crate::system::console;

pub const MAX_REPEAT: u32 = 100;

/// Checks for mistakes in the choice of models that would fail every trial, and returns the model's name.
pub fn check_models(
    config: &Config,
    judge: Option<&str>,
    max_cost: Option<f64>,
    has_prices: bool,
) -> Result<String, ConfigError> {
    if config.settings.model.preset_id.eq_ignore_ascii_case(AUTO) {
        return Err(ConfigError("an eval is of one model. Name one from `kongming models` with -m.".to_owned()));
    }
    let preset = config.model()?.preset;
    if let Some(id) = judge {
        config.model_named(id, None)?;
    }
    match max_cost {
        Some(limit) if limit.is_nan() || limit <= 0.0 => Err(ConfigError("--max-cost takes more than 0.".to_owned())),
        Some(_) if !has_prices && preset.pricing.is_none() => {
            Err(ConfigError(format!("--max-cost cannot hold for {}, which has no prices.", preset.id)))
        }
        _ => Ok(format!("{} ({})", preset.id, preset.model)),
    }
}

/// Checks the tool names in the tasks, because a misspelt name would silently disable a check.
pub fn check_tool_names(suite: &Suite, config: &Config) -> Result<(), ConfigError> {
    let names: Vec<String> = suite.tasks.iter().flat_map(Task::tool_names).collect();
    let warnings = crate::agent::check_tool_names(config, &names)?;
    for warning in &warnings {
        console::warn(&format!("{}: {warning}", suite.name));
    }
    Ok(())
}
