//! Checks the settings that name something, before they are saved. Loading does not, so that the rest still works.

use super::{AUTO, Catalog, ConfigError, Environment, Home};

pub fn check_name(home: &Home, key: &str, name: &str) -> Result<(), ConfigError> {
    match key {
        _ if name.is_empty() => Ok(()),
        "model.preset_id" | "model.vision_preset_id" if !name.eq_ignore_ascii_case(AUTO) => {
            Catalog::load(home, &Environment::load(home, &mut Vec::new())?, &mut Vec::new())?.preset(name).map(drop)
        }
        "scheduler.default_timezone" => time_zone(name).map(drop),
        _ => Ok(()),
    }
}

pub fn time_zone(name: &str) -> Result<jiff::tz::TimeZone, ConfigError> {
    jiff::tz::TimeZone::get(name)
        .map_err(|_| ConfigError(format!("\"{name}\" is no time zone. Use a name such as Asia/Shanghai or UTC.")))
}
