//! Gives a worker's copy the latest commits of the workspace's repository, and brings the worker's commits back.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use tokio::task::spawn_blocking;

use super::workspace::{Listing, MAX_MIB, Workspace};
use crate::system::fs::{head, private_temp_dir, read_file, replace};
use crate::system::net::nats::Blobs;
use crate::system::process::Git;

const MAX_COMMITS: usize = 50;
/// The settings that a commit on the worker needs in order to be the one that the user would have made.
const SENT_SETTINGS: [&str; 3] = ["user.name", "user.email", "core.autocrlf"];

/// What a worker needs to rebuild the repository. It is part of a stored format.
#[derive(Clone, Serialize, Deserialize)]
pub struct History {
    head: Commits,
    /// The commits whose parents are left out.
    shallow: Vec<String>,
    settings: Vec<(String, String)>,
    /// Tracked files that are not sent, such as links. They must not look deleted.
    unsent: Vec<String>,
}

/// A commit that is checked out. It is part of a stored format.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Commits {
    commit: String,
    /// Its full name, if one is checked out.
    branch: Option<String>,
    /// The name of the pack with the objects that the receiver lacks.
    pack: String,
}

impl Commits {
    fn checked_out(git: &Git, kind: &str) -> anyhow::Result<Self> {
        let commit = git.run(["rev-parse", "--verify", "HEAD"])?;
        Ok(Self { pack: format!("{kind}-{commit}"), commit, branch: git.run(["symbolic-ref", "-q", "HEAD"]).ok() })
    }

    /// The other side's names become arguments of git, so they must not look like options.
    fn check(&self) -> anyhow::Result<()> {
        let is_branch = self.branch.as_ref().is_none_or(|name| name.starts_with("refs/heads/"));
        ensure!(is_branch && self.commit.chars().all(|c| c.is_ascii_hexdigit()), "a job names no valid commit");
        Ok(())
    }
}

/// Packs the objects that `revisions` selects, which has one argument of `git rev-list` on each line.
fn pack(git: &Git, revisions: String) -> anyhow::Result<Vec<u8>> {
    let folder = private_temp_dir()?;
    let base = folder.path().join("p");
    let name = git.run_with_input(["pack-objects".as_ref(), "-q".as_ref(), "--revs".as_ref(), &*base], revisions)?;
    Ok(read_file(&folder.path().join(format!("p-{name}.pack")), MAX_MIB)?)
}

fn unpack(git: &Git, pack: Vec<u8>) -> anyhow::Result<()> {
    Ok(git.run_with_input(["index-pack", "--stdin"], pack).map(drop)?)
}

fn nul_separated(text: &str) -> impl Iterator<Item = &str> {
    text.split('\0').filter(|name| !name.is_empty())
}

impl History {
    /// An `Err` says why the history stays on this machine.
    pub async fn send(workspace: &Workspace, files: Listing, blobs: &Blobs) -> anyhow::Result<Self> {
        let (git, owned) = (Git::new(&workspace.root), workspace.clone());
        let history = spawn_blocking(move || Self::read(&owned, &files)).await??;
        if !blobs.has(&history.head.pack).await {
            let limits: String = history.shallow.iter().map(|commit| format!("--shallow {commit}\n")).collect();
            let revisions = format!("{limits}{}\n", history.head.commit);
            blobs.put(&history.head.pack, &spawn_blocking(move || pack(&git, revisions)).await??).await?;
        }
        Ok(history)
    }

    fn read(workspace: &Workspace, files: &Listing) -> anyhow::Result<Self> {
        let git = Git::read_only(&workspace.root);
        let head = Commits::checked_out(&git, "history").context("it has no commit")?;
        let graph = git.run(["rev-list", "--parents", &format!("--max-count={MAX_COMMITS}"), &head.commit])?;
        let sent: HashSet<&str> = graph.lines().filter_map(|line| line.split(' ').next()).collect();
        // A commit without parents counts too, because it may be the last one of a shallow clone.
        let is_last = |line: &&str| !line.contains(' ') || line.split(' ').any(|commit| !sent.contains(commit));
        let shallow: Vec<&str> = graph.lines().filter(is_last).filter_map(|line| line.split(' ').next()).collect();

        // Every file of these commits is in one of the oldest, or has changed since.
        let changed = ["log", "-z", "-m", "--no-renames", "--name-only", "--format=", "--no-walk"];
        let mut paths = git.run(changed.into_iter().chain(sent.iter().copied()))?;
        for commit in &shallow {
            paths += &format!("\0{}", git.run(["ls-tree", "-r", "-z", "--name-only", commit])?);
        }
        let secret = nul_separated(&paths).find(|path| (workspace.is_secret)(&workspace.root.join(path)));
        ensure!(secret.is_none(), "its commits hold {}, which is secret", secret.unwrap_or_default());
        let has_filters = git.run(["grep", "-q", "filter=", "--", "*.gitattributes"]).is_ok();
        ensure!(!has_filters, "its files pass through a filter, such as Git LFS");

        let is_unsent = |entry: &&str| {
            let (is_sparse, name) = (entry.starts_with('S'), &entry[2..]);
            !files.has(name) && (is_sparse || workspace.root.join(name).symlink_metadata().is_ok())
        };
        let tracked = git.run(["ls-files", "-t", "-z"])?;
        let setting = |key: &&str| Some((key.to_string(), git.run(["config", "--get", key]).ok()?));
        Ok(Self {
            unsent: nul_separated(&tracked).filter(is_unsent).map(|entry| entry[2..].to_owned()).collect(),
            settings: SENT_SETTINGS.iter().filter_map(setting).collect(),
            shallow: shallow.into_iter().map(str::to_owned).collect(),
            head,
        })
    }

