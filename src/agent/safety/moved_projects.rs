//! Saved rules are filed under a project's path. When a project is moved, its deny rules follow it or the user is told.

use std::path::Path;

use super::permissions::{Permissions, SavedPermissions, folder_id};
use crate::config::Home;
use crate::kernel::Verdict;

/// The saved rules of projects whose folder is gone, and whose deny rules have not been carried over yet.
fn orphans(home: &Home) -> impl Iterator<Item = (Permissions, SavedPermissions)> {
    let is_orphan =
        |saved: &SavedPermissions| !saved.deny.is_empty() && !saved.has_moved && !Path::new(&saved.thread_id).exists();
    Permissions::of_all_projects(home).filter(move |(_, saved)| is_orphan(saved))
}

/// Copies the deny rules of a project that was moved to `workspace`. A folder with the same name gets them too, until
/// the user has been told of the loss. A wrong guess is safe, because it only denies more.
pub fn keep_deny_rules(home: &Home, workspace: &Path) {
    for (old, saved) in orphans(home) {
        let is_certain = saved.folder_id.is_some() && saved.folder_id == folder_id(workspace);
        let has_same_name = Path::new(&saved.thread_id).file_name() == workspace.file_name() && !saved.was_announced;
        let is_kept = (is_certain || has_same_name)
            && Permissions::of_project(home, workspace).add(Verdict::Deny, saved.deny).is_ok();
        if is_kept && is_certain {
            // If this fails, the rules are added again, which changes nothing.
            let _ = old.change(|saved| saved.has_moved = true);
        }
    }
}

/// Names, once, the deny rules of each project that is gone and was not recognised.
pub fn notice_of_lost_rules(home: &Home) -> Vec<String> {
    let mut notices = Vec::new();
    for (old, saved) in orphans(home).filter(|(_, saved)| !saved.was_announced) {
        let _ = old.change(|saved| saved.was_announced = true);
        let rules: Vec<&str> = saved.deny.iter().map(|grant| grant.rule.text.as_str()).collect();
        notices.push(format!(
            "the project {} is gone. If it was moved, check with `kongming permissions list` in its new place that it has kept its deny rules: {}",
            saved.thread_id,
            rules.join(", ")
        ));
    }
    notices
}
