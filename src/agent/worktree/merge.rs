//! Brings the work in a worktree into the workspace. Its commits become the workspace's commits, and its uncommitted
//! changes stay uncommitted. Nothing is changed if anything conflicts. A merge that was killed can be run again.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use serde::Serialize;

use super::Worktree;
use super::manifest::Manifest;
use super::merge_plan::{MergePlan, Replacement};
use super::repository::{Repository, split};
use crate::agent::checkpoints::AnyPath;
use crate::config::Words;
use crate::kernel::{Access, Checkpoints, Confinement};
use crate::system::platform;
use crate::system::text::headline;

#[derive(Default, Serialize)]
pub struct Merged {
    pub files: Vec<String>,
    pub commits: usize,
    /// The files that stay in the worktree: ignored or secret ones that would overwrite something of the user's, and any
    /// that could not be written.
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
        let (plan, mut now, their_head, commits) = self.plan_and_merge_commits().map_err(|why| {
            anyhow::anyhow!(
                "nothing was merged: {why:#}. The work stays in {} until you run `kongming worktree merge {}`",
                self.root.display(),
                self.session_id
            )
        })?;

        // The deletions come first, since a file may take the place of a folder, or a folder that of a file.
        let (deletions, writes): (Vec<_>, Vec<_>) =
            plan.replacements.iter().partition(|(_, replacement)| matches!(replacement, Replacement::Nothing));
        let mut files = BTreeSet::new();
        let mut left = plan.left.clone();
        for (path, replacement) in deletions.into_iter().chain(writes) {
            let list = if self.replace(path, replacement).is_ok() { &mut files } else { &mut left };
            list.insert(path.clone());
        }

        // A file that was left behind has to go on counting as work.
        for path in &left {
            now.0.remove(path);
            now.0.extend(self.files.0.remove_entry(path));
        }
        self.set_base(now, their_head)?;
        let names = |paths: BTreeSet<AnyPath>| paths.iter().map(|path| path.display().to_string()).collect();
        Ok(Merged { files: names(files), commits, left: names(left) })
    }

    /// Does everything that may be refused. Returns the plan, the worktree's files and commit, and the number of commits.
    fn plan_and_merge_commits(&self) -> anyhow::Result<(MergePlan, Manifest, String, usize)> {
        let repository = self.repository()?;
        let theirs = self.current_head(&repository)?;
        let now = self.current_files(&repository)?;
        let ours = repository.head();
        let resolved = match &ours {
            Some(ours) if self.has_caught_up(&repository, ours, &theirs) => self.resolved_paths(&repository, ours)?,
            _ => BTreeSet::new(),
        };
        let plan = MergePlan::new(self, &now, &resolved)?;
        let commits = ours.map_or(Ok(0), |ours| self.merge_commits(&repository, &ours, &theirs))?;
        Ok((plan, now, theirs, commits))
    }

    /// The files that the workspace's later commits have changed, and that have no other changes there.
    fn resolved_paths(&self, repository: &Repository, ours: &str) -> anyhow::Result<BTreeSet<AnyPath>> {
        let status = ["--no-optional-locks", "status", "-z", "--no-renames", "--untracked-files=all"];
        let uncommitted = split(&repository.git().run(status)?);
        let uncommitted: BTreeSet<&str> = uncommitted.iter().filter_map(|entry| entry.get(3..)).collect();
        let committed = repository.changed_paths(&self.head, ours)?.into_iter();
        Ok(committed.filter(|path| !uncommitted.contains(path.as_str())).map(|path| AnyPath(path.into())).collect())
    }

    /// A file is written beside its place and then renamed, so that it is never there in part.
    fn replace(&self, path: &Path, replacement: &Replacement) -> io::Result<()> {
        let target = self.workspace.join(path);
        let folder = target.parent().unwrap_or(&self.workspace);
        let staged = match replacement {
            Replacement::Nothing => {
                std::fs::remove_file(&target)?;
                for emptied in path.ancestors().skip(1).take_while(|above| !self.root.join(above).is_dir()) {
                    let _ = std::fs::remove_dir(self.workspace.join(emptied));
                }
                return Ok(());
            }
            Replacement::File { source, mode } => {
                std::fs::create_dir_all(folder)?;
                let mut staged = platform::temporary_file_in(folder, false)?;
                io::copy(&mut crate::system::fs::open_regular(source)?, staged.as_file_mut())?;
                platform::set_mode(staged.path(), *mode)?;
                staged.into_temp_path()
            }
            Replacement::Link(link) => {
                std::fs::create_dir_all(folder)?;
                tempfile::Builder::new().make_in(folder, |name| platform::symlink(link, name))?.into_temp_path()
            }
        };
        platform::persist(staged, &target)
    }
}
