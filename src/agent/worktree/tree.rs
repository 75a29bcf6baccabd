//! A git worktree in kongming's home, which starts as a copy of the workspace. Its record is a stored format.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::copy::{TreeCopy, is_replaceable};
use super::repository::{Repository, split};
use crate::config::{Config, Home};
use crate::kernel::{SecretFilter, SessionId};
use crate::system::fs::{create_private_dir, read_file, replace_private};
use crate::system::process::now_ms;
use crate::system::text::versioned;

const FORMAT_VERSION: u32 = 1;
const RECORD_FILE: &str = "worktree.json";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Branch {
    /// The worktree has a branch named after its session.
    Own,
    Detached,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Worktree {
    version: u32,
    /// The session that works in it.
    pub session_id: SessionId,
    /// The workspace that it is a copy of.
    pub workspace: PathBuf,
    pub branch: Option<String>,
    /// The git tree of its files when it was created or last merged. Its work is whatever differs from that.
    pub(super) base: String,
    /// The commit that it had checked out at that time.
    pub(super) head: String,
    /// That time.
    pub(super) since_ms: u64,
    #[serde(skip)]
    pub root: PathBuf,
}

impl Worktree {
    /// Uncommitted changes are in it too, and are uncommitted there. This call blocks.
    pub fn create(
        config: &Config,
        session_id: &SessionId,
        branch: Branch,
        secret_filter: &SecretFilter,
        cancel: &CancellationToken,
    ) -> anyhow::Result<Self> {
        let workspace = &config.workspace;
        let repository = Repository::open(workspace)?;
        ensure!(
            branch == Branch::Detached || repository.head().is_some(),
            "a worktree's branch has to start at a commit, and this repository has none. Make a first commit"
        );
        let folder = folder_of(&config.home, session_id);
        ensure!(
            !folder.exists(),
            "{} is in the way of the worktree. Move it, or start another session",
            folder.display()
        );
        create_private_dir(&folder)?;

        let mut tree = Self {
            version: FORMAT_VERSION,
            session_id: session_id.clone(),
            workspace: workspace.clone(),
            branch: (branch == Branch::Own).then(|| free_branch(&repository, session_id)),
            base: String::new(),
            head: String::new(),
            since_ms: now_ms(),
            root: root_in(&folder.canonicalize()?, workspace),
        };
        let home = config.home.root.canonicalize()?;
        let root = tree.root.clone();
        let copy = TreeCopy { from: workspace, to: &root, home: &home, secret_filter, is_scratch: false, cancel };
        let filled = repository.add_worktree(&copy, tree.branch.as_deref()).and_then(|head| {
            tree.base = repository.snapshot(&root, &head)?;
            tree.head = head;
            tree.save(&repository)
        });
        match filled {
            Ok(()) => Ok(tree),
            Err(error) => {
                tree.remove();
                Err(error.context("cannot make a worktree"))
            }
        }
    }

    /// An `Err` says why this workspace cannot have worktrees.
    pub fn check_workspace(workspace: &Path) -> anyhow::Result<()> {
        Repository::open(workspace).map(drop)
    }

    /// `None` if the session has no worktree.
    pub fn of(home: &Home, session_id: &SessionId) -> anyhow::Result<Option<Self>> {
        let folder = folder_of(home, session_id);
        let file = folder.join(RECORD_FILE);
        if !file.exists() {
            return Ok(None);
        }
        let bytes = read_file(&file, 1).with_context(|| format!("cannot read {}", file.display()))?;
        let tree: Self = versioned(&bytes, "version", FORMAT_VERSION).map_err(|why| {
            anyhow::anyhow!("{} {why}. The worktree's files are in the folder beside it", file.display())
        })?;
        Ok(Some(Self {
            root: root_in(&folder.canonicalize()?, &tree.workspace),
            session_id: session_id.clone(),
            ..tree
        }))
    }

    /// The worktrees of this workspace whose records can be read, oldest first.
    pub fn all(home: &Home, workspace: &Path) -> Vec<Self> {
        let names = home.root.join("worktrees").read_dir().into_iter().flatten().flatten();
        let ids = names.filter_map(|entry| entry.file_name().to_str()?.parse::<SessionId>().ok());
        let mut trees: Vec<Self> = ids.filter_map(|id| Self::of(home, &id).ok()?).collect();
        trees.retain(|tree| tree.workspace == workspace);
        trees.sort_by_key(|tree| tree.since_ms);
        trees
    }

    pub(super) fn save(&self, repository: &Repository) -> anyhow::Result<()> {
        // Git would in time delete a tree that nothing refers to.
        repository.git().run(["update-ref", &self.base_ref(), &self.base])?;
        Ok(replace_private(&self.root.with_file_name(RECORD_FILE), &serde_json::to_vec_pretty(self)?)?)
    }

    fn base_ref(&self) -> String {
        format!("refs/kongming/{}", ref_name(&self.session_id))
    }

    /// The commit that is checked out in it now.
    pub(super) fn current_head(&self, repository: &Repository) -> anyhow::Result<String> {
        let head = crate::system::fs::head(&self.root).context("the worktree has no HEAD")?;
        Ok(repository.git().run(["rev-parse", "--verify", "--end-of-options", &format!("{head}^{{commit}}")])?)
    }

    /// Whether anything in it would be lost if it were removed.
    pub fn has_work(&self) -> anyhow::Result<bool> {
        if !self.root.exists() {
            return Ok(false);
        }
        let repository = Repository::open(&self.workspace)?;
        Ok(self.current_head(&repository)? != self.head
            || repository.snapshot(&self.root, &self.base)? != self.base
            || !self.ignored_work(&repository)?.is_empty())
    }

    /// The files that were written in it and that git ignores, other than caches. The paths are relative.
    pub(super) fn ignored_work(&self, repository: &Repository) -> anyhow::Result<Vec<PathBuf>> {
        let index = repository.index(&self.root)?;
        index.git.run(["read-tree", &self.base])?;
        let ignored =
            index.git.run(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"])?;

        let mut files = Vec::new();
        for top in split(&ignored).iter().map(|path| self.root.join(path)) {
            let mut folders = top.ancestors().take_while(|folder| *folder != self.root);
            if folders.any(is_replaceable) || top.is_symlink() {
                continue;
            }
            let mut walker = ignore::WalkBuilder::new(&top);
            let walk = walker.standard_filters(false).filter_entry(|entry| !is_replaceable(entry.path())).build();
            let written = walk.flatten().filter(|entry| self.was_written_since(entry.path()));
            files.extend(written.filter_map(|entry| Some(entry.path().strip_prefix(&self.root).ok()?.to_owned())));
        }
        files.sort_unstable();
        files.dedup();
        Ok(files)
    }

    /// Whether a regular file was written after the worktree was created or last merged.
    pub(super) fn was_written_since(&self, file: &Path) -> bool {
        let since: SystemTime = UNIX_EPOCH + Duration::from_millis(self.since_ms);
        file.symlink_metadata().is_ok_and(|file| file.is_file() && file.modified().is_ok_and(|time| time > since))
    }

    /// Deletes it with all that it holds. Its branch stays if it has commits that the workspace lacks.
    pub fn remove(self) {
        if let Some(folder) = self.root.parent() {
            let _ = std::fs::remove_dir_all(folder);
        }
        let Ok(repository) = Repository::open(&self.workspace) else { return };
        repository.forget_worktree(&self.root);
        let _ = repository.git().run(["update-ref", "-d", &self.base_ref()]);
        if let Some(branch) = &self.branch {
            let _ = repository.git().run(["branch", "--delete", "--", branch]);
        }
    }
}

fn folder_of(home: &Home, session_id: &SessionId) -> PathBuf {
    home.root.join("worktrees").join(session_id.as_str())
}

/// A copy has the workspace's own name, since some projects are imported or built by the name of their folder.
pub(super) fn root_in(folder: &Path, workspace: &Path) -> PathBuf {
    folder.join(workspace.file_name().filter(|name| *name != RECORD_FILE).unwrap_or("workspace".as_ref()))
}

/// Git refuses some of the names with dots that a session may have.
fn ref_name(session_id: &SessionId) -> String {
    session_id.as_str().replace('.', "%2E")
}

fn free_branch(repository: &Repository, session_id: &SessionId) -> String {
    let is_free =
        |name: &String| repository.git().run(["show-ref", "--verify", &format!("refs/heads/{name}")]).is_err();
    crate::system::fs::numbered(&format!("kongming/{}", ref_name(session_id))).find(is_free).unwrap_or_default()
}
