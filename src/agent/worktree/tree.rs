//! A git worktree in kongming's home, which starts as a copy of the workspace. Its record is a stored format.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::copy::TreeCopy;
use super::manifest::Manifest;
use super::repository::Repository;
use crate::config::{Config, Home};
use crate::kernel::{SecretFilter, SessionId};
use crate::system::fs::{RealPath, append_private, create_private_dir, read_file, replace_private};
use crate::system::platform::{self, Lock};
use crate::system::process::now_ms;
use crate::system::text::versioned;

const FORMAT_VERSION: u32 = 1;
const RECORD_FILE: &str = "worktree.json";
const MAX_RECORD_MIB: u64 = 256;
const LOCK_FILE: &str = "worktree.lock";
/// It holds the content that each file had when the worktree was created or last merged, named by its digest.
const BASE_FOLDER: &str = "worktree.base";
/// A larger file has no copy there, and so is not merged line by line.
const MAX_BASE_COPY_BYTES: u64 = 2 << 20;

const NEEDS_COMMIT: &str = "a worktree has to start at a commit, and this repository has none. Make a first commit";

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
    created_ms: u64,
    /// Its files when it was created or last merged. Its work is whatever differs from them.
    pub(super) files: Manifest,
    /// The commit that it had checked out at that time. It is empty until the files have been copied.
    pub(super) head: String,
    #[serde(skip)]
    pub root: PathBuf,
    /// A shared lock, which is held while an agent works in it.
    #[serde(skip)]
    lock: Option<Arc<File>>,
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
        ensure!(branch == Branch::Detached || repository.head().is_some(), NEEDS_COMMIT);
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
            created_ms: now_ms(),
            files: Manifest::default(),
            head: String::new(),
            root: root_in(&folder.real_path()?, workspace),
            lock: None,
        };
        let home = config.home.root.real_path()?;
        let root = tree.root.clone();
        let copy = TreeCopy { from: workspace, to: &root, home: &home, secret_filter, is_scratch: false, cancel };
        let mut fill = || {
            // The record comes first, so that `kongming worktree remove` finds what a killed process has left.
            tree.mark_in_use()?;
            tree.save()?;
            let head = repository.add_worktree(&copy, tree.branch.as_deref())?;
            let tracked = Repository::tracked_although_ignored(&root)?;
            tree.set_base(Manifest::scan(&root, workspace, &tracked, &Manifest::default())?, head)
        };
        match fill() {
            Ok(()) => Ok(tree),
            Err(error) => {
                tree.remove();
                Err(error.context("cannot make a worktree"))
            }
        }
    }

    /// An `Err` says why this workspace cannot have worktrees.
    pub fn check_workspace(workspace: &Path) -> anyhow::Result<()> {
        Repository::open(workspace)?.head().map(drop).context(NEEDS_COMMIT)
    }

    /// `None` if the session has no worktree.
    pub fn of(home: &Home, session_id: &SessionId) -> anyhow::Result<Option<Self>> {
        let folder = folder_of(home, session_id);
        let file = folder.join(RECORD_FILE);
        if !file.exists() {
            return Ok(None);
        }
        let bytes = read_file(&file, MAX_RECORD_MIB).with_context(|| format!("cannot read {}", file.display()))?;
        let tree: Self = versioned(&bytes, "version", FORMAT_VERSION).map_err(|why| {
            anyhow::anyhow!("{} {why}. The worktree's files are in the folder beside it", file.display())
        })?;
        Ok(Some(Self { root: root_in(&folder.real_path()?, &tree.workspace), session_id: session_id.clone(), ..tree }))
    }

    /// The worktrees of this workspace whose records can be read, oldest first.
    pub fn all(home: &Home, workspace: &Path) -> Vec<Self> {
        let names = home.root.join("worktrees").read_dir().into_iter().flatten().flatten();
        let ids = names.filter_map(|entry| entry.file_name().to_str()?.parse::<SessionId>().ok());
        let mut trees: Vec<Self> = ids.filter_map(|id| Self::of(home, &id).ok()?).collect();
        trees.retain(|tree| tree.workspace == workspace);
        trees.sort_by_key(|tree| tree.created_ms);
        trees
    }

    fn save(&self) -> anyhow::Result<()> {
        Ok(replace_private(&self.root.with_file_name(RECORD_FILE), &serde_json::to_vec(self)?)?)
    }

    /// Makes these files and this commit the state against which its work is measured.
    pub(super) fn set_base(&mut self, files: Manifest, head: String) -> anyhow::Result<()> {
        create_private_dir(&self.root.with_file_name(BASE_FOLDER))?;
        for (path, entry) in files.0.iter().filter(|(_, entry)| !entry.is_ignored) {
            let Some(copy) = entry.content.digest().map(|digest| self.base_copy(digest)) else { continue };
            let file = self.root.join(&path.0);
            if !copy.exists() && file.metadata().is_ok_and(|file| file.len() <= MAX_BASE_COPY_BYTES) {
                std::fs::copy(&file, copy).with_context(|| format!("cannot copy {}", file.display()))?;
            }
        }
        self.files = files;
        self.head = head;
        self.save()
    }

    pub(super) fn base_copy(&self, digest: &str) -> PathBuf {
        self.root.with_file_name(BASE_FOLDER).join(digest)
    }

    pub(super) fn mark_in_use(&mut self) -> std::io::Result<()> {
        let lock = append_private(&self.root.with_file_name(LOCK_FILE))?;
        // Some network file systems have no locks, and a worktree is still of use there.
        let _ = platform::lock(&lock, Lock::Shared);
        self.lock = Some(Arc::new(lock));
        Ok(())
    }

    /// Whether an agent is working in it.
    pub fn is_in_use(&self) -> bool {
        let lock = File::open(self.root.with_file_name(LOCK_FILE));
        lock.is_ok_and(|lock| crate::system::fs::is_locked(&lock, Lock::Exclusive))
    }

    /// Whether its files were copied to the end, and are still there.
    pub(super) fn is_complete(&self) -> bool {
        !self.head.is_empty() && self.root.is_dir()
    }

    pub(super) fn repository(&self) -> anyhow::Result<Repository> {
        ensure!(
            self.is_complete(),
            "the worktree's files are gone. Run `kongming worktree remove {}`",
            self.session_id
        );
        ensure!(
            self.workspace.is_dir(),
            "its workspace is no longer at {}. Move it back there",
            self.workspace.display()
        );
        Repository::open(&self.workspace)
    }

    pub(super) fn current_files(&self, repository: &Repository) -> anyhow::Result<Manifest> {
        let committed = repository.changed_paths(&self.head, &self.current_head(repository)?)?;
        Manifest::scan(&self.root, &self.workspace, &committed, &self.files)
    }

    /// The commit that is checked out in it now.
    pub(super) fn current_head(&self, repository: &Repository) -> anyhow::Result<String> {
        let head = crate::system::fs::head(&self.root).context("the worktree has no HEAD")?;
        Ok(repository.git().run(["rev-parse", "--verify", "--end-of-options", &format!("{head}^{{commit}}")])?)
    }

    /// Whether anything in it would be lost if it were removed.
    pub fn has_work(&self) -> anyhow::Result<bool> {
        if !self.is_complete() {
            return Ok(false);
        }
        let repository = self.repository()?;
        Ok(self.current_head(&repository)? != self.head
            || !self.files.changed_in(&self.current_files(&repository)?, &self.workspace).is_empty())
    }

    /// Deletes it with all that it holds. Its branch stays if it has commits that the workspace lacks.
    pub fn remove(self) {
        if let Some(folder) = self.root.parent() {
            let _ = std::fs::remove_dir_all(folder);
        }
        let Ok(repository) = Repository::open(&self.workspace) else { return };
        repository.forget_worktree(&self.root);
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
    let name = workspace.file_name().filter(|name| [RECORD_FILE, LOCK_FILE, BASE_FOLDER].iter().all(|own| name != own));
    folder.join(name.unwrap_or("workspace".as_ref()))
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
