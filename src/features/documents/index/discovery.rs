//! Finds the documents under the paths that the user added.

use std::collections::{BTreeMap, HashSet};
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::{DirEntry, WalkBuilder};
use serde::Serialize;
use tokio_util::sync::CancellationToken;

use super::writer::{Root, device};
use crate::agent::readers::Reader;
use crate::kernel::SecretFilter;

#[derive(Default)]
pub struct Discovered {
    pub files: BTreeMap<PathBuf, Metadata>,
    /// Roots on a disk that is not mounted. Their files are not gone.
    pub unmounted: Vec<PathBuf>,
    pub warnings: Vec<String>,
    pub left_out: Vec<LeftOut>,
}

/// A file or a whole folder that is not indexed.
#[derive(Serialize)]
pub struct LeftOut {
    #[serde(serialize_with = "super::store::serialize_lossy")]
    pub path: PathBuf,
    pub why: &'static str,
}

pub fn discover(roots: &[Root], is_secret: &SecretFilter, cancel: &CancellationToken) -> Discovered {
    let mut found = Discovered::default();
    let root_paths: Arc<HashSet<PathBuf>> = Arc::new(roots.iter().map(|root| root.path.clone()).collect());
    for root in roots.iter().filter(|root| !root.is_excluded) {
        let walker = walker(&root.path, root_paths.clone());
        let (mut is_empty, mut walked) = (true, HashSet::new());
        if root.path.exists() {
            for entry in walker.build().take_while(|_| !cancel.is_cancelled()) {
                if entry.as_ref().is_ok_and(|entry| entry.depth() > 0 || is_file(entry)) {
                    is_empty = false;
                }
                walked.extend(entry.as_ref().ok().map(|entry| entry.path().to_owned()));
                if let Err(error) = entry.and_then(|entry| found.add(&entry, is_secret)) {
                    found.warnings.push(format!("skipped {error}"));
                }
            }
        }
        let folders = walked.iter().filter(|path| !path.is_symlink()).filter_map(|path| path.read_dir().ok());
        for path in folders.flatten().flatten().map(|entry| entry.path()) {
            if !found.files.contains_key(&path) && !root_paths.contains(&path) {
                let why = reason_to_leave_out(&path, walked.contains(&path), is_secret);
                found.left_out.extend(why.map(|why| LeftOut { path, why }));
            }
        }
        if is_empty && device(&root.path) != root.device {
            found.unmounted.push(root.path.clone());
        }
    }
    found.left_out.sort_by(|a, b| (a.why, a.path.parent(), &a.path).cmp(&(b.why, b.path.parent(), &b.path)));
    found
}

/// `None` for a folder that was searched, and for git's own folder.
fn reason_to_leave_out(path: &Path, was_walked: bool, is_secret: &SecretFilter) -> Option<&'static str> {
    let name = path.file_name()?.as_encoded_bytes();
    match was_walked {
        _ if name == b".git" => None,
        _ if path.is_symlink() => Some("a link"),
        false if name.starts_with(b".") || name.starts_with(b"~$") => Some("hidden"),
        false => Some("ignored"),
        true if path.is_dir() => None,
        true if is_secret(path) => Some("secret"),
        true => Some("not a document"),
    }
}

impl Discovered {
    /// A file that the user named is added whatever its type.
    fn add(&mut self, entry: &DirEntry, is_secret: &SecretFilter) -> Result<(), ignore::Error> {
        let is_wanted = is_file(entry) && (entry.depth() == 0 || Reader::is_prose(entry.path()));
        if is_wanted && !is_secret(entry.path()) {
            self.files.insert(entry.path().to_owned(), entry.metadata()?);
        }
        Ok(())
    }
}

/// The walk skips other roots, because each of them has a walk of its own or is excluded.
fn walker(root: &Path, root_paths: Arc<HashSet<PathBuf>>) -> WalkBuilder {
    let mut walker = crate::system::fs::walker(root);
    walker.hidden(true).filter_entry(move |entry| {
        let name = entry.file_name();
        // Office keeps a lock file named `~$…` beside each open document.
        !(name == "node_modules" || name.as_encoded_bytes().starts_with(b"~$") || root_paths.contains(entry.path()))
    });
    walker
}

fn is_file(entry: &DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_file())
}
