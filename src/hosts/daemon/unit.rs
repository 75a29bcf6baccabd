//! The systemd or launchd unit that keeps a daemon running.

use std::path::PathBuf;

use crate::config::{Config, ConfigError};
use crate::system::text::expand;

const SYSTEMD: &str = include_str!("../../../config/units/kongming.service");
const LAUNCHD: &str = include_str!("../../../config/units/kongming.plist");

fn escape_for_systemd(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('%', "%%")
}

fn escape_for_launchd(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// Writes the unit, and returns its path and the command that enables it.
pub fn install(config: &Config) -> Result<(PathBuf, &'static str), ConfigError> {
    let program =
        std::env::current_exe().map_err(|error| ConfigError(format!("cannot find this program: {error}.")))?;
    let settings = config.overrides.file.clone().or_else(|| config.env.get("KONGMING_CONFIG").map(PathBuf::from));
    let values = [
        ("PROGRAM", program),
        ("ROOT", config.home.root.clone()),
        ("SETTINGS", settings.map(|file| config.home.expand(&file)).unwrap_or_default()),
        ("SEARCH", config.env.get("PATH").unwrap_or("/usr/bin:/bin").into()),
    ];
    if let Some((_, unprintable)) =
        values.iter().find(|(_, path)| path.to_str().is_none_or(|text| text.contains(char::is_control)))
    {
        return Err(ConfigError(format!(
            "a unit cannot hold the path {unprintable:?}. Use one of printable characters."
        )));
    }
    let (path, template, escape, enable): (_, _, fn(&str) -> String, _) = if cfg!(target_os = "macos") {
        let enable = "launchctl bootstrap gui/$(id -u) ~/Library/LaunchAgents/kongming.plist";
        (config.home.user.join("Library/LaunchAgents/kongming.plist"), LAUNCHD, escape_for_launchd, enable)
    } else {
        let folder = config.env.get("XDG_CONFIG_HOME").map_or_else(|| config.home.user.join(".config"), PathBuf::from);
        let enable = "systemctl --user daemon-reload && systemctl --user enable --now kongming";
        (folder.join("systemd/user/kongming.service"), SYSTEMD, escape_for_systemd, enable)
    };
    let value =
        |name: &str| values.iter().find(|(known, _)| *known == name).map(|(_, path)| escape(&path.to_string_lossy()));
    crate::system::fs::replace(&path, expand(template, value).as_bytes()).map_err(|error| {
        ConfigError(format!("cannot write {}: {error}. Check its permissions and the disk.", path.display()))
    })?;
    Ok((path, enable))
}
