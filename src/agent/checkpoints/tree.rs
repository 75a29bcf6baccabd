//! The workspace as it was last scanned. A scan reads only the files whose metadata has changed.

use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};
use std::fs::Metadata;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use super::coverage::{Class, IgnoreRules, Totals, classify};
use super::record::{AnyPath, Change, FORMAT_VERSION, State};
use crate::system::platform;

/// File times have this resolution, so a file that was written more recently may change again without a new time.
const CLOCK_RESOLUTION_NS: i64 = 20_000_000;

/// The metadata that shows whether a file has changed.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
struct Stamp {
    inode: u64,
    size: u64,
    /// The inode's change time. Unlike the modification time, no program can set it.
    changed_ns: i64,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    stamp: Stamp,
    /// Whether the stamp was old enough, when the file was read, to show any later change.
    is_settled: bool,
    is_folder: bool,
    class: Class,
    state: State,
}

/// A folder's entries, by name.
type Listing = BTreeMap<AnyPath, Entry>;

/// This is only a cache. If it is lost, the next scan reads every file.
#[derive(Default, Serialize, Deserialize)]
pub struct Tree {
    version: u32,
    scanned_ns: i64,
    folders: BTreeMap<AnyPath, Listing>,
    /// The folders that are too large to enter.
    pub left_out: BTreeSet<AnyPath>,
    #[serde(skip)]
    totals: ClassTotals,
}

#[derive(Default)]
struct ClassTotals {
    ordinary: Totals,
    extra: Totals,
}

impl ClassTotals {
    /// Adds an entry with the sign 1, and takes it away with -1.
    fn count(&mut self, entry: &Entry, sign: i64) {
        let (amount, bytes) = match entry.class {
            Class::Ordinary => (&mut self.ordinary, entry.stamp.size),
            Class::Extra => (&mut self.extra, entry.stamp.size),
            Class::LeftOut | Class::Skipped => return,
        };
        amount.files = amount.files.saturating_add_signed(sign);
        amount.bytes = amount.bytes.saturating_add_signed(sign * bytes as i64);
    }
}

fn nanoseconds(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as i64)
}

fn stamp(path: &Path, file: &Metadata) -> Stamp {
    let platform::FileStatus { inode, changed_ns, .. } = platform::status(path, file);
    if file.is_dir() {
        // A change inside a folder shows in that folder's own listing.
        return Stamp { inode, size: 0, changed_ns: 0 };
    }
    Stamp { inode, size: file.len(), changed_ns }
}

/// What a scan looks at, and how it saves a file.
pub struct ScanOptions<'a> {
    pub roots: &'a [PathBuf],
    /// Kongming's home, which may lie in the workspace.
    pub skipped: &'a Path,
    /// The only folders that may have changed, if that is known.
    pub changed: Option<HashSet<PathBuf>>,
    pub capture: &'a dyn Fn(&Path) -> io::Result<State>,
    /// It is called before a folder is listed.
    pub on_folder: &'a mut dyn FnMut(&Path),
}

impl Tree {
    /// Prepares a stored tree for use with these roots. `None` if it has another format version.
    pub fn for_roots(mut self, roots: &[PathBuf]) -> Option<Self> {
        self.folders.retain(|folder, _| roots.iter().any(|root| folder.starts_with(root)));
        for entry in self.folders.values().flat_map(Listing::values) {
            self.totals.count(entry, 1);
        }
        (self.version == FORMAT_VERSION).then_some(self)
    }

    pub fn files(&self) -> u64 {
        self.totals.ordinary.files + self.totals.extra.files
    }

    pub fn states(&self) -> impl Iterator<Item = &State> {
        self.folders.values().flat_map(Listing::values).map(|entry| &entry.state)
    }

    fn entry(&self, path: &Path) -> Option<&Entry> {
        self.folders.get(&AnyPath(path.parent()?.into()))?.get(&AnyPath(path.file_name()?.into()))
    }

    pub fn has_saved(&self, path: &Path) -> bool {
        self.entry(path).is_some_and(|entry| entry.state != State::Unsaved)
    }

    /// Whether git does not ignore it and it is not large. A file that is gone counts as ordinary.
    pub fn is_ordinary(&self, path: &Path) -> bool {
        self.entry(path).is_none_or(|entry| entry.class == Class::Ordinary)
    }

    /// Whether it is, or lies in, build output, which can be made again.
    pub fn is_build_output(&self, path: &Path) -> bool {
        path.ancestors()
            .any(|it| !it.ends_with(".git") && self.entry(it).is_some_and(|entry| entry.class == Class::Skipped))
    }

