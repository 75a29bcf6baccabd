//! The metadata of files, and how they reach the disk.

use std::fs::{File, Metadata, OpenOptions};
use std::io;
use std::os::windows::fs::{OpenOptionsExt, symlink_dir, symlink_file};
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use tempfile::TempPath;
use windows_sys::Win32::Foundation::{ERROR_CANT_RESOLVE_FILENAME, ERROR_SHARING_VIOLATION};
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_BASIC_INFO, FILE_FLAG_BACKUP_SEMANTICS, FILE_FLAG_OPEN_REPARSE_POINT,
    FILE_READ_ATTRIBUTES, FILE_WRITE_ATTRIBUTES, FileBasicInfo, GetFileInformationByHandle,
    GetFileInformationByHandleEx,
};

use crate::system::platform::types::FileStatus;

/// Windows counts time in steps of 100 ns since 1601, and this is 1970.
const UNIX_EPOCH_STEPS: i64 = 116_444_736_000_000_000;
/// A virus scanner or an indexer opens each new file for a moment, and a file that is open cannot be replaced.
const BUSY_TIMEOUT: Duration = Duration::from_secs(2);

pub fn status(path: &Path, metadata: &Metadata) -> FileStatus {
    let flags = FILE_FLAG_BACKUP_SEMANTICS | if metadata.is_symlink() { FILE_FLAG_OPEN_REPARSE_POINT } else { 0 };
    match OpenOptions::new().access_mode(FILE_READ_ATTRIBUTES).custom_flags(flags).open(path) {
        Ok(file) => status_of_open(&file, metadata),
        Err(_) => FileStatus { links: 1, changed_ns: modified_ns(metadata), ..FileStatus::default() },
    }
}

pub fn status_of_open(file: &File, metadata: &Metadata) -> FileStatus {
    let (mut identity, mut times) = (BY_HANDLE_FILE_INFORMATION::default(), FILE_BASIC_INFO::default());
    identity.nNumberOfLinks = 1;
    // SAFETY: the handle is open, and each call fills in plain data of the size that it expects, or leaves it alone.
    unsafe {
        GetFileInformationByHandle(file.as_raw_handle(), &mut identity);
        let size = size_of_val(&times) as u32;
        GetFileInformationByHandleEx(file.as_raw_handle(), FileBasicInfo, (&raw mut times).cast(), size);
    }
    FileStatus {
        device: identity.dwVolumeSerialNumber.into(),
        inode: u64::from(identity.nFileIndexHigh) << 32 | u64::from(identity.nFileIndexLow),
        links: identity.nNumberOfLinks.into(),
        // FAT keeps no change time.
        changed_ns: match times.ChangeTime {
            0 => modified_ns(metadata),
            steps => steps.saturating_sub(UNIX_EPOCH_STEPS).saturating_mul(100),
        },
    }
}

fn modified_ns(metadata: &Metadata) -> i64 {
    let since_1970 = metadata.modified().ok().and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
    since_1970.unwrap_or_default().as_nanos() as i64
}

/// Of the bits, Windows has only the one for writing.
pub fn mode(metadata: &Metadata) -> u32 {
    if metadata.permissions().readonly() { 0o444 } else { 0o644 }
}

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    let mut permissions = path.metadata()?.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    std::fs::set_permissions(path, permissions)
}

pub fn set_modified(path: &Path, time: SystemTime) -> io::Result<()> {
    let mut options = OpenOptions::new();
    options.access_mode(FILE_WRITE_ATTRIBUTES).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path)?.set_modified(time)
}

/// A symbolic link takes Developer Mode or an administrator. Anybody can link to a folder with a junction.
pub fn symlink(target: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    let (target, link) = (target.as_ref(), link.as_ref());
    let absolute = link.parent().unwrap_or(link).join(target);
    if absolute.is_dir() {
        symlink_dir(target, link).or_else(|_| junction::create(absolute, link))
    } else {
        symlink_file(target, link)
    }
}

/// A link to a folder counts as a folder, and a read-only file may refuse to be deleted.
pub fn remove_file(path: &Path) -> io::Result<()> {
    std::fs::remove_file(path).or_else(|error| match path.is_symlink() {
        true => std::fs::remove_dir(path),
        false if path.is_file() => set_mode(path, 0o644).and_then(|()| std::fs::remove_file(path)),
        false => Err(error),
    })
}

pub fn is_link_loop(error: &io::Error) -> bool {
    error.raw_os_error() == Some(ERROR_CANT_RESOLVE_FILENAME as i32)
}

/// The flag lets a folder be opened, so that the caller can say what it is.
pub fn open_without_blocking(path: &Path) -> io::Result<File> {
    match super::paths::why_no_file(path) {
        Some(why) => Err(io::Error::new(io::ErrorKind::InvalidInput, why)),
        None => OpenOptions::new().read(true).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path),
    }
}

/// The standard library's rename can replace a file that others have open, which that of `tempfile` cannot.
pub fn persist(temporary: TempPath, path: &Path) -> io::Result<()> {
    let kept = temporary.keep()?;
    let is_busy = |error: &io::Error| {
        error.kind() == io::ErrorKind::PermissionDenied || error.raw_os_error() == Some(ERROR_SHARING_VIOLATION as i32)
    };
    let started = Instant::now();
    loop {
        match std::fs::rename(&kept, path) {
            Err(error) if is_busy(&error) && started.elapsed() < BUSY_TIMEOUT => {
                std::thread::sleep(Duration::from_millis(20))
            }
            renamed => return renamed.inspect_err(|_| drop(std::fs::remove_file(&kept))),
        }
    }
}

#[allow(clippy::disallowed_methods, reason = "this is its replacement")]
pub fn sync(file: &File) -> io::Result<()> {
    file.sync_data()
}

pub fn readable_disks() -> Vec<PathBuf> {
    Vec::new()
}
