//! A git worktree for a child. It starts as a copy of the workspace, and its changes are returned as a patch.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::Context;

use crate::system::process::Git;
use crate::system::text::headline;

/// Ignored folders that can be rebuilt, and so are no reason to keep a worktree.
const CACHES: [&str; 8] =
    ["target", "node_modules", "__pycache__", ".venv", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".gradle"];

/// git does not expect two worktrees to be added at once.
static WORKTREE_LOCK: Mutex<()> = Mutex::new(());

pub struct Worktree {
    pub root: PathBuf,
    /// The user's own git directory. The worktree's `.git` file is not trusted, because the child can rewrite it.
    git_dir: PathBuf,
    base: String,
}

impl Worktree {
    /// Uncommitted and untracked files are in it too. The user's index and branches are not touched.
    pub fn create(workspace: &Path, root: PathBuf) -> anyhow::Result<Self> {
        let git = Git::new(workspace);
        let git_dir = git.run(["rev-parse", "--absolute-git-dir"]).context("a worktree needs a git repository")?;
        if let Some(parent) = root.parent() {
            crate::system::fs::create_private_dir(parent)?;
        }
        let mut tree = Self { root, git_dir: git_dir.into(), base: "HEAD".to_owned() };

        let has_commit = git.run(["rev-parse", "--verify", "HEAD"]).is_ok();
        let snapshot = tree.snapshot(workspace, if has_commit { "HEAD" } else { "--empty" })?;
        let mut commit = vec!["-c", "user.name=kongming", "-c", "user.email=kongming@localhost"];
        commit.extend(["commit-tree", "--no-gpg-sign", "-m", "The workspace", &snapshot]);
        if has_commit {
            commit.extend(["-p", "HEAD"]);
        }
        tree.base = git.run(commit)?;

        let _lock = WORKTREE_LOCK.lock().unwrap_or_else(PoisonError::into_inner);
        let add = ["worktree", "add", "--quiet", "--detach"].map(Path::new);
        git.run(add.into_iter().chain([tree.root.as_path(), Path::new(&tree.base)]))?;
        tree.root = tree.root.canonicalize()?;
        Ok(tree)
    }

    /// Runs git on this folder's files with the user's repository, whatever the folder's `.git` says.
    fn git_on(&self, folder: &Path) -> Git {
        Git::new(folder).variable("GIT_DIR", &self.git_dir).variable("GIT_WORK_TREE", folder)
    }

    /// Writes the folder's files as a git tree, and returns its id.
    fn snapshot(&self, folder: &Path, start: &str) -> anyhow::Result<String> {
        let scratch = tempfile::tempdir()?;
        let git = self.git_on(folder).variable("GIT_INDEX_FILE", scratch.path().join("index"));
        git.run(["read-tree", start])?;
        git.run(["add", "--all"])?;
        Ok(git.run(["write-tree"])?)
    }

    /// Saves the changes as a patch, removes the worktree, and returns a report for the parent. If saving fails, the
    /// worktree stays.
    pub fn finish(self) -> String {
        self.save()
            .unwrap_or_else(|why| format!("[No patch could be made: {why:#}. Its work is in {}.]", self.root.display()))
    }

    fn save(&self) -> anyhow::Result<String> {
        let git = self.git_on(&self.root);
        let now = self.snapshot(&self.root, &self.base)?;
        let changed = git.run(["diff-tree", "-r", "--stat=120", "--stat-count=30", &self.base, &now])?;
        let mut report = if changed.is_empty() {
            "[There is no patch: it changed nothing that git tracks.]".to_owned()
        } else {
            let patch = self.write_patch(&now)?;
            let quoted = shlex::try_quote(&patch.to_string_lossy()).map(String::from).unwrap_or_default();
            format!(
                "[Its changes are not applied yet. At the top of the workspace, run: git apply {quoted}\n{changed}]"
            )
        };

        let ignored = git.run(["ls-files", "--others", "--ignored", "--exclude-standard", "--directory"])?;
        let is_cache = |path: &str| path.split('/').any(|part| CACHES.contains(&part));
        let worth_keeping: Vec<&str> = ignored.lines().filter(|path| !is_cache(path)).collect();
        if worth_keeping.is_empty() {
            let _lock = WORKTREE_LOCK.lock().unwrap_or_else(PoisonError::into_inner);
            let remove = ["worktree", "remove", "--force"].map(Path::new);
            let _ = Git::new(&self.git_dir).run(remove.into_iter().chain([self.root.as_path()]));
        } else {
            let names = headline(&worth_keeping.join(", "), 300);
            report += &format!("\n[git ignores these, so they stay in {}: {names}]", self.root.display());
        }
        Ok(report)
    }

    fn write_patch(&self, tree: &str) -> anyhow::Result<PathBuf> {
        let folder = self.git_dir.join("kongming-patches");
        std::fs::create_dir_all(&folder)?;
        let patch = folder.join(self.root.file_name().unwrap_or_default()).with_extension("patch");
        let diff = ["diff-tree", "-p", "--binary", "--output"].map(Path::new);
        self.git_on(&self.root).run(diff.into_iter().chain([&patch, Path::new(&self.base), Path::new(tree)]))?;
        Ok(patch)
    }
}
