//! How a workspace travels: as a list of its files, each stored once under the hash of its content.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::Metadata;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};

use super::report::encode;
use crate::kernel::{Access, Checkpoints, SecretFilter};
use crate::system::fs::{numbered, read_file, replace, resolve, walk};
use crate::system::net::nats::Blobs;
use crate::system::text::sha256;

const MAX_FILES: usize = 20_000;
const MAX_MIB: u64 = 256;
const AT_ONCE: usize = 16;
/// A file that is younger may change again without a new time.
const SETTLED: Duration = Duration::from_secs(2);

type Stamp = (u64, u64, i64, i64);
static HASHES: LazyLock<Mutex<HashMap<PathBuf, (Stamp, String)>>> = LazyLock::new(Mutex::default);
/// Children that start together would each send the same files.
static SENDING: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct File {
    sha256: String,
    is_executable: bool,
}

/// By path, from the workspace.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Listing(BTreeMap<String, File>);

#[derive(Clone)]
pub struct Workspace {
    pub root: PathBuf,
    /// These stay where they are.
    pub is_secret: SecretFilter,
}

impl Listing {
    pub async fn fetch(blobs: &Blobs, name: &str) -> anyhow::Result<Self> {
        let listing: Self = serde_json::from_slice(&blobs.get(name).await?)?;
        let is_plain =
            |part: Component<'_>| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git"));
        let stray = listing.0.keys().find(|path| path.is_empty() || !Path::new(path).components().all(is_plain));
        stray.map_or(Ok(()), |path| {
            Err(anyhow::anyhow!("a job names the file {path:?}, which is outside its workspace"))
        })?;
        Ok(listing)
    }
}

fn look(path: &Path, found: &Metadata) -> anyhow::Result<File> {
    let hashes = || HASHES.lock().unwrap_or_else(PoisonError::into_inner);
    let stamp = (found.ino(), found.len(), found.ctime(), found.ctime_nsec());
    let known = hashes().get(path).filter(|(then, _)| *then == stamp).map(|(_, hash)| hash.clone());
    let sha256 = match known {
        Some(hash) => hash,
        None => sha256(read(path)?),
    };
    if (crate::system::process::now_ms() / 1000).saturating_sub(found.ctime() as u64) > SETTLED.as_secs() {
        let mut hashes = hashes();
        if hashes.len() > 10 * MAX_FILES {
            hashes.clear();
        }
        hashes.insert(path.to_owned(), (stamp, sha256.clone()));
    }
    Ok(File { sha256, is_executable: found.mode() & 0o100 != 0 })
}

fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    read_file(path, MAX_MIB).with_context(|| format!("cannot read {}", path.display()))
}

