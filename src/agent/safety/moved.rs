//! Saved rules are filed under a project's path. When it is moved, its deny rules follow, or the person is told.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::UNIX_EPOCH;

use super::permissions::{Permissions, Saved};
use crate::config::Home;
use crate::kernel::Verdict;

/// What a folder keeps when it is moved within one disk. An inode alone is soon given to another folder.
pub fn folder_id(folder: &Path) -> Option<String> {
    let folder = folder.metadata().ok()?;
    Some(format!("{}-{}", folder.ino(), folder.created().ok()?.duration_since(UNIX_EPOCH).ok()?.as_nanos()))
}

/// The files of projects that had deny rules, are gone, and have not been dealt with.
fn orphans(home: &Home) -> impl Iterator<Item = (Permissions, Saved)> {
    let is_orphan = |saved: &Saved| !saved.deny.is_empty() && !saved.has_moved && !Path::new(&saved.thread_id).exists();
    Permissions::of_all_projects(home).filter(move |(_, saved)| is_orphan(saved))
}

/// A folder of the same name gets them too, until the person has been told. A wrong guess only refuses more.
pub fn keep_deny_rules(home: &Home, workspace: &Path) {
    for (old, saved) in orphans(home) {
        let is_certain = saved.folder_id.is_some() && saved.folder_id == folder_id(workspace);
        let is_namesake = Path::new(&saved.thread_id).file_name() == workspace.file_name() && !saved.was_announced;
        let is_kept = (is_certain || is_namesake)
            && Permissions::of_project(home, workspace).add(Verdict::Deny, saved.deny).is_ok();
        if is_kept && is_certain {
            // If this fails, the rules are added again, which changes nothing.
            let _ = old.change(|saved| saved.has_moved = true);
        }
    }
}

/// Names, once, the deny rules of each project that is gone and was not recognised.
pub fn notice_of_lost_rules(home: &Home) -> Vec<String> {
    let notice = |(old, saved): (Permissions, Saved)| {
        let _ = old.change(|saved| saved.was_announced = true);
        let rules: Vec<&str> = saved.deny.iter().map(|grant| grant.rule.text.as_str()).collect();
        format!(
            "the project {} is gone. If it was moved, check with `kongming permissions list` in its new place that it has kept its deny rules: {}",
            saved.thread_id,
            rules.join(", ")
        )
    };
    orphans(home).filter(|(_, saved)| !saved.was_announced).map(notice).collect()
}
