//! Undoes and redoes a turn's changes to files. It changes nothing if any of them has been changed since, and reports
//! each file that it cannot restore.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use serde::Serialize;

use super::record::{AnyPath, Change, Changes, State, Turn, merge};
use super::store::Snapshotter;
use crate::kernel::SessionId;
use crate::system::fs::is_behind_a_link;
use crate::system::platform;
use crate::system::text::{Decoder, unified_diff};

pub enum Step<'a> {
    /// The latest turn that is not undone.
    Undo,
    /// What was undone last.
    Redo,
    /// Every turn of a session from this entry on.
    Rewind(&'a SessionId, u64),
}

/// What to do when HEAD or a file has changed since the turn.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Conflicts {
    Stop,
    /// The user accepts that HEAD has moved. A file that has been changed since still stops the step.
    StopAtFiles,
    /// What is overwritten is saved first, so the opposite step brings it back.
    Overwrite,
}

#[derive(Default, Serialize)]
pub struct Restored {
    /// When the turn began.
    pub turn_ms: Option<u64>,
    /// The session that the turn belongs to.
    pub session_id: Option<String>,
    pub restored: Vec<String>,
    /// The files of `restored` that were restored by removing them.
    #[serde(skip)]
    pub removed: BTreeSet<String>,
    /// Changed by the turn, but secret or too large to have been saved.
    pub not_saved: Vec<String>,
    /// Folders that are too large to scan, so the turn's changes in them are unknown.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub not_watched: BTreeSet<String>,
    /// The files that could not be written, each with the reason.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failed: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum UndoError {
    #[error("there is nothing to {0} in this folder.")]
    Nothing(&'static str),
    #[error(
        "there is nothing to {0} in this conversation. `kongming {0}` takes the turns of all sessions in this folder."
    )]
    NothingOfSession(&'static str),
    #[error(
        "nothing was changed, because HEAD has moved since that turn began, from {0} to {1}. Undo restores files, and leaves commits and branches as they are. Add --force to do so anyway."
    )]
    HeadMoved(String, String),
    #[error("nothing was changed, because these files have been changed since: {}. Add --force to overwrite them; that can be taken back too.", .0.join(", "))]
    Conflict(Vec<String>),
    #[error("these checkpoints have a format that is newer than this kongming. Upgrade it.")]
    Newer,
    #[error("cannot restore {0}: {1}.")]
    Failed(String, io::Error),
}

/// A path whose present state differs from the one that the step wants.
struct PendingChange {
    path: AnyPath,
    now: State,
    wanted: State,
}

pub struct Undo {
    pub(super) snapshotter: Snapshotter,
    pub(super) workspace: std::path::PathBuf,
    pub(super) session: Option<SessionId>,
}

impl Undo {
    /// Limits undo and redo to this session's turns.
    pub fn of(self, session: &SessionId) -> Self {
        Self { session: Some(session.clone()), ..self }
    }

    /// Each file that this step would restore, and the diff of the turns that it would take back.
    pub fn diffs(&self, step: &Step<'_>, decoder: Decoder) -> Result<Vec<(String, String)>, UndoError> {
        let store = &self.snapshotter.store;
        let mut diffs = Vec::new();
        let mut changes = Changes::new();
        let mut earlier = Vec::new();
        for (path, change) in self.select(step)?.into_iter().flat_map(|turn| turn.changes) {
            // Someone else has changed the file between two turns. It gets two diffs, which leave that change out.
            if changes.get(&path).is_some_and(|known| known.after != change.before) {
                earlier.extend(changes.remove_entry(&path));
            }
            merge(&mut changes, path, change);
        }
        for (path, change) in earlier.into_iter().chain(changes) {
            let is_reverted = change.before == change.after && change.after != State::Unsaved;
            if is_reverted || change.affects_only_folder() || change.affects_only_skipped() {
                continue;
            }
            let diff = match (store.text_of(&change.before, decoder), store.text_of(&change.after, decoder)) {
                (Some(old), Some(new)) => unified_diff(&old, &new),
                _ => String::new(),
            };
            diffs.push((self.display_path(&path), diff));
        }
        Ok(diffs)
    }

    /// Each file that a session has changed, as it was before. `None` if it was not there, or was not saved.
    pub fn originals(&self, session: &SessionId) -> Result<BTreeMap<String, Option<Vec<u8>>>, UndoError> {
        let mut originals = BTreeMap::new();
        for (path, change) in self.select(&Step::Rewind(session, 0))?.into_iter().flat_map(|turn| turn.changes) {
            originals.entry(path.to_string_lossy().into_owned()).or_insert_with(|| match &change.before {
                State::File { digest, .. } => self.snapshotter.store.content(digest).ok(),
                _ => None,
            });
        }
        Ok(originals)
    }

