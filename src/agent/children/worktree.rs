//! A git worktree for a child, which starts as the workspace is now and ends as a patch.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};

use crate::system::text::headline;

/// What git ignores and nobody would miss.
const CACHES: [&str; 8] =
    ["target", "node_modules", "__pycache__", ".venv", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".gradle"];

/// git does not expect two worktrees to be added at once.
static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());

pub struct Worktree {
    pub root: PathBuf,
    /// The person's own. The child can rewrite what its worktree says of git, so that is never asked.
    git_dir: PathBuf,
    base: String,
}

impl Worktree {
    /// Uncommitted and untracked files are in it too. The person's index and branches are not touched.
    pub fn create(workspace: &Path, root: PathBuf) -> Result<Self, String> {
        let git_dir = run(git(workspace).args(["rev-parse", "--absolute-git-dir"]))
            .map_err(|why| format!("a worktree needs a git repository: {why}"))?;
        root.parent().map(crate::system::fs::create_private_dir).transpose().map_err(|error| error.to_string())?;
        let mut tree = Self { root, git_dir: git_dir.into(), base: "HEAD".to_owned() };
        let has_commit = run(git(workspace).args(["rev-parse", "--verify", "HEAD"])).is_ok();
        let snapshot = tree.snapshot(workspace, if has_commit { "HEAD" } else { "--empty" })?;
        let parents = has_commit.then_some(["-p", "HEAD"]).into_iter().flatten();
        let identity = ["-c", "user.name=kongming", "-c", "user.email=kongming@localhost"];
        tree.base = run(git(workspace)
            .args(identity)
            .args(["commit-tree", "--no-gpg-sign", "-m", "The workspace", &snapshot])
            .args(parents))?;
        let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
        run(git(workspace).args(["worktree", "add", "--quiet", "--detach"]).arg(&tree.root).arg(&tree.base))?;
        tree.root = tree.root.canonicalize().map_err(|error| error.to_string())?;
        Ok(tree)
    }

    fn ours(&self, folder: &Path) -> Command {
        let mut command = git(folder);
        command.env("GIT_DIR", &self.git_dir).env("GIT_WORK_TREE", folder);
        command
    }

    /// The id of a tree that holds the folder's files.
    fn snapshot(&self, folder: &Path, start: &str) -> Result<String, String> {
        let scratch = tempfile::tempdir().map_err(|error| error.to_string())?;
        let step = |arguments: &[&str]| {
            run(self.ours(folder).env("GIT_INDEX_FILE", scratch.path().join("index")).args(arguments))
        };
        step(&["read-tree", start]).and_then(|_| step(&["add", "--all"])).and_then(|_| step(&["write-tree"]))
    }

    /// Saves what has changed, removes the worktree, and says so for the parent. If that fails, it stays.
    pub fn finish(self) -> String {
        self.save()
            .unwrap_or_else(|why| format!("[No patch could be made: {why}. Its work is in {}.]", self.root.display()))
    }

    fn save(&self) -> Result<String, String> {
        let (now, folder) = (self.snapshot(&self.root, &self.base)?, self.git_dir.join("kongming-patches"));
        let patch = folder.join(self.root.file_name().unwrap_or_default()).with_extension("patch");
        let changed =
            run(self.ours(&self.root).args(["diff-tree", "-r", "--stat=120", "--stat-count=30", &self.base, &now]))?;
        if !changed.is_empty() {
            std::fs::create_dir_all(&folder).map_err(|error| error.to_string())?;
            run(self
                .ours(&self.root)
                .args(["diff-tree", "-p", "--binary", "--output"])
                .arg(&patch)
                .args([&self.base, &now]))?;
        }
        let ignored = run(self.ours(&self.root).args([
            "ls-files",
            "--others",
            "--ignored",
            "--exclude-standard",
            "--directory",
        ]))?;
        let ignored: Vec<&str> =
            ignored.lines().filter(|path| !path.split('/').any(|part| CACHES.contains(&part))).collect();
        let left = if ignored.is_empty() {
            let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
            let _ = run(git(&self.git_dir).args(["worktree", "remove", "--force"]).arg(&self.root));
            String::new()
        } else {
            format!(
                "\n[git ignores these, so they stay in {}: {}]",
                self.root.display(),
                headline(&ignored.join(", "), 300)
            )
        };
        let quoted = shlex::try_quote(&patch.to_string_lossy()).map(String::from).unwrap_or_default();
        Ok(match changed.as_str() {
            "" => "[There is no patch: it changed nothing that git tracks.]".to_owned(),
            _ => format!(
                "[Its changes are not applied yet. At the top of the workspace, run: git apply {quoted}\n{changed}]"
            ),
        } + &left)
    }
}

fn git(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.args(["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "core.quotePath=false"]);
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"].iter().for_each(|name| _ = command.env_remove(name));
    command.current_dir(folder).stdin(Stdio::null());
    command
}

fn run(command: &mut Command) -> Result<String, String> {
    let output = command.output().map_err(|error| format!("cannot run git: {error}"))?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).trim_end().to_owned()),
        false => Err(headline(&String::from_utf8_lossy(&output.stderr), 300)),
    }
}
