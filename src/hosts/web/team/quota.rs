//! Keeps a member within their share of the disk and of the processes. The server measures both from outside the
//! sandbox, since the kernel has quotas for folders only with root's help.

use std::collections::{HashMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use rustix::process::{Resource, Rlimit, setrlimit};
use tokio::task::spawn_blocking;

use crate::config::TeamSettings;

const INTERVAL: Duration = Duration::from_secs(1);
/// After measuring a large folder, the server waits this many times as long as that took.
const REST_FACTOR: u32 = 20;

pub struct Quota {
    folders: Vec<PathBuf>,
    pub max_disk_mib: Option<u32>,
    max_processes: Option<u32>,
    used_bytes: AtomicU64,
}

/// Has the kernel refuse a process past the limit, in the member's process. It counts those of each sandbox on their
/// own from Linux 5.14 on, and does not count root's at all.
pub fn limit_processes(max: u32) {
    let version: Vec<u32> = {
        let system = rustix::system::uname();
        system.release().to_string_lossy().split('.').take(2).flat_map(str::parse).collect()
    };
    if max > 0 && version[..] >= [5, 14][..] {
        let _ = setrlimit(Resource::Nproc, Rlimit { current: Some(max.into()), maximum: Some(max.into()) });
    }
}

impl Quota {
    pub fn new(settings: &TeamSettings, folders: Vec<PathBuf>) -> Self {
        let [max_disk_mib, max_processes] =
            [settings.max_disk_mib, settings.max_processes].map(|max| Some(max).filter(|max| *max > 0));
        Self { folders, max_disk_mib, max_processes, used_bytes: 0.into() }
    }

    /// As of the last measurement.
    pub fn used_bytes(&self) -> u64 {
        self.used_bytes.load(Ordering::Relaxed)
    }

    /// An `Err` says that the member has to delete files before they can upload one or call a model.
    pub fn check_disk(&self) -> Result<(), String> {
        match self.max_disk_mib.filter(|max| self.used_bytes() > u64::from(*max) << 20) {
            None => Ok(()),
            Some(max) => Err(format!(
                "your files take more than your {max} MiB. Find large ones with !du -sh ~/workspace/* and delete some with !rm."
            )),
        }
    }

    /// Resolves, with the reason, when the sandbox whose first process is `root` has to be stopped.
    pub async fn exceeded(&self, root: u32) -> String {
        tokio::select! {
            why = self.watch_disk() => why,
            why = self.watch_processes(root) => why,
        }
    }

    /// A member who is over their quota needs their process to delete files, so it is stopped only if it adds more.
    async fn watch_disk(&self) -> String {
        let Some(max_mib) = self.max_disk_mib else { return std::future::pending().await };
        let max = u64::from(max_mib) << 20;
        let mut least = u64::MAX;
        loop {
            let (started, folders) = (Instant::now(), self.folders.clone());
            let used = spawn_blocking(move || bytes_in(folders)).await.unwrap_or_default();
            self.used_bytes.store(used, Ordering::Relaxed);
            least = least.min(used.max(max));
            if used > least + max / 10 {
                return format!("its files went on growing past {max_mib} MiB");
            }
            tokio::time::sleep(INTERVAL.max(started.elapsed() * REST_FACTOR)).await;
        }
    }

    async fn watch_processes(&self, root: u32) -> String {
        let Some(max) = self.max_processes else { return std::future::pending().await };
        // Bubblewrap has two processes of its own, which the kernel's limit may not count.
        while spawn_blocking(move || threads_under(root)).await.unwrap_or_default() <= max.saturating_add(2) {
            tokio::time::sleep(INTERVAL).await;
        }
        format!("it had more than {max} processes and threads")
    }
}

/// The disk space of all that is in these folders. Links are not followed, and a file with several names counts once.
fn bytes_in(mut folders: Vec<PathBuf>) -> u64 {
    let (mut bytes, mut seen) = (0, HashSet::new());
    while let Some(folder) = folders.pop() {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let Ok(metadata) = entry.metadata() else { continue };
            if metadata.is_dir() {
                folders.push(entry.path());
            }
            if metadata.nlink() == 1 || seen.insert(metadata.ino()) {
                bytes += metadata.blocks() * 512;
            }
        }
    }
    bytes
}

/// Counts the threads of a process and its descendants. In a sandbox, an orphan becomes a child of the first process.
fn threads_under(root: u32) -> u32 {
    let describe = |entry: std::fs::DirEntry| {
        let id: u32 = entry.file_name().to_str()?.parse().ok()?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        // The fields follow the program's name, which may hold any character.
        let fields: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
        Some((id, fields.get(1)?.parse::<u32>().ok()?, fields.get(17)?.parse::<u32>().ok()?))
    };
    let mut children: HashMap<u32, Vec<(u32, u32)>> = HashMap::new();
    for (id, parent, threads) in std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(describe) {
        children.entry(parent).or_default().push((id, threads));
    }
    let (mut total, mut unvisited) = (0, vec![(root, 1)]);
    while let Some((id, threads)) = unvisited.pop() {
        total += threads;
        unvisited.extend(children.remove(&id).into_iter().flatten());
    }
    total
}
