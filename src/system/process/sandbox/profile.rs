//! The rules for one command, in the form that each platform's sandbox takes them.

use std::path::{Path, PathBuf};

use super::protected::Protected;

#[derive(Default)]
pub struct Profile {
    pub writable: Vec<PathBuf>,
    pub hidden: Vec<PathBuf>,
    pub protected: Protected,
    /// The protected paths that the system keeps from changing: those that exist, or all for a background command.
    pub closed: Vec<PathBuf>,
    pub is_in_background: bool,
    /// `None` means no network. Otherwise the command can reach this machine's loopback, except for these ports.
    pub closed_ports: Option<Vec<u16>>,
}

impl Profile {
    #[cfg(target_os = "linux")]
    pub fn may_change(&self, path: &Path) -> bool {
        self.is_writable(path) && !self.hidden.iter().chain(&self.closed).any(|closed| path.starts_with(closed))
    }

    pub fn is_writable(&self, path: &Path) -> bool {
        self.writable.iter().any(|root| path.starts_with(root))
    }
}
