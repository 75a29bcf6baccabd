//! Names the memory files and the entries in them.

use serde::Serialize;

use crate::system::text::choices;

choices!(Target { User = "user", Memory = "memory", Errors = "errors" | "error" });
choices!(Reach { Project = "project", Global = "global" });

/// Identifies one memory file. Facts about the user apply to all projects, so that file is always global.
#[derive(Clone, Copy, PartialEq, Serialize)]
pub struct MemoryFile {
    pub target: Target,
    pub scope: Reach,
}

impl MemoryFile {
    pub fn new(target: Target, scope: Reach) -> Self {
        Self { target, scope: if target == Target::User { Reach::Global } else { scope } }
    }

    /// Lists every file, in the order in which they get room in a snapshot.
    pub(super) fn all() -> [Self; 5] {
        [
            Self::new(Target::User, Reach::Global),
            Self::new(Target::Memory, Reach::Project),
            Self::new(Target::Errors, Reach::Project),
            Self::new(Target::Memory, Reach::Global),
            Self::new(Target::Errors, Reach::Global),
        ]
    }

    pub fn label(self) -> String {
        if self.target == Target::User { "user".to_owned() } else { format!("{} ({})", self.target, self.scope) }
    }
}

#[derive(Clone, Serialize)]
pub struct Note {
    #[serde(flatten)]
    pub file: MemoryFile,
    pub text: String,
    pub date: Option<String>,
}

impl Note {
    /// What follows the text wherever it is shown.
    pub fn date_suffix(&self) -> String {
        self.date.as_ref().map(|date| format!(" ({date})")).unwrap_or_default()
    }
}

/// Normalises a text to find duplicates. Case, white space and the final punctuation make no difference.
pub fn normalize_for_comparison(text: &str) -> String {
    let bare = text.trim_end_matches(['.', '。', '!', '！', ' ']);
    bare.chars().filter(|c| !c.is_whitespace()).flat_map(char::to_lowercase).collect()
}

pub fn listing(notes: &[Note]) -> String {
    notes
        .iter()
        .map(|note| format!("[{}] {}{}", note.file.label(), note.text, note.date_suffix()))
        .collect::<Vec<_>>()
        .join("\n")
}
