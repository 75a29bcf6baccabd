//! Lists a worktree's files with their digests. Its work is whatever differs between two such lists.
//!
//! Git's own view would not do, because git converts line ends, and does not see ignored files or those of a submodule.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::copy::is_replaceable;
use super::dependencies::is_dependency_folder;
use crate::agent::checkpoints::{AnyPath, IgnoreRules};
use crate::system::fs::{is_behind_a_link, open_regular};
use crate::system::platform;
use crate::system::text::hex;

/// A file of one of these kinds at the top of an ignored `build` folder may be what the user asked for.
const DOCUMENTS: [&str; 11] = ["csv", "docx", "epub", "html", "jpg", "md", "pdf", "png", "pptx", "svg", "xlsx"];

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    File { digest: String, mode: u32 },
    Link(AnyPath),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    #[serde(flatten)]
    pub content: Content,
    /// Whether git ignores the file and does not track it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_ignored: bool,
}

/// The keys are relative paths.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Manifest(pub BTreeMap<AnyPath, Entry>);

impl Content {
    /// `None` if neither a file nor a link is there.
    pub fn at(path: &Path) -> io::Result<Option<Self>> {
        let Ok(metadata) = path.symlink_metadata() else { return Ok(None) };
        if metadata.is_symlink() {
            return Ok(Some(Self::Link(AnyPath(path.read_link()?))));
        }
        if !metadata.is_file() {
            return Ok(None);
        }

        let mut file = BufReader::with_capacity(64 << 10, open_regular(path)?);
        let mut hasher = Sha256::new();
        while let chunk @ [_, ..] = file.fill_buf()? {
            let length = chunk.len();
            hasher.update(chunk);
            file.consume(length);
        }
        Ok(Some(Self::File { digest: hex(&hasher.finalize()), mode: platform::mode(&metadata) & 0o777 }))
    }

    pub fn digest(&self) -> Option<&str> {
        if let Self::File { digest, .. } = self { Some(digest) } else { None }
    }
}

impl Manifest {
    /// Lists the files of the worktree `root`, without installed packages and build output. The paths in `tracked` and in
    /// `earlier` are looked at wherever they lie. A link into the worktree is listed as it would be in the workspace.
    pub fn scan(root: &Path, workspace: &Path, tracked: &[String], earlier: &Self) -> anyhow::Result<Self> {
        let mut paths = walk(root, workspace)?;
        let tracked = tracked.iter().map(|path| (PathBuf::from(path), false));
        for (path, is_ignored) in
            earlier.0.iter().map(|(path, entry)| (path.0.clone(), entry.is_ignored)).chain(tracked)
        {
            if paths.contains_key(&path) || !is_behind_a_link(&root.join(&path)) {
                paths.insert(path, is_ignored);
            }
        }

        let mut entries = BTreeMap::new();
        for (path, is_ignored) in paths {
            let file = root.join(&path);
            let content = match Content::at(&file).with_context(|| format!("cannot read {}", file.display()))? {
                Some(Content::Link(target)) => match target.strip_prefix(root) {
                    Ok(inside) => Content::Link(AnyPath(workspace.join(inside))),
                    Err(_) => Content::Link(target),
                },
                Some(content) => content,
                None => continue,
            };
            entries.insert(AnyPath(path), Entry { content, is_ignored });
        }
        Ok(Self(entries))
    }

    pub fn content(&self, path: &AnyPath) -> Option<&Content> {
        self.0.get(path).map(|entry| &entry.content)
    }

    /// The paths at which a later list differs. Deleting an ignored file, or a link that stood in for a file of the
    /// workspace, is not among them: such a file may be the user's only copy, and `git clean` deletes it in passing.
    pub fn changed_in(&self, later: &Self, workspace: &Path) -> BTreeSet<AnyPath> {
        let written = later.0.iter().filter(|(path, entry)| self.content(path) != Some(&entry.content));
        let deleted = self.0.iter().filter(|(path, entry)| {
            !later.0.contains_key(path) && !entry.is_ignored && !self.is_placeholder(path, workspace)
        });
        written.chain(deleted).map(|(path, _)| path.clone()).collect()
    }

    /// Whether the path is a link to the workspace's own file, which was secret or too large to copy.
    pub fn is_placeholder(&self, path: &AnyPath, workspace: &Path) -> bool {
        matches!(self.content(path), Some(Content::Link(target)) if target.0 == workspace.join(&path.0))
    }
}

/// The relative path of each file and link, with whether git's rules ignore it.
fn walk(root: &Path, workspace: &Path) -> anyhow::Result<BTreeMap<PathBuf, bool>> {
    let mut own_rules = IgnoreRules::default();
    let mut workspace_rules = IgnoreRules::default();
    let mut paths = BTreeMap::new();
    let mut folders = vec![(root.to_owned(), false)];
    while let Some((folder, has_only_documents)) = folders.pop() {
        for entry in folder.read_dir().with_context(|| format!("cannot read {}", folder.display()))? {
            let entry = entry?;
            let path = entry.path();
            let relative = path.strip_prefix(root)?;
            let in_workspace = workspace.join(relative);
            let is_folder = entry.file_type()?.is_dir();
            // A repository that was made in the worktree is work, history and all.
            let is_git_data = path.ends_with(".git") && (!is_folder || in_workspace.exists());
            if is_git_data || path.ends_with("__pycache__") || (has_only_documents && !is_document(&path)) {
                continue;
            }

            // Only the workspace has `.git/info/exclude`, and only the worktree has the rules that were added there.
            let is_ignored = own_rules.ignores(root, &path, is_folder)
                || workspace_rules.ignores(workspace, &in_workspace, is_folder);
            if !is_folder {
                paths.insert(relative.to_owned(), is_ignored);
            } else if is_dependency_folder(&path) || path.join("CACHEDIR.TAG").exists() {
                continue;
            } else if !is_ignored || !is_replaceable(&path) {
                folders.push((path, false));
            } else if path.ends_with("build") {
                folders.push((path, true));
            }
        }
    }
    Ok(paths)
}

fn is_document(path: &Path) -> bool {
    path.extension().is_some_and(|extension| DOCUMENTS.iter().any(|kind| extension.eq_ignore_ascii_case(kind)))
}
