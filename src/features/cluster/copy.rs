//! Where a worker keeps its copies of workspaces.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;

use crate::system::fs::{PidLock, RealPath, create_private_dir, numbered};
use crate::system::platform;
use crate::system::text::sha256;

const MAX_UNUSED_AGE: Duration = Duration::from_secs(7 * 86_400);

/// A folder for one job's workspace.
pub struct WorkspaceCopy {
    pub folder: PathBuf,
    is_kept: bool,
    _lock: PidLock,
}

impl WorkspaceCopy {
    /// Locks a folder under `root`. A folder with a name is kept for the next job of that name.
    pub fn claim(root: &Path, name: Option<&str>) -> anyhow::Result<Self> {
        create_private_dir(root).with_context(|| format!("cannot create {}", root.display()))?;
        remove_unused_copies(root)?;

        let stem = match name {
            Some(name) => sha256(name)[..12].to_owned(),
            None => crate::system::text::random_id("child"),
        };
        // A worker that is only suspended may still hold the first choice.
        let claimed = numbered(&stem).take(100).find_map(|name| Some((lock(root, &name)?, root.join(name))));
        let (_lock, folder) = claimed.with_context(|| format!("cannot lock a folder in {}", root.display()))?;

        // A `.git` folder makes the copy a workspace of its own, even if it lies inside a repository. Each job
        // brings its own commits.
        let _ = std::fs::remove_dir_all(folder.join(".git"));
        create_private_dir(&folder.join(".git"))?;
        platform::set_modified(&folder, std::time::SystemTime::now())?;
        Ok(Self { folder: folder.real_path()?, is_kept: name.is_some(), _lock })
    }
}

fn lock(root: &Path, name: &str) -> Option<PidLock> {
    PidLock::acquire(&root.join(name).with_extension("lock")).ok()
}

fn remove_unused_copies(root: &Path) -> std::io::Result<()> {
    for entry in root.read_dir()?.flatten() {
        let modified = entry.metadata().and_then(|metadata| metadata.modified());
        let age = modified.ok().and_then(|time| time.elapsed().ok());
        if age > Some(MAX_UNUSED_AGE)
            && entry.path().is_dir()
            && let Some(_lock) = lock(root, &entry.file_name().to_string_lossy())
        {
            let _ = std::fs::remove_dir_all(entry.path());
        }
    }
    Ok(())
}

impl Drop for WorkspaceCopy {
    fn drop(&mut self) {
        if !self.is_kept {
            let _ = std::fs::remove_dir_all(&self.folder);
        }
    }
}
