//! One view of a workspace, shared by all the conversations of a process. Each change that a scan finds goes to the
//! conversations that have a command running.

use std::collections::{HashMap, HashSet, VecDeque};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};

use super::record::{AnyPath, Change};
use super::store::Snapshotter;
use super::tree::{ScanOptions, Tree};
use crate::system::fs::RealPath;
use crate::system::platform::Watcher;

const TREE_FILE: &str = "tree.json";
/// With fewer files, listing them all costs less than watching them.
const MIN_FILES_TO_WATCH: u64 = 2000;
/// A watch misses a write through a hard link that lies elsewhere, so every folder is listed at this interval.
const FULL_SCAN_INTERVAL: Duration = Duration::from_secs(300);
/// Nobody edits a file this quickly between two calls, so the scan after one serves the next.
const SCAN_REUSE_WINDOW: Duration = Duration::from_millis(25);
const MAX_RECENT_CHANGES: usize = 1000;

/// Identifies a conversation.
pub type ConversationId = u64;

#[derive(Default)]
pub struct Workspace {
    roots: Vec<PathBuf>,
    home: PathBuf,
    /// `None` until it is first needed.
    tree: Option<Tree>,
    watcher: Option<Watcher>,
    has_tried_to_watch: bool,
    pub is_too_large: bool,
    /// How many changes have been found since the tree was last stored.
    unsaved_changes: u64,
    scanned_at: Option<Instant>,
    fully_scanned_at: Option<Instant>,
    /// For each conversation with a running command, the changes that it has not collected yet.
    pub running: HashMap<ConversationId, Vec<(AnyPath, Change)>>,
    /// The files that file tools are writing. Their changes are not given to other conversations.
    pub writing: HashMap<PathBuf, ConversationId>,
    /// The latest changes to ordinary files, whoever made them, each with the time at which a scan found it.
    recent_changes: VecDeque<(Instant, PathBuf)>,
}

type Shared = Mutex<Workspace>;

impl Workspace {
    pub fn shared(roots: &[PathBuf], home: &Path, user_home: &Path) -> Arc<Shared> {
        type Key = (Vec<PathBuf>, PathBuf);
        static OPEN: Mutex<Vec<(Key, Weak<Shared>)>> = Mutex::new(Vec::new());
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (roots.to_vec(), home.to_owned());
        open.retain(|(_, workspace)| workspace.strong_count() > 0);
        if let Some(workspace) = open.iter().find(|(known, _)| *known == key).and_then(|(_, it)| it.upgrade()) {
            return workspace;
        }

        let workspace = Self::unshared(roots, home, user_home);
        open.push((key, Arc::downgrade(&workspace)));
        workspace
    }

    /// A view for a recorder with a store of its own, which would lack the files that a shared view has saved elsewhere.
    pub fn unshared(roots: &[PathBuf], home: &Path, user_home: &Path) -> Arc<Shared> {
        // A workspace that holds the user's whole home folder is never scanned.
        let is_too_large = user_home.real_path().is_ok_and(|home| roots.iter().any(|root| home.starts_with(root)));
        let home = home.real_path().unwrap_or_else(|_| home.to_owned());
        Arc::new(Mutex::new(Self { roots: roots.into(), home, is_too_large, ..Self::default() }))
    }

    /// Does the slow first scan, and removes expired checkpoints.
    pub fn prepare(&mut self, snapshotter: &Snapshotter) -> io::Result<()> {
        if self.tree.is_some() {
            return Ok(());
        }
        self.scan(snapshotter)?;
        // A second scan sets up the watches, now that the size of the workspace is known.
        if !self.has_tried_to_watch && self.is_worth_watching() {
            self.scan(snapshotter)?;
        }
        self.save(snapshotter)?;
        snapshotter.store.expire(self.tree.iter().flat_map(Tree::states))
    }

    pub fn tree(&self) -> Option<&Tree> {
        self.tree.as_ref()
    }

    /// Makes the next `refresh` scan again, however recent the last scan is.
    pub fn mark_stale(&mut self) {
        self.scanned_at = None;
    }

