//! Which of a workspace's files a checkpoint holds, and within what limits.

use std::collections::HashMap;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::Deserialize;

/// The limits for ordinary files. A workspace that is past them is not watched.
pub const MAX_FILES: u64 = 100_000;
pub const MAX_TOTAL_MIB: u64 = 1024;
const MAX_ORDINARY_FILE_MIB: u64 = 10;
/// The limits for extra files, which are the large ones and those that git ignores. What does not fit is left out.
const MAX_EXTRA_FILES: u64 = 20_000;
const MAX_EXTRA_MIB: u64 = 512;

/// Programs rewrite these all the time, so they would stop every undo as changed since.
const NOT_DATA: [&str; 7] = ["*.log", "*.pid", "*.o", "*.class", "*.swp", ".DS_Store", ".cache"];
/// A folder with one of these is a cache or a virtual environment.
const CACHE_MARKS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

static BUILD_OUTPUT: LazyLock<Vec<glob::Pattern>> = LazyLock::new(|| {
    #[derive(Default, Deserialize)]
    struct Table {
        build_output: Vec<String>,
    }
    let Table { build_output } = crate::system::text::built_in!("danger");
    build_output.iter().map(String::as_str).chain(NOT_DATA).flat_map(glob::Pattern::new).collect()
});

#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize, Deserialize)]
pub enum Class {
    Ordinary,
    Extra,
    /// It did not fit. A change to such a file is reported, and such a folder is not entered.
    LeftOut,
    /// Build output and git's own folder, of which only a move or a deletion is noticed.
    Skipped,
}

/// How many files are held, and their bytes.
#[derive(Clone, Copy, Default)]
pub struct Amount {
    pub files: u64,
    pub bytes: u64,
}

impl Amount {
    pub fn is_too_much(self) -> bool {
        self.files > MAX_FILES || self.bytes > MAX_TOTAL_MIB << 20
    }

    fn fits_as_extra(self) -> bool {
        self.files <= MAX_EXTRA_FILES && self.bytes <= MAX_EXTRA_MIB << 20
    }
}

/// Git's rules, each file of which is read when it is first needed.
#[derive(Default)]
pub struct IgnoreRules(HashMap<PathBuf, Gitignore>);

impl IgnoreRules {
    pub fn ignores(&mut self, top: &Path, path: &Path, is_folder: bool) -> bool {
        let read = |folder: &Path| {
            let mut rules = GitignoreBuilder::new(folder);
            let own = (folder == top).then(|| top.join(".git/info/exclude"));
            own.into_iter()
                .chain([folder.join(".gitignore")])
                .filter(|it| it.is_file())
                .for_each(|it| drop(rules.add(it)));
            rules.build().unwrap_or_else(|_| Gitignore::empty())
        };
        let verdict = path.ancestors().skip(1).take_while(|folder| folder.starts_with(top)).find_map(|folder| {
            let rules = self.0.entry(folder.to_owned()).or_insert_with(|| read(folder));
            let matched = rules.matched_path_or_any_parents(path, is_folder);
            (!matched.is_none()).then(|| matched.is_ignore())
        });
        verdict == Some(true)
    }
}

/// The class of what has appeared at `path`, when `extra` is held already. `lies_in_data` is whether git ignores its folder.
pub fn classify(path: &Path, there: &Metadata, is_ignored: bool, lies_in_data: bool, extra: Amount) -> Class {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let ignores_itself = || is_ignored || path.join(".gitignore").exists();
    let is_cache = || there.is_dir() && CACHE_MARKS.iter().any(|mark| path.join(mark).exists()) && ignores_itself();
    // Data has folders named `target` and `build` too.
    let is_ambiguous = ["build", "dist", "target", "coverage"].contains(&&*name) && lies_in_data;
    let is_ignored_output = is_ignored && !is_ambiguous && BUILD_OUTPUT.iter().any(|pattern| pattern.matches(&name));
    if name == ".git" || is_cache() || is_ignored_output {
        return Class::Skipped;
    }
    if !is_ignored && there.len() <= MAX_ORDINARY_FILE_MIB << 20 {
        return Class::Ordinary;
    }
    let mut sum = Amount { files: extra.files + 1, bytes: extra.bytes + there.len() };
    let inside = there.is_dir().then(|| ignore::WalkBuilder::new(path).standard_filters(false).build());
    // A large file in a folder is left out alone, so only the number of files keeps a folder out.
    sum.files +=
        inside.into_iter().flatten().take((MAX_EXTRA_FILES + 1).saturating_sub(extra.files) as usize).count() as u64;
    if sum.fits_as_extra() && there.len() <= super::store::MAX_FILE_MIB << 20 { Class::Extra } else { Class::LeftOut }
}
