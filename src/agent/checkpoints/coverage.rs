//! Decides which of a workspace's files a checkpoint holds, and within what limits.

use std::collections::HashMap;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::Deserialize;

/// The limits for ordinary files. A workspace that exceeds them is not scanned.
pub const MAX_FILES: u64 = 100_000;
pub const MAX_TOTAL_MIB: u64 = 1024;
const MAX_ORDINARY_FILE_MIB: u64 = 10;
/// The limits for extra files, which are the large ones and those that git ignores. What does not fit is left out.
const MAX_EXTRA_FILES: u64 = 20_000;
const MAX_EXTRA_MIB: u64 = 512;

/// Programs rewrite these files all the time. If they were tracked, every undo would stop at a conflict.
const VOLATILE_FILES: [&str; 7] = ["*.log", "*.pid", "*.o", "*.class", "*.swp", ".DS_Store", ".cache"];
/// A folder with one of these is a cache or a virtual environment.
const CACHE_MARKERS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

static BUILD_OUTPUT: LazyLock<Vec<glob::Pattern>> = LazyLock::new(|| {
    #[derive(Default, Deserialize)]
    struct Table {
        build_output: Vec<String>,
    }
    let Table { build_output } = crate::system::text::built_in!("danger");
    build_output.iter().map(String::as_str).chain(VOLATILE_FILES).flat_map(glob::Pattern::new).collect()
});

/// How a checkpoint treats a file or folder.
#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize, Deserialize)]
pub enum Class {
    Ordinary,
    /// It is large or ignored by git, and is saved as long as the limits for extra files allow.
    Extra,
    /// It did not fit. A change to such a file is reported, and such a folder is not entered.
    LeftOut,
    /// Build output and git's own folder, of which only a move or a deletion is noticed.
    Skipped,
}

/// A number of files and their total size.
#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub files: u64,
    pub bytes: u64,
}

impl Totals {
    pub fn exceeds_limits(self) -> bool {
        self.files > MAX_FILES || self.bytes > MAX_TOTAL_MIB << 20
    }

    fn fits_as_extra(self) -> bool {
        self.files <= MAX_EXTRA_FILES && self.bytes <= MAX_EXTRA_MIB << 20
    }
}

/// Git's ignore rules. Each folder's rules are read when they are first needed.
#[derive(Default)]
pub struct IgnoreRules(HashMap<PathBuf, Gitignore>);

impl IgnoreRules {
    /// The rules of the nearest folder that mention the path decide, as in git.
    pub fn ignores(&mut self, top: &Path, path: &Path, is_folder: bool) -> bool {
        for folder in path.ancestors().skip(1).take_while(|folder| folder.starts_with(top)) {
            let rules = self.0.entry(folder.to_owned()).or_insert_with(|| read_ignore_rules(top, folder));
            let matched = rules.matched_path_or_any_parents(path, is_folder);
            if !matched.is_none() {
                return matched.is_ignore();
            }
        }
        false
    }
}

fn read_ignore_rules(top: &Path, folder: &Path) -> Gitignore {
    let mut rules = GitignoreBuilder::new(folder);
    let mut add_if_present = |file: PathBuf| {
        if file.is_file() {
            rules.add(file);
        }
    };
    // A later file overrides an earlier one.
    if folder == top {
        if let Some(global) = ignore::gitignore::gitconfig_excludes_path() {
            add_if_present(global);
        }
        add_if_present(top.join(".git/info/exclude"));
    }
    add_if_present(folder.join(".gitignore"));
    rules.build().unwrap_or_else(|_| Gitignore::empty())
}

/// Classifies a new or changed path. `extra` is how much the checkpoint already holds in extra files.
pub fn classify(path: &Path, metadata: &Metadata, is_ignored: bool, is_parent_ignored: bool, extra: Totals) -> Class {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let ignores_itself = || is_ignored || path.join(".gitignore").exists();
    let is_cache =
        || metadata.is_dir() && CACHE_MARKERS.iter().any(|mark| path.join(mark).exists()) && ignores_itself();
    // An ignored folder of data may have folders named `target` or `build` too.
    let is_ambiguous = ["build", "dist", "target", "coverage"].contains(&&*name) && is_parent_ignored;
    let is_ignored_output = is_ignored && !is_ambiguous && BUILD_OUTPUT.iter().any(|pattern| pattern.matches(&name));
    if name == ".git" || is_cache() || is_ignored_output {
        return Class::Skipped;
    }
    if !is_ignored && metadata.len() <= MAX_ORDINARY_FILE_MIB << 20 {
        return Class::Ordinary;
    }

    let mut sum = Totals { files: extra.files + 1, bytes: extra.bytes + metadata.len() };
    // A large file in a folder is left out on its own, so only the number of files can keep a whole folder out.
    if metadata.is_dir() {
        let enough_to_exceed_limit = (MAX_EXTRA_FILES + 1).saturating_sub(extra.files) as usize;
        let walk = ignore::WalkBuilder::new(path).standard_filters(false).build();
        sum.files += walk.take(enough_to_exceed_limit).count() as u64;
    }
    if sum.fits_as_extra() && metadata.len() <= super::store::MAX_FILE_MIB << 20 {
        Class::Extra
    } else {
        Class::LeftOut
    }
}