    /// Returns what has changed since the last scan. `None` if the workspace exceeds the limits.
    pub fn scan(&mut self, options: ScanOptions<'_>) -> io::Result<Option<Vec<(AnyPath, Change)>>> {
        let started_ns = nanoseconds(SystemTime::now());
        let mut first: Vec<PathBuf> = match &options.changed {
            Some(changed) => changed.iter().cloned().collect(),
            None => options.roots.into(),
        };
        first.sort_unstable();
        let mut scan = Scan {
            tree: self,
            options,
            started_ns,
            queue: first.into(),
            rules: IgnoreRules::default(),
            unread: Vec::new(),
            changes_without_read: Vec::new(),
            moved_inodes: HashSet::new(),
        };

        let mut listed = HashSet::new();
        while let Some(folder) = scan.queue.pop_front() {
            if scan.is_entered(&folder) && listed.insert(folder.clone()) {
                scan.list(&folder);
            }
            if scan.tree.totals.ordinary.exceeds_limits() {
                return Ok(None);
            }
        }

        let changes = scan.read()?;
        self.version = FORMAT_VERSION;
        self.scanned_ns = started_ns;
        Ok(Some(changes))
    }
}

/// One scan in progress. It lists all folders before it reads a file, so that a workspace that exceeds the limits has
/// nothing copied.
struct Scan<'t, 's> {
    tree: &'t mut Tree,
    options: ScanOptions<'s>,
    started_ns: i64,
    queue: VecDeque<PathBuf>,
    rules: IgnoreRules,
    /// What is new or may have changed, each with what was there before.
    unread: Vec<(PathBuf, Option<Entry>)>,
    /// The changes that are known without reading a file.
    changes_without_read: Vec<(AnyPath, Change)>,
    /// The inodes of saved files that have left their places.
    moved_inodes: HashSet<u64>,
}

impl Entry {
    fn is_entered(&self) -> bool {
        self.is_folder && matches!(self.class, Class::Ordinary | Class::Extra)
    }
}

impl Scan<'_, '_> {
    fn entry(&mut self, path: &Path) -> Option<&mut Entry> {
        self.tree.folders.get_mut(&AnyPath(path.parent()?.into()))?.get_mut(&AnyPath(path.file_name()?.into()))
    }

    fn is_entered(&mut self, folder: &Path) -> bool {
        self.options.roots.iter().any(|root| root == folder)
            || self.entry(folder).is_some_and(|entry| entry.is_entered())
    }

    fn list(&mut self, folder: &Path) {
        (self.options.on_folder)(folder);
        let found = match folder.read_dir() {
            // The folder's content is unknown, so its files must not be recorded as deleted.
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => return,
            found => found.into_iter().flatten().flatten(),
        };

        let mut old = self.tree.folders.remove(&AnyPath(folder.into())).unwrap_or_default();
        let mut listing = Listing::new();
        for file in found {
            let Ok(metadata) = file.metadata() else { continue };
            let name = AnyPath(file.file_name().into());
            if metadata.is_file() || metadata.is_dir() || metadata.is_symlink() {
                let entry = self.update_entry(folder.join(&*name), &metadata, old.remove(&name));
                listing.insert(name, entry);
            }
        }
        self.tree.folders.insert(AnyPath(folder.into()), listing);
        for (name, entry) in old {
            self.record_removal(folder.join(&*name), entry);
        }
    }

    /// Returns the entry for a path, and queues the path to be listed or read if it may have changed.
    fn update_entry(&mut self, path: PathBuf, metadata: &Metadata, old: Option<Entry>) -> Entry {
        let stamp = stamp(&path, metadata);
        let is_folder = metadata.is_dir();
        let old = match old {
            Some(old)
                if old.is_folder == is_folder
                    && (old.class == Class::Skipped || (old.stamp == stamp && old.is_settled)) =>
            {
                // With a watcher, only the folders that it reports are listed. Those include a folder that was created
                // anew and got the old one's inode.
                if old.is_entered() && self.options.changed.is_none() {
                    self.queue.push_back(path);
                }
                return old;
            }
            old => old,
        };

        if let Some(old) = &old {
            self.tree.totals.count(old, -1);
        }
        let class = self.class_of(&path, metadata, old.as_ref());
        let is_settled = stamp.changed_ns < self.started_ns - CLOCK_RESOLUTION_NS;
        let entry = Entry { stamp, is_settled, is_folder, class, state: State::Unsaved };
        self.tree.totals.count(&entry, 1);

        if !entry.is_entered() {
            self.forget_contents(&path);
        } else if old.as_ref().is_some_and(Entry::is_entered) {
            self.queue_with_all_below(&path);
        } else {
            self.queue.push_back(path.clone());
        }
        if class == Class::LeftOut && is_folder {
            self.tree.left_out.insert(AnyPath(path.clone()));
        }
        match class {
            Class::Skipped => {
                self.changes_without_read.push((AnyPath(path), Change::new(State::Absent, State::Skipped(stamp.inode))))
            }
            _ => self.unread.push((path, old)),
        }
        entry
    }

