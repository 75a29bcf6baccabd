//! Wakes Sitian when something happens in a source: a commit, a changed file, or the end of a run.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use notify::{Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};
use tokio::sync::Notify;

use super::files::Files;
use super::scan::Scan;
use super::source::{Kind, Source};
use crate::system::fs::{git_folder, walker, workspace};

/// The system limits a user's watches, and their editor needs some too. The rest of a source waits for its interval.
const MAX_FOLDERS_PER_SOURCE: usize = 2000;
const MAX_ENTRIES_WALKED: usize = 100_000;
/// A save or a commit is several events, which one scan should cover.
const SETTLING_TIME: Duration = Duration::from_secs(1);

/// A folder, and the id of the source that it belongs to.
type Watch = (PathBuf, String);

#[derive(Default)]
struct Shared {
    sources_by_folder: HashMap<PathBuf, Vec<String>>,
    changed_sources: BTreeSet<String>,
}

pub struct Watcher {
    /// `None` if the system allows no more watchers. Scans then happen only at their intervals.
    system: Option<RecommendedWatcher>,
    shared: Arc<Mutex<Shared>>,
    wakeup: Arc<Notify>,
    has_started: bool,
}

impl Watcher {
    pub fn new() -> Self {
        let (shared, wakeup) = (Arc::<Mutex<Shared>>::default(), Arc::new(Notify::new()));
        let on_event = {
            let (shared, wakeup) = (shared.clone(), wakeup.clone());
            move |event: notify::Result<Event>| {
                let Shared { sources_by_folder, changed_sources } =
                    &mut *shared.lock().unwrap_or_else(PoisonError::into_inner);
                for path in event.map(|event| event.paths).unwrap_or_default() {
                    let sources = path.parent().and_then(|folder| sources_by_folder.get(folder));
                    changed_sources.extend(sources.into_iter().flatten().cloned());
                }
                wakeup.notify_one();
            }
        };
        // A scan opens and reads files, which must not cause the next scan.
        let settings = notify::Config::default().with_event_kinds(EventKindMask::CORE);
        Self { system: RecommendedWatcher::new(on_event, settings).ok(), shared, wakeup, has_started: false }
    }

    /// Watches the folders that the scanned sources have now.
    pub fn follow(&mut self, scan: &Scan, files: &Files) {
        let Some(system) = &mut self.system else { return };
        let is_first = !std::mem::replace(&mut self.has_started, true);
        let scanned = scan.sources.iter().filter(|(_, was_scanned)| *was_scanned || is_first);
        let watches: Vec<Watch> = scanned.flat_map(|(source, _)| watches(source, &files.root)).collect();
        let renewed: BTreeSet<&String> = watches.iter().map(|(_, source)| source).collect();
        let mut folders = self.shared.lock().unwrap_or_else(PoisonError::into_inner).sources_by_folder.clone();
        folders.values_mut().for_each(|sources| sources.retain(|source| !renewed.contains(source)));
        for (folder, source) in &watches {
            folders.entry(folder.clone()).or_default().push(source.clone());
        }
        for (folder, _) in folders.extract_if(|_, sources| sources.is_empty()) {
            let _ = system.unwatch(&folder);
        }
        self.shared.lock().unwrap_or_else(PoisonError::into_inner).sources_by_folder = folders;
        // A known folder is watched again too, since it may have been deleted and made anew.
        for (folder, _) in &watches {
            let _ = system.watch(folder, RecursiveMode::NonRecursive);
        }
    }

    /// Waits for a change, or for `timeout`, and returns the ids of the sources that have changed. `scan_time` is how
    /// long the last scan took. A folder that changes all the time gets a twentieth of a core at most.
    pub async fn changed_sources(&self, timeout: Duration, scan_time: Duration) -> Vec<String> {
        let settled = async {
            self.wakeup.notified().await;
            tokio::time::sleep(SETTLING_TIME.max(scan_time * 20)).await;
        };
        let _ = tokio::time::timeout(timeout, settled).await;
        std::mem::take(&mut self.shared.lock().unwrap_or_else(PoisonError::into_inner).changed_sources)
            .into_iter()
            .collect()
    }
}

/// The folders in which a change to the source shows. Logs of sessions change with every word, so they are not watched.
fn watches(source: &Source, own_folder: &Path) -> Vec<Watch> {
    let tree = |root: &Path| {
        let entries = walker(root).hidden(true).build().flatten().take(MAX_ENTRIES_WALKED);
        let folders = entries.filter(|it| it.file_type().is_some_and(|kind| kind.is_dir())).map(|it| it.into_path());
        folders.filter(|folder| !folder.starts_with(own_folder)).take(MAX_FOLDERS_PER_SOURCE).collect::<Vec<_>>()
    };
    let folders = match source.kind {
        Kind::GitRepo => {
            let root = workspace(&source.path);
            let git = git_folder(&root);
            [vec![git.join("logs"), git.join("refs/remotes/origin"), git], tree(&root)].concat()
        }
        Kind::GenericChannel => tree(&source.path),
        Kind::Schedules => {
            let runs = source.path.join("runs");
            let _ = crate::system::fs::create_private_dir(&runs);
            vec![runs]
        }
        _ => Vec::new(),
    };
    folders.into_iter().map(|folder| (folder, source.id.clone())).collect()
}
