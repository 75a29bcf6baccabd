//! Finds the documents under the paths that a person added.

use std::collections::{BTreeMap, HashSet};
use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::writer::{Root, device};
use crate::agent::readers::Reader;
use crate::kernel::SecretFilter;

#[derive(Default)]
pub struct Survey {
    pub files: BTreeMap<PathBuf, Metadata>,
    /// Roots on a disk that is not mounted. Their files are not gone.
    pub away: Vec<PathBuf>,
    pub warnings: Vec<String>,
}

pub fn survey(roots: &[Root], is_secret: &SecretFilter, cancel: &CancellationToken) -> Survey {
    let mut survey = Survey::default();
    // A root inside another has its own walk, or is excluded.
    let all: Arc<HashSet<PathBuf>> = Arc::new(roots.iter().map(|root| root.path.clone()).collect());
    for root in roots.iter().filter(|root| !root.is_excluded) {
        let others = all.clone();
        let mut walker = crate::system::fs::walker(&root.path);
        walker.hidden(true).filter_entry(move |entry| {
            let name = entry.file_name();
            // Office keeps a lock file named `~$…` beside each open document.
            !(name == "node_modules" || name.as_bytes().starts_with(b"~$") || others.contains(entry.path()))
        });
        let mut is_empty = true;
        let entries = root.path.exists().then(|| walker.build()).into_iter().flatten();
        for entry in entries.take_while(|_| !cancel.is_cancelled()) {
            let found = entry.and_then(|entry| {
                let is_file = entry.file_type().is_some_and(|kind| kind.is_file());
                is_empty &= entry.depth() == 0 && !is_file;
                let is_wanted = is_file && (entry.depth() == 0 || Reader::is_prose(entry.path()));
                if is_wanted && !is_secret(entry.path()) {
                    survey.files.insert(entry.path().to_owned(), entry.metadata()?);
                }
                Ok(())
            });
            survey.warnings.extend(found.err().map(|error| format!("skipped {error}")));
        }
        if is_empty && device(&root.path) != root.device {
            survey.away.push(root.path.clone());
        }
    }
    survey
}
