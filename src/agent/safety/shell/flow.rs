//! Tracks the working folders that the shell may be in as a line runs.

use super::script::Folders;

const MAX_FOLDERS: usize = 8;

/// Where the shell may be after a statement that succeeded, and after one that failed.
pub struct Flow {
    pub passed: Folders,
    pub failed: Folders,
}

impl Flow {
    pub fn unchanged(folders: Folders) -> Self {
        Self { passed: folders.clone(), failed: folders }
    }

    pub fn either(self) -> Folders {
        union(self.passed, self.failed)
    }
}

/// Joins two sets of folders. Those past the limit become one unknown folder.
pub fn union(mut folders: Folders, more: Folders) -> Folders {
    for folder in more {
        let folder = if folders.len() < MAX_FOLDERS { folder } else { None };
        if !folders.contains(&folder) {
            folders.push(folder);
        }
    }
    folders
}
