//! What the tools of one agent share: where they work, and how much they may say.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::RecentContents;
use crate::kernel::{Access, Converter, Intent};
use crate::system::process::Sandbox;
use crate::system::text::{Decoder, Redactor, nearest};

pub struct ToolEnvironment {
    pub cwd: PathBuf,
    pub user_home: PathBuf,
    pub decoder: Decoder,
    pub converter: Arc<dyn Converter>,
    pub redactor: Redactor,
    pub sandbox: Arc<Sandbox>,
    pub recent: RecentContents,
    /// Whether a script makes the calls, whose author has seen the files that it replaces.
    pub is_scripted: bool,
    /// The most text that one result holds.
    pub page_bytes: usize,
    pub page_tokens: u64,
}

impl ToolEnvironment {
    /// For a list, which may be all Chinese: three bytes to a token.
    pub fn list_bytes(&self) -> usize {
        self.page_bytes.min(self.page_tokens as usize * 3)
    }

    pub fn resolve(&self, path: &str) -> PathBuf {
        crate::system::fs::resolve_loosely(path.as_ref(), &self.cwd, &self.user_home)
    }

    /// The shortest way to write a path that [`Self::resolve`] reads back.
    pub fn show(&self, path: &Path) -> String {
        match path.strip_prefix(&self.cwd) {
            Ok(inside) if inside.as_os_str().is_empty() => ".".to_owned(),
            Ok(inside) if inside.starts_with("~") => format!("./{}", inside.display()),
            Ok(inside) => inside.display().to_string(),
            Err(_) => crate::system::fs::abbreviate(path, &self.user_home),
        }
    }

    /// The summary is where the path really leads, since that is what a person approves.
    pub fn intent(&self, path: &str, access: fn(PathBuf) -> Access) -> Intent {
        let path = self.resolve(path);
        Intent { summary: self.show(&path), access: access(path) }
    }

    /// Refuses a path whose folders would bring back a working folder that was moved or deleted.
    pub fn ensure_not_orphaned(&self, path: &Path) -> Result<(), String> {
        match self.cwd.ancestors().take_while(|folder| !folder.exists()).last() {
            Some(gone) if path.starts_with(gone) => Err(format!(
                "The working folder {} has been moved or deleted, so nothing was done. Do not make it again; tell the user, who can resume this session in its new place.",
                self.cwd.display()
            )),
            _ => Ok(()),
        }
    }

    /// Small models make up a folder for a file that is right here.
    pub fn namesake(&self, path: &Path) -> Option<PathBuf> {
        Some(self.cwd.join(path.file_name()?)).filter(|here| here.exists())
    }

    pub fn cannot(&self, verb: &str, path: &Path, error: &io::Error) -> String {
        let shown = self.show(path);
        match error.kind() {
            _ if let Err(gone) = self.ensure_not_orphaned(path) => gone,
            io::ErrorKind::NotFound => match similar_sibling(path).or_else(|| self.namesake(path)) {
                Some(near) => format!("{shown} does not exist. Did you mean {}?", self.show(&near)),
                None if !path.starts_with(&self.cwd) => {
                    format!("{shown} does not exist. Give a path relative to the working folder, which is \".\".")
                }
                None => format!("{shown} does not exist. Look for it with glob or list_dir."),
            },
            io::ErrorKind::IsADirectory => format!("{shown} is a folder. Use list_dir."),
            _ => format!("Cannot {verb} {shown}: {error}."),
        }
    }
}

fn similar_sibling(path: &Path) -> Option<PathBuf> {
    let siblings: Vec<String> = path
        .parent()?
        .read_dir()
        .ok()?
        .flatten()
        .take(2000)
        .filter_map(|entry| entry.file_name().into_string().ok())
        .collect();
    Some(path.with_file_name(nearest(path.file_name()?.to_str()?, siblings.iter().map(String::as_str))?))
}

/// Models write 0 or -1 for "from the start" and "no limit".
pub fn positive(number: Option<i64>) -> Option<usize> {
    number.filter(|&n| n > 0).map(|n| n as usize)
}

pub fn here() -> String {
    ".".to_owned()
}
