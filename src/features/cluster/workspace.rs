//! Moves a workspace between machines, as a listing of its files. Each file is stored once, under its content's hash.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::Metadata;
use std::path::{Component, Path, PathBuf};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};

use crate::kernel::{Access, Checkpoints, SecretFilter};
use crate::system::fs::{numbered, read_file, replace, resolve, walk};
use crate::system::net::nats::Blobs;
use crate::system::platform;
use crate::system::text::sha256;

const MAX_FILES: usize = 20_000;
pub const MAX_MIB: u64 = 256;
const MAX_PARALLEL_TRANSFERS: usize = 16;
/// A younger file's hash is not cached, because the file may change again without getting a new time.
const MIN_AGE_TO_CACHE: Duration = Duration::from_secs(2);

/// A file's inode, length and change time.
type Stamp = (u64, u64, i64);
static HASH_CACHE: LazyLock<Mutex<HashMap<PathBuf, (Stamp, String)>>> = LazyLock::new(Mutex::default);
/// Without this lock, children that start together would each send the same files.
static TRANSFER_LOCK: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct File {
    sha256: String,
    is_executable: bool,
}

/// A workspace's files, by their paths relative to its root.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Listing(BTreeMap<String, File>);

#[derive(Clone)]
pub struct Workspace {
    pub root: PathBuf,
    /// Secret files are never sent or overwritten.
    pub is_secret: SecretFilter,
}

impl Listing {
    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub async fn fetch(blobs: &Blobs, name: &str) -> anyhow::Result<Self> {
        let listing: Self = serde_json::from_slice(&blobs.get(name).await?)?;
        let is_plain =
            |part: Component<'_>| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git"));
        let stray = listing.0.keys().find(|path| path.is_empty() || !Path::new(path).components().all(is_plain));
        if let Some(path) = stray {
            bail!("a job names the file {path:?}, which is outside its workspace");
        }
        Ok(listing)
    }
}

fn describe_file(path: &Path, metadata: &Metadata) -> anyhow::Result<File> {
    let hashes = || HASH_CACHE.lock().unwrap_or_else(PoisonError::into_inner);
    let status = platform::status(path, metadata);
    let stamp = (status.inode, metadata.len(), status.changed_ns);
    let known = hashes().get(path).filter(|(then, _)| *then == stamp).map(|(_, hash)| hash.clone());
    let sha256 = match known {
        Some(hash) => hash,
        None => sha256(read(path)?),
    };

    let age_seconds =
        (crate::system::process::now_ms() / 1000).saturating_sub(status.changed_ns as u64 / 1_000_000_000);
    if age_seconds > MIN_AGE_TO_CACHE.as_secs() {
        let mut hashes = hashes();
        if hashes.len() > 10 * MAX_FILES {
            hashes.clear();
        }
        hashes.insert(path.to_owned(), (stamp, sha256.clone()));
    }
    Ok(File { sha256, is_executable: platform::mode(metadata) & 0o100 != 0 })
}

fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    read_file(path, MAX_MIB).with_context(|| format!("cannot read {}", path.display()))
}

