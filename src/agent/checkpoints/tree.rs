//! The workspace as last seen. A scan reads only the files whose metadata has changed.

use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};
use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use super::coverage::{Amount, Class, IgnoreRules, classify};
use super::record::{AnyPath, Change, FORMAT_VERSION, State};

/// File times are this coarse, so a file that was written this lately may be written again unnoticed.
const CLOCK_GRAIN_NS: i64 = 20_000_000;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
struct Stamp {
    inode: u64,
    size: u64,
    /// Unlike the time of modification, no program can set this.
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

/// Only a cache: if it is lost, the next scan reads everything.
#[derive(Default, Serialize, Deserialize)]
pub struct Tree {
    version: u32,
    scanned_ns: i64,
    folders: BTreeMap<AnyPath, Listing>,
    /// The folders that are too large to enter.
    pub left_out: BTreeSet<AnyPath>,
    #[serde(skip)]
    held: Held,
}

#[derive(Default)]
struct Held {
    ordinary: Amount,
    extra: Amount,
}

impl Held {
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

fn stamp(file: &Metadata) -> Stamp {
    // What changes in a folder is seen in its own listing.
    match file.is_dir() {
        true => Stamp { inode: file.ino(), size: 0, changed_ns: 0 },
        false => Stamp {
            inode: file.ino(),
            size: file.len(),
            changed_ns: file.ctime().saturating_mul(1_000_000_000).saturating_add(file.ctime_nsec()),
        },
    }
}

/// What a scan is to look at, and with what.
pub struct Scope<'a> {
    pub roots: &'a [PathBuf],
    /// Our home, which may lie in the workspace.
    pub skipped: &'a Path,
    /// The only folders that may have changed, if that is known.
    pub changed: Option<HashSet<PathBuf>>,
    pub capture: &'a dyn Fn(&Path) -> io::Result<State>,
    /// It is called before a folder is listed.
    pub on_folder: &'a mut dyn FnMut(&Path),
}

impl Tree {
    /// The tree that was stored, if it can serve for these roots.
    pub fn usable(mut self, roots: &[PathBuf]) -> Option<Self> {
        self.folders.retain(|folder, _| roots.iter().any(|root| folder.starts_with(root)));
        self.folders.values().flat_map(Listing::values).for_each(|entry| self.held.count(entry, 1));
        (self.version == FORMAT_VERSION).then_some(self)
    }

    pub fn files(&self) -> u64 {
        self.held.ordinary.files + self.held.extra.files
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

    /// Whether it is, or lies in, build output, which can be made again.
    pub fn is_output(&self, path: &Path) -> bool {
        path.ancestors()
            .any(|it| !it.ends_with(".git") && self.entry(it).is_some_and(|entry| entry.class == Class::Skipped))
    }

    /// What has changed since the last scan. `None` if the workspace is past the limits.
    pub fn scan(&mut self, scope: Scope<'_>) -> io::Result<Option<Vec<(AnyPath, Change)>>> {
        let started_ns = nanoseconds(SystemTime::now());
        let mut first: Vec<PathBuf> =
            scope.changed.as_ref().map_or(scope.roots.into(), |it| it.iter().cloned().collect());
        first.sort_unstable();
        let mut scan = Scan {
            tree: self,
            scope,
            started_ns,
            queue: first.into(),
            rules: IgnoreRules::default(),
            unread: Vec::new(),
            unsaved: Vec::new(),
            moved: HashSet::new(),
        };
        let mut listed = HashSet::new();
        while let Some(folder) = scan.queue.pop_front() {
            if scan.is_entered(&folder) && listed.insert(folder.clone()) {
                scan.list(&folder);
            }
            if scan.tree.held.ordinary.is_too_much() {
                return Ok(None);
            }
        }
        let changes = scan.read()?;
        (self.version, self.scanned_ns) = (FORMAT_VERSION, started_ns);
        Ok(Some(changes))
    }
}

/// Lists first and reads afterwards, so that nothing is copied of a workspace that is past the limits.
struct Scan<'t, 's> {
    tree: &'t mut Tree,
    scope: Scope<'s>,
    started_ns: i64,
    queue: VecDeque<PathBuf>,
    rules: IgnoreRules,
    /// What is new or may have changed, each with what was there before.
    unread: Vec<(PathBuf, Option<Entry>)>,
    /// The changes that need no file read.
    unsaved: Vec<(AnyPath, Change)>,
    /// The inodes of saved files that have left their places.
    moved: HashSet<u64>,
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
        self.scope.roots.iter().any(|root| root == folder) || self.entry(folder).is_some_and(|entry| entry.is_entered())
    }

    fn list(&mut self, folder: &Path) {
        (self.scope.on_folder)(folder);
        let found = match folder.read_dir() {
            // What it holds is unknown, which is not the same as gone.
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => return,
            found => found.into_iter().flatten().flatten(),
        };
        let (mut old, mut listing) =
            (self.tree.folders.remove(&AnyPath(folder.into())).unwrap_or_default(), Listing::new());
        for (name, there) in found.filter_map(|entry| Some((AnyPath(entry.file_name().into()), entry.metadata().ok()?)))
        {
            if there.is_file() || there.is_dir() || there.is_symlink() {
                let entry = self.look_at(folder.join(&*name), &there, old.remove(&name));
                listing.insert(name, entry);
            }
        }
        self.tree.folders.insert(AnyPath(folder.into()), listing);
        old.into_iter().for_each(|(name, entry)| self.depart(folder.join(&*name), entry));
    }

