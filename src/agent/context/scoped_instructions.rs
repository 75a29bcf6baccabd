//! The instructions that apply to only some files: those in subfolders, and rules that name paths.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use super::instruction_files::{InstructionFiles, in_tags};
use crate::agent::checkpoints::IgnoreRules;
use crate::config::Config;
use crate::config::foreign::{Applies, RuleFile};
use crate::kernel::{Attached, Part, ScopedInstructions, SecretFilter};

/// It lasts for one run.
pub struct InstructionsByPath {
    pub config: Arc<Config>,
    pub is_secret: SecretFilter,
    /// The files that are in the system prompt.
    pub given: Vec<PathBuf>,
    /// The rules of the user, and of the folders down to the working folder.
    pub rules: Vec<RuleFile>,
    pub max_file_bytes: usize,
    /// The folders that have been found to hold no instructions, so that a read in them costs no second look.
    pub empty_folders: Mutex<HashSet<PathBuf>>,
}

impl ScopedInstructions for InstructionsByPath {
    fn for_file(&self, path: &Path, workspace: &Path) -> Vec<Part> {
        let config = &*self.config;
        let Ok(below) = path.strip_prefix(&config.workspace).or(path.strip_prefix(workspace)) else {
            return Vec::new();
        };
        let path = config.workspace.join(below);
        let mut found = InstructionFiles::new(config, &self.is_secret);
        found.seen.clone_from(&self.given);
        for rule in self.rules.iter().filter(|rule| rule.matches(&path)) {
            found.add_rule(rule);
        }

        let subfolders: Vec<&Path> =
            path.ancestors().skip(1).take_while(|folder| !config.cwd.starts_with(folder)).collect();
        let mut empty_folders = self.empty_folders.lock().unwrap_or_else(PoisonError::into_inner);
        for folder in subfolders.into_iter().rev() {
            if !empty_folders.contains(folder) && !self.add_subfolder(&mut found, folder, &path) {
                empty_folders.insert(folder.to_owned());
            }
        }

        let part = |(file, text): (String, String)| Part::Text {
            text: config.redactor().redact(in_tags(&file, &text, self.max_file_bytes)),
            attached: Some(Attached::Instructions { path: file }),
        };
        found.files.into_iter().map(part).collect()
    }
}

impl InstructionsByPath {
    /// Returns whether the folder has any instructions, for this file or for others.
    fn add_subfolder(&self, found: &mut InstructionFiles<'_>, folder: &Path, path: &Path) -> bool {
        // What git ignores, such as an installed package, was not written by the user.
        let workspace = &self.config.workspace;
        let is_package = |below: &Path| below.iter().any(|name| name == "node_modules" || name == "site-packages");
        if folder.strip_prefix(workspace).is_ok_and(is_package)
            || IgnoreRules::default().ignores(workspace, folder, true)
        {
            return false;
        }

        let seen_before = found.seen.len();
        found.add_folder(folder);
        let rules = RuleFile::in_folder(folder, &self.config.foreign_folders());
        for rule in rules.iter().filter(|rule| matches!(rule.applies, Applies::Always) || rule.matches(path)) {
            found.add_rule(rule);
        }
        found.seen.len() > seen_before || !rules.is_empty()
    }
}
