//! Locates the team's server that makes model requests on a member's behalf.

use std::path::PathBuf;

use super::Environment;

/// The folder that holds the sockets of the team's server, and the list of its models.
#[derive(Clone)]
pub struct Relay {
    pub folder: PathBuf,
}

impl Relay {
    pub const VARIABLE: &str = "KONGMING_RELAY";

    pub fn of(env: &Environment) -> Option<Self> {
        env.get(Self::VARIABLE).map(|folder| Self { folder: folder.into() })
    }

    pub fn socket(&self) -> PathBuf {
        self.folder.join("models.sock")
    }

    pub fn proxy_socket(&self) -> PathBuf {
        self.folder.join("proxy.sock")
    }

    pub fn presets_file(&self) -> PathBuf {
        self.folder.join("presets.json")
    }
}
