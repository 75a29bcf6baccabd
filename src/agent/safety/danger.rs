//! The lists of dangerous commands and sensitive files from `config/danger.yaml`, as typed values.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde::Deserialize;

/// Loaded at the first tool call. The tests' tables of commands fail if the file is invalid.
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
    pub deny: Vec<DangerRule>,
    pub ask: Vec<DangerRule>,
    pub windows: Windows,
    pub saved_rules: SavedRules,
}

/// What applies on Windows only, since these names are other programs elsewhere.
#[derive(Default, Deserialize)]
pub struct Windows {
    pub deleters: Patterns,
    pub deny: Vec<DangerRule>,
    pub ask: Vec<DangerRule>,
}

#[derive(Default, Deserialize)]
pub struct Programs {
    /// These programs never show or change the content of a file that they name, such as `ls` and `echo`.
    #[serde(rename = "blind")]
    pub metadata_only: Patterns,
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
pub struct DangerRule {
    pub why: String,
    #[serde(rename = "match")]
    pub patterns: Vec<CommandPattern>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct CommandPattern {
    /// Each entry is a program, followed by its subcommands.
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

/// A list of patterns. A pattern may have one `*`, which stands for any text.
#[derive(Default, Deserialize)]
pub struct Patterns(pub Vec<String>);

impl Patterns {
    pub fn has(&self, word: &str) -> bool {
        self.0.iter().any(|pattern| matches_pattern(pattern, word))
    }
}

/// Letter case counts only in options, because some file systems ignore it in names while `-D` is not `-d`.
pub fn matches_pattern(pattern: &str, word: &str) -> bool {
    let star = pattern.bytes().position(|byte| byte == b'*');
    let (prefix, suffix) = star.map_or((pattern, ""), |star| (&pattern[..star], &pattern[star + 1..]));
    let length_fits =
        if star.is_some() { word.len() >= prefix.len() + suffix.len() } else { word.len() == prefix.len() };
    if !length_fits {
        return false;
    }

    let is_option = pattern.starts_with('-');
    let equals = |part: Option<&str>, expected: &str| {
        part.is_some_and(|part| if is_option { part == expected } else { part.eq_ignore_ascii_case(expected) })
    };
    equals(word.get(..prefix.len()), prefix) && equals(word.get(word.len() - suffix.len()..), suffix)
}
