//! Works out what each call of one conversation's turn changed. It blocks, so it lives on a thread of its own.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::coverage::{MAX_FILES, MAX_TOTAL_MIB};
use super::record::{AnyPath, Change, State, Turn, merge};
use super::store::Camera;
use super::workspace::{Owner, Workspace};
use crate::kernel::Access;

pub struct Tracker {
    pub camera: Camera,
    pub turn: Option<Turn>,
    owner: Owner,
    workspace: Arc<Mutex<Workspace>>,
    /// The state of each file that a file tool is writing.
    files_before: HashMap<PathBuf, State>,
    /// The same for the files that the next command overwrites, and that no scan covers.
    named_before: Vec<(PathBuf, State)>,
    /// How many are running. With children there may be several.
    commands: u32,
    /// Said once, when a call first goes uncovered.
    notice: Option<String>,
    has_noticed: bool,
}

impl Tracker {
    pub fn new(camera: Camera, workspace: Arc<Mutex<Workspace>>) -> Self {
        Self {
            camera,
            turn: None,
            owner: fastrand::u64(..),
            workspace,
            files_before: HashMap::new(),
            named_before: Vec::new(),
            commands: 0,
            notice: None,
            has_noticed: false,
        }
    }

    fn workspace(&self) -> MutexGuard<'_, Workspace> {
        self.workspace.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn prepare(&mut self) {
        let prepared = self.workspace().prepare(&self.camera);
        self.report(prepared);
    }

    pub fn before(&mut self, access: &Access) -> Option<String> {
        if let Access::Write(path) = access {
            self.keep_up();
            self.workspace().writing.insert(path.clone(), self.owner);
            let saved =
                self.camera.capture(path).map(|state| _ = self.files_before.entry(path.clone()).or_insert(state));
            self.report(saved);
            return self.take_notice();
        }
        let mut workspace = self.workspace();
        let (refreshed, is_too_large) = (workspace.refresh(&self.camera), workspace.is_too_large);
        // With no scan before the call, the difference would not be the call's.
        if refreshed.is_ok() {
            workspace.running.entry(self.owner).or_default();
        }
        let left_out = workspace.tree().map(|tree| tree.left_out.clone()).unwrap_or_default();
        drop(workspace);
        self.turn.iter_mut().for_each(|turn| turn.left_out.clone_from(&left_out));
        self.commands += 1;
        self.report(refreshed);
        if is_too_large {
            let limits = format!("a home folder, or has over {MAX_FILES} files or {MAX_TOTAL_MIB} MiB");
            self.notice.get_or_insert(format!(
                "this folder is {limits}, so undo covers the file tools here, and of a command only the files that it names"
            ));
        }
        self.take_notice()
    }

    pub fn after(&mut self, access: &Access) {
        let Access::Write(path) = access else {
            self.keep_up();
            self.commands = self.commands.saturating_sub(1);
            if self.commands == 0 {
                self.workspace().running.remove(&self.owner);
            }
            return std::mem::take(&mut self.named_before)
                .into_iter()
                .for_each(|(path, old)| self.record_file(path, old));
        };
        self.files_before.remove(path).into_iter().for_each(|before| self.record_file(path.clone(), before));
        self.workspace().mark_stale();
        self.keep_up();
        self.workspace().writing.remove(path);
    }

    fn record_file(&mut self, path: PathBuf, before: State) {
        let changed = |after: State| (after != before || after == State::Unsaved).then(|| Change::new(before, after));
        let change = self.camera.capture(&path).map(changed);
        self.record(change.map(|change| Vec::from_iter(change.map(|change| (AnyPath(path), change)))));
    }

    /// Records what running commands have changed so far. A file tool may change the same files, and this keeps
    /// the two in order.
    fn keep_up(&mut self) {
        let mut workspace = self.workspace();
        let scanned = if workspace.running.is_empty() { Ok(()) } else { workspace.scan(&self.camera) };
        let changes = scanned.map(|()| workspace.running.get_mut(&self.owner).map(std::mem::take).unwrap_or_default());
        drop(workspace);
        self.record(changes);
    }

    fn record(&mut self, changes: io::Result<Vec<(AnyPath, Change)>>) {
        let recorded = changes.and_then(|changes| match self.turn.as_mut().filter(|_| !changes.is_empty()) {
            Some(turn) => {
                for (path, change) in changes {
                    // A scan also sees what a file tool of this conversation has done meanwhile.
                    if turn.changes.get(&path).is_none_or(|known| known.after != change.after) {
                        merge(&mut turn.changes, path, change);
                    }
                }
                self.camera.store.save_turn(turn)
            }
            None => Ok(()),
        });
        self.report(recorded);
    }

    pub fn end(&mut self) -> Option<String> {
        self.leave();
        let saved = self.workspace().save(&self.camera);
        self.report(saved);
        self.take_notice()
    }

    fn leave(&mut self) {
        self.commands = 0;
        self.files_before.clear();
        self.named_before.clear();
        let mut workspace = self.workspace();
        workspace.mark_stale();
        workspace.running.remove(&self.owner);
        workspace.writing.retain(|_, writer| *writer != self.owner);
    }

    /// The first file under these paths that undo could not bring back. A file that is named, and that no scan
    /// covers, is saved now for the next command.
    pub fn first_uncovered(&mut self, paths: &[PathBuf]) -> Option<PathBuf> {
        let shared = self.workspace.clone();
        let mut workspace = shared.lock().unwrap_or_else(PoisonError::into_inner);
        if workspace.refresh(&self.camera).is_err() {
            return paths.first().cloned();
        }
        if self.commands == 0 {
            self.named_before.clear();
        }
        paths.iter().find_map(|path| match path.symlink_metadata().ok()?.is_dir() {
            true => first_unsaved_in(path, &workspace),
            false if workspace.tree().is_some_and(|tree| tree.has_saved(path)) => None,
            false => match self.camera.capture(path) {
                Ok(State::Unsaved) | Err(_) => Some(path.clone()),
                Ok(state) => {
                    self.named_before.push((path.clone(), state));
                    None
                }
            },
        })
    }

    fn report(&mut self, result: io::Result<()>) {
        if let Err(error) = result {
            self.notice = Some(format!("cannot keep a checkpoint, so undo may miss changes: {error}"));
        }
    }

    fn take_notice(&mut self) -> Option<String> {
        self.notice.take().filter(|_| !std::mem::replace(&mut self.has_noticed, true))
    }
}

impl Drop for Tracker {
    fn drop(&mut self) {
        self.leave();
    }
}

fn first_unsaved_in(folder: &Path, workspace: &Workspace) -> Option<PathBuf> {
    let is_safe = |path: &Path| workspace.tree().is_some_and(|tree| tree.has_saved(path) || tree.is_output(path));
    ignore::WalkBuilder::new(folder).standard_filters(false).build().find_map(|entry| match entry {
        Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_dir()) || is_safe(entry.path()) => None,
        Ok(entry) => Some(entry.into_path()),
        Err(_) => Some(folder.to_owned()),
    })
}
