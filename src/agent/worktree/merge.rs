//! Brings the work in a worktree into the workspace. Its commits become the workspace's commits, and its uncommitted
//! changes stay uncommitted. Nothing is changed unless everything merges.

use std::path::Path;

use anyhow::{Context, bail};
use serde::Serialize;

use super::Worktree;
use super::copy::copy_file;
use super::repository::{Repository, TreeMerge};
use crate::config::Words;
use crate::kernel::{Access, Checkpoints, Confinement};
use crate::system::fs::is_behind_a_link;
use crate::system::process::now_ms;
use crate::system::text::headline;

#[derive(Default, Serialize)]
pub struct Merged {
    pub files: Vec<String>,
    pub commits: usize,
    /// Ignored files that stay in the worktree, because the workspace's have changed too.
    pub left: Vec<String>,
}

impl Merged {
    pub fn describe(&self, words: Words) -> String {
        if self.files.is_empty() && self.commits == 0 && self.left.is_empty() {
            return words.get("merge.nothing").to_owned();
        }
        let mut text = words.fill("merge.done", &[&self.files.len(), &self.commits]);
        if !self.left.is_empty() {
            text += &format!("\n{}", words.fill("merge.left", &[&headline(&self.left.join(", "), 300)]));
        }
        text
    }
}

/// The workspace's branch moves from one commit to another.
struct HeadMove {
    from: String,
    to: String,
    commits: usize,
}

impl Worktree {
    /// The checkpoints are the workspace's, with a turn under way, so that one undo restores the files.
    pub async fn merge(&self, checkpoints: &dyn Checkpoints) -> anyhow::Result<Merged> {
        let line = format!("kongming worktree merge {}", self.session_id);
        let access = Access::Command { line, cwd: self.workspace.clone(), asked: Confinement::Free };
        let mut tree = self.clone();
        checkpoints.before(&access).await;
        let merged = tokio::task::spawn_blocking(move || tree.merge_now()).await;
        checkpoints.after(&access).await;
        merged?
    }

    fn merge_now(&mut self) -> anyhow::Result<Merged> {
        let repository = Repository::open(&self.workspace)?;
        let started_ms = now_ms();
        let their_head = self.current_head(&repository)?;
        let theirs = repository.snapshot(&self.root, &self.base)?;
        let our_head = repository.head();
        // If the workspace's later commits were merged into the worktree, its conflicts have been resolved there.
        let base = match &our_head {
            Some(head) if !repository.is_ancestor(head, &self.head) && repository.is_ancestor(head, &their_head) => {
                head
            }
            _ => &self.base,
        };

        // Only the paths that the worktree has changed are read from the workspace.
        let index = repository.index(&self.workspace)?;
        index.git.run(["read-tree", base])?;
        let mut paths = repository.changed_paths(base, &theirs)?;
        paths.retain(|path| !self.workspace.join(path).symlink_metadata().is_ok_and(|it| it.is_dir()));
        let listed: String = paths.iter().map(|path| format!("{path}\0")).collect();
        index.git.run_with_input(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], listed)?;
        let ours = index.git.run(["write-tree"])?;

        let files = self.tree_of(repository.merge_trees(base, &ours, &theirs)?)?;
        let head_move = self.plan_commits(&repository, our_head, &their_head)?;
        index.git.run(["read-tree", "-m", "-u", &ours, &files]).context("cannot write the merged files")?;

        let mut merged = Merged { files: repository.changed_paths(&ours, &files)?, ..Merged::default() };
        if let Some(HeadMove { from, to, commits }) = head_move {
            let git = repository.git();
            git.run(["read-tree", "-m", "-i", &from, &to])?;
            git.run(["update-ref", "-m", "kongming: merge a worktree", "HEAD", &to, &from])?;
            merged.commits = commits;
        }
        self.copy_ignored_work(&repository, &mut merged)?;

        self.base = theirs;
        self.head = their_head;
        // A file that was left behind has to go on counting as work.
        if merged.left.is_empty() {
            self.since_ms = started_ms;
        }
        self.save(&repository)?;
        Ok(merged)
    }

    fn tree_of(&self, merge: TreeMerge) -> anyhow::Result<String> {
        match merge {
            TreeMerge::Tree(tree) => Ok(tree),
            TreeMerge::Conflicts(paths) => bail!(
                "nothing was merged, because the workspace and the worktree have changed the same lines of {}. The work stays in {}. Commit in both places, merge the workspace's branch into the worktree, and run `kongming worktree merge {}`",
                headline(&paths.join(", "), 300),
                self.root.display(),
                self.session_id
            ),
        }
    }

    /// Works out the commit that the workspace moves to, if the worktree has commits that it lacks.
    fn plan_commits(
        &self,
        repository: &Repository,
        ours: Option<String>,
        theirs: &str,
    ) -> anyhow::Result<Option<HeadMove>> {
        let Some(from) = ours.filter(|ours| theirs != self.head && !repository.is_ancestor(theirs, ours)) else {
            return Ok(None);
        };
        let git = repository.git();
        let to = if repository.is_ancestor(&from, theirs) {
            theirs.to_owned()
        } else {
            let base = git.run(["merge-base", &from, theirs]).context("the two histories have no commit in common")?;
            let tree = self.tree_of(repository.merge_trees(&base, &from, theirs)?)?;
            let name = self.branch.as_deref().unwrap_or(self.session_id.as_str());
            repository.commit(&tree, &[&from, theirs], &format!("Merge {name}"))?
        };
        git.run(["read-tree", "--dry-run", "-m", "-i", &from, &to]).context(
            "nothing was merged, because the worktree's commits change files that have staged changes or conflicts in the workspace. Commit or unstage those, and merge again",
        )?;
        let commits = git.run(["rev-list", "--count", &format!("{from}..{theirs}")])?.parse()?;
        Ok(Some(HeadMove { from, to, commits }))
    }

    fn copy_ignored_work(&self, repository: &Repository, merged: &mut Merged) -> anyhow::Result<()> {
        for path in self.ignored_work(repository)? {
            let target = self.workspace.join(&path);
            let is_taken = self.was_written_since(&target) || target.is_symlink() || is_behind_a_link(&target);
            let copy = || {
                std::fs::create_dir_all(target.parent().unwrap_or(Path::new("/")))?;
                copy_file(&self.root.join(&path), &target)
            };
            let list = if !is_taken && copy().is_ok() { &mut merged.files } else { &mut merged.left };
            list.push(path.display().to_string());
        }
        Ok(())
    }
}