    /// Makes a repository of the copy. `made` is what an earlier worker has committed in this job.
    pub async fn restore(&self, root: &Path, made: Option<&Commits>, blobs: &Blobs) -> anyhow::Result<()> {
        let mut packs = vec![blobs.get(&self.head.pack).await?];
        if let Some(made) = made {
            packs.push(blobs.get(&made.pack).await?);
        }
        let (history, root, head) = (self.clone(), root.to_owned(), made.unwrap_or(&self.head).clone());
        spawn_blocking(move || history.build(&root, &head, packs)).await?
    }

    fn build(&self, root: &Path, head: &Commits, packs: Vec<Vec<u8>>) -> anyhow::Result<()> {
        head.check()?;
        let git = Git::new(root);
        git.run(["init", "-q", "--template="])?;
        replace(&root.join(".git/shallow"), (self.shallow.join("\n") + "\n").as_bytes())?;
        for pack in packs {
            unpack(&git, pack)?;
        }
        for (key, value) in self.settings.iter().filter(|(key, _)| SENT_SETTINGS.contains(&key.as_str())) {
            git.run(["config", "--", key, value])?;
        }
        match &head.branch {
            Some(branch) => git.run(["symbolic-ref", "HEAD", branch])?,
            None => git.run(["update-ref", "--no-deref", "HEAD", &head.commit])?,
        };
        git.run(["reset", "-q", &head.commit, "--"])?;

        let unsent: HashSet<&str> = self.unsent.iter().map(String::as_str).collect();
        let tracked = git.run(["ls-files", "-z"])?;
        let skipped: String =
            nul_separated(&tracked).filter(|name| unsent.contains(name)).flat_map(|name| [name, "\0"]).collect();
        Ok(git.run_with_input(["update-index", "--skip-worktree", "-z", "--stdin"], skipped).map(drop)?)
    }

    /// Sends the commits that are checked out in the worker's copy, unless they are those that it was given.
    pub async fn send_back(
        &self,
        root: &Path,
        sent: Option<&Commits>,
        blobs: &Blobs,
    ) -> anyhow::Result<Option<Commits>> {
        let last = sent.unwrap_or(&self.head);
        if head(root).as_ref() == Some(&last.commit) {
            return Ok(None);
        }
        let (git, base) = (Git::new(root), self.head.commit.clone());
        let (made, bytes) = spawn_blocking(move || {
            let made = Commits::checked_out(&git, &format!("since-{base}"))?;
            let bytes = pack(&git, format!("{}\n^{base}\n", made.commit))?;
            anyhow::Ok((made, bytes))
        })
        .await??;
        blobs.put(&made.pack, &bytes).await?;
        Ok(Some(made))
    }
}

/// Adds a worker's commits to the repository, whose files have been merged already. The branch moves on to them if it
/// is the worker's too, and has no other new commit. Otherwise they get a branch, which the returned notice names.
pub async fn receive(root: &Path, made: Commits, blobs: &Blobs) -> anyhow::Result<Option<String>> {
    made.check()?;
    let (git, bytes) = (Git::new(root), blobs.get(&made.pack).await?);
    spawn_blocking(move || {
        unpack(&git, bytes)?;
        let here = Commits::checked_out(&git, "")?;
        let is_ancestor = |old: &str, new: &str| git.run(["merge-base", "--is-ancestor", old, new]).is_ok();
        if is_ancestor(&made.commit, &here.commit) {
            return Ok(None);
        }
        // This merge of the index keeps what the user has staged, and fails if the commits changed the same file.
        let may_advance = here.branch == made.branch && is_ancestor(&here.commit, &made.commit);
        if may_advance && git.run(["read-tree", "-m", "-i", &here.commit, &made.commit]).is_ok() {
            git.run(["update-ref", "-m", "kongming: commits of a worker", "HEAD", &made.commit, &here.commit])?;
            return Ok(None);
        }
        let branch = format!("kongming/{}", crate::system::text::clip(&made.commit, 8));
        git.run(["update-ref", &format!("refs/heads/{branch}"), &made.commit])?;
        Ok(Some(format!("the worker's commits are on the branch {branch}, and their changes are in your files")))
    })
    .await?
}
