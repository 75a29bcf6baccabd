//! The net changes of one or more turns, without what is no part of the work: folders, caches and build output.

use std::collections::HashSet;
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
    /// What a file tool has written is work wherever it lies, even among installed packages.
    written: HashSet<PathBuf>,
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
        let mut written = HashSet::new();
        for turn in turns {
            for (path, change) in &turn.changes {
                merge(&mut all, path.clone(), change.clone());
            }
            let of_file_tools = turn.steps.iter().filter(|step| step.command.is_none() && step.files.len() == 1);
            written.extend(of_file_tools.flat_map(|step| step.files.keys()).map(|path| path.0.clone()));
        }
        all.retain(|_, change| change.before != change.after || change.after == State::Unsaved);
        Self { workspace: workspace.to_owned(), all, written }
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
        all.filter(move |(path, change)| is_file(change) && !self.is_generated(path))
    }

    fn is_generated(&self, path: &Path) -> bool {
        !self.written.contains(path) && FILE_KINDS.generated.matches(self.relative(path))
    }

    /// Whether a change to this file may alter the check's result. Text and pictures may be data that the tests read.
    pub fn affects_check(&self, path: &Path, counts_documentation: bool) -> bool {
        path.starts_with(&self.workspace)
            && !self.is_generated(path)
            && (counts_documentation || !FILE_KINDS.is_documentation(self.relative(path)))
    }

    fn code_files(&self) -> impl Iterator<Item = &Path> {
        let inside = self.files().map(|(path, _)| path).filter(|path| path.starts_with(&self.workspace));
        inside.filter(|path| !FILE_KINDS.is_prose(self.relative(path)))
    }

    /// The extensions of the changed code, in lower case.
    pub fn extensions(&self) -> HashSet<String> {
        self.code_files().filter_map(|path| Some(path.extension()?.to_string_lossy().to_lowercase())).collect()
    }

    /// A path outside the workspace stays absolute.
    pub fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.workspace).unwrap_or(path)
    }

    pub fn has_code(&self) -> bool {
        self.code_files().next().is_some()
    }

    /// The innermost folder that holds all the changed code.
    pub fn common_folder(&self) -> Option<PathBuf> {
        let mut paths = self.code_files();
        let first = paths.next()?.parent()?;
        let common =
            paths.fold(first, |common, path| common.ancestors().find(|it| path.starts_with(it)).unwrap_or(common));
        Some(common.to_owned())
    }

    /// The earlier state of each changed path that is wanted.
    pub fn earlier_states(&self, is_wanted: impl Fn(&Path) -> bool) -> Vec<(PathBuf, State)> {
        let inside = self.all.iter().filter(|(path, _)| path.starts_with(&self.workspace));
        let wanted = inside.filter(|(path, _)| !self.is_generated(path) && is_wanted(self.relative(path)));
        wanted.map(|(path, change)| (path.0.clone(), change.before.clone())).collect()
    }

    /// The present state of each path that [`Self::earlier_states`] sets back.
    pub fn later_states(&self) -> Vec<(PathBuf, State)> {
        let inside = self.all.iter().filter(|(path, _)| path.starts_with(&self.workspace) && !self.is_generated(path));
        inside.map(|(path, change)| (path.0.clone(), change.after.clone())).collect()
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

/// Whether the file is in the workspace, and is not something that running the tests leaves behind.
pub fn is_work(path: &Path, workspace: &Path) -> bool {
    path.strip_prefix(workspace).is_ok_and(|inside| !FILE_KINDS.generated.matches(inside))
}
