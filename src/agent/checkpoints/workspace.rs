//! One view of a workspace, which all the conversations of a process share. It hands each change that a scan finds
//! to those that have a command running.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};

use super::record::{AnyPath, Change};
use super::store::Camera;
use super::tree::{Scope, Tree};
use super::watcher::Watcher;

const TREE_FILE: &str = "tree.json";
/// With fewer files, listing them all costs less than watching them.
const WATCHED_FROM_FILES: u64 = 2000;
/// A watch misses a write through a hard link that lies elsewhere, so everything is listed now and then.
const FULL_SCAN_EVERY: Duration = Duration::from_secs(300);
/// Nobody edits a file this quickly between two calls, so the scan after one serves the next.
const STILL_FRESH: Duration = Duration::from_millis(25);

/// Names a conversation.
pub type Owner = u64;

#[derive(Default)]
pub struct Workspace {
    roots: Vec<PathBuf>,
    home: PathBuf,
    /// `None` until it is first needed.
    tree: Option<Tree>,
    watcher: Option<Watcher>,
    has_tried_to_watch: bool,
    pub is_too_large: bool,
    /// How many changes the stored tree lacks.
    unsaved: u64,
    scanned_at: Option<Instant>,
    fully_scanned_at: Option<Instant>,
    /// The changes since each conversation with a running command last took its own.
    pub running: HashMap<Owner, Vec<(AnyPath, Change)>>,
    /// The files that file tools are writing, whose changes are no other conversation's.
    pub writing: HashMap<PathBuf, Owner>,
}

type Shared = Mutex<Workspace>;

impl Workspace {
    pub fn shared(roots: &[PathBuf], home: &Path, user_home: &Path) -> Arc<Shared> {
        type Key = (Vec<PathBuf>, PathBuf);
        static OPEN: Mutex<Vec<(Key, Weak<Shared>)>> = Mutex::new(Vec::new());
        let (mut open, key) = (OPEN.lock().unwrap_or_else(PoisonError::into_inner), (roots.to_vec(), home.to_owned()));
        open.retain(|(_, workspace)| workspace.strong_count() > 0);
        if let Some(workspace) = open.iter().find(|(known, _)| *known == key).and_then(|(_, it)| it.upgrade()) {
            return workspace;
        }
        let is_too_large = user_home.canonicalize().is_ok_and(|home| roots.iter().any(|root| home.starts_with(root)));
        let home = home.canonicalize().unwrap_or_else(|_| home.to_owned());
        let workspace = Arc::new(Mutex::new(Self { roots: roots.into(), home, is_too_large, ..Self::default() }));
        open.push((key, Arc::downgrade(&workspace)));
        workspace
    }

    /// The slow first look, and housekeeping.
    pub fn prepare(&mut self, camera: &Camera) -> io::Result<()> {
        if self.tree.is_some() {
            return Ok(());
        }
        self.scan(camera)?;
        if !self.has_tried_to_watch && self.is_worth_watching() {
            self.scan(camera)?;
        }
        self.save(camera)?;
        camera.store.expire(self.tree.iter().flat_map(Tree::states))
    }

    pub fn tree(&self) -> Option<&Tree> {
        self.tree.as_ref()
    }

    /// The next call needs a scan of its own.
    pub fn mark_stale(&mut self) {
        self.scanned_at = None;
    }

    /// Takes in what others have changed, so that it is not put down to the next call.
    pub fn refresh(&mut self, camera: &Camera) -> io::Result<()> {
        self.fully_scanned_at.take_if(|at| at.elapsed() > FULL_SCAN_EVERY);
        if self.scanned_at.is_some_and(|at| at.elapsed() < STILL_FRESH) { Ok(()) } else { self.scan(camera) }
    }

    fn is_worth_watching(&self) -> bool {
        self.tree.as_ref().is_some_and(|tree| tree.files() >= WATCHED_FROM_FILES)
    }

    pub fn scan(&mut self, camera: &Camera) -> io::Result<()> {
        let stored = || camera.store.read::<Tree>(TREE_FILE)?.usable(&self.roots);
        self.tree = self.tree.take().or_else(stored).or_else(|| Some(Tree::default()));
        if self.is_worth_watching() && !std::mem::replace(&mut self.has_tried_to_watch, true) {
            (self.watcher, self.fully_scanned_at) = (Watcher::new(&self.roots), None);
        }
        let Some(tree) = self.tree.as_mut().filter(|_| !self.is_too_large) else { return Ok(()) };
        let changed = self.watcher.as_mut().and_then(Watcher::take_changed).filter(|_| self.fully_scanned_at.is_some());
        self.fully_scanned_at = self.fully_scanned_at.filter(|_| changed.is_some()).or(Some(Instant::now()));
        let scanned = tree.scan(Scope {
            roots: &self.roots,
            skipped: &self.home,
            changed,
            capture: &|path| camera.capture(path),
            on_folder: &mut |folder| drop(self.watcher.take_if(|watcher| !watcher.watch(folder) && folder.exists())),
        });
        let changes = match scanned {
            Ok(Some(changes)) => changes,
            broken_off => {
                (*tree, self.scanned_at, self.fully_scanned_at) = (Tree::default(), None, None);
                self.is_too_large = broken_off.is_ok();
                self.watcher.take_if(|_| self.is_too_large);
                return broken_off.map(drop);
            }
        };
        for (owner, own) in &mut self.running {
            let is_anothers = |path: &Path| self.writing.get(path).is_some_and(|writer| writer != owner);
            own.extend(changes.iter().filter(|(path, _)| !is_anothers(path)).cloned());
        }
        (self.unsaved, self.scanned_at) = (self.unsaved + changes.len() as u64, Some(Instant::now()));
        Ok(())
    }

    /// Stores the tree once a good part of it is new. What it lacks, the next process reads again.
    pub fn save(&mut self, camera: &Camera) -> io::Result<()> {
        let Some(tree) = self.tree.as_ref().filter(|tree| self.unsaved > tree.files() / 50) else { return Ok(()) };
        self.unsaved = 0;
        camera.store.write(TREE_FILE, tree)
    }
}
