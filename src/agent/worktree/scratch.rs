//! A temporary copy of the workspace, whose files can be set back to what a checkpoint holds.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use super::copy::TreeCopy;
use super::repository::Repository;
use super::tree::root_in;
use crate::agent::checkpoints::{State, Store};
use crate::config::Config;
use crate::kernel::SecretFilter;
use crate::system::fs::{RealPath, is_behind_a_link, private_temp_dir};
use crate::system::platform;

/// It is deleted when it is dropped.
pub struct Scratch {
    pub root: PathBuf,
    workspace: PathBuf,
    /// Some tests ask git about the project, so the copy of a repository is a worktree.
    repository: Option<Repository>,
    _folder: TempDir,
}

impl Scratch {
    /// This call blocks.
    pub fn create(config: &Config, secret_filter: &SecretFilter, cancel: &CancellationToken) -> anyhow::Result<Self> {
        let workspace = &config.workspace;
        let user_home = config.home.user.real_path().unwrap_or_else(|_| config.home.user.clone());
        ensure!(!user_home.starts_with(workspace), "a home folder is too large to copy. Work in the project's folder");
        let folder = private_temp_dir()?;
        let scratch = Self {
            root: root_in(&folder.path().real_path()?, workspace),
            workspace: workspace.clone(),
            repository: Repository::open(workspace).ok(),
            _folder: folder,
        };

        let home = config.home.root.real_path().unwrap_or_else(|_| config.home.root.clone());
        let copy =
            TreeCopy { from: workspace, to: &scratch.root, home: &home, secret_filter, is_scratch: true, cancel };
        match &scratch.repository {
            Some(repository) => drop(repository.add_worktree(&copy, None)?),
            None => drop(copy.run()?),
        }
        Ok(scratch)
    }

    /// Takes over another copy's Cargo build, in which the dependencies need not be built again.
    pub fn take_build_of(&self, other: &Self) {
        if other.root.join("target/CACHEDIR.TAG").exists() {
            let _ = std::fs::rename(other.root.join("target"), self.root.join("target"));
        }
    }

    /// The path in the copy for a path in the workspace.
    pub fn counterpart(&self, path: &Path) -> Option<PathBuf> {
        Some(self.root.join(path.strip_prefix(&self.workspace).ok()?).components().collect())
    }

    /// Gives each of the workspace's paths this state in the copy.
    pub fn restore<'a>(
        &self,
        states: impl Iterator<Item = (&'a Path, &'a State)>,
        store: &Store,
    ) -> anyhow::Result<()> {
        for (path, state) in states {
            let restored = match state {
                State::File { digest, mode } => self.write(path, &store.content(digest)?, *mode),
                State::Link(target) => {
                    self.clear(path).and_then(|copy| copy.map_or(Ok(()), |copy| platform::symlink(&target.0, copy)))
                }
                State::Absent => self.clear(path).map(drop),
                State::Folder | State::Skipped(_) => Ok(()),
                State::Unsaved => bail!("no checkpoint holds {}, which is secret or too large", path.display()),
            };
            restored.with_context(|| format!("cannot restore {} in a copy", path.display()))?;
        }
        Ok(())
    }

    pub fn write(&self, path: &Path, content: &[u8], mode: u32) -> std::io::Result<()> {
        let Some(copy) = self.clear(path)? else { return Ok(()) };
        std::fs::create_dir_all(copy.parent().unwrap_or(&self.root))?;
        std::fs::write(&copy, content)?;
        platform::set_mode(&copy, mode)
    }

    /// Removes what the copy has at a path, and returns that place. `None` if it is not in the copy, as when a link
    /// leads from there to the user's own files.
    fn clear(&self, path: &Path) -> std::io::Result<Option<PathBuf>> {
        let Some(copy) = self.counterpart(path).filter(|copy| !is_behind_a_link(copy)) else { return Ok(None) };
        match copy.symlink_metadata() {
            Ok(metadata) if metadata.is_dir() => std::fs::remove_dir_all(&copy)?,
            Ok(_) => std::fs::remove_file(&copy)?,
            Err(_) => {}
        }
        Ok(Some(copy))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if let Some(repository) = &self.repository {
            let _ = std::fs::remove_dir_all(&self.root);
            repository.forget_worktree(&self.root);
        }
    }
}
