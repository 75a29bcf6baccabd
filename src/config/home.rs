//! Where kongming keeps its own files. Locating the home does not create it.

use std::path::{Path, PathBuf};

use super::ConfigError;

#[derive(Clone, Debug)]
pub struct Home {
    /// `$KONGMING_HOME`, else `~/.kongming`.
    pub root: PathBuf,
    /// The user's own home folder.
    pub user: PathBuf,
    /// For large files that can be made again: our folder in the system's cache. With `$KONGMING_HOME` it is `root`,
    /// so that such a home shares nothing with another.
    pub cache: PathBuf,
}

impl Home {
    pub fn locate() -> Result<Self, ConfigError> {
        Self::at(std::env::var_os("KONGMING_HOME").filter(|path| !path.is_empty()).map(PathBuf::from))
    }

    pub(super) fn at(chosen: Option<PathBuf>) -> Result<Self, ConfigError> {
        let Some(system) = directories::BaseDirs::new() else {
            let Some(root) = chosen else {
                return Err(ConfigError(
                    "you have no home folder. Set KONGMING_HOME to a folder for kongming's files.".to_owned(),
                ));
            };
            return Ok(Self::self_contained(&std::path::absolute(&root).unwrap_or(root)));
        };

        let user = system.home_dir().to_owned();
        let usual = Self { root: user.join(".kongming"), cache: system.cache_dir().join("kongming"), user };
        Ok(match chosen.map(|root| usual.expand(&root)) {
            Some(root) => Self { cache: root.clone(), root, ..usual },
            None => usual,
        })
    }

    /// A home that refers to nothing outside this folder.
    pub(super) fn self_contained(folder: &Path) -> Self {
        Self { root: folder.to_owned(), user: folder.to_owned(), cache: folder.to_owned() }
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

    /// Resolves a path from the settings against the home. The Python kongming-agent writes the home as `.kongming/`.
    pub(super) fn resolve(&self, path: &Path) -> PathBuf {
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
