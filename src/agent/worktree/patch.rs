//! Turns the work in a sub-agent's worktree into a patch, and into a report for its parent.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::Worktree;
use super::manifest::{Content, Manifest};
use super::repository::Repository;
use crate::agent::checkpoints::AnyPath;
use crate::system::fs::private_temp_dir;
use crate::system::platform;
use crate::system::process::Git;
use crate::system::text::headline;

const MAX_LISTED_FILES: usize = 30;

impl Worktree {
    /// Saves the changes as a patch, and removes the worktree. If saving fails, the worktree stays.
    pub fn into_patch(self) -> String {
        let way_out =
            format!("Its work is in {}; `kongming worktree merge {}` applies it", self.root.display(), self.session_id);
        self.save_patch().unwrap_or_else(|why| format!("[No patch could be made: {why:#}. {way_out}.]"))
    }

    fn save_patch(self) -> anyhow::Result<String> {
        let repository = self.repository()?;
        let now = self.current_files(&repository)?;
        let fits_no_patch = |path: &AnyPath| {
            now.0.get(path).is_some_and(|entry| entry.is_ignored)
                || self.files.is_placeholder(path, &self.workspace)
                || path.iter().any(|name| name == ".git")
        };
        let (kept, changed): (Vec<_>, Vec<_>) =
            self.files.changed_in(&now, &self.workspace).into_iter().partition(fits_no_patch);

        let mut report = if changed.is_empty() {
            "[There is no patch: it changed nothing that git tracks.]".to_owned()
        } else {
            let patch = self.write_patch(&repository, &changed, &now)?;
            let summary = repository.git().run(["apply".as_ref(), "--stat".as_ref(), patch.as_path()])?;
            let mut lines: Vec<&str> = summary.lines().collect();
            // The last line is the total.
            lines.drain(MAX_LISTED_FILES.min(lines.len().saturating_sub(1))..lines.len().saturating_sub(1));
            let quoted = shlex::try_quote(&patch.to_string_lossy()).map(String::from).unwrap_or_default();
            format!(
                "[Its changes are not applied yet. At the top of the workspace, run: git apply {quoted}\n{}]",
                lines.join("\n")
            )
        };

        if kept.is_empty() {
            self.remove();
        } else {
            let names: Vec<String> = kept.iter().map(|path| path.display().to_string()).collect();
            let names = headline(&names.join(", "), 300);
            report += &format!("\n[git ignores these, so they stay in {}: {names}]", self.root.display());
        }
        Ok(report)
    }

    /// Has git compare two folders, which hold the changed files as they were and as they are.
    fn write_patch(&self, repository: &Repository, changed: &[AnyPath], now: &Manifest) -> anyhow::Result<PathBuf> {
        let scratch = private_temp_dir()?;
        let [before, after] = ["a", "b"].map(|name| scratch.path().join(name));
        std::fs::create_dir(&before).and_then(|()| std::fs::create_dir(&after))?;
        for path in changed {
            if let Some(content) = self.files.content(path) {
                place(content, &self.source_of_base(path, content)?, &before.join(&path.0))?;
            }
            if let Some(content) = now.content(path) {
                place(content, &self.root.join(&path.0), &after.join(&path.0))?;
            }
        }

        let folder = repository.git_dir.join("kongming-patches");
        std::fs::create_dir_all(&folder)?;
        let patch = folder.join(format!("{}.patch", self.session_id));
        let flags = "diff --no-index --binary --no-prefix --no-renames --no-color --no-ext-diff --no-textconv --unified=3 --output";
        let arguments = flags.split(' ').map(Path::new).chain([patch.as_path(), "a".as_ref(), "b".as_ref()]);
        // Git exits with 1 when the folders differ, so only the file shows whether it has worked.
        let ended = Git::new(scratch.path()).setting("core.autocrlf", "false").run(arguments);
        if !patch.metadata().is_ok_and(|file| file.len() > 0) {
            ended?;
            anyhow::bail!("it changed only permissions that git does not record");
        }
        Ok(patch)
    }

    /// A large file has no copy of its earlier content, but the workspace usually still has that.
    fn source_of_base(&self, path: &Path, content: &Content) -> anyhow::Result<PathBuf> {
        if let Some(copy) = content.digest().map(|digest| self.base_copy(digest)).filter(|copy| copy.exists()) {
            return Ok(copy);
        }
        let original = self.workspace.join(path);
        let is_unchanged = content.digest().is_none() || Content::at(&original)?.as_ref() == Some(content);
        ensure!(is_unchanged, "{} has changed in the workspace too", path.display());
        Ok(original)
    }
}

fn place(content: &Content, source: &Path, target: &Path) -> anyhow::Result<()> {
    std::fs::create_dir_all(target.parent().context("a file has no folder")?)?;
    match content {
        Content::Link(link) => platform::symlink(&link.0, target)?,
        Content::File { mode, .. } => {
            std::fs::copy(source, target)?;
            platform::set_mode(target, *mode)?;
        }
    }
    Ok(())
}
