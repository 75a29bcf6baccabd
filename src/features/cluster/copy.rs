//! Where a worker keeps its copies of workspaces.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;

use crate::system::fs::{PidLock, create_private_dir, numbered};
use crate::system::text::sha256;

const KEEP_COPIES: Duration = Duration::from_secs(7 * 86_400);

/// A folder for one job's workspace.
pub struct Copy {
    pub folder: PathBuf,
    is_kept: bool,
    _lock: PidLock,
}

impl Copy {
    pub fn claim(root: &Path, name: Option<&str>) -> anyhow::Result<Self> {
        create_private_dir(root).with_context(|| format!("cannot create {}", root.display()))?;
        let lock = |name: &str| PidLock::acquire(&root.join(name).with_extension("lock")).ok();
        for old in root.read_dir()?.flatten() {
            let age = old.metadata().and_then(|it| it.modified()).ok().and_then(|at| at.elapsed().ok());
            if age > Some(KEEP_COPIES)
                && old.path().is_dir()
                && let Some(_idle) = lock(&old.file_name().to_string_lossy())
            {
                let _ = std::fs::remove_dir_all(old.path());
            }
        }
        // A worker that is only asleep may still hold the first choice.
        let stem = name.map_or_else(|| crate::system::text::random_id("child"), |name| sha256(name)[..12].to_owned());
        let claimed = numbered(&stem).take(100).find_map(|name| Some((lock(&name)?, root.join(name))));
        let (_lock, folder) = claimed.with_context(|| format!("cannot lock a folder in {}", root.display()))?;
        // With it the folder is a workspace of its own, whatever it lies in.
        create_private_dir(&folder.join(".git"))?;
        std::fs::File::open(&folder)?.set_modified(std::time::SystemTime::now())?;
        Ok(Self { folder: folder.canonicalize()?, is_kept: name.is_some(), _lock })
    }
}

impl Drop for Copy {
    fn drop(&mut self) {
        if !self.is_kept {
            let _ = std::fs::remove_dir_all(&self.folder);
        }
    }
}
