//! The git operations behind worktrees. Apart from adding and removing one, they leave the user's index, files and
//! branches alone.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, bail, ensure};

use super::copy::TreeCopy;
use crate::system::process::{Git, GitError};

const PATHS_PER_COMMAND: usize = 500;

/// Git does not expect two worktrees to be added or removed at once.
static WORKTREE_LOCK: Mutex<()> = Mutex::new(());

pub struct Repository {
    pub workspace: PathBuf,
    /// The user's own git directory. A worktree's `.git` file is not trusted, because an agent may rewrite it.
    pub git_dir: PathBuf,
}

pub enum TreeMerge {
    Tree(String),
    /// The paths that both sides have changed in ways that do not fit together.
    Conflicts(Vec<String>),
}

impl Repository {
    pub fn open(workspace: &Path) -> anyhow::Result<Self> {
        let advice = "a worktree needs a git repository. Run `git init` first";
        let found = match Git::new(workspace).run(["rev-parse", "--show-toplevel", "--absolute-git-dir"]) {
            Err(GitError::Failed(why)) if workspace.join(".git/HEAD").exists() => {
                bail!("git cannot open the repository: {why}")
            }
            Err(GitError::Failed(_)) => bail!(advice),
            found => found?,
        };
        let (top, git_dir) = found.split_once('\n').context(advice)?;
        ensure!(Path::new(top) == workspace, advice);
        Ok(Self { workspace: workspace.to_owned(), git_dir: git_dir.into() })
    }

    /// Runs git on this folder's files with the user's repository, whatever the folder's `.git` says.
    fn git_on(&self, folder: &Path) -> Git {
        Git::new(folder).variable("GIT_DIR", &self.git_dir).variable("GIT_WORK_TREE", folder)
    }

    pub fn git(&self) -> Git {
        self.git_on(&self.workspace)
    }

    pub fn head(&self) -> Option<String> {
        self.git().run(["rev-parse", "--verify", "--quiet", "HEAD"]).ok()
    }

    pub fn is_ancestor(&self, earlier: &str, later: &str) -> bool {
        self.git().run(["merge-base", "--is-ancestor", earlier, later]).is_ok()
    }

    /// Registers the copy as a worktree at the workspace's commit, and fills it. Returns that commit.
    pub fn add_worktree(&self, copy: &TreeCopy<'_>, branch: Option<&str>) -> anyhow::Result<String> {
        let git = self.git();
        let head = match self.head() {
            Some(head) => head,
            None => self.commit(&git.run(["mktree"])?, &[], "An empty start")?,
        };
        let mut arguments = ["worktree", "add", "--quiet", "--no-checkout"].map(Path::new).to_vec();
        arguments.extend(branch.map_or(vec!["--detach"], |name| vec!["-b", name]).into_iter().map(Path::new));
        arguments.extend([copy.to, Path::new(&head)]);
        {
            let _lock = WORKTREE_LOCK.lock().unwrap_or_else(PoisonError::into_inner);
            Git::new(&self.workspace).run(arguments)?;
        }

        Git::new(copy.to).run(["read-tree", "HEAD"])?;
        let altered = copy.run()?;
        for path in Self::tracked_although_ignored(&self.workspace)? {
            copy.add_if_missing(path.as_ref())?;
        }
        hide_from_git(copy, &altered)?;
        Ok(head)
    }

    /// The folder must be one in which no agent has worked yet, or the workspace.
    pub fn tracked_although_ignored(folder: &Path) -> anyhow::Result<Vec<String>> {
        Ok(split(&Git::new(folder).run(["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"])?))
    }

    /// Unregisters a worktree whose folder has been deleted.
    pub fn forget_worktree(&self, root: &Path) {
        let _lock = WORKTREE_LOCK.lock().unwrap_or_else(PoisonError::into_inner);
        let remove = ["worktree", "remove", "--force"].map(Path::new);
        let _ = Git::new(&self.workspace).run(remove.into_iter().chain([root]));
    }

    pub fn changed_paths(&self, from: &str, to: &str) -> anyhow::Result<Vec<String>> {
        Ok(split(&self.git().run(["diff-tree", "-r", "-z", "--name-only", from, to])?))
    }