    fn look_at(&mut self, path: PathBuf, there: &Metadata, old: Option<Entry>) -> Entry {
        let (stamp, is_folder) = (stamp(there), there.is_dir());
        let old = match old {
            Some(old)
                if old.is_folder == is_folder
                    && (old.class == Class::Skipped || (old.stamp == stamp && old.is_settled)) =>
            {
                // A folder that was made anew may have got the old one's inode, and is then among the changed.
                self.queue.extend((old.is_entered() && self.scope.changed.is_none()).then_some(path));
                return old;
            }
            old => old,
        };
        old.iter().for_each(|old| self.tree.held.count(old, -1));
        let top = self.scope.roots.iter().find(|root| path.starts_with(root)).unwrap_or(&path);
        let is_ignored = self.rules.ignores(top, &path, is_folder);
        let lies_in_data = is_ignored && path.parent().is_some_and(|folder| self.rules.ignores(top, folder, true));
        let class = match classify(&path, there, is_ignored, lies_in_data, self.tree.held.extra) {
            _ if path == self.scope.skipped => Class::Skipped,
            // What was held stays so, whatever the rules have become.
            Class::Skipped if old.as_ref().is_some_and(|old| old.state != State::Unsaved) => Class::Ordinary,
            class => class,
        };
        let is_settled = stamp.changed_ns < self.started_ns - CLOCK_GRAIN_NS;
        let entry = Entry { stamp, is_settled, is_folder, class, state: State::Unsaved };
        self.tree.held.count(&entry, 1);
        match entry.is_entered() {
            true if old.as_ref().is_some_and(Entry::is_entered) => self.queue_with_all_below(&path),
            true => self.queue.push_back(path.clone()),
            false => self.empty(&path),
        }
        if class == Class::LeftOut && is_folder {
            self.tree.left_out.insert(AnyPath(path.clone()));
        }
        match class {
            Class::Skipped => {
                self.unsaved.push((AnyPath(path), Change::new(State::Absent, State::Skipped(stamp.inode))))
            }
            _ => self.unread.push((path, old)),
        }
        entry
    }

    /// Another folder has taken this one's place, so no watch of the old ones says anything.
    fn queue_with_all_below(&mut self, top: &Path) {
        let below = self.tree.folders.range(AnyPath(top.into())..).take_while(|(folder, _)| folder.starts_with(top));
        self.queue.extend([top.to_owned()].into_iter().chain(below.map(|(folder, _)| folder.0.clone())));
    }

    fn depart(&mut self, path: PathBuf, entry: Entry) {
        self.empty(&path);
        self.tree.held.count(&entry, -1);
        self.moved.extend((entry.state != State::Unsaved).then_some(entry.stamp.inode));
        self.tree.left_out.remove(&AnyPath(path.clone()));
        let before = if entry.class == Class::Skipped { State::Skipped(entry.stamp.inode) } else { entry.state };
        self.unsaved.push((AnyPath(path), Change::new(before, State::Absent)));
    }

    /// A path is at most 4,096 bytes long, which bounds the recursion.
    fn empty(&mut self, folder: &Path) {
        let listing = self.tree.folders.remove(&AnyPath(folder.into())).unwrap_or_default();
        listing.into_iter().for_each(|(name, entry)| self.depart(folder.join(&*name), entry));
    }

    fn read(mut self) -> io::Result<Vec<(AnyPath, Change)>> {
        let (unread, mut changes) = (std::mem::take(&mut self.unread), std::mem::take(&mut self.unsaved));
        let saved_before = unread.iter().filter_map(|(_, old)| old.as_ref().filter(|old| old.state != State::Unsaved));
        self.moved.extend(saved_before.map(|old| old.stamp.inode));
        let (capture, last_scan_ns) = (self.scope.capture, self.tree.scanned_ns - CLOCK_GRAIN_NS);
        for (path, old) in unread {
            let Some(entry) = self.entry(&path) else { continue };
            if entry.class != Class::LeftOut {
                entry.state = capture(&path)?;
            }
            let (stamp, after) = (entry.stamp, entry.state.clone());
            // It was moved here from a place that is not covered, so it exists nowhere else.
            let was_replaced = || {
                let born = path.symlink_metadata().and_then(|file| file.created());
                !self.moved.contains(&stamp.inode) && born.is_ok_and(|born| nanoseconds(born) < last_scan_ns)
            };
            let change = match old {
                Some(old) if old.state == after && (after != State::Unsaved || old.stamp == stamp) => continue,
                Some(old) => Change {
                    is_mixed: old.stamp.inode != stamp.inode && was_replaced(),
                    ..Change::new(old.state, after)
                },
                None if after != State::Folder && was_replaced() => Change::new(State::Unsaved, after),
                None => Change::new(State::Absent, after),
            };
            changes.push((AnyPath(path), change));
        }
        Ok(changes)
    }
}
