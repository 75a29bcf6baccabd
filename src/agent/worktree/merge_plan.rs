//! Works out what merging a worktree does to each of the workspace's files, before any of them is changed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Context;
use tempfile::TempDir;

use super::Worktree;
use super::manifest::{Content, Manifest};
use crate::agent::checkpoints::AnyPath;
use crate::system::fs::private_temp_dir;
use crate::system::platform;
use crate::system::process::Git;
use crate::system::text::headline;

/// What is to be at a path.
pub enum Replacement {
    /// A copy of `source`.
    File {
        source: PathBuf,
        mode: u32,
    },
    Link(PathBuf),
    Nothing,
}

pub struct MergePlan {
    /// The keys are relative paths.
    pub replacements: BTreeMap<AnyPath, Replacement>,
    /// Ignored or secret files that stay in the worktree, because they would overwrite something of the user's.
    pub left: BTreeSet<AnyPath>,
    /// Holds the files that were merged line by line.
    folder: TempDir,
}

enum Outcome {
    Unchanged,
    Replace(Replacement),
    Conflict,
}

pub fn conflict(paths: &[String]) -> anyhow::Error {
    anyhow::anyhow!(
        "the workspace and the worktree have changed the same lines of {}. Commit in both places, and merge the workspace's branch into the worktree",
        headline(&paths.join(", "), 300)
    )
}

impl MergePlan {
    /// `now` lists the worktree's files. At the paths in `resolved`, they already include the workspace's changes.
    pub fn new(tree: &Worktree, now: &Manifest, resolved: &BTreeSet<AnyPath>) -> anyhow::Result<Self> {
        let mut plan = Self { replacements: BTreeMap::new(), left: BTreeSet::new(), folder: private_temp_dir()? };
        let mut conflicts = Vec::new();
        let is_placeholder = |path: &AnyPath| tree.files.is_placeholder(path, &tree.workspace);
        let mut paths = tree.files.changed_in(now, &tree.workspace);
        paths.extend(resolved.iter().filter(|path| !is_placeholder(path)).cloned());
        for path in paths {
            let outcome = if is_placeholder(&path) {
                Outcome::Conflict
            } else {
                plan.outcome(tree, &path, now.content(&path), resolved.contains(&path))?
            };
            match outcome {
                Outcome::Unchanged => {}
                Outcome::Replace(replacement) => drop(plan.replacements.insert(path, replacement)),
                Outcome::Conflict => conflicts.push(path),
            }
        }

        let blocked: Vec<AnyPath> =
            plan.replacements.keys().filter(|path| plan.is_blocked(&tree.workspace, path)).cloned().collect();
        plan.replacements.retain(|path, _| blocked.binary_search(path).is_err());
        let can_stay = |path: &AnyPath| is_placeholder(path) || now.0.get(path).is_some_and(|entry| entry.is_ignored);
        let (left, conflicts): (BTreeSet<_>, BTreeSet<_>) = conflicts.into_iter().chain(blocked).partition(can_stay);
        if !conflicts.is_empty() {
            return Err(conflict(&conflicts.iter().map(|path| path.display().to_string()).collect::<Vec<_>>()));
        }

        for path in plan.replacements.keys().map(|path| tree.workspace.join(&path.0)) {
            let folder = path.ancestors().skip(1).find(|folder| folder.is_dir()).unwrap_or(&tree.workspace);
            platform::check_access(folder, platform::FileAccess::Write)
                .with_context(|| format!("cannot write to the folder {}", folder.display()))?;
        }
        Ok(Self { left, ..plan })
    }

    fn outcome(
        &self,
        tree: &Worktree,
        path: &AnyPath,
        theirs: Option<&Content>,
        is_resolved: bool,
    ) -> anyhow::Result<Outcome> {
        let target = tree.workspace.join(&path.0);
        let source = tree.root.join(&path.0);
        // After a rename that changed only the letter case, the new name may open the old file, which is to be removed.
        let was_renamed = || {
            let old = crate::system::fs::other_spelling(&target)?;
            tree.files.content(&AnyPath(old.strip_prefix(&tree.workspace).ok()?.into()))
        };
        let is_gone = tree.files.content(path).is_none() && was_renamed().is_some();
        let ours = match is_gone || crate::system::fs::is_behind_a_link(&target) {
            true => None,
            false => Content::at(&target).with_context(|| format!("cannot read {}", target.display()))?,
        };
        let base = if is_resolved { ours.as_ref() } else { tree.files.content(path) };
        if ours.as_ref() == theirs {
            return Ok(Outcome::Unchanged);
        }
        if ours.as_ref() == base {
            return Ok(Outcome::Replace(match theirs {
                Some(Content::File { mode, .. }) => Replacement::File { source, mode: *mode },
                Some(Content::Link(link)) => Replacement::Link(link.0.clone()),
                None => Replacement::Nothing,
            }));
        }

        let (
            Some(Content::File { digest: base, mode: base_mode }),
            Some(Content::File { digest: ours, mode: our_mode }),
            Some(Content::File { digest: theirs, mode: their_mode }),
        ) = (base, &ours, theirs)
        else {
            return Ok(Outcome::Conflict);
        };
        let mode = if their_mode == base_mode { *our_mode } else { *their_mode };
        if ours == base || ours == theirs {
            return Ok(Outcome::Replace(Replacement::File { source, mode }));
        }
        if theirs == base {
            return Ok(Outcome::Replace(Replacement::File { source: target, mode }));
        }

        let merged = self.folder.path().join(self.replacements.len().to_string());
        std::io::copy(&mut std::fs::File::open(&target)?, &mut std::fs::File::create(&merged)?)?;
        let arguments = ["merge-file".as_ref(), "--quiet".as_ref(), &*merged, &tree.base_copy(base), &source];
        Ok(match Git::new(self.folder.path()).run::<&Path>(arguments) {
            Ok(_) => Outcome::Replace(Replacement::File { source: merged, mode }),
            Err(_) => Outcome::Conflict,
        })
    }

    /// Whether the workspace has a file where the path needs a folder, or a folder where it needs a file, which the merge
    /// does not delete.
    fn is_blocked(&self, workspace: &Path, path: &AnyPath) -> bool {
        let stays = |relative: &Path| {
            let is_file = workspace.join(relative).symlink_metadata().is_ok_and(|metadata| !metadata.is_dir());
            is_file && !matches!(self.replacements.get(&AnyPath(relative.to_owned())), Some(Replacement::Nothing))
        };
        let target = workspace.join(&path.0);
        let is_folder = target.symlink_metadata().is_ok_and(|metadata| metadata.is_dir());
        let has_contents = || {
            let mut inside = ignore::WalkBuilder::new(&target).standard_filters(false).build().flatten();
            inside.any(|entry| entry.path().strip_prefix(workspace).is_ok_and(stays))
        };
        path.ancestors().skip(1).any(stays) || (is_folder && has_contents())
    }
}
