//! Atomic replacement of a file, and files that only their owner can read.

use std::fs::{DirBuilder, File, Metadata, OpenOptions, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::Path;

use tempfile::NamedTempFile;

pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Opens a private log for reading and appending, creating it and its folders.
pub fn append_private(path: &Path) -> io::Result<File> {
    let open = || OpenOptions::new().read(true).append(true).create(true).mode(0o600).open(path);
    match (open(), path.parent()) {
        (Err(error), Some(folder)) if error.kind() == io::ErrorKind::NotFound => {
            create_private_dir(folder).and_then(|()| open())
        }
        (opened, _) => opened,
    }
}

/// Replaces a user's file, all or nothing. Its mode, its owner and the links to it stay.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    create_parent(path)?;
    replace_atomically(path, bytes, 0o666, &|| true).map(drop)
}

/// Like [`replace`], but only if the file still holds `expected` at the last moment, or for `None` still does not
/// exist. It says whether that was so.
pub fn replace_if_unchanged(path: &Path, expected: Option<&[u8]>, bytes: &[u8]) -> io::Result<bool> {
    create_parent(path)?;
    if let Some(expected) = expected {
        return replace_atomically(path, bytes, 0o666, &|| {
            std::fs::read(path).is_ok_and(|present| present == expected)
        });
    }

    let Err(failure) = write_temporary(path, bytes, 0o666)?.persist_noclobber(path) else { return Ok(true) };
    if failure.error.kind() == io::ErrorKind::AlreadyExists || path.exists() {
        return Ok(false);
    }
    // Some disks have neither hard links nor a rename that refuses to replace.
    failure.file.persist(path)?;
    Ok(true)
}

fn create_parent(path: &Path) -> io::Result<()> {
    match path.parent() {
        Some(folder) => std::fs::create_dir_all(folder),
        None => Ok(()),
    }
}

pub fn private_temp_dir() -> io::Result<tempfile::TempDir> {
    tempfile::Builder::new().prefix("kongming-").permissions(Permissions::from_mode(0o700)).tempdir()
}

/// Like [`replace`], but whatever it creates is private.
pub fn replace_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if let Some(folder) = path.parent() {
        create_private_dir(folder)?;
    }
    replace_atomically(path, bytes, 0o600, &|| true).map(drop)
}

/// Calls `may_commit` just before the last step, and changes nothing if it says no. Returns its answer.
fn replace_atomically(path: &Path, bytes: &[u8], new_mode: u32, may_commit: &dyn Fn() -> bool) -> io::Result<bool> {
    let path = &path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let old = match path.metadata() {
        Ok(old) => Some(old),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    if let Some(old) = &old {
        ensure_writable(old)?;
        // A rename needs only the folder's permission, so opening the file checks that we may write to it.
        let file = OpenOptions::new().write(true).open(path)?;
        // A rename would leave the other hard links with the old content.
        if old.nlink() > 1 {
            return overwrite(path, &file, bytes, may_commit);
        }
    }

    let temporary = write_temporary(path, bytes, if old.is_some() { 0o600 } else { new_mode })?;
    if let Some(old) = old {
        // Only root may give a file away; anyone else keeps what they can.
        let _ = fchown(temporary.as_file(), Some(old.uid()), Some(old.gid()))
            .or_else(|_| fchown(temporary.as_file(), None, Some(old.gid())));
        temporary.as_file().set_permissions(old.permissions())?;
    }

    if !may_commit() {
        return Ok(false);
    }
    temporary.persist(path)?;
    Ok(true)
}

pub(super) fn ensure_writable(file: &Metadata) -> io::Result<()> {
    if !file.is_file() {
        Err(io::Error::new(io::ErrorKind::InvalidInput, "it is not a regular file"))
    } else if file.permissions().readonly() {
        Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"))
    } else {
        Ok(())
    }
}

/// A temporary file beside `path`, with these bytes on the disk.
fn write_temporary(path: &Path, bytes: &[u8], mode: u32) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(Path::new("."));
    let mode = Permissions::from_mode(mode);
    let temporary = tempfile::Builder::new().prefix(".kongming-").permissions(mode).tempfile_in(folder)?;
    temporary.as_file().write_all(bytes)?;
    temporary.as_file().sync_data()?;
    Ok(temporary)
}

/// Writes in place. The file grows first, so a full disk shows before an old byte is touched, and a copy of
/// the old content lies beside it until the end.
fn overwrite(path: &Path, file: &File, bytes: &[u8], may_commit: &dyn Fn() -> bool) -> io::Result<bool> {
    let old = std::fs::read(path)?;
    let backup = write_temporary(path, &old, 0o600)?;
    if !may_commit() {
        return Ok(false);
    }

    let write = |bytes: &[u8]| {
        let (start, growth) = bytes.split_at(bytes.len().min(old.len()));
        file.write_all_at(growth, old.len() as u64)?;
        file.sync_data()?;
        file.write_all_at(start, 0)?;
        file.set_len(bytes.len() as u64)?;
        file.sync_data()
    };
    let Err(error) = write(bytes) else { return Ok(true) };

    let is_rolled_back = file.set_len(old.len() as u64).and_then(|()| write(&old)).is_ok();
    if is_rolled_back || std::fs::read(path).is_ok_and(|content| content == old) {
        return Err(error);
    }
    let (_, kept) = backup.keep()?;
    Err(io::Error::new(
        error.kind(),
        format!("{error}; it may be damaged, and its old content is in {}", kept.display()),
    ))
}
