//! The files that a workflow may read by itself: those inside the workspace that are not secret.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use globset::{Glob, GlobSet, GlobSetBuilder};
use serde::Deserialize;

use crate::kernel::SecretFilter;
use crate::system::fs::{RealPath, read_file, walk};
use crate::system::text::{Decoder, is_binary};

const MAX_FILES: usize = 50_000;
const MAX_FILE_MIB: u64 = 4;

#[derive(Clone)]
pub struct Inputs {
    /// The workspace's path, with symbolic links resolved.
    pub workspace: PathBuf,
    pub decoder: Decoder,
    pub secret_filter: SecretFilter,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Selection {
    pub root_dir: String,
    /// Files or folders under `root_dir`. An empty list selects all of `root_dir`.
    #[serde(alias = "files")]
    pub paths: Vec<String>,
    pub include: Vec<String>,
    pub exclude: Vec<String>,
    pub max_files: Option<usize>,
}

fn globs(patterns: &[String]) -> Result<GlobSet, String> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        set.add(Glob::new(pattern.trim_start_matches("./").trim_end_matches('/')).map_err(|error| error.to_string())?);
    }
    set.build().map_err(|error| error.to_string())
}

impl Selection {
    pub fn validate(&self) -> Result<(), String> {
        globs(&self.include).and(globs(&self.exclude)).map(drop)
    }
}

impl Inputs {
    fn locate(&self, path: &Path) -> Result<PathBuf, String> {
        let found = self.workspace.join(path).real_path().map_err(|error| error.to_string())?;
        if found.starts_with(&self.workspace) { Ok(found) } else { Err("it is outside the workspace".to_owned()) }
    }

    fn relative(&self, path: &Path) -> String {
        path.strip_prefix(&self.workspace).unwrap_or(path).to_string_lossy().into_owned()
    }

    /// The selected paths, sorted and relative to the workspace. Files that git ignores are left out.
    pub fn select(&self, selection: &Selection) -> Result<Vec<String>, String> {
        let locate = |path: &Path| {
            let advice = format!("Name a file or folder in {}", self.workspace.display());
            self.locate(path).map_err(|why| format!("Cannot read {}: {why}. {advice}.", path.display()))
        };
        let root = locate(Path::new(&selection.root_dir))?;
        let include = globs(&selection.include)?;
        let exclude = globs(&selection.exclude)?;
        let matches = |set: &GlobSet, file: &Path| {
            let spellings = [&root, &self.workspace].into_iter().filter_map(|base| file.strip_prefix(base).ok());
            spellings.flat_map(Path::ancestors).any(|path| set.is_match(path))
        };
        let whole = [String::new()];
        let mut files = BTreeSet::new();
        for path in if selection.paths.is_empty() { &whole } else { &selection.paths[..] } {
            let start = if path.is_empty() { root.clone() } else { locate(&root.join(path))? };
            let wanted = |file: &PathBuf| (include.is_empty() || matches(&include, file)) && !matches(&exclude, file);
            files.extend(walk(&start).filter(wanted).take(MAX_FILES + 1).map(|file| self.relative(&file)));
            if files.len() > MAX_FILES {
                return Err(format!("The input has over {MAX_FILES} files. Narrow it with input_source.include."));
            }
        }
        if files.is_empty() {
            return Err("The input has no files. Check its paths and globs; what git ignores is left out.".to_owned());
        }
        Ok(files.into_iter().take(selection.max_files.unwrap_or(MAX_FILES)).collect())
    }

    /// Returns the file's path relative to the workspace, and its text.
    pub fn read(&self, path: &str) -> Result<(String, String), String> {
        let found = self.locate(Path::new(path))?;
        if (self.secret_filter)(&found) {
            return Err("it is protected, or read_file is not allowed".to_owned());
        }
        let bytes = read_file(&found, MAX_FILE_MIB).map_err(|error| error.to_string())?;
        if is_binary(&bytes) {
            return Err("it is not text".to_owned());
        }
        Ok((self.relative(&found), self.decoder.decode(&bytes)))
    }
}

/// Lines with their numbers, from 1, so that a model can cite them.
pub fn numbered(text: &str) -> impl Iterator<Item = String> {
    text.lines().zip(1..).map(|(line, number): (&str, usize)| format!("{number}|{line}\n"))
}
