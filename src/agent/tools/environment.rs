//! What the tools of one agent share: the working folder, the limits on a result's size, and messages about paths.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::RecentContents;
use crate::kernel::{Access, Converter, Intent};
use crate::system::fs::with_slashes;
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
    /// Whether a script makes the calls. Its author is trusted to have seen the files that it replaces.
    pub is_scripted: bool,
    /// The most text that one result holds.
    pub page_bytes: usize,
    pub page_tokens: u64,
    /// Whether `read_file` numbers the lines. A small window has no room for that.
    pub numbers_lines: bool,
}

impl ToolEnvironment {
    /// The byte limit for a list. It assumes the worst case, Chinese, which has three bytes to a token.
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
            Ok(inside) if inside.starts_with("~") => format!("./{}", with_slashes(inside)),
            Ok(inside) => with_slashes(inside),
            Err(_) => crate::system::fs::abbreviate(path, &self.user_home),
        }
    }

    /// The summary shows where the path really leads, since that is what the user approves.
    pub fn intent(&self, path: &str, access: fn(PathBuf) -> Access) -> Intent {
        let path = self.resolve(path);
        Intent { summary: self.show(&path), access: access(path) }
    }

    /// Refuses a path if creating its folders would recreate a working folder that was moved or deleted.
    pub fn ensure_cwd_exists(&self, path: &Path) -> Result<(), String> {
        match self.cwd.ancestors().take_while(|folder| !folder.exists()).last() {
            Some(gone) if path.starts_with(gone) => Err(format!(
                "The working folder {} has been moved or deleted, so nothing was done. Do not make it again; tell the user, who can resume this session in its new place.",
                self.cwd.display()
            )),
            _ => Ok(()),
        }
    }

    /// Finds a file of the same name in the working folder. Small models often invent a folder for such a file.
    fn same_name_in_cwd(&self, path: &Path) -> Option<PathBuf> {
        let candidate = self.cwd.join(path.file_name()?);
        candidate.exists().then_some(candidate)
    }

    /// Explains to the model why it cannot `verb` the path, and what to do instead.
    pub fn explain_io_error(&self, verb: &str, path: &Path, error: &io::Error) -> String {
        if let Err(message) = self.ensure_cwd_exists(path) {
            return message;
        }

        let shown = self.show(path);
        match error.kind() {
            io::ErrorKind::NotFound => match similar_sibling(path).or_else(|| self.same_name_in_cwd(path)) {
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
    let entries = path.parent()?.read_dir().ok()?.flatten().take(2000);
    let siblings: Vec<String> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    let name = path.file_name()?.to_str()?;
    let similar = nearest(name, siblings.iter().map(String::as_str))?;
    Some(path.with_file_name(similar))
}

/// Models write 0 or -1 for "from the start" and "no limit".
pub fn positive(number: Option<i64>) -> Option<usize> {
    number.filter(|&n| n > 0).map(|n| n as usize)
}

pub fn default_path() -> String {
    ".".to_owned()
}
