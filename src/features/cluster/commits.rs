//! Brings back the commits, branches, tags and stashes that a run has made in a worker's copy of the repository.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::ensure;
use serde::{Deserialize, Serialize};
use tokio::task::spawn_blocking;

use super::packs;
use crate::system::fs::operation_under_way;
use crate::system::net::nats::Blobs;
use crate::system::process::Git;
use crate::system::text::clip;

/// The name under which a commit that is checked out without a branch is listed.
const DETACHED: &str = "HEAD";

/// Where the references of a repository point. It is part of a stored format.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct References {
    /// The name that is checked out.
    pub head: String,
    /// The object of each full name.
    pub targets: BTreeMap<String, String>,
    /// Oldest first.
    pub stashes: Vec<String>,
}

/// What a run has made of the references that it was given. It is part of a stored format.
#[derive(Clone, Serialize, Deserialize)]
pub struct Commits {
    pub given: References,
    pub now: References,
    pub pack: String,
}

impl References {
    /// Only what is checked out. It fails if that has no commit yet.
    pub fn checked_out(git: &Git) -> anyhow::Result<Self> {
        let head = git.run(["symbolic-ref", "-q", "HEAD"]).unwrap_or(DETACHED.to_owned());
        let commit = git.run(["rev-parse", "--verify", "HEAD"])?;
        Ok(Self { targets: [(head.clone(), commit)].into(), head, stashes: Vec::new() })
    }

    pub fn all(git: &Git) -> anyhow::Result<Self> {
        let mut all = Self::checked_out(git)?;
        let listed = git.run(["for-each-ref", "--format=%(refname) %(objectname)", "refs/heads", "refs/tags"])?;
        all.targets.extend(listed.lines().filter_map(|line| line.split_once(' ')).map(|(a, b)| (a.into(), b.into())));
        all.stashes = git.run(["stash", "list", "--format=%H"])?.lines().rev().map(str::to_owned).collect();
        Ok(all)
    }

    pub fn commit(&self) -> &str {
        self.targets.get(&self.head).map_or("", String::as_str)
    }

    fn objects(&self) -> impl Iterator<Item = &String> {
        self.targets.values().chain(&self.stashes)
    }

    /// Another machine's names become arguments of git, so they must not look like options.
    fn check(&self) -> anyhow::Result<()> {
        let is_name =
            |name: &String| name == DETACHED || name.starts_with("refs/heads/") || name.starts_with("refs/tags/");
        let are_objects = self.objects().all(|object| object.chars().all(|c| c.is_ascii_hexdigit()));
        ensure!(are_objects && self.targets.keys().chain([&self.head]).all(is_name), "a job names no valid commit");
        Ok(())
    }

    /// Sets these references in a new repository.
    pub fn create(&self, git: &Git) -> anyhow::Result<()> {
        self.check()?;
        for (name, object) in &self.targets {
            git.run(["update-ref", "--no-deref", name, object])?;
        }
        if self.head != DETACHED {
            git.run(["symbolic-ref", "HEAD", &self.head])?;
        }
        self.stashes.iter().try_for_each(|stash| store_stash(git, stash))
    }
}

fn store_stash(git: &Git, stash: &str) -> anyhow::Result<()> {
    Ok(git.run(["stash", "store", "-m", "stashed on a worker", stash]).map(drop)?)
}

impl Commits {
    /// Sends what the copy at `root` has now, unless that is `last`.
    pub async fn send(root: &Path, [given, last]: [&References; 2], blobs: &Blobs) -> anyhow::Result<Option<Self>> {
        let (git, reader) = (Git::new(root), Git::new(root));
        let now = spawn_blocking(move || References::all(&reader)).await??;
        if now == *last {
            return Ok(None);
        }
        let wanted: String = now.objects().map(|object| format!("{object}\n")).collect();
        let pack = packs::send(&git, format!("{wanted}^{}\n", given.commit()), blobs).await?;
        Ok(Some(Self { given: given.clone(), now, pack }))
    }

    /// Adds them to the user's repository, whose files have been merged already. Returns what to tell the user.
    pub async fn receive(self, root: &Path, blobs: &Blobs) -> anyhow::Result<Vec<String>> {
        self.now.check().and(self.given.check())?;
        let (git, is_busy) = (Git::new(root), operation_under_way(root).is_some());
        packs::fetch(&git, &self.pack, blobs).await?;
        spawn_blocking(move || self.apply(&git, is_busy)).await?
    }

    /// No reference of the user's is moved, except that the branch which both sides have checked out may advance.
    fn apply(&self, git: &Git, is_busy: bool) -> anyhow::Result<Vec<String>> {
        let (here, mut notices) = (References::all(git)?, Vec::new());
        for (name, object) in &self.now.targets {
            let is_known = [&self.given, &here].iter().any(|known| known.targets.get(name) == Some(object));
            if is_known || (*name == self.now.head && !is_busy && self.advance(git, &here)?) {
                continue;
            }
            let is_free = name != DETACHED && !here.targets.contains_key(name);
            let name = if is_free { name.clone() } else { format!("refs/heads/kongming/{}", clip(object, 8)) };
            git.run(["update-ref", &name, object])?;
            let short = name.splitn(3, '/').last().unwrap_or_default();
            notices.push(format!("the worker's commits are at {short}, and your own branch is as it was"));
        }
        for stash in self.now.stashes.iter().filter(|stash| !here.stashes.contains(stash)) {
            store_stash(git, stash)?;
            notices.push("the worker has stashed changes. `git stash pop` brings them back".to_owned());
        }
        Ok(notices)
    }

    /// Says whether the user's branch has advanced to the worker's commit.
    fn advance(&self, git: &Git, here: &References) -> anyhow::Result<bool> {
        let (old, new) = (self.given.commit(), self.now.commit());
        let may_advance = here.head == self.now.head
            && here.commit() == old
            && git.run(["merge-base", "--is-ancestor", old, new]).is_ok()
            // This merge of the index keeps what the user has staged, and fails if the commits changed the same file.
            && git.run(["read-tree", "-m", "-i", old, new]).is_ok();
        if may_advance {
            git.run(["update-ref", "-m", "kongming: commits of a worker", "HEAD", new, old])?;
        }
        Ok(may_advance)
    }
}
