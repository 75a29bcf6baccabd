//! Gives a worker's copy of the workspace the latest commits of its repository, and what is staged there.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, bail, ensure};
use serde::{Deserialize, Serialize};
use tokio::task::spawn_blocking;

use super::commits::{Commits, References};
use super::packs;
use super::workspace::{Listing, Workspace};
use crate::system::fs::{operation_under_way, read_file, replace};
use crate::system::net::nats::Blobs;
use crate::system::process::Git;

const MAX_COMMITS: usize = 50;
/// The settings that a commit on the worker needs in order to be the one that the user would have made.
const SENT_SETTINGS: [&str; 3] = ["user.name", "user.email", "core.autocrlf"];
const SHA_256_DIGITS: usize = 64;

/// What a worker needs to rebuild the repository. It is part of a stored format.
#[derive(Clone, Serialize, Deserialize)]
pub struct History {
    pub references: References,
    /// The commits whose parents are left out.
    shallow: Vec<String>,
    /// The index, as a tree.
    staged: String,
    packs: Vec<String>,
    settings: Vec<(String, String)>,
    /// The text of `.git/info/exclude`.
    excluded: String,
    /// Tracked files that are not sent, such as links. They must not look deleted.
    unsent: Vec<String>,
}

fn nul_separated(text: &str) -> impl Iterator<Item = &str> {
    text.split('\0').filter(|name| !name.is_empty())
}

impl History {
    /// An `Err` says why the history stays on this machine.
    pub async fn send(workspace: &Workspace, files: Listing, blobs: &Blobs) -> anyhow::Result<Self> {
        let (git, owned) = (Git::new(&workspace.root), workspace.clone());
        let mut history = spawn_blocking(move || Self::read(&owned, &files)).await??;
        let commit = history.references.commit();
        let limits: String = history.shallow.iter().map(|commit| format!("--shallow {commit}\n")).collect();
        // The index has a pack of its own, so that staging a file does not send all the commits again.
        for revisions in [format!("{limits}{commit}\n"), format!("{}\n^{commit}^{{tree}}\n", history.staged)] {
            history.packs.push(packs::send(&git, revisions, blobs).await?);
        }
        Ok(history)
    }

    fn read(workspace: &Workspace, files: &Listing) -> anyhow::Result<Self> {
        if let Some(operation) = operation_under_way(&workspace.root) {
            bail!("it is in the middle of {operation}");
        }
        let git = Git::read_only(&workspace.root);
        let references = References::checked_out(&git).ok().context("it has no commit")?;
        let graph = git.run(["rev-list", "--parents", &format!("--max-count={MAX_COMMITS}"), references.commit()])?;
        let sent: HashSet<&str> = graph.lines().filter_map(|line| line.split(' ').next()).collect();
        // A commit without parents counts too, because it may be the last one of a shallow clone.
        let is_last = |line: &&str| !line.contains(' ') || line.split(' ').any(|commit| !sent.contains(commit));
        let shallow: Vec<&str> = graph.lines().filter(is_last).filter_map(|line| line.split(' ').next()).collect();

        // Every file that is sent is in one of the oldest commits or the index, or has changed in between.
        let staged = git.run(["write-tree"])?;
        let changed = ["log", "-z", "-m", "--no-renames", "--name-only", "--format=", "--no-walk"];
        let mut paths = git.run(changed.into_iter().chain(sent.iter().copied()))?;
        for tree in shallow.iter().chain([&&*staged]) {
            paths += &format!("\0{}", git.run(["ls-tree", "-r", "-z", "--name-only", tree])?);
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
        let excluded = read_file(&workspace.root.join(git.run(["rev-parse", "--git-path", "info/exclude"])?), 1);
        Ok(Self {
            unsent: nul_separated(&tracked).filter(is_unsent).map(|entry| entry[2..].to_owned()).collect(),
            settings: SENT_SETTINGS.iter().filter_map(setting).collect(),
            excluded: String::from_utf8_lossy(&excluded.unwrap_or_default()).into_owned(),
            shallow: shallow.into_iter().map(str::to_owned).collect(),
            packs: Vec::new(),
            staged,
            references,
        })
    }

    /// Makes a repository of the copy. `made` is what an earlier worker has committed in this job.
    pub async fn restore(&self, root: &Path, made: Option<&Commits>, blobs: &Blobs) -> anyhow::Result<()> {
        let git = Git::new(root);
        let format = (self.references.commit().len() == SHA_256_DIGITS).then_some("--object-format=sha256");
        git.run(["init", "-q", "--template="].into_iter().chain(format))?;
        replace(&root.join(".git/shallow"), (self.shallow.join("\n") + "\n").as_bytes())?;
        replace(&root.join(".git/info/exclude"), self.excluded.as_bytes())?;
        for pack in self.packs.iter().chain(made.map(|made| &made.pack)) {
            packs::fetch(&git, pack, blobs).await?;
        }
        let (history, references) = (self.clone(), made.map_or(&self.references, |made| &made.now).clone());
        spawn_blocking(move || history.check_out(&git, &references)).await?
    }

    fn check_out(&self, git: &Git, references: &References) -> anyhow::Result<()> {
        for (key, value) in self.settings.iter().filter(|(key, _)| SENT_SETTINGS.contains(&key.as_str())) {
            git.run(["config", "--", key, value])?;
        }
        references.create(git)?;
        git.run(["read-tree", "--", if *references == self.references { &self.staged } else { references.commit() }])?;

        let unsent: HashSet<&str> = self.unsent.iter().map(String::as_str).collect();
        let tracked = git.run(["ls-files", "-z"])?;
        let skipped: String =
            nul_separated(&tracked).filter(|name| unsent.contains(name)).flat_map(|name| [name, "\0"]).collect();
        git.run_with_input(["update-index", "--skip-worktree", "-z", "--stdin"], skipped)?;
        // It fails if a file differs from the index, which is no fault.
        let _ = git.run(["update-index", "-q", "--refresh"]);
        Ok(())
    }
}
