//! Lists, copies and sets aside the files in a skill's folder.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};

use crate::system::fs::RealPath;

const MAX_FILES: usize = 2000;
const MAX_BYTES: u64 = 100 << 20;

/// Copies a folder without its hidden files. Links are left out too, since they could lead anywhere.
pub fn copy(from: &Path, to: &Path) -> anyhow::Result<()> {
    let from = &from.real_path()?;
    let files: Vec<PathBuf> = visible_files(from).filter(|file| !file.is_symlink()).take(MAX_FILES + 1).collect();
    let bytes: u64 = files.iter().flat_map(|file| file.metadata()).map(|file| file.len()).sum();
    if files.len() > MAX_FILES || bytes > MAX_BYTES {
        bail!(
            "it is over the limit of {MAX_FILES} files or 100 MiB for a copy. A link in a skills folder has no limit"
        );
    }

    for file in files {
        let copy = to.join(file.strip_prefix(from)?);
        if let Some(folder) = copy.parent() {
            crate::system::fs::create_private_dir(folder)?;
        }
        std::fs::copy(&file, copy).with_context(|| format!("cannot copy {}", file.display()))?;
    }
    Ok(())
}

/// Renames a folder or file to a hidden name. It is not deleted, because it may be the only copy of someone's work.
pub fn set_aside(folder: &Path) -> anyhow::Result<PathBuf> {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let kept = folder.with_file_name(format!(".removed-{name}-{:08x}", fastrand::u32(..)));
    std::fs::rename(folder, &kept).with_context(|| format!("cannot move {}", folder.display()))?;
    Ok(kept)
}

/// Every file under the folder that is not hidden.
pub fn visible_files(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let walk =
        ignore::WalkBuilder::new(folder).standard_filters(false).hidden(true).sort_by_file_name(Ord::cmp).build();
    walk.flatten().map(ignore::DirEntry::into_path).filter(|path| path.is_file())
}
