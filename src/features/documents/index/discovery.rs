//! Finds the documents under the paths that the user added.

use std::collections::{BTreeMap, HashSet};
use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::{DirEntry, WalkBuilder};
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
}

pub fn discover(roots: &[Root], is_secret: &SecretFilter, cancel: &CancellationToken) -> Discovered {
    let mut found = Discovered::default();
    let root_paths: Arc<HashSet<PathBuf>> = Arc::new(roots.iter().map(|root| root.path.clone()).collect());
    for root in roots.iter().filter(|root| !root.is_excluded) {
        let walker = walker(&root.path, root_paths.clone());
        let mut is_empty = true;
        if root.path.exists() {
            for entry in walker.build().take_while(|_| !cancel.is_cancelled()) {
                if entry.as_ref().is_ok_and(|entry| entry.depth() > 0 || is_file(entry)) {
                    is_empty = false;
                }
                if let Err(error) = entry.and_then(|entry| found.add(&entry, is_secret)) {
                    found.warnings.push(format!("skipped {error}"));
                }
            }
        }
        if is_empty && device(&root.path) != root.device {
            found.unmounted.push(root.path.clone());
        }
    }
    found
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
        !(name == "node_modules" || name.as_bytes().starts_with(b"~$") || root_paths.contains(entry.path()))
    });
    walker
}

fn is_file(entry: &DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_file())
}
