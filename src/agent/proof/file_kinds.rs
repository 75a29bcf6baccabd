//! Tells from a file's path what it is to the project's check, by the table in `config/test-files.yaml`.

use std::path::Path;
use std::sync::{LazyLock, OnceLock};

use globset::{GlobBuilder, GlobSet};
use serde::Deserialize;

use crate::system::text::{Pattern, built_in};

pub static FILE_KINDS: LazyLock<FileKinds> = LazyLock::new(|| built_in!("test-files"));

#[derive(Default, Deserialize)]
pub struct FileKinds {
    pub generated: Globs,
    documentation: Globs,
    other_prose: Globs,
    not_prose: Globs,
    tests: Globs,
    pub expected_output: Globs,
    pub other_test_code: Globs,
    languages: Vec<Language>,
    pub settings: Vec<SettingsFile>,
}

/// `config/test-files.yaml` explains the fields.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Language {
    extensions: Vec<String>,
    pub collected: Option<Globs>,
    pub comment: Pattern,
    pub test: Pattern,
    pub not_collected: Pattern,
    pub test_module: Pattern,
    pub assertion: Pattern,
    pub cases: Pattern,
    pub skip: Pattern,
    pub only: Pattern,
    pub inline_tests: Pattern,
}

#[derive(Deserialize)]
pub struct SettingsFile {
    pub files: Globs,
    pub program: Option<String>,
    #[serde(default)]
    pub keys: Vec<String>,
    pub lines: Option<Pattern>,
}

/// Every path that these methods take is relative to the workspace.
impl FileKinds {
    pub fn is_test(&self, path: &Path) -> bool {
        // Java names a test by a capital letter, so `Latest.java` is none, and a glob cannot tell.
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        self.tests.matches(path) || stem.ends_with("Test") || stem.ends_with("Tests")
    }

    pub fn is_prose(&self, path: &Path) -> bool {
        (self.documentation.matches(path) || self.other_prose.matches(path)) && !self.not_prose.matches(path)
    }

    pub fn is_documentation(&self, path: &Path) -> bool {
        self.documentation.matches(path) && !self.not_prose.matches(path)
    }

    pub fn language(&self, path: &Path) -> Option<&Language> {
        let extension = path.extension()?.to_str()?.to_lowercase();
        self.languages.iter().find(|language| language.extensions.contains(&extension))
    }
}

/// Globs that are compiled at their first use.
#[derive(Default, Deserialize)]
#[serde(from = "Vec<String>")]
pub struct Globs {
    sources: Vec<String>,
    compiled: OnceLock<GlobSet>,
}

impl From<Vec<String>> for Globs {
    fn from(sources: Vec<String>) -> Self {
        Self { sources, compiled: OnceLock::new() }
    }
}

impl Globs {
    pub fn matches(&self, path: &Path) -> bool {
        let compile = || {
            let globs = self.sources.iter().filter_map(|source| {
                let glob = GlobBuilder::new(source)
                    .literal_separator(true)
                    .case_insensitive(true)
                    .empty_alternates(true)
                    .build();
                glob.inspect_err(|error| debug_assert!(false, "{error}")).ok()
            });
            GlobSet::new(globs).unwrap_or_default()
        };
        self.compiled.get_or_init(compile).is_match(path)
    }
}
