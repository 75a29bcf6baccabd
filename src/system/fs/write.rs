//! Atomic replacement of a file, and files that only their owner can read.

use std::fs::{File, Metadata, OpenOptions};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;

use tempfile::NamedTempFile;

use crate::system::platform;

/// Opens a private log for reading and appending, creating it and its folders.
pub fn append_private(path: &Path) -> io::Result<File> {
    let open = || platform::open_private(OpenOptions::new().read(true).append(true).create(true), path);
    match (open(), path.parent()) {
        (Err(error), Some(folder)) if error.kind() == io::ErrorKind::NotFound => {
            platform::create_private_dir(folder).and_then(|()| open())
        }
        (opened, _) => opened,
    }
}

/// Replaces a user's file, all or nothing. Its mode, its owner and the links to it stay.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    create_parent(path)?;
    replace_atomically(path, bytes, false, &|| true).map(drop)
}

/// Like [`replace`], but only if the file still holds `expected` at the last moment, or for `None` still does not
/// exist. It says whether that was so.
pub fn replace_if_unchanged(path: &Path, expected: Option<&[u8]>, bytes: &[u8]) -> io::Result<bool> {
    create_parent(path)?;
    if let Some(expected) = expected {
        return replace_atomically(path, bytes, false, &|| {
            std::fs::read(path).is_ok_and(|present| present == expected)
        });
    }

    let Err(failure) = write_temporary(path, bytes, false)?.persist_noclobber(path) else { return Ok(true) };
    if failure.error.kind() == io::ErrorKind::AlreadyExists || path.exists() {
        return Ok(false);
    }
    // Some disks have neither hard links nor a rename that refuses to replace.
    platform::persist(failure.file.into_temp_path(), path)?;
    Ok(true)
}

fn create_parent(path: &Path) -> io::Result<()> {
    match path.parent() {
        Some(folder) => std::fs::create_dir_all(folder),
        None => Ok(()),
    }
}

/// Like [`replace`], but whatever it creates is private.
pub fn replace_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if let Some(folder) = path.parent() {
        platform::create_private_dir(folder)?;
    }
    replace_atomically(path, bytes, true, &|| true).map(drop)
}

/// Calls `may_commit` just before the last step, and changes nothing if it says no. Returns its answer.
fn replace_atomically(path: &Path, bytes: &[u8], is_private: bool, may_commit: &dyn Fn() -> bool) -> io::Result<bool> {
    let path = &platform::canonicalize(path).unwrap_or_else(|_| path.to_owned());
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
        if platform::status(path, old).links > 1 {
            return overwrite(path, &file, bytes, may_commit);
        }
    }

    let temporary = write_temporary(path, bytes, is_private || old.is_some())?;
    if let Some(old) = old {
        platform::copy_access(path, &old, &temporary)?;
    }

    if !may_commit() {
        return Ok(false);
    }
    platform::persist(temporary.into_temp_path(), path)?;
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
fn write_temporary(path: &Path, bytes: &[u8], is_private: bool) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(Path::new("."));
    let temporary = platform::temporary_file_in(folder, is_private)?;
    temporary.as_file().write_all(bytes)?;
    platform::sync(temporary.as_file())?;
    Ok(temporary)
}

pub(super) fn write_at(mut file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    file.write_all(bytes)
}

/// Shortens a file. On Windows, a handle that only appends cannot.
pub fn truncate(path: &Path, length: u64) -> io::Result<()> {
    OpenOptions::new().write(true).open(path)?.set_len(length)
}

/// Writes in place. The file grows first, so a full disk shows before an old byte is touched, and a copy of
/// the old content lies beside it until the end.
fn overwrite(path: &Path, file: &File, bytes: &[u8], may_commit: &dyn Fn() -> bool) -> io::Result<bool> {
    let old = std::fs::read(path)?;
    let backup = write_temporary(path, &old, true)?;
    if !may_commit() {
        return Ok(false);
    }

    let write = |bytes: &[u8]| {
        let (start, growth) = bytes.split_at(bytes.len().min(old.len()));
        write_at(file, growth, old.len() as u64)?;
        platform::sync(file)?;
        write_at(file, start, 0)?;
        file.set_len(bytes.len() as u64)?;
        platform::sync(file)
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
