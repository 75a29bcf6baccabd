//! How the system reads a path.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The absolute path of a file that exists, without links, in the form in which people write it.
#[allow(clippy::disallowed_methods, reason = "this is its replacement")]
pub fn canonicalize(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize()
}

/// Whether one system call shows that the file exists and that no link leads to it. A no says nothing.
#[cfg(target_os = "linux")]
pub fn is_known_to_be_direct(path: &Path) -> bool {
    use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
    openat2(CWD, path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::NO_SYMLINKS).is_ok()
}

#[cfg(not(target_os = "linux"))]
pub fn is_known_to_be_direct(_: &Path) -> bool {
    false
}

/// Makes `path` absolute, and applies whatever the system changes in a path before it looks at the disk.
pub fn absolute(path: &Path, cwd: &Path) -> PathBuf {
    cwd.join(path)
}

/// Gives a path whose links have been followed the one spelling that the system has for it.
pub fn true_spelling(path: PathBuf) -> PathBuf {
    path
}

/// Whether even a look at the path would reach another machine than that of `cwd`, or a device.
pub fn is_foreign(_path: &Path, _cwd: &Path) -> bool {
    false
}

/// Says why the path names no ordinary file, whatever the disk holds.
pub fn why_no_file(_: &Path) -> Option<&'static str> {
    None
}

/// The path of the file itself, if this one names a part of it.
pub fn without_streams(path: PathBuf) -> PathBuf {
    path
}

/// The text of a path or a glob, with `/` as its only separator.
pub fn with_slashes(text: &str) -> Cow<'_, str> {
    text.into()
}

/// The inverse of `OsStr::as_encoded_bytes`.
pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// What a link holds, in the form in which people write it.
pub fn link_target(stored: PathBuf) -> PathBuf {
    stored
}
