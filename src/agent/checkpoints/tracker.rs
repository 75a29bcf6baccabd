//! Works out what each call of one conversation's turn changed. It blocks, so it lives on a thread of its own.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use super::coverage::{MAX_FILES, MAX_TOTAL_MIB};
use super::record::{AnyPath, Change, State, Turn, TurnStep, merge};
use super::store::Snapshotter;
use super::workspace::{ConversationId, Workspace};
use crate::kernel::Access;

pub struct Tracker {
    pub snapshotter: Snapshotter,
    pub turn: Option<Turn>,
    owner: ConversationId,
    workspace: Arc<Mutex<Workspace>>,
    /// The earlier state of each file that a file tool is writing.
    files_before: HashMap<PathBuf, State>,
    /// The earlier state of each file that the next command overwrites, if no scan covers it.
    named_before: Vec<(PathBuf, State)>,
    /// How many commands are running. With sub-agents there may be several.
    running_commands: u32,
    /// Warns the user that undo may miss changes. Only the first such notice is shown.
    notice: Option<String>,
    has_shown_notice: bool,
}

impl Tracker {
    pub fn new(snapshotter: Snapshotter, workspace: Arc<Mutex<Workspace>>) -> Self {
        Self {
            snapshotter,
            turn: None,
            owner: fastrand::u64(..),
            workspace,
            files_before: HashMap::new(),
            named_before: Vec::new(),
            running_commands: 0,
            notice: None,
            has_shown_notice: false,
        }
    }

    fn workspace(&self) -> MutexGuard<'_, Workspace> {
        self.workspace.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn prepare(&mut self) {
        let prepared = self.workspace().prepare(&self.snapshotter);
        self.report(prepared);
    }

    pub fn changed_since(&mut self, time: Instant) -> Vec<PathBuf> {
        self.workspace().changed_since(time, &self.snapshotter)
    }

    pub fn before(&mut self, access: &Access) -> Option<String> {
        match access {
            Access::Write(path) => self.before_write(path),
            _ => self.before_command(),
        }
        self.take_notice()
    }

    fn before_write(&mut self, path: &Path) {
        self.record_command_changes(None);
        self.workspace().writing.insert(path.to_owned(), self.owner);
        match self.snapshotter.capture(path) {
            Ok(state) => {
                self.files_before.entry(path.to_owned()).or_insert(state);
            }
            Err(error) => self.report(Err(error)),
        }
    }

    fn before_command(&mut self) {
        let mut workspace = self.workspace();
        let refreshed = workspace.refresh(&self.snapshotter);
        let is_too_large = workspace.is_too_large;
        // Without a scan before the call, the next scan would blame the call for earlier changes.
        if refreshed.is_ok() {
            workspace.running.entry(self.owner).or_default();
        }
        let left_out = workspace.tree().map(|tree| tree.left_out.clone()).unwrap_or_default();
        drop(workspace);

        if let Some(turn) = &mut self.turn {
            turn.left_out = left_out;
        }
        self.running_commands += 1;
        self.report(refreshed);
        if is_too_large {
            let limits = format!("a home folder, or has over {MAX_FILES} files or {MAX_TOTAL_MIB} MiB");
            self.notice.get_or_insert(format!(
                "this folder is {limits}, so undo covers the file tools here, and of a command only the files that it names"
            ));
        }
    }

    pub fn after(&mut self, access: &Access) {
        match access {
            Access::Write(path) => self.after_write(path),
            Access::Command { line, .. } => self.after_command(Some(line)),
            _ => self.after_command(None),
        }
    }

    fn after_write(&mut self, path: &Path) {
        if let Some(before) = self.files_before.remove(path) {
            self.record_file(path.to_owned(), before, None);
        }
        self.workspace().mark_stale();
        self.record_command_changes(None);
        self.workspace().writing.remove(path);
    }

    fn after_command(&mut self, command: Option<&str>) {
        self.record_command_changes(command);
        self.running_commands = self.running_commands.saturating_sub(1);
        if self.running_commands == 0 {
            self.workspace().running.remove(&self.owner);
        }
        for (path, before) in std::mem::take(&mut self.named_before) {
            self.record_file(path, before, command);
        }
    }