    /// Commits in the user's name, or in ours if git knows none.
    pub fn commit(&self, tree: &str, parents: &[&str], message: &str) -> anyhow::Result<String> {
        let mut git = self.git();
        if git.run(["var", "GIT_COMMITTER_IDENT"]).is_err() {
            git = git.setting("user.name", "kongming").setting("user.email", "kongming@localhost");
        }
        let parents = parents.iter().flat_map(|parent| ["-p", parent]);
        Ok(git.run(["commit-tree", "--no-gpg-sign", "-m", message, tree].into_iter().chain(parents))?)
    }

    /// Merges three trees line by line. `git merge-tree` could do this, but only from git 2.40 on.
    pub fn merge_trees(&self, base: &str, ours: &str, theirs: &str) -> anyhow::Result<TreeMerge> {
        let scratch = tempfile::tempdir()?;
        // With an index of our own, the user's staged changes stay as they are.
        let git = &self.git_on(scratch.path()).variable("GIT_INDEX_FILE", scratch.path().join("index"));
        git.run(["read-tree", "-i", "-m", "--aggressive", base, ours, theirs])?;

        // Each entry is "MODE ID STAGE\tPATH", and the stages are the base, ours and theirs.
        let unmerged = split(&git.run(["ls-files", "-z", "--unmerged"])?);
        let entries: Vec<(&str, &str)> = unmerged.iter().filter_map(|entry| entry.split_once('\t')).collect();
        let mut conflicts = Vec::new();
        for stages in entries.chunk_by(|one, next| one.1 == next.1) {
            let path = stages[0].1;
            let stages: Vec<Vec<&str>> = stages.iter().map(|(stage, _)| stage.split(' ').collect()).collect();
            if merge_file(git, path, &stages).is_none() {
                conflicts.push(path.to_owned());
            }
        }
        Ok(if conflicts.is_empty() {
            TreeMerge::Tree(git.run(["write-tree"])?)
        } else {
            TreeMerge::Conflicts(conflicts)
        })
    }
}

/// Keeps `git add --all` in the copy from committing the paths that are not copies of the workspace's.
fn hide_from_git(copy: &TreeCopy<'_>, altered: &[PathBuf]) -> anyhow::Result<()> {
    let git = Git::new(copy.to).variable("GIT_LITERAL_PATHSPECS", "1");
    for paths in altered.chunks(PATHS_PER_COMMAND) {
        let list = |which: &[&str]| {
            let arguments = ["ls-files", "-z"].iter().chain(which).chain(&["--"]).map(Path::new);
            git.run(arguments.chain(paths.iter().map(PathBuf::as_path)))
        };
        let tracked = list(&["--cached"])?;
        if !tracked.is_empty() {
            git.run_with_input(["update-index", "--skip-worktree", "-z", "--stdin"], tracked)?;
        }
        // Git cannot be told to pass over an untracked file in one worktree alone, so such a secret is left out.
        for path in split(&list(&["--others", "--exclude-standard"])?) {
            if !copy.is_scratch && (copy.secret_filter)(&copy.from.join(&path)) {
                std::fs::remove_file(copy.to.join(path))?;
            }
        }
    }
    Ok(())
}

/// Puts the merged file into the index. `None` if it does not merge.
fn merge_file(git: &Git, path: &str, stages: &[Vec<&str>]) -> Option<()> {
    let [base, ours, theirs] = stages else { return None };
    let unpack = |stage: &[&str]| match stage {
        [mode, id, _] if mode.starts_with("100") => git.run(["unpack-file", id]).ok(),
        _ => None,
    };
    let merged = unpack(ours)?;
    git.run(["merge-file", "--quiet", &merged, &unpack(base)?, &unpack(theirs)?]).ok()?;
    let id = git.run(["hash-object", "-w", "--no-filters", &merged]).ok()?;
    let mode = if ours[0] == base[0] { theirs[0] } else { ours[0] };
    git.run(["update-index", "--add", "--cacheinfo", mode, &id, path]).ok().map(drop)
}

/// Splits what git prints with `-z`.
pub fn split(output: &str) -> Vec<String> {
    output.split('\0').filter(|item| !item.is_empty()).map(str::to_owned).collect()
}