    pub fn take(&self, step: &Step<'_>, conflicts: Conflicts) -> Result<Restored, UndoError> {
        let mut turns = self.select(step)?;
        let is_redo = matches!(step, Step::Redo);
        if turns.is_empty() && !matches!(step, Step::Rewind(..)) {
            let verb = if is_redo { "redo" } else { "undo" };
            return Err(if self.session.is_some() {
                UndoError::NothingOfSession(verb)
            } else {
                UndoError::Nothing(verb)
            });
        }
        if !is_redo && conflicts == Conflicts::Stop {
            self.check_head(&turns)?;
        }

        let mut changes = Changes::new();
        for (path, change) in turns.iter().flat_map(|turn| turn.changes.clone()) {
            merge(&mut changes, path, change);
        }
        let (skipped, changes): (Changes, Changes) =
            changes.into_iter().partition(|(_, change)| change.affects_only_skipped());
        let mut report = Restored::default();
        let pending = self.plan(changes, is_redo, conflicts, &mut report)?;

        // The records get the present states first, so that a failure half-way loses nothing.
        record_present_states(&mut turns, &pending, is_redo);
        self.save(&turns)?;
        self.move_skipped(&skipped, is_redo, &mut report);
        report.not_watched =
            turns.iter().flat_map(|turn| &turn.left_out).map(|folder| self.display_path(folder)).collect();
        let began_ms = turns.first().map_or(0, |turn| turn.at_ms);
        self.apply(pending, began_ms, &mut report);

        // After a failure the turns are not marked, so that the step can be tried again, unless it was forced.
        if report.failed.is_empty() || conflicts == Conflicts::Overwrite {
            let undone_ms = (!is_redo).then(crate::system::process::now_ms);
            for turn in &mut turns {
                turn.undone_ms = undone_ms;
            }
            self.save(&turns)?;
        }
        report.restored.sort_unstable();
        report.session_id = turns.first().map(|turn| turn.session_id.clone());
        report.turn_ms = turns.first().map(|turn| turn.at_ms);
        Ok(report)
    }

    fn check_head(&self, turns: &[Turn]) -> Result<(), UndoError> {
        let short = |head: String| {
            if head.starts_with("refs/") { "no commit".to_owned() } else { head.chars().take(8).collect() }
        };
        let at_start = turns.first().and_then(|turn| turn.head.clone());
        match (at_start, crate::system::fs::head(&self.workspace)) {
            (Some(then), Some(now)) if then != now => Err(UndoError::HeadMoved(short(then), short(now))),
            _ => Ok(()),
        }
    }

    /// Works out which paths have to change, and fails if any conflicts. It changes nothing in the workspace.
    fn plan(
        &self,
        changes: Changes,
        is_redo: bool,
        conflicts: Conflicts,
        report: &mut Restored,
    ) -> Result<Vec<PendingChange>, UndoError> {
        let mut pending = Vec::new();
        let mut conflicting = Vec::new();
        let paths: std::collections::HashSet<_> = changes.keys().map(|path| path.0.clone()).collect();
        // After a rename that changed only the letter case, the old name may open the new file, which is to be removed.
        let was_renamed = |path: &Path| crate::system::fs::other_spelling(path).is_some_and(|it| paths.contains(&it));
        for (path, Change { before, after, is_mixed }) in changes {
            let (wanted, expected) = if is_redo { (after, before) } else { (before, after) };
            let failed = |error| UndoError::Failed(self.display_path(&path), error);
            let now = if is_behind_a_link(&path) || (expected == State::Absent && was_renamed(&path)) {
                State::Absent
            } else {
                self.snapshotter.capture(&path).map_err(failed)?
            };
            // What was not saved can be neither brought back nor, once overwritten, redone.
            if matches!(wanted, State::Unsaved | State::Skipped(_)) || now == State::Unsaved {
                report.not_saved.push(self.display_path(&path));
            } else if now != wanted {
                if now != expected || (is_mixed && !is_redo) {
                    conflicting.push(self.display_path(&path));
                }
                pending.push(PendingChange { path, now, wanted });
            }
        }

        if !conflicting.is_empty() && conflicts != Conflicts::Overwrite {
            return Err(UndoError::Conflict(conflicting));
        }
        Ok(pending)
    }

    fn apply(&self, pending: Vec<PendingChange>, turn_began_ms: u64, report: &mut Restored) {
        // Removals come first, deepest first, because a file may have taken the place of a folder.
        let (removals, others): (Vec<_>, Vec<_>) =
            pending.into_iter().partition(|change| change.wanted == State::Absent);
        for PendingChange { path, now, wanted } in removals.into_iter().rev().chain(others) {
            if let Err(error) = self.restore(&path, &wanted, turn_began_ms) {
                report.failed.push(format!("{} ({error})", self.display_path(&path)));
                continue;
            }
            let change = Change::new(now, wanted);
            if !change.affects_only_folder() {
                report.restored.push(self.display_path(&path));
                if change.after == State::Absent {
                    report.removed.insert(self.display_path(&path));
                }
            }
        }
    }