    fn record_file(&mut self, path: PathBuf, before: State, command: Option<&str>) {
        match self.snapshotter.capture(&path) {
            // Two unsaved states cannot be compared, so the file counts as changed.
            Ok(after) if after != before || after == State::Unsaved => {
                self.record(vec![(AnyPath(path), Change::new(before, after))], command);
            }
            Ok(_) => {}
            Err(error) => self.report(Err(error)),
        }
    }

    /// Records what running commands have changed so far. A file tool may change the same files, and this keeps
    /// the two in order.
    fn record_command_changes(&mut self, command: Option<&str>) {
        let mut workspace = self.workspace();
        let scanned = if workspace.running.is_empty() { Ok(()) } else { workspace.scan(&self.snapshotter) };
        let changes = scanned.map(|()| workspace.running.get_mut(&self.owner).map(std::mem::take).unwrap_or_default());
        drop(workspace);
        match changes {
            Ok(changes) => self.record(changes, command),
            Err(error) => self.report(Err(error)),
        }
    }

    fn record(&mut self, changes: Vec<(AnyPath, Change)>, command: Option<&str>) {
        let Some(turn) = &mut self.turn else { return };
        if changes.is_empty() {
            return;
        }

        let mut files = BTreeMap::new();
        for (path, change) in changes {
            // A scan also sees what a file tool of this conversation has done meanwhile.
            if turn.changes.get(&path).is_none_or(|known| known.after != change.after) {
                files.insert(path.clone(), change.after.clone());
                merge(&mut turn.changes, path, change);
            } else if change.after == State::Unsaved {
                files.insert(path, State::Unsaved);
            }
        }
        if !files.is_empty() {
            let command = command.map(|line| self.snapshotter.redactor.redact(line.to_owned()));
            turn.steps.push(TurnStep { command, files });
        }
        let saved = self.snapshotter.store.save_turn(turn);
        self.report(saved);
    }

    pub fn end(&mut self) -> Option<String> {
        self.release_calls();
        let saved = self.workspace().save(&self.snapshotter);
        self.report(saved);
        self.take_notice()
    }

    /// Forgets this conversation's running calls, here and in the shared workspace.
    fn release_calls(&mut self) {
        self.running_commands = 0;
        self.files_before.clear();
        self.named_before.clear();
        let mut workspace = self.workspace();
        workspace.mark_stale();
        workspace.running.remove(&self.owner);
        workspace.writing.retain(|_, writer| *writer != self.owner);
    }

    /// Finds the first file under these paths that undo could not bring back. If a path is a file that no scan covers,
    /// it is saved now, before the next command runs.
    pub fn first_uncovered(&mut self, paths: &[PathBuf]) -> Option<PathBuf> {
        let shared = self.workspace.clone();
        let mut workspace = shared.lock().unwrap_or_else(PoisonError::into_inner);
        if workspace.refresh(&self.snapshotter).is_err() {
            return paths.first().cloned();
        }
        if self.running_commands == 0 {
            self.named_before.clear();
        }

        for path in paths {
            let Ok(metadata) = path.symlink_metadata() else { continue };
            if metadata.is_dir() {
                if let Some(unsaved) = first_unsaved_in(path, &workspace) {
                    return Some(unsaved);
                }
            } else if !workspace.tree().is_some_and(|tree| tree.has_saved(path)) {
                match self.snapshotter.capture(path) {
                    Ok(State::Unsaved) | Err(_) => return Some(path.clone()),
                    Ok(state) => self.named_before.push((path.clone(), state)),
                }
            }
        }
        None
    }

    fn report(&mut self, result: io::Result<()>) {
        if let Err(error) = result {
            self.notice = Some(format!("cannot keep a checkpoint, so undo may miss changes: {error}"));
        }
    }

    fn take_notice(&mut self) -> Option<String> {
        let notice = self.notice.take()?;
        if self.has_shown_notice {
            return None;
        }
        self.has_shown_notice = true;
        Some(notice)
    }
}

impl Drop for Tracker {
    fn drop(&mut self) {
        self.release_calls();
    }
}

fn first_unsaved_in(folder: &Path, workspace: &Workspace) -> Option<PathBuf> {
    let is_safe = |path: &Path| workspace.tree().is_some_and(|tree| tree.has_saved(path) || tree.is_build_output(path));
    ignore::WalkBuilder::new(folder).standard_filters(false).build().find_map(|entry| match entry {
        Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_dir()) || is_safe(entry.path()) => None,
        Ok(entry) => Some(entry.into_path()),
        Err(_) => Some(folder.to_owned()),
    })
}