async fn write(path: &Path, file: &File, blobs: &Blobs) -> anyhow::Result<()> {
    let bytes = blobs.get(&file.sha256).await?;
    let write = || {
        replace(path, &bytes)?;
        let mode = platform::mode(&path.metadata()?);
        let wanted = if file.is_executable { mode | (mode & 0o444) >> 2 } else { mode & !0o111 };
        platform::set_mode(path, wanted)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

impl Workspace {
    /// Lists the files, and also returns those that exceed the limits. The deepest files are left out first.
    /// The files in `base` and in `kept` are listed even if ignored, or a new ignore rule would look like a deletion.
    async fn list(&self, base: &Listing, kept: Vec<String>) -> anyhow::Result<(Listing, Vec<String>)> {
        let workspace = self.clone();
        let base = base.clone();
        tokio::task::spawn_blocking(move || workspace.list_blocking(&base, kept)).await?
    }

    fn list_blocking(&self, base: &Listing, kept: Vec<String>) -> anyhow::Result<(Listing, Vec<String>)> {
        let mut names: Vec<String> = self.names().take(5 * MAX_FILES).chain(kept).collect();
        names.retain(|name| !base.0.contains_key(name));
        names.sort_by_cached_key(|name| (name.matches('/').count(), name.clone()));
        names.dedup();

        let mut chosen = Vec::new();
        let mut excess = Vec::new();
        let mut bytes = 0;
        let mut listing = Listing::default();
        for name in base.0.keys().chain(&names) {
            let Ok(metadata) = self.root.join(name).symlink_metadata() else { continue };
            let fits = chosen.len() < MAX_FILES && bytes + metadata.len() <= MAX_MIB << 20;
            if !fits {
                excess.push(name.clone());
            }
            if fits && metadata.is_file() {
                bytes += metadata.len();
                chosen.push((name, metadata));
            } else if !metadata.is_dir()
                && let Some(file) = base.0.get(name)
            {
                // A file that cannot be sent keeps its old entry, so that it does not look deleted.
                listing.0.insert(name.clone(), file.clone());
            }
        }

        for (name, metadata) in chosen {
            listing.0.insert(name.clone(), describe_file(&self.root.join(name), &metadata)?);
        }
        Ok((listing, excess))
    }

    fn names(&self) -> impl Iterator<Item = String> {
        let seen = walk(&self.root).filter(|path| !(self.is_secret)(path));
        seen.filter_map(|path| {
            Some(path.strip_prefix(&self.root).ok()?.to_str().map(platform::with_slashes)?.into_owned())
        })
    }

    /// Sends the whole workspace, or fails if it is too large. Returns the listing and its name.
    pub async fn send(&self, blobs: &Blobs) -> anyhow::Result<(Listing, String)> {
        let (listing, excess) = self.list(&Listing::default(), Vec::new()).await?;
        let root = self.root.display();
        let fix = "List what is not needed in .gitignore";
        ensure!(excess.is_empty(), "{root} has over {MAX_FILES} files or {MAX_MIB} MiB, too much to send. {fix}.");
        let name = self.store(blobs, listing.clone(), &Listing::default()).await?;
        Ok((listing, name))
    }

    /// Sends as much as fits. Returns the name of the listing, and a warning if some files are left out.
    pub async fn send_back(
        &self,
        blobs: &Blobs,
        base: &Listing,
        kept: Vec<String>,
    ) -> anyhow::Result<(String, Option<String>)> {
        let (listing, excess) = self.list(base, kept).await?;
        let warning = excess.first().map(|first| {
            let limit = format!("{MAX_FILES} files or {MAX_MIB} MiB");
            let more = excess.len() - 1;
            format!("{first} and {more} more did not come back from the worker: its folder has over {limit}")
        });
        Ok((self.store(blobs, listing, base).await?, warning))
    }

    /// Stores what the server lacks.
    async fn store(&self, blobs: &Blobs, mut listing: Listing, base: &Listing) -> anyhow::Result<String> {
        let _guard = TRANSFER_LOCK.lock().await;
        let mut hashes = BTreeSet::new();
        let mut uploads = Vec::new();
        for (name, file) in &mut listing.0 {
            let is_changed = base.0.get(name) != Some(file);
            if is_changed && hashes.insert(file.sha256.clone()) {
                uploads.push(self.send_file(blobs, name, file));
            }
        }
        stream::iter(uploads).buffer_unordered(MAX_PARALLEL_TRANSFERS).try_collect::<()>().await?;

        let list = serde_json::to_vec(&listing)?;
        let name = sha256(&list);
        if !blobs.has(&name).await {
            blobs.put(&name, &list).await?;
        }
        Ok(name)
    }

    async fn send_file(&self, blobs: &Blobs, name: &str, file: &mut File) -> anyhow::Result<()> {
        if !blobs.has(&file.sha256).await {
            // It may have changed since it was listed.
            let bytes = read(&self.root.join(name))?;
            file.sha256 = sha256(&bytes);
            blobs.put(&file.sha256, &bytes).await?;
        }
        Ok(())
    }

    /// Makes a worker's copy equal to the list. What is ignored there, such as build output, stays.
    pub async fn mirror(&self, blobs: &Blobs, wanted: &Listing) -> anyhow::Result<()> {
        for name in self.names().filter(|name| !wanted.0.contains_key(name)) {
            std::fs::remove_file(self.root.join(name))?;
        }

        let (mut present, oversized) = self.list(wanted, Vec::new()).await?;
        for name in &oversized {
            present.0.remove(name);
        }
        let missing = wanted.0.iter().filter(|(name, file)| present.0.get(*name) != Some(file));
        let written: Vec<_> = missing.map(|(name, file)| self.fetch_file(blobs, name, file)).collect();
        stream::iter(written).buffer_unordered(MAX_PARALLEL_TRANSFERS).try_collect().await
    }

    async fn fetch_file(&self, blobs: &Blobs, name: &str, file: &File) -> anyhow::Result<()> {
        let path = self.root.join(name);
        // An earlier job may have left a link or a folder in its way.
        for link in path.ancestors().take_while(|part| *part != self.root).filter(|part| part.is_symlink()) {
            std::fs::remove_file(link)?;
        }
        if path.is_dir() {
            std::fs::remove_dir_all(&path)?;
        }
        write(&path, file, blobs).await
    }

    /// Brings in what a worker changed. A file that has changed here too stays, and the worker's goes beside it.
    /// Returns what to tell the person.
    pub async fn merge(&self, blobs: &Blobs, [base, theirs]: [&Listing; 2], undo: &dyn Checkpoints) -> Vec<String> {
        // Deletions come first, since a file may have become a folder.
        let gone = base.0.keys().filter(|name| !theirs.0.contains_key(*name));
        let changed = theirs.0.iter().filter(|(name, file)| base.0.get(*name) != Some(file)).map(|(name, _)| name);
        let names: Vec<&String> = gone.chain(changed).collect();

        let _guard = TRANSFER_LOCK.lock().await;
        let mut notices = Vec::new();
        for name in names {
            match self.merge_file(blobs, name, [base.0.get(name), theirs.0.get(name)], undo).await {
                Ok(notice) => notices.extend(notice),
                Err(why) => notices.push(format!("the worker's change to {name} is not here: {why:#}")),
            }
        }
        notices
    }

    async fn merge_file(
        &self,
        blobs: &Blobs,
        name: &str,
        [base, theirs]: [Option<&File>; 2],
        undo: &dyn Checkpoints,
    ) -> anyhow::Result<Option<String>> {
        let mut path = self.root.join(name);
        ensure!(resolve(&path, &self.root, &self.root) == path, "a link is in its place");
        // A folder that the deletions have emptied may have become a file.
        if theirs.is_some() {
            let _ = std::fs::remove_dir(&path);
        }

        let ours = match path.metadata() {
            Ok(metadata) if metadata.is_file() => Some(describe_file(&path, &metadata)?),
            _ => None,
        };
        if ours.as_ref() == theirs {
            return Ok(None);
        }
        let has_changed_here = ours.as_ref() != base;
        if has_changed_here && theirs.is_none() {
            return Ok(Some(format!("the worker deleted {name}, which has changed here meanwhile, so it stays")));
        }

        let mut notice = None;
        if has_changed_here || (self.is_secret)(&path) || path.is_dir() {
            let is_free = |beside: &String| self.root.join(beside).symlink_metadata().is_err();
            let beside = numbered(&format!("{name}.worker")).find(is_free).unwrap_or_default();
            notice =
                Some(format!("{name} has changed here meanwhile, or is secret, so the worker's version is {beside}"));
            path = self.root.join(beside);
        }

        let access = Access::Write(path.clone());
        undo.before(&access).await;
        let done = match theirs {
            Some(file) => write(&path, file, blobs).await,
            None => std::fs::remove_file(&path).map_err(Into::into),
        };
        undo.after(&access).await;
        done.map(|()| notice)
    }
}
