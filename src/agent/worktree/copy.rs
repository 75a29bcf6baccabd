//! Copies a workspace's files, with its uncommitted changes and the ignored files that its tests may need.

use std::fs::{File, Metadata};
use std::io;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, ensure};
use tokio_util::sync::CancellationToken;

use super::dependencies::{PackageCopy, copy_file, is_dependency_folder};
use crate::agent::checkpoints::IgnoreRules;
use crate::kernel::SecretFilter;
use crate::system::platform;

const MAX_FILES: u64 = 200_000;
const MAX_TOTAL_MIB: u64 = 4096;
/// Ignored files are copied up to this total. The rest are linked, since they are mostly data that is only read.
const MAX_IGNORED_MIB: u64 = 256;

/// Ignored folders that a build makes again. Many hold the workspace's own path, so a copy would run the wrong code.
const BUILD_FOLDERS: [&str; 12] = [
    "target",
    "build",
    "coverage",
    ".cache",
    ".gradle",
    ".mypy_cache",
    ".next",
    ".nuxt",
    ".pytest_cache",
    ".ruff_cache",
    ".tox",
    ".turbo",
];

/// Whether an ignored folder holds only what can be installed or built again.
pub fn is_replaceable(folder: &Path) -> bool {
    folder.ends_with("__pycache__")
        || BUILD_FOLDERS.iter().any(|name| folder.ends_with(name))
        || folder.join("CACHEDIR.TAG").exists()
        || is_dependency_folder(folder)
}

pub struct TreeCopy<'a> {
    pub from: &'a Path,
    pub to: &'a Path,
    /// Kongming's home, which may lie in the workspace.
    pub home: &'a Path,
    /// A secret file is linked and not copied, so that the sandbox hides it as it hides the original.
    pub secret_filter: &'a SecretFilter,
    /// No agent works in a scratch copy, so it may share more with the workspace than a worktree may.
    pub is_scratch: bool,
    pub cancel: &'a CancellationToken,
}

#[derive(Default)]
struct Totals {
    files: u64,
    bytes: u64,
    ignored_bytes: u64,
}

impl TreeCopy<'_> {
    /// Returns the relative paths that are not exact copies: secret files, virtual environments, and absolute links.
    pub fn run(&self) -> anyhow::Result<Vec<PathBuf>> {
        let mut altered = Vec::new();
        let mut packages = PackageCopy {
            from: self.from,
            to: self.to,
            may_hard_link: self.is_scratch,
            cancel: self.cancel,
            copied_bytes: 0,
        };
        let mut rules = IgnoreRules::default();
        let mut totals = Totals::default();
        let mut folders = vec![self.from.to_owned()];
        while let Some(folder) = folders.pop() {
            std::fs::create_dir_all(self.counterpart(&folder))?;
            for entry in folder.read_dir().into_iter().flatten().flatten() {
                ensure!(!self.cancel.is_cancelled(), "it was interrupted");
                let path = entry.path();
                let Ok(metadata) = entry.metadata() else { continue };
                if path.ends_with(".git") || path.ends_with("__pycache__") || path == self.home || path == self.to {
                    continue;
                }

                let is_ignored = rules.ignores(self.from, &path, metadata.is_dir());
                let relative = path.strip_prefix(self.from)?.to_owned();
                let copied = if !metadata.is_dir() {
                    let copied = self.copy_entry(&path, &metadata, is_ignored, &mut totals);
                    let is_changed_link = || self.counterpart(&path).read_link().ok() != path.read_link().ok();
                    if (self.secret_filter)(&path) || (metadata.is_symlink() && is_changed_link()) {
                        altered.push(relative);
                    }
                    copied
                } else if is_dependency_folder(&path) {
                    if !path.ends_with("node_modules") {
                        altered.push(relative);
                    }
                    packages.run(&path)
                } else {
                    if !(is_ignored && is_replaceable(&path)) {
                        folders.push(path.clone());
                    }
                    Ok(())
                };
                copied.with_context(|| format!("cannot copy {}", path.display()))?;
                ensure!(
                    totals.files <= MAX_FILES && totals.bytes <= MAX_TOTAL_MIB << 20,
                    "the workspace has over {MAX_FILES} files or {MAX_TOTAL_MIB} MiB, too much to copy. Work in a smaller folder"
                );
            }
        }
        Ok(altered)
    }

    /// Copies a file that [`Self::run`] may have left out, such as one that git tracks in an ignored folder.
    pub fn add_if_missing(&self, relative: &Path) -> io::Result<()> {
        let path = self.from.join(relative);
        let copy = self.to.join(relative);
        let Ok(metadata) = path.symlink_metadata() else { return Ok(()) };
        if copy.symlink_metadata().is_ok() || crate::system::fs::is_behind_a_link(&copy) {
            return Ok(());
        }
        std::fs::create_dir_all(copy.parent().unwrap_or(self.to))?;
        self.copy_entry(&path, &metadata, false, &mut Totals::default())
    }

    fn counterpart(&self, path: &Path) -> PathBuf {
        self.to.join(path.strip_prefix(self.from).unwrap_or("".as_ref()))
    }

    fn copy_entry(&self, path: &Path, metadata: &Metadata, is_ignored: bool, totals: &mut Totals) -> io::Result<()> {
        let copy = self.counterpart(path);
        totals.files += 1;
        if metadata.is_symlink() {
            return platform::symlink(self.link_target(path)?, copy);
        }
        if !metadata.is_file() {
            return Ok(());
        }

        let is_over_budget = is_ignored && totals.ignored_bytes + metadata.len() > MAX_IGNORED_MIB << 20;
        if is_over_budget || (self.secret_filter)(path) {
            // Windows lets few users link to a file, and the copy then does without it.
            return platform::symlink(path, copy)
                .or_else(|error| if platform::IS_WINDOWS { Ok(()) } else { Err(error) });
        }
        totals.bytes += metadata.len();
        if is_ignored {
            totals.ignored_bytes += metadata.len();
        }
        // The user cannot read such a file either, or it has just been deleted.
        if File::open(path).is_err() {
            return Ok(());
        }
        copy_file(path, &copy)
    }

    /// A link within the workspace leads to the same place in the copy, and any other leads where it did.
    fn link_target(&self, link: &Path) -> io::Result<PathBuf> {
        let target = link.read_link()?;
        if target.starts_with(self.from) {
            return Ok(self.counterpart(&target));
        }
        let depth = link.components().count() - self.from.components().count() - 1;
        let steps_up = target.components().take_while(|part| *part == Component::ParentDir).count();
        // A worktree keeps the link as it is, because git may track it.
        Ok(if steps_up > depth && self.is_scratch { link.to_owned() } else { target })
    }
}