    fn class_of(&mut self, path: &Path, metadata: &Metadata, old: Option<&Entry>) -> Class {
        let top = self.options.roots.iter().find(|root| path.starts_with(root)).map_or(path, PathBuf::as_path);
        let is_ignored = self.rules.ignores(top, path, metadata.is_dir());
        let is_parent_ignored = is_ignored && path.parent().is_some_and(|folder| self.rules.ignores(top, folder, true));
        match classify(path, metadata, is_ignored, is_parent_ignored, self.tree.totals.extra) {
            _ if path == self.options.skipped => Class::Skipped,
            // A file that was saved stays tracked, even if the ignore rules have changed since.
            Class::Skipped if old.is_some_and(|old| old.state != State::Unsaved) => Class::Ordinary,
            class => class,
        }
    }

    /// Another folder has replaced this one, so the watches on the old folders say nothing about the new ones.
    fn queue_with_all_below(&mut self, top: &Path) {
        let below = self.tree.folders.range(AnyPath(top.into())..).take_while(|(folder, _)| folder.starts_with(top));
        self.queue.extend([top.to_owned()].into_iter().chain(below.map(|(folder, _)| folder.0.clone())));
    }

    fn record_removal(&mut self, path: PathBuf, entry: Entry) {
        self.forget_contents(&path);
        self.tree.totals.count(&entry, -1);
        if entry.state != State::Unsaved {
            self.moved_inodes.insert(entry.stamp.inode);
        }
        self.tree.left_out.remove(&AnyPath(path.clone()));
        let before = if entry.class == Class::Skipped { State::Skipped(entry.stamp.inode) } else { entry.state };
        self.changes_without_read.push((AnyPath(path), Change::new(before, State::Absent)));
    }

    /// Records everything in a folder as deleted. A path is at most 4,096 bytes long, which bounds the recursion.
    fn forget_contents(&mut self, folder: &Path) {
        let listing = self.tree.folders.remove(&AnyPath(folder.into())).unwrap_or_default();
        for (name, entry) in listing {
            self.record_removal(folder.join(&*name), entry);
        }
    }

    fn read(mut self) -> io::Result<Vec<(AnyPath, Change)>> {
        let unread = std::mem::take(&mut self.unread);
        let mut changes = std::mem::take(&mut self.changes_without_read);
        let saved_before = unread.iter().filter_map(|(_, old)| old.as_ref().filter(|old| old.state != State::Unsaved));
        self.moved_inodes.extend(saved_before.map(|old| old.stamp.inode));

        let capture = self.options.capture;
        let last_scan_ns = self.tree.scanned_ns - CLOCK_RESOLUTION_NS;
        for (path, old) in unread {
            let Some(entry) = self.entry(&path) else { continue };
            if entry.class != Class::LeftOut {
                entry.state = capture(&path)?;
            }
            let stamp = entry.stamp;
            let after = entry.state.clone();

            // A file that is older than the last scan, and that no saved path has lost, was moved here from a place that
            // is not covered. This is its only copy, so undo must not silently remove it.
            let came_from_outside = || {
                let created = path.symlink_metadata().and_then(|file| file.created());
                !self.moved_inodes.contains(&stamp.inode)
                    && created.is_ok_and(|created| nanoseconds(created) < last_scan_ns)
            };
            let change = match old {
                Some(old) if old.state == after && (after != State::Unsaved || old.stamp == stamp) => continue,
                Some(old) => Change {
                    is_mixed: old.stamp.inode != stamp.inode && came_from_outside(),
                    ..Change::new(old.state, after)
                },
                None if after != State::Folder && came_from_outside() => Change::new(State::Unsaved, after),
                None => Change::new(State::Absent, after),
            };
            changes.push((AnyPath(path), change));
        }
        Ok(changes)
    }
}
