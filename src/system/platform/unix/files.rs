//! The metadata of files, who may use them, and how they reach the disk.

use std::fs::{DirBuilder, File, Metadata, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tempfile::{NamedTempFile, TempPath};

use crate::system::platform::types::{FileAccess, FileStatus};

/// `metadata` is that of the path, with or without following a link.
pub fn status(_: &Path, metadata: &Metadata) -> FileStatus {
    let changed_ns = metadata.ctime().saturating_mul(1_000_000_000).saturating_add(metadata.ctime_nsec());
    FileStatus { device: metadata.dev(), inode: metadata.ino(), links: metadata.nlink(), changed_ns }
}

pub fn status_of_open(_: &File, metadata: &Metadata) -> FileStatus {
    status(Path::new(""), metadata)
}

/// The permission bits of a file, as Unix has them.
pub fn mode(metadata: &Metadata) -> u32 {
    metadata.mode() & 0o7777
}

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    std::fs::set_permissions(path, Permissions::from_mode(mode))
}

pub fn set_modified(path: &Path, time: SystemTime) -> io::Result<()> {
    File::open(path)?.set_modified(time)
}

pub fn symlink(target: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// Removes a file, or a link of any kind.
pub fn remove_file(path: &Path) -> io::Result<()> {
    std::fs::remove_file(path)
}

pub fn is_link_loop(error: &io::Error) -> bool {
    error.raw_os_error() == Some(libc::ELOOP)
}

/// Opens anything for reading, without waiting for a pipe's writer or taking over a terminal.
pub fn open_without_blocking(path: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY).open(path)
}

/// If this creates the file, only the user can read it.
pub fn open_private(options: &mut OpenOptions, path: &Path) -> io::Result<File> {
    options.mode(0o600).open(path)
}

/// Makes a folder and those above it. Only the user can enter the ones that this creates.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

pub fn private_temp_dir() -> io::Result<tempfile::TempDir> {
    tempfile::Builder::new().prefix("kongming-").permissions(Permissions::from_mode(0o700)).tempdir()
}

pub fn temporary_file_in(folder: &Path, is_private: bool) -> io::Result<NamedTempFile> {
    let mode = Permissions::from_mode(if is_private { 0o600 } else { 0o666 });
    tempfile::Builder::new().prefix(".kongming-").permissions(mode).tempfile_in(folder)
}

pub fn make_file_private(path: &Path) -> io::Result<()> {
    set_mode(path, 0o600)
}

pub fn is_readable_by_others(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.mode() & 0o044 != 0)
}

/// Gives a new file the owner and the permissions of the one that it is going to replace.
pub fn copy_access(_: &Path, old: &Metadata, new: &NamedTempFile) -> io::Result<()> {
    let new = new.as_file();
    // Only root may give a file away; anyone else keeps what they can.
    let _ = fchown(new, Some(old.uid()), Some(old.gid())).or_else(|_| fchown(new, None, Some(old.gid())));
    new.set_permissions(old.permissions())
}

pub fn check_access(path: &Path, access: FileAccess) -> io::Result<()> {
    use rustix::fs::Access;
    Ok(rustix::fs::access(path, if access == FileAccess::Read { Access::READ_OK } else { Access::WRITE_OK })?)
}

/// Puts a temporary file in the place of `path`, in one step.
pub fn persist(temporary: TempPath, path: &Path) -> io::Result<()> {
    Ok(temporary.persist(path)?)
}

/// Returns when the file's content is on the disk. On macOS, the standard library asks for a full flush of the drive,
/// which network shares and some other file systems refuse, and a plain `fsync` is then all that can be had.
#[allow(clippy::disallowed_methods, reason = "this is its replacement")]
pub fn sync(file: &File) -> io::Result<()> {
    let is_refusal = |code| [libc::ENOTSUP, libc::ENOTTY, libc::EINVAL].contains(&code);
    match file.sync_data() {
        Err(error) if cfg!(target_os = "macos") && error.raw_os_error().is_some_and(is_refusal) => {
            Ok(rustix::fs::fsync(file)?)
        }
        synced => synced,
    }
}

/// The block devices, if we run as root, who could read any file from the disk that holds it.
pub fn readable_disks() -> Vec<PathBuf> {
    if !rustix::process::geteuid().is_root() {
        return Vec::new();
    }
    let entries = std::fs::read_dir("/dev").into_iter().flatten().flatten();
    let disks = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_block_device()));
    disks.map(|entry| entry.path()).collect()
}

pub fn user_id() -> io::Result<String> {
    Ok(rustix::process::getuid().as_raw().to_string())
}
