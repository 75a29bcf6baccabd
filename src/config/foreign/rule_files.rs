//! Files of instructions that say themselves when they apply: the rules of Claude Code and Cursor, and Copilot's
//! instructions.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet};
use serde_json::Value;

use super::files::{markdown_files, read_markdown, strings};
use super::folders::Folders;
use crate::config::FrontMatter;

pub struct RuleFile {
    pub file: PathBuf,
    pub applies: Applies,
    pub is_of_project: bool,
}

pub enum Applies {
    Always,
    /// To the files that match, by their paths from this folder.
    ToPaths {
        folder: PathBuf,
        globs: GlobSet,
        written: String,
    },
    /// When the model finds from this description that it does.
    OnRequest(String),
    /// With the reason.
    Never(String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Owner {
    Claude,
    Cursor,
    Copilot,
}

impl RuleFile {
    /// The user's rules, which go before those of any project.
    pub fn personal(folders: &Folders) -> Vec<Self> {
        let files = markdown_files(&folders.claude.join("rules"), Path::new(""));
        let read = |file: PathBuf| Self {
            applies: Applies::read(&file, Owner::Claude, &folders.workspace),
            file,
            is_of_project: false,
        };
        files.into_iter().map(read).collect()
    }

    /// The rules that one folder of the project has.
    pub fn in_folder(folder: &Path, folders: &Folders) -> Vec<Self> {
        let mut rules = Vec::new();
        if folder == folders.user {
            return rules;
        }
        for name in [".github/copilot-instructions.md", ".cursorrules"] {
            if folder.join(name).is_file() {
                rules.push(Self { file: folder.join(name), applies: Applies::Always, is_of_project: true });
            }
        }
        for (name, owner) in [
            (".github/instructions", Owner::Copilot),
            (".cursor/rules", Owner::Cursor),
            (".claude/rules", Owner::Claude),
        ] {
            for file in markdown_files(&folder.join(name), &folders.workspace) {
                rules.push(Self { applies: Applies::read(&file, owner, folder), file, is_of_project: true });
            }
        }
        rules
    }

    pub fn matches(&self, path: &Path) -> bool {
        let Applies::ToPaths { folder, globs, .. } = &self.applies else { return false };
        path.strip_prefix(folder).is_ok_and(|below| globs.is_match(below))
    }
}

impl Applies {
    fn read(file: &Path, owner: Owner, folder: &Path) -> Self {
        let head = match read_markdown(file) {
            Ok((head, _)) => head,
            Err(why) => return Self::Never(why),
        };
        let patterns = patterns(&head, owner);
        if head.flag("alwaysapply") == Some(true) || patterns.iter().any(|pattern| pattern == "**") {
            return Self::Always;
        }
        if patterns.is_empty() {
            return match (owner, head.text("description")) {
                (Owner::Claude, _) => Self::Always,
                (_, Some(description)) => Self::OnRequest(description),
                (_, None) => Self::Never("it has no paths and no description; attach it with @".to_owned()),
            };
        }

        // To Claude Code and Copilot, `*.md` is only at the top. To Cursor it is at any depth.
        let glob = |pattern: &String| {
            let depth = if owner == Owner::Cursor && !pattern.contains('/') { "**/" } else { "" };
            let below = if pattern.ends_with('/') { "**" } else { "" };
            let pattern = pattern.trim_start_matches("./").trim_start_matches('/');
            GlobBuilder::new(&format!("{depth}{pattern}{below}")).literal_separator(true).build()
        };
        match patterns.iter().map(glob).collect::<Result<Vec<_>, _>>().and_then(GlobSet::new) {
            Ok(globs) => Self::ToPaths { folder: folder.to_owned(), globs, written: patterns.join(", ") },
            Err(error) => Self::Never(error.to_string()),
        }
    }
}

/// The globs of a list, or of one text in which commas outside braces separate them.
fn patterns(head: &FrontMatter, owner: Owner) -> Vec<String> {
    let keys: &[&str] = if owner == Owner::Copilot { &["applyto"] } else { &["paths", "globs"] };
    let written = keys.iter().map(|key| head.get(key)).find(|value| !value.is_null()).unwrap_or(&Value::Null);
    let mut patterns = Vec::new();
    for text in strings(written) {
        // A list whose globs are not quoted is no valid YAML, and arrives as one text.
        let text = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
        let text = text.trim_start_matches("- ").replace(" - ", ",");
        let mut depth = 0;
        let items = text.split(|c: char| {
            depth += i32::from(c == '{') - i32::from(c == '}');
            depth == 0 && matches!(c, ',' | '，')
        });
        patterns
            .extend(items.map(|item| item.trim().trim_matches(['"', '\'']).to_owned()).filter(|item| !item.is_empty()));
    }
    patterns
}
