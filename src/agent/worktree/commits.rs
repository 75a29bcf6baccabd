//! Brings a worktree's commits into the branch that the workspace has checked out. It changes no file.

use anyhow::{Context, bail, ensure};

use super::Worktree;
use super::repository::{Repository, TreeMerge};
use crate::system::fs::operation_under_way;

impl Worktree {
    /// Whether the workspace's later commits were merged into the worktree, so that conflicts were resolved there.
    pub(super) fn has_caught_up(&self, repository: &Repository, ours: &str, theirs: &str) -> bool {
        !repository.is_ancestor(ours, &self.head) && repository.is_ancestor(ours, theirs)
    }

    /// Moves the workspace's branch and index from the commit `ours`, so that they include `theirs`. Returns the number
    /// of commits that the branch has gained. After an `Err`, nothing has changed.
    pub(super) fn merge_commits(&self, repository: &Repository, ours: &str, theirs: &str) -> anyhow::Result<usize> {
        if theirs == self.head || repository.is_ancestor(theirs, ours) {
            return Ok(0);
        }
        if let Some(operation) = operation_under_way(&repository.workspace) {
            bail!("the workspace is in the middle of {operation}. Finish or abort that");
        }
        let lock = repository.git_dir.join("index.lock");
        ensure!(!lock.exists(), "another git command holds {}. Wait for it, or delete that file", lock.display());
        ensure!(
            repository.is_ancestor(&self.head, ours) || self.has_caught_up(repository, ours, theirs),
            "the workspace's branch lacks the commit {:.8}, at which the worktree's commits start. Check out the branch that has it, or rebase the worktree onto this one",
            self.head
        );

        let git = repository.git();
        let merged = if repository.is_ancestor(ours, theirs) {
            theirs.to_owned()
        } else {
            let base = git.run(["merge-base", ours, theirs]).context("the two histories have no commit in common")?;
            let tree = match repository.merge_trees(&base, ours, theirs)? {
                TreeMerge::Tree(tree) => tree,
                TreeMerge::Conflicts(paths) => return Err(super::merge_plan::conflict(&paths)),
            };
            let name = self.branch.as_deref().unwrap_or(self.session_id.as_str());
            repository.commit(&tree, &[ours, theirs], &format!("Merge {name}"))?
        };
        let commits = git.run(["rev-list", "--count", &format!("{ours}..{theirs}")])?.parse()?;

        git.run(["read-tree", "-m", "-i", ours, &merged]).map_err(|why| {
            anyhow::anyhow!("the worktree's commits change files that have staged changes in the workspace ({why}). Commit or unstage those")
        })?;
        if let Err(why) = git.run(["update-ref", "-m", "kongming: merge a worktree", "HEAD", &merged, ours]) {
            let _ = git.run(["read-tree", "-m", "-i", &merged, ours]);
            bail!("git cannot move the workspace's branch: {why}");
        }
        Ok(commits)
    }
}
