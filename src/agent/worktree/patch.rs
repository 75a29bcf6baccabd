//! Turns the work in a sub-agent's worktree into a patch, and into a report for its parent.

use std::path::{Path, PathBuf};

use super::Worktree;
use super::repository::Repository;
use crate::system::text::headline;

impl Worktree {
    /// Saves the changes as a patch, and removes the worktree. If saving fails, the worktree stays.
    pub fn into_patch(self) -> String {
        let root = self.root.clone();
        self.save_patch()
            .unwrap_or_else(|why| format!("[No patch could be made: {why:#}. Its work is in {}.]", root.display()))
    }

    fn save_patch(self) -> anyhow::Result<String> {
        let repository = Repository::open(&self.workspace)?;
        let now = repository.snapshot(&self.root, &self.base)?;
        let changed = repository.git().run(["diff-tree", "-r", "--stat=120", "--stat-count=30", &self.base, &now])?;
        let mut report = if changed.is_empty() {
            "[There is no patch: it changed nothing that git tracks.]".to_owned()
        } else {
            let patch = self.write_patch(&repository, &now)?;
            let quoted = shlex::try_quote(&patch.to_string_lossy()).map(String::from).unwrap_or_default();
            format!(
                "[Its changes are not applied yet. At the top of the workspace, run: git apply {quoted}\n{changed}]"
            )
        };

        let ignored: Vec<String> =
            self.ignored_work(&repository)?.iter().map(|path| path.display().to_string()).collect();
        if ignored.is_empty() {
            self.remove();
        } else {
            let names = headline(&ignored.join(", "), 300);
            report += &format!("\n[git ignores these, so they stay in {}: {names}]", self.root.display());
        }
        Ok(report)
    }

    fn write_patch(&self, repository: &Repository, tree: &str) -> anyhow::Result<PathBuf> {
        let folder = repository.git_dir.join("kongming-patches");
        std::fs::create_dir_all(&folder)?;
        let patch = folder.join(format!("{}.patch", self.session_id));
        let diff = ["diff-tree", "-p", "--binary", "--output"].map(Path::new);
        repository.git().run(diff.into_iter().chain([&patch, Path::new(&self.base), Path::new(tree)]))?;
        Ok(patch)
    }
}