async fn write(path: &Path, file: &File, blobs: &Blobs) -> anyhow::Result<()> {
    let bytes = blobs.get(&file.sha256).await?;
    let write = || {
        replace(path, &bytes)?;
        let mode = path.metadata()?.mode();
        let wanted = if file.is_executable { mode | (mode & 0o444) >> 2 } else { mode & !0o111 };
        std::fs::set_permissions(path, PermissionsExt::from_mode(wanted))
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

impl Workspace {
    /// What `handed` names stays in the list while it exists, or a new ignore rule would pass for a deletion.
    /// So do those in `kept`. Also returns the files that are past the limits; the deepest go first.
    async fn list(&self, handed: &Listing, kept: Vec<String>) -> anyhow::Result<(Listing, Vec<String>)> {
        let (workspace, handed) = (self.clone(), handed.clone());
        let list = move || {
            let mut names: Vec<String> = workspace.names().take(5 * MAX_FILES).chain(kept).collect();
            names.retain(|name| !handed.0.contains_key(name));
            names.sort_by_cached_key(|name| (name.matches('/').count(), name.clone()));
            names.dedup();
            let (mut chosen, mut excess, mut bytes) = (Vec::new(), Vec::new(), 0);
            let mut listing = Listing::default();
            for name in handed.0.keys().chain(&names) {
                let Ok(found) = workspace.root.join(name).symlink_metadata() else { continue };
                let fits = chosen.len() < MAX_FILES && bytes + found.len() <= MAX_MIB << 20;
                excess.extend((!fits).then(|| name.clone()));
                if fits && found.is_file() {
                    bytes += found.len();
                    chosen.push((name, found));
                } else if !found.is_dir() {
                    listing.0.extend(handed.0.get(name).map(|file| (name.clone(), file.clone())));
                }
            }
            for (name, found) in chosen {
                listing.0.insert(name.clone(), look(&workspace.root.join(name), &found)?);
            }
            Ok((listing, excess))
        };
        tokio::task::spawn_blocking(list).await?
    }

    fn names(&self) -> impl Iterator<Item = String> {
        let seen = walk(&self.root).filter(|path| !(self.is_secret)(path));
        seen.filter_map(|path| Some(path.strip_prefix(&self.root).ok()?.to_str()?.to_owned()))
    }

    /// All of it or nothing. Returns the name of the list.
    pub async fn send(&self, blobs: &Blobs) -> anyhow::Result<String> {
        let (listing, excess) = self.list(&Listing::default(), Vec::new()).await?;
        let (root, fix) = (self.root.display(), "List what is not needed in .gitignore");
        ensure!(excess.is_empty(), "{root} has over {MAX_FILES} files or {MAX_MIB} MiB, too much to send. {fix}.");
        self.store(blobs, listing, &Listing::default()).await
    }

    /// As much as fits. Returns the name of the list, and a warning if some is left out.
    pub async fn send_back(
        &self,
        blobs: &Blobs,
        handed: &Listing,
        kept: Vec<String>,
    ) -> anyhow::Result<(String, Option<String>)> {
        let (listing, excess) = self.list(handed, kept).await?;
        let warning = excess.first().map(|first| {
            let (limit, more) = (format!("{MAX_FILES} files or {MAX_MIB} MiB"), excess.len() - 1);
            format!("{first} and {more} more did not come back from the worker: its folder has over {limit}")
        });
        Ok((self.store(blobs, listing, handed).await?, warning))
    }

    /// Stores what the server lacks.
    async fn store(&self, blobs: &Blobs, mut listing: Listing, handed: &Listing) -> anyhow::Result<String> {
        let _turn = SENDING.lock().await;
        let mut hashes = BTreeSet::new();
        let new = listing
            .0
            .iter_mut()
            .filter(|(name, file)| handed.0.get(*name) != Some(file) && hashes.insert(file.sha256.clone()));
        let sent: Vec<_> = new.map(|(name, file)| self.send_file(blobs, name, file)).collect();
        stream::iter(sent).buffer_unordered(AT_ONCE).try_collect::<()>().await?;
        let list = encode(&listing);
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
        oversized.iter().for_each(|name| drop(present.0.remove(name)));
        let lacking = wanted.0.iter().filter(|(name, file)| present.0.get(*name) != Some(file));
        let written: Vec<_> = lacking.map(|(name, file)| self.fetch_file(blobs, name, file)).collect();
        stream::iter(written).buffer_unordered(AT_ONCE).try_collect().await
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
        // Deletions first, since a file may have become a folder.
        let gone = base.0.keys().filter(|name| !theirs.0.contains_key(*name));
        let changed = theirs.0.iter().filter(|(name, file)| base.0.get(*name) != Some(file)).map(|(name, _)| name);
        let (names, mut notices): (Vec<&String>, _) = (gone.chain(changed).collect(), Vec::new());
        let _turn = SENDING.lock().await;
        for name in names {
            let merged = self.merge_file(blobs, name, [base.0.get(name), theirs.0.get(name)], undo).await;
            notices.extend(
                merged.unwrap_or_else(|why| Some(format!("the worker's change to {name} is not here: {why:#}"))),
            );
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
        let _ = theirs.map(|_| std::fs::remove_dir(&path));
        let ours = path.metadata().ok().filter(Metadata::is_file).map(|found| look(&path, &found)).transpose()?;
        let mut notice = None;
        if ours.as_ref() == theirs {
            return Ok(None);
        } else if ours.as_ref() != base && theirs.is_none() {
            return Ok(Some(format!("the worker deleted {name}, which has changed here meanwhile, so it stays")));
        } else if ours.as_ref() != base || (self.is_secret)(&path) || path.is_dir() {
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
