//! The files under a folder, as ripgrep sees them, but with dot files too.

use std::path::{Path, PathBuf};

use ignore::{DirEntry, WalkBuilder};

/// Links are not followed, so the walk stays under `root`.
pub fn walker(root: &Path) -> WalkBuilder {
    // In a repository, git's rules apply and stop at its top. Elsewhere only those under `root` do.
    let is_top = root.join(".git").exists();
    let in_repository = is_top || root.ancestors().any(|folder| folder.join(".git").exists());
    let mut walker = WalkBuilder::new(root);
    walker.hidden(false).require_git(in_repository).parents(in_repository && !is_top);
    walker.filter_entry(|entry| entry.file_name() != ".git");
    walker
}

/// Regular files, in the order of their names.
pub fn walk(root: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    walk_with_errors(root).flatten()
}

/// As [`walk`], with the folders that could not be read.
pub fn walk_with_errors(root: &Path) -> impl Iterator<Item = Result<PathBuf, ignore::Error>> + use<> {
    let is_file = |entry: &DirEntry| entry.file_type().is_some_and(|kind| kind.is_file());
    let entries = walker(root).sort_by_file_name(Ord::cmp).build();
    entries.filter_map(move |entry| match entry {
        Ok(entry) if is_file(&entry) => Some(Ok(entry.into_path())),
        Err(error) if error.is_io() => Some(Err(error)),
        _ => None,
    })
}
