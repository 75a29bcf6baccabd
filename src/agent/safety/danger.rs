//! `config/danger.yaml` as typed values.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde::Deserialize;

/// Loaded at the first tool call. The tables of commands in the tests hold it to being valid.
pub static DANGER: LazyLock<Danger> = LazyLock::new(|| crate::system::text::built_in!("danger"));

#[derive(Default, Deserialize)]
pub struct Danger {
    pub credential_stores: Vec<String>,
    pub private_files: Vec<String>,
    pub secret_files: Patterns,
    pub not_secret: Patterns,
    pub build_output: Patterns,
    pub disks: Patterns,
    pub programs: Programs,
    pub wrappers: HashMap<String, Wrapper>,
    pub runners: Vec<String>,
    pub global_options: Vec<String>,
    pub deny: Vec<Hazard>,
    pub ask: Vec<Hazard>,
    pub saved_rules: SavedRules,
}

#[derive(Default, Deserialize)]
pub struct Programs {
    pub blind: Patterns,
    pub readers: Patterns,
    pub tree_readers: Patterns,
    pub readers_with_r: Patterns,
    pub writers: Patterns,
    pub shells: Patterns,
    pub interpreters: Patterns,
    pub downloaders: Patterns,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Wrapper {
    pub values: Vec<String>,
    pub skip: usize,
    pub harmless: bool,
}

#[derive(Deserialize)]
pub struct Hazard {
    pub why: String,
    #[serde(rename = "match")]
    pub shapes: Vec<Shape>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Shape {
    /// Each is a program and the subcommands after it.
    pub run: Vec<String>,
    pub any: Option<Patterns>,
    pub unless: Patterns,
    /// The most operands that may follow the words of `run`.
    pub operands: Option<usize>,
}

#[derive(Default, Deserialize)]
pub struct SavedRules {
    pub prefixes: Vec<String>,
    pub exact: Patterns,
}

/// Words with a star at either end, or none.
#[derive(Default, Deserialize)]
pub struct Patterns(pub Vec<String>);

impl Patterns {
    pub fn has(&self, word: &str) -> bool {
        self.0.iter().any(|pattern| fits(pattern, word))
    }
}

/// Letter case counts only in options: some file systems ignore it, and `-D` is not `-d`.
pub fn fits(pattern: &str, word: &str) -> bool {
    let (start, end) = pattern.split_once('*').unwrap_or((pattern, ""));
    let same = |a: Option<&str>, b: &str| {
        a.is_some_and(|a| if pattern.starts_with('-') { a == b } else { a.eq_ignore_ascii_case(b) })
    };
    let has_room =
        if pattern.contains('*') { word.len() >= start.len() + end.len() } else { word.len() == start.len() };
    has_room && same(word.get(..start.len()), start) && same(word.get(word.len() - end.len()..), end)
}
