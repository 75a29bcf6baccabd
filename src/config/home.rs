//! Where kongming keeps its own files. Locating the home does not create it.

use std::path::{Path, PathBuf};

use super::ConfigError;

#[derive(Clone, Debug)]
pub struct Home {
    /// `$KONGMING_HOME`, else `~/.kongming`.
    pub root: PathBuf,
    /// The person's own home folder.
    pub user: PathBuf,
}

impl Home {
    pub fn locate() -> Result<Self, ConfigError> {
        Self::at(std::env::var_os("KONGMING_HOME").filter(|path| !path.is_empty()).map(PathBuf::from))
    }

    pub(super) fn at(chosen: Option<PathBuf>) -> Result<Self, ConfigError> {
        let user = std::env::home_dir().filter(|folder| !folder.as_os_str().is_empty());
        let Some(root) = chosen.or_else(|| user.as_ref().map(|user| user.join(".kongming"))) else {
            return Err(ConfigError(
                "you have no home folder. Set KONGMING_HOME to a folder for kongming's files.".to_owned(),
            ));
        };
        let mut home = Self { user: user.unwrap_or_else(|| root.clone()), root };
        home.root = home.expand(&home.root);
        Ok(home)
    }

    pub fn settings_file(&self) -> PathBuf {
        self.root.join("setting.yaml")
    }

    /// The folder of the tokens that MCP servers have given us.
    pub fn logins(&self) -> PathBuf {
        self.root.join("mcp-logins")
    }

    /// A path that a person gave, made absolute, with `~` expanded.
    pub fn expand(&self, path: &Path) -> PathBuf {
        match path.strip_prefix("~") {
            Ok(rest) => self.user.join(rest),
            Err(_) => std::path::absolute(path).unwrap_or_else(|_| path.to_owned()),
        }
    }

    /// A path from the settings. The Python kongming-agent writes the home as `.kongming/`.
    pub(super) fn anchor(&self, path: &Path) -> PathBuf {
        if path.starts_with("~") {
            self.expand(path)
        } else {
            self.root.join(path.strip_prefix(".kongming").unwrap_or(path))
        }
    }

    pub fn show(&self, path: &Path) -> String {
        crate::system::fs::abbreviate(path, &self.user)
    }
}
