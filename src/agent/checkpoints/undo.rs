//! Puts a turn's files back, or forth again. It changes none if any has been changed since, and
//! names each that it cannot restore.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use serde::Serialize;

use super::record::{AnyPath, Change, Changes, State, Turn, merge};
use super::store::Camera;
use crate::kernel::SessionId;
use crate::system::fs::is_behind_a_link;
use crate::system::text::{Decoder, is_binary, unified_diff};

pub enum Step<'a> {
    /// The latest turn that is not undone.
    Undo,
    /// What was undone last.
    Redo,
    /// Every turn of a session from this entry on.
    Rewind(&'a SessionId, u64),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Conflicts {
    Stop,
    /// The person knows that HEAD has moved, and a file that has been changed since still stops it.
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
    /// Those of them that are now gone.
    #[serde(skip)]
    pub removed: BTreeSet<String>,
    /// Changed by the turn, but secret or too large to have been saved.
    pub not_saved: Vec<String>,
    /// Folders that are too large for anyone to know what the turn did in them.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub not_watched: BTreeSet<String>,
    /// Each with the reason why it could not be written.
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

pub struct Undo {
    pub(super) camera: Camera,
    pub(super) workspace: std::path::PathBuf,
    pub(super) session: Option<SessionId>,
}

impl Undo {
    /// It takes only this session's turns.
    pub fn of(self, session: &SessionId) -> Self {
        Self { session: Some(session.clone()), ..self }
    }

    /// Each file that the latest turn changed, and its diff.
    pub fn diffs(&self, decoder: Decoder) -> Result<Vec<(String, String)>, UndoError> {
        let text = |state: &State| match state {
            State::Absent | State::Folder => Some(String::new()),
            State::File { digest, .. } => self
                .camera
                .store
                .content(digest)
                .ok()
                .filter(|bytes| !is_binary(bytes))
                .map(|bytes| decoder.decode(&bytes)),
            State::Link(target) => Some(format!("-> {}\n", target.display())),
            State::Unsaved | State::Skipped(_) => None,
        };
        let changes = self
            .select(&Step::Undo)?
            .into_iter()
            .flat_map(|turn| turn.changes)
            .filter(|(_, change)| !change.is_of_a_folder() && !change.is_of_skipped());
        Ok(changes
            .map(|(path, change)| {
                (
                    self.show(&path),
                    text(&change.before)
                        .zip(text(&change.after))
                        .map(|(old, new)| unified_diff(&old, &new))
                        .unwrap_or_default(),
                )
            })
            .collect())
    }

    /// Each file that a session has changed, as it was before. `None` if it was not there, or was not saved.
    pub fn originals(&self, session: &SessionId) -> Result<BTreeMap<String, Option<Vec<u8>>>, UndoError> {
        let mut originals = BTreeMap::new();
        for (path, change) in self.select(&Step::Rewind(session, 0))?.into_iter().flat_map(|turn| turn.changes) {
            originals.entry(path.to_string_lossy().into_owned()).or_insert_with(|| match &change.before {
                State::File { digest, .. } => self.camera.store.content(digest).ok(),
                _ => None,
            });
        }
        Ok(originals)
    }

    pub fn take(&self, step: &Step<'_>, conflicts: Conflicts) -> Result<Restored, UndoError> {
        let (mut turns, is_redo) = (self.select(step)?, matches!(step, Step::Redo));
        if turns.is_empty() && !matches!(step, Step::Rewind(..)) {
            let verb = if is_redo { "redo" } else { "undo" };
            return Err(if self.session.is_some() {
                UndoError::NothingOfSession(verb)
            } else {
                UndoError::Nothing(verb)
            });
        }
        let heads = turns.first().and_then(|turn| turn.head.clone()).zip(crate::system::fs::head(&self.workspace));
        if let Some((then, now)) = heads.filter(|(then, now)| then != now && !is_redo && conflicts == Conflicts::Stop) {
            let short = |head: String| {
                if head.starts_with("refs/") { "no commit".to_owned() } else { head.chars().take(8).collect() }
            };
            return Err(UndoError::HeadMoved(short(then), short(now)));
        }
        let mut changes = Changes::new();
        turns.iter().flat_map(|turn| turn.changes.clone()).for_each(|(path, change)| merge(&mut changes, path, change));

        let (mut report, mut moves, mut clashes) = (Restored::default(), Vec::new(), Vec::new());
        let (skipped, changes): (Changes, Changes) =
            changes.into_iter().partition(|(_, change)| change.is_of_skipped());
        for (path, Change { before, after, is_mixed }) in changes {
            let (wanted, expected) = if is_redo { (after, before) } else { (before, after) };
            let failed = |error| UndoError::Failed(self.show(&path), error);
            let now =
                if is_behind_a_link(&path) { State::Absent } else { self.camera.capture(&path).map_err(failed)? };
            // What was not saved can be neither brought back nor, once overwritten, redone.
            if matches!(wanted, State::Unsaved | State::Skipped(_)) || now == State::Unsaved {
                report.not_saved.push(self.show(&path));
            } else if now != wanted {
                clashes.extend((now != expected || (is_mixed && !is_redo)).then(|| self.show(&path)));
                moves.push((path, now, wanted));
            }
        }
        if !clashes.is_empty() && conflicts != Conflicts::Overwrite {
            return Err(UndoError::Conflict(clashes));
        }

        // The records learn what is really there first, so that a failure half-way loses nothing.
        for (path, now, _) in &moves {
            let mut own = turns.iter_mut().filter_map(|turn| turn.changes.get_mut(path));
            let end = if is_redo {
                own.next().map(|first| &mut first.before)
            } else {
                own.next_back().map(|last| &mut last.after)
            };
            end.into_iter().for_each(|end| end.clone_from(now));
        }
        self.save(&turns)?;
        self.move_skipped(&skipped, is_redo, &mut report);
        report.not_watched = turns.iter().flat_map(|turn| &turn.left_out).map(|folder| self.show(folder)).collect();
        // Removals come first, the deepest of them first: a file may have taken the place of a folder.
        let (removals, others): (Vec<_>, Vec<_>) =
            moves.into_iter().partition(|(_, _, wanted)| *wanted == State::Absent);
        let began_ms = turns.first().map_or(0, |turn| turn.at_ms);
        for (path, before, after) in removals.into_iter().rev().chain(others) {
            let (put, change) = (self.put(&path, &after, began_ms), Change::new(before, after));
            if let Err(error) = put {
                report.failed.push(format!("{} ({error})", self.show(&path)));
            } else if !change.is_of_a_folder() {
                report.restored.push(self.show(&path));
                report.removed.extend((change.after == State::Absent).then(|| self.show(&path)));
            }
        }
        // After a failure the step can be taken again, unless it was forced.
        if report.failed.is_empty() || conflicts == Conflicts::Overwrite {
            let undone_ms = (!is_redo).then(crate::system::process::now_ms);
            turns.iter_mut().for_each(|turn| turn.undone_ms = undone_ms);
            self.save(&turns)?;
        }
        report.restored.sort_unstable();
        report.session_id = turns.first().map(|turn| turn.session_id.clone());
        report.turn_ms = turns.first().map(|turn| turn.at_ms);
        Ok(report)
    }

    /// Moves back the build output and the repositories that went along with a folder, and names those that are lost.
    fn move_skipped(&self, changes: &Changes, is_redo: bool, report: &mut Restored) {
        let wanted = |change: &Change| if is_redo { change.after.clone() } else { change.before.clone() };
        for (path, change) in changes {
            let State::Skipped(inode) = wanted(change) else { continue };
            let is_it = |other: &&AnyPath| {
                other.file_name() == path.file_name() && other.symlink_metadata().is_ok_and(|it| it.ino() == inode)
            };
            let move_back = |from: &AnyPath| {
                std::fs::create_dir_all(path.parent()?).and_then(|()| std::fs::rename(&from.0, &path.0)).ok()
            };
            let is_there = path.symlink_metadata().is_ok();
            if !is_there && (is_behind_a_link(path) || changes.keys().find(is_it).and_then(move_back).is_none()) {
                report.not_saved.push(self.show(path));
            }
        }
        let is_left = |(path, change): &(&AnyPath, &Change)| {
            wanted(change) == State::Absent && path.ends_with(".git") && path.exists()
        };
        report.not_saved.extend(changes.iter().filter(is_left).map(|(path, _)| self.show(path)));
    }

    fn select(&self, step: &Step<'_>) -> Result<Vec<Turn>, UndoError> {
        let mut turns = self.camera.store.turns().ok_or(UndoError::Newer)?;
        turns.iter_mut().for_each(|turn| {
            turn.changes.retain(|_, change| change.before != change.after || change.after == State::Unsaved)
        });
        turns.retain(|turn| self.session.as_ref().is_none_or(|own| turn.session_id == own.as_str()));
        let last_undone = turns.iter().filter_map(|turn| turn.undone_ms).max();
        turns.retain(|turn| match step {
            // A turn that only built something is passed over.
            Step::Undo => turn.undone_ms.is_none() && !turn.changes.values().all(Change::is_of_skipped),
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
            .try_for_each(|turn| self.camera.store.save_turn(turn))
            .map_err(|error| UndoError::Failed("the checkpoint's record".to_owned(), error))
    }

    fn put(&self, path: &Path, wanted: &State, turn_began_ms: u64) -> io::Result<()> {
        let folder = path.parent().unwrap_or(path);
        if is_behind_a_link(path) {
            return Err(io::Error::other("a link has taken the place of its folder"));
        }
        // Nothing is removed before its replacement is known to be whole.
        let content =
            if let State::File { digest, .. } = wanted { self.camera.store.content(digest)? } else { Vec::new() };
        match path.symlink_metadata() {
            // A folder stays if it has come to hold anything else.
            Ok(there) if there.is_dir() && matches!(wanted, State::Absent | State::Folder) => {
                drop(std::fs::remove_dir(path))
            }
            Ok(there) if there.is_dir() => std::fs::remove_dir(path)?,
            Ok(there)
                if there.is_symlink() || there.permissions().readonly() || !matches!(wanted, State::File { .. }) =>
            {
                std::fs::remove_file(path)?
            }
            _ => {}
        }
        match wanted {
            State::File { mode, .. } => {
                crate::system::fs::replace(path, &content)?;
                std::fs::set_permissions(path, PermissionsExt::from_mode(*mode))
            }
            State::Folder => std::fs::create_dir_all(path),
            State::Link(target) => std::fs::create_dir_all(folder).and_then(|()| symlink(&target.0, path)),
            State::Absent | State::Unsaved | State::Skipped(_) => {
                // The folders that a file tool made for it go too, once they are empty.
                let began = UNIX_EPOCH + Duration::from_millis(turn_began_ms.saturating_sub(20));
                let is_new = |folder: &&Path| {
                    *folder != self.workspace
                        && folder.metadata().and_then(|made| made.created()).is_ok_and(|born| born >= began)
                };
                folder.ancestors().take_while(is_new).all(|folder| std::fs::remove_dir(folder).is_ok());
                Ok(())
            }
        }
    }

    fn show(&self, path: &AnyPath) -> String {
        path.strip_prefix(&self.workspace).unwrap_or(path).display().to_string()
    }
}
