//! The net changes of one or more turns, without what is no part of the work: folders, caches and build output.

use std::path::{Path, PathBuf};

use super::file_kinds::FILE_KINDS;
use crate::agent::checkpoints::{Change, Changes, State, Store, Turn, merge};
use crate::kernel::ChangedFile;
use crate::system::text::{Decoder, unified_diff};

#[derive(Clone, Default)]
pub struct ChangeSet {
    workspace: PathBuf,
    /// All changes, which is what restoring the earlier state takes.
    all: Changes,
}

/// A changed file in the workspace, with its texts. A text is `None` if it is binary or was not saved.
pub struct ChangedText {
    /// It is relative to the workspace.
    pub path: PathBuf,
    pub existed: bool,
    pub exists: bool,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl ChangeSet {
    pub fn of<'a>(workspace: &Path, turns: impl IntoIterator<Item = &'a Turn>) -> Self {
        let mut all = Changes::new();
        for (path, change) in turns.into_iter().flat_map(|turn| &turn.changes) {
            merge(&mut all, path.clone(), change.clone());
        }
        all.retain(|_, change| change.before != change.after || change.after == State::Unsaved);
        Self { workspace: workspace.to_owned(), all }
    }

    /// Leaves out these paths if they are new.
    pub fn without_new(mut self, is_left_out: impl Fn(&Path) -> bool) -> Self {
        self.all.retain(|path, change| change.before != State::Absent || !is_left_out(path));
        self
    }

    /// The changed files, by their absolute paths.
    pub fn files(&self) -> impl Iterator<Item = (&Path, &Change)> {
        let is_file = |change: &Change| !change.affects_only_folder() && !change.affects_only_skipped();
        let all = self.all.iter().map(|(path, change)| (&**path, change));
        all.filter(move |(path, change)| is_file(change) && !FILE_KINDS.generated.matches(self.relative(path)))
    }

    /// A path outside the workspace stays absolute.
    pub fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.workspace).unwrap_or(path)
    }

    pub fn has_code(&self) -> bool {
        self.files().any(|(path, _)| is_code(path, &self.workspace))
    }

    /// The innermost folder that holds all the changed code.
    pub fn common_folder(&self) -> Option<PathBuf> {
        let mut paths = self.files().map(|(path, _)| path).filter(|path| is_code(path, &self.workspace));
        let first = paths.next()?.parent()?;
        let common =
            paths.fold(first, |common, path| common.ancestors().find(|it| path.starts_with(it)).unwrap_or(common));
        Some(common.to_owned())
    }

    /// The earlier state of each changed path that is wanted.
    pub fn earlier_states(&self, is_wanted: impl Fn(&Path) -> bool) -> Vec<(PathBuf, State)> {
        let inside = self.all.iter().filter(|(path, _)| path.starts_with(&self.workspace));
        let wanted = inside
            .filter(|(path, _)| !FILE_KINDS.generated.matches(self.relative(path)) && is_wanted(self.relative(path)));
        wanted.map(|(path, change)| (path.0.clone(), change.before.clone())).collect()
    }

    /// Reads the texts of the changed files in the workspace that are wanted. This call blocks.
    pub fn texts(&self, store: &Store, decoder: Decoder, is_wanted: impl Fn(&Path) -> bool) -> Vec<ChangedText> {
        let inside = self.files().filter(|(path, _)| path.starts_with(&self.workspace));
        let wanted = inside.filter(|(path, _)| is_wanted(self.relative(path)));
        let text = |(path, change): (&Path, &Change)| ChangedText {
            path: self.relative(path).to_owned(),
            existed: change.before != State::Absent,
            exists: change.after != State::Absent,
            before: store.text_of(&change.before, decoder),
            after: store.text_of(&change.after, decoder),
        };
        wanted.map(text).collect()
    }

    /// Counts the changed lines of the first files. This call blocks.
    pub fn line_counts(&self, store: &Store, decoder: Decoder, limit: usize) -> Vec<ChangedFile> {
        let count = |(path, change): (&Path, &Change)| {
            let diff = match (store.text_of(&change.before, decoder), store.text_of(&change.after, decoder)) {
                (Some(before), Some(after)) => unified_diff(&before, &after),
                _ => String::new(),
            };
            let lines_with = |sign: char| diff.lines().filter(|line| line.starts_with(sign)).count();
            ChangedFile {
                path: self.relative(path).display().to_string(),
                added: lines_with('+'),
                removed: lines_with('-'),
            }
        };
        self.files().take(limit).map(count).collect()
    }
}

/// Whether a change to this file can change what the check says.
pub fn is_code(path: &Path, workspace: &Path) -> bool {
    is_work(path, workspace) && !path.strip_prefix(workspace).is_ok_and(|inside| FILE_KINDS.is_prose(inside))
}

/// Whether the file is in the workspace, and is not something that running the tests leaves behind.
pub fn is_work(path: &Path, workspace: &Path) -> bool {
    path.strip_prefix(workspace).is_ok_and(|inside| !FILE_KINDS.generated.matches(inside))
}
