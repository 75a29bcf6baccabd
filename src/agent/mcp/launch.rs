//! How to start or reach one server, and how long to wait for it.

use std::path::PathBuf;
use std::time::Duration;

use crate::config::{Config, McpServer};

/// Unless its entry has a timeout, a server has this long to start: `npx` and `uvx` may first download it.
const START_TIMEOUT: Duration = Duration::from_secs(300);
const WAIT_AT_START: Duration = Duration::from_secs(10);

/// Everything that is needed to reach a server. A running server is restarted when this changes.
#[derive(Clone, PartialEq)]
pub struct Launch {
    pub id: String,
    pub entry: Result<McpServer, String>,
    pub(super) cwd: PathBuf,
    /// The environment variables that the server does not inherit.
    pub(super) hidden_variables: HiddenVariables,
    pub(super) logins: PathBuf,
}

/// The names of the variables that hold API keys. Any two lists are equal, since a new key is no reason to restart a
/// server.
#[derive(Clone)]
pub(super) struct HiddenVariables(pub Vec<String>);

impl PartialEq for HiddenVariables {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Launch {
    pub fn new(entry: &McpServer, config: &Config) -> Self {
        Self {
            id: entry.server_id.clone(),
            entry: entry.resolved(&config.env).map(|entry| McpServer { source: String::new(), ..entry }),
            cwd: crate::system::fs::resolve(
                &entry.cwd.clone().unwrap_or_default(),
                &config.workspace,
                &config.home.user,
            ),
            hidden_variables: HiddenVariables(config.key_variables()),
            logins: config.home.logins(),
        }
    }

    fn configured_timeout(&self) -> Option<Duration> {
        self.entry.as_ref().ok()?.initialize_timeout_ms.map(|ms| Duration::from_millis(ms.into()))
    }

    /// How long the server may take to start, and again to list its tools.
    pub(super) fn start_timeout(&self) -> Duration {
        self.configured_timeout().unwrap_or(START_TIMEOUT)
    }

    /// How long a run waits for the server. One with its own timeout is waited for until it is ready or has failed.
    pub(super) fn wait_at_start(&self) -> Duration {
        self.configured_timeout().map_or(WAIT_AT_START, |timeout| timeout * 2 + WAIT_AT_START)
    }
}