    /// Scans for what others have changed, so that those changes are not attributed to the next call.
    pub fn refresh(&mut self, snapshotter: &Snapshotter) -> io::Result<()> {
        self.fully_scanned_at.take_if(|at| at.elapsed() > FULL_SCAN_INTERVAL);
        if self.scanned_at.is_some_and(|at| at.elapsed() < SCAN_REUSE_WINDOW) { Ok(()) } else { self.scan(snapshotter) }
    }

    /// The ordinary files that have changed since that time, also through a background job or an editor.
    pub fn changed_since(&mut self, time: Instant, snapshotter: &Snapshotter) -> Vec<PathBuf> {
        // If the scan fails, the next call's checkpoint reports that.
        let _ = self.refresh(snapshotter);
        self.recent_changes.iter().filter(|(found, _)| *found > time).map(|(_, path)| path.clone()).collect()
    }

    fn is_worth_watching(&self) -> bool {
        self.tree.as_ref().is_some_and(|tree| tree.files() >= MIN_FILES_TO_WATCH)
    }

    pub fn scan(&mut self, snapshotter: &Snapshotter) -> io::Result<()> {
        if self.tree.is_none() {
            let stored = snapshotter.store.read::<Tree>(TREE_FILE).and_then(|tree| tree.for_roots(&self.roots));
            self.tree = Some(stored.unwrap_or_default());
        }
        if self.is_worth_watching() && !self.has_tried_to_watch {
            self.has_tried_to_watch = true;
            self.watcher = Watcher::new(&self.roots);
            self.fully_scanned_at = None;
        }
        if self.is_too_large {
            return Ok(());
        }

        let changed = self.take_changed_folders();
        let Some(tree) = &mut self.tree else { return Ok(()) };
        let scanned = tree.scan(ScanOptions {
            roots: &self.roots,
            skipped: &self.home,
            changed,
            capture: &|path| snapshotter.capture(path),
            on_folder: &mut |folder| {
                // A watcher that lacks one folder would miss changes, so it is given up.
                if let Some(watcher) = &mut self.watcher
                    && !watcher.watch(folder)
                    && folder.exists()
                {
                    self.watcher = None;
                }
            },
        });
        let changes = match scanned {
            Ok(Some(changes)) => changes,
            unfinished => {
                *tree = Tree::default();
                self.scanned_at = None;
                self.fully_scanned_at = None;
                self.is_too_large = unfinished.is_ok();
                if self.is_too_large {
                    self.watcher = None;
                }
                return unfinished.map(drop);
            }
        };

        for (owner, own) in &mut self.running {
            let is_written_by_another = |path: &Path| self.writing.get(path).is_some_and(|writer| writer != owner);
            own.extend(changes.iter().filter(|(path, _)| !is_written_by_another(path)).cloned());
        }
        let of_files =
            changes.iter().filter(|(_, change)| !change.affects_only_folder() && !change.affects_only_skipped());
        let ordinary = of_files.filter(|(path, _)| tree.is_ordinary(path)).take(MAX_RECENT_CHANGES);
        self.recent_changes.extend(ordinary.map(|(path, _)| (Instant::now(), path.0.clone())));
        self.recent_changes.drain(..self.recent_changes.len().saturating_sub(MAX_RECENT_CHANGES));
        self.unsaved_changes += changes.len() as u64;
        self.scanned_at = Some(Instant::now());
        Ok(())
    }

    /// The folders that the next scan has to list. `None` means all of them, and counts as the start of a full scan.
    fn take_changed_folders(&mut self) -> Option<HashSet<PathBuf>> {
        let changed = self.watcher.as_mut().and_then(Watcher::take_changed);
        if changed.is_some() && self.fully_scanned_at.is_some() {
            return changed;
        }
        self.fully_scanned_at = Some(Instant::now());
        None
    }

    /// Stores the tree once over 2% of it has changed. The next process reads again whatever the stored tree lacks.
    pub fn save(&mut self, snapshotter: &Snapshotter) -> io::Result<()> {
        let Some(tree) = &self.tree else { return Ok(()) };
        if self.unsaved_changes <= tree.files() / 50 {
            return Ok(());
        }
        self.unsaved_changes = 0;
        snapshotter.store.write(TREE_FILE, tree)
    }
}