    /// Moves back the build output and the repositories that were moved with a folder, and reports those that are lost.
    fn move_skipped(&self, changes: &Changes, is_redo: bool, report: &mut Restored) {
        let wanted = |change: &Change| if is_redo { change.after.clone() } else { change.before.clone() };
        for (path, change) in changes {
            let State::Skipped(inode) = wanted(change) else { continue };
            if path.symlink_metadata().is_ok() {
                continue;
            }
            let is_same_folder = |other: &&AnyPath| {
                other.file_name() == path.file_name()
                    && other.symlink_metadata().is_ok_and(|it| platform::status(other, &it).inode == inode)
            };
            let move_back = |from: &AnyPath| {
                std::fs::create_dir_all(path.parent()?).and_then(|()| std::fs::rename(&from.0, &path.0)).ok()
            };
            if is_behind_a_link(path) || changes.keys().find(is_same_folder).and_then(move_back).is_none() {
                report.not_saved.push(self.display_path(path));
            }
        }

        // A repository that the step should remove is left in place, and reported.
        let is_left = |(path, change): &(&AnyPath, &Change)| {
            wanted(change) == State::Absent && path.ends_with(".git") && path.exists()
        };
        report.not_saved.extend(changes.iter().filter(is_left).map(|(path, _)| self.display_path(path)));
    }

    fn select(&self, step: &Step<'_>) -> Result<Vec<Turn>, UndoError> {
        let mut turns = self.snapshotter.store.turns().ok_or(UndoError::Newer)?;
        for turn in &mut turns {
            turn.changes.retain(|_, change| change.before != change.after || change.after == State::Unsaved);
        }
        turns.retain(|turn| self.session.as_ref().is_none_or(|own| turn.session_id == own.as_str()));

        let last_undone = turns.iter().filter_map(|turn| turn.undone_ms).max();
        turns.retain(|turn| match step {
            // A turn that only changed build output is skipped.
            Step::Undo => turn.undone_ms.is_none() && !turn.changes.values().all(Change::affects_only_skipped),
            Step::Redo => turn.undone_ms.is_some() && turn.undone_ms == last_undone,
            Step::Rewind(session_id, seq) => {
                turn.undone_ms.is_none() && turn.session_id == session_id.as_str() && turn.seq >= *seq
            }
        });
        Ok(if matches!(step, Step::Undo) { turns.pop().into_iter().collect() } else { turns })
    }

    fn save(&self, turns: &[Turn]) -> Result<(), UndoError> {
        turns
            .iter()
            .try_for_each(|turn| self.snapshotter.store.save_turn(turn))
            .map_err(|error| UndoError::Failed("the checkpoint's record".to_owned(), error))
    }

    fn restore(&self, path: &Path, wanted: &State, turn_began_ms: u64) -> io::Result<()> {
        let folder = path.parent().unwrap_or(path);
        if is_behind_a_link(path) {
            return Err(io::Error::other("a link has taken the place of its folder"));
        }
        // The content is read and checked first, so that nothing is removed for a damaged copy.
        let content =
            if let State::File { digest, .. } = wanted { self.snapshotter.store.content(digest)? } else { Vec::new() };

        match path.symlink_metadata() {
            // A folder that now holds other files stays, so a failure to remove it is ignored.
            Ok(metadata) if metadata.is_dir() && matches!(wanted, State::Absent | State::Folder) => {
                drop(std::fs::remove_dir(path))
            }
            Ok(metadata) if metadata.is_dir() => std::fs::remove_dir(path)?,
            Ok(metadata)
                if metadata.is_symlink()
                    || metadata.permissions().readonly()
                    || !matches!(wanted, State::File { .. }) =>
            {
                platform::remove_file(path)?
            }
            _ => {}
        }

        match wanted {
            State::File { mode, .. } => {
                crate::system::fs::replace(path, &content)?;
                platform::set_mode(path, *mode)
            }
            State::Folder => std::fs::create_dir_all(path),
            State::Link(target) => std::fs::create_dir_all(folder).and_then(|()| platform::symlink(&target.0, path)),
            State::Absent | State::Unsaved | State::Skipped(_) => {
                self.remove_new_empty_folders(folder, turn_began_ms);
                Ok(())
            }
        }
    }

    /// Removes the folders that a file tool created for a file, once they are empty.
    fn remove_new_empty_folders(&self, innermost: &Path, turn_began_ms: u64) {
        // A folder's creation time comes from a coarse clock, so it may be slightly before the turn's start.
        let began = UNIX_EPOCH + Duration::from_millis(turn_began_ms.saturating_sub(20));
        for folder in innermost.ancestors() {
            let is_new = folder != self.workspace
                && folder.metadata().and_then(|made| made.created()).is_ok_and(|created| created >= began);
            if !is_new || std::fs::remove_dir(folder).is_err() {
                break;
            }
        }
    }

    fn display_path(&self, path: &AnyPath) -> String {
        path.strip_prefix(&self.workspace).unwrap_or(path).display().to_string()
    }
}

/// Writes each path's present state into the turns, as the state that the opposite step will restore.
fn record_present_states(turns: &mut [Turn], pending: &[PendingChange], is_redo: bool) {
    for PendingChange { path, now, .. } in pending {
        let mut changes = turns.iter_mut().filter_map(|turn| turn.changes.get_mut(path));
        if is_redo {
            if let Some(first) = changes.next() {
                first.before.clone_from(now);
            }
        } else if let Some(last) = changes.next_back() {
            last.after.clone_from(now);
        }
    }
}
