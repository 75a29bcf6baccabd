//! The systemd unit, launchd agent or Windows task that keeps a daemon running.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::config::{Config, ConfigError};
use crate::system::text::expand;
use crate::system::{net, platform};

const SYSTEMD: &str = include_str!("../../../config/units/kongming.service");
const LAUNCHD: &str = include_str!("../../../config/units/kongming.plist");
/// `conhost --headless` gives the daemon a console without a window. The task's second trigger starts it again if it ends.
const TASK_SCHEDULER: &str = include_str!("../../../config/units/kongming.xml");
/// With the variables that name a proxy, these decide whether the daemon reaches its model.
const NETWORK_VARIABLES: [&str; 4] = ["no_proxy", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR"];

pub struct Installed {
    pub path: PathBuf,
    /// The command that starts it now and at each login.
    pub enable: String,
    /// The command that keeps it running after a logout, where there is one.
    pub linger: Option<&'static str>,
}

fn escape_for_systemd(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('%', "%%")
}

fn escape_for_xml(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn printable(name: &str, value: impl Into<OsString>) -> Result<String, ConfigError> {
    let text = value.into().into_string().ok().filter(|text| !text.contains(char::is_control));
    text.ok_or_else(|| ConfigError(format!("a unit cannot hold the value of {name}. Use one of printable characters.")))
}

/// The variables that the daemon needs, and that a service manager would not give it.
fn variables(config: &Config) -> Result<Vec<(&'static str, String)>, ConfigError> {
    let settings = config.overrides.file.clone().or_else(|| config.env.get("KONGMING_CONFIG").map(PathBuf::from));
    let paths = [("KONGMING_HOME", Some(config.home.root.clone())), ("KONGMING_CONFIG", settings)];
    let paths = paths.into_iter().filter_map(|(name, path)| Some((name, config.home.expand(&path?).into())));
    // A task has the user's own variables already.
    let inherited = ["PATH"].into_iter().chain(net::proxy::VARIABLES).chain(NETWORK_VARIABLES);
    let inherited =
        inherited.filter(|_| !platform::IS_WINDOWS).filter_map(|name| Some((name, std::env::var_os(name)?)));
    paths.chain(inherited).map(|(name, value)| Ok((name, printable(name, value)?))).collect()
}

/// Writes the unit. It is private, since a proxy's address may hold a password.
pub fn install(config: &Config) -> Result<Installed, ConfigError> {
    let unknown = |error: std::io::Error| ConfigError(format!("cannot find this program or its user: {error}."));
    let program = printable("this program's path", std::env::current_exe().map_err(unknown)?)?;
    let (user, variables) = (platform::user_id().map_err(unknown)?, variables(config)?);
    let fill = |template: &str, escape: fn(&str) -> String, entry: fn(&str, &str) -> String| {
        let entries: Vec<String> = variables.iter().map(|(name, value)| entry(name, &escape(value))).collect();
        expand(template, |name| match name {
            "PROGRAM" => Some(escape(&program)),
            "ROOT" => Some(escape(&config.home.root.to_string_lossy())),
            "USER" => Some(user.clone()),
            _ => Some(entries.join(if platform::IS_WINDOWS { " " } else { "\n" })),
        })
    };

    let (installed, bytes): (_, Vec<u8>) = if platform::IS_WINDOWS {
        let path = config.home.root.join("daemon-task.xml");
        let enable =
            format!("schtasks /Create /F /TN kongming /XML \"{}\"\n  schtasks /Run /TN kongming", path.display());
        // The final `.` keeps a backslash at the end of a path from escaping the quote.
        let flag = |name: &str, path: &str| match name {
            "KONGMING_HOME" => format!("--home \"{path}\\.\""),
            _ => format!("--config \"{path}\""),
        };
        let text = format!("\u{feff}{}", fill(TASK_SCHEDULER, escape_for_xml, flag));
        (Installed { path, enable, linger: None }, text.encode_utf16().flat_map(u16::to_le_bytes).collect())
    } else if platform::IS_MACOS {
        let path = config.home.user.join("Library/LaunchAgents/kongming.plist");
        let enable = "launchctl bootstrap gui/$(id -u) ~/Library/LaunchAgents/kongming.plist".to_owned();
        let text =
            fill(LAUNCHD, escape_for_xml, |name, value| format!("    <key>{name}</key><string>{value}</string>"));
        (Installed { path, enable, linger: None }, text.into())
    } else {
        let folder = config.env.get("XDG_CONFIG_HOME").map_or_else(|| config.home.user.join(".config"), PathBuf::from);
        let path = folder.join("systemd/user/kongming.service");
        let enable = "systemctl --user daemon-reload && systemctl --user enable --now kongming".to_owned();
        let text = fill(SYSTEMD, escape_for_systemd, |name, value| format!("Environment=\"{name}={value}\""));
        (Installed { path, enable, linger: Some("loginctl enable-linger") }, text.into())
    };
    // A unit that exists would keep its permissions, so it is made private first.
    let _ = platform::make_file_private(&installed.path);
    crate::system::fs::replace_private(&installed.path, &bytes).map_err(|error| {
        ConfigError(format!("cannot write {}: {error}. Check its permissions and the disk.", installed.path.display()))
    })?;
    Ok(installed)
}
