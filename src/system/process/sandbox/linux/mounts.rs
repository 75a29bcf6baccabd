//! The mounts that hide or protect files inside a writable folder. They are planned here, and made by the subreaper.

use std::ffi::{CStr, CString};
use std::io;
use std::path::PathBuf;
use std::ptr::null;

use super::syscall::{c_path, checked};
use crate::system::process::sandbox::profile::Profile;

/// A regular file that not even root can open for reading. An empty file would read as empty, and a program
/// takes a device for a missing file. It is mounted read-only.
const UNREADABLE_FILE: &CStr = c"/proc/sys/vm/drop_caches";

#[derive(Clone, Copy)]
enum Kind {
    HiddenFile,
    HiddenFolder,
    ReadOnly,
    /// A mount point cannot be renamed or removed.
    Pinned,
}

pub struct Mounts {
    /// The deepest come first. A later recursive mount of a folder above them includes them.
    mounts: Vec<(CString, Kind)>,
    /// The files to write, each with its content, so that a user namespace maps the user to themselves.
    id_maps: [(&'static CStr, String); 3],
}

impl Mounts {
    pub fn new(profile: &Profile) -> io::Result<Self> {
        let exists = |path: &&PathBuf| path.symlink_metadata().is_ok_and(|metadata| !metadata.is_symlink());
        let mut mounts = Vec::new();
        for path in profile.hidden.iter().filter(|path| profile.is_writable(path)).filter(exists) {
            let kind = if path.is_dir() { Kind::HiddenFolder } else { Kind::HiddenFile };
            mounts.push((c_path(path)?, kind));
        }
        for path in profile.protected.read_only.iter().rev().filter(exists) {
            mounts.push((c_path(path)?, Kind::ReadOnly));
        }
        for path in profile.protected.pinned.iter().rev().filter(exists) {
            mounts.push((c_path(path)?, Kind::Pinned));
        }
        Ok(Self::from_list(mounts))
    }

    /// Mounts that show whether the system allows any.
    pub fn probe() -> Self {
        let mounts = vec![(c"/dev/null".to_owned(), Kind::HiddenFile), (c"/dev".to_owned(), Kind::HiddenFolder)];
        Self::from_list(mounts)
    }

    fn from_list(mounts: Vec<(CString, Kind)>) -> Self {
        let user = rustix::process::geteuid().as_raw();
        let group = rustix::process::getegid().as_raw();
        let id_maps = [
            (c"/proc/self/setgroups", "deny".to_owned()),
            (c"/proc/self/uid_map", format!("{user} {user} 1")),
            (c"/proc/self/gid_map", format!("{group} {group} 1")),
        ];
        Self { mounts, id_maps }
    }

    pub fn is_empty(&self) -> bool {
        self.mounts.is_empty()
    }

    /// Moves the calling process to a namespace of its own, and mounts there. It does not allocate.
    pub fn make(&self) -> io::Result<()> {
        // SAFETY: the calls take only integers.
        if unsafe { libc::unshare(libc::CLONE_NEWNS) } != 0 {
            // SAFETY: as above.
            checked(unsafe { libc::unshare(libc::CLONE_NEWUSER | libc::CLONE_NEWNS) })?;
            for (file, content) in &self.id_maps {
                let file = rustix::fs::open(*file, rustix::fs::OFlags::WRONLY, rustix::fs::Mode::empty())?;
                rustix::io::write(file, content.as_bytes())?;
            }
        }

        mount(c"none", c"/", libc::MS_REC | libc::MS_SLAVE, None)?;
        for (path, kind) in &self.mounts {
            let made = match kind {
                Kind::HiddenFile => {
                    mount(UNREADABLE_FILE, path, libc::MS_BIND, None).and_then(|()| make_read_only(path))
                }
                Kind::HiddenFolder => mount(c"tmpfs", path, libc::MS_RDONLY, Some(c"mode=0")),
                Kind::ReadOnly => {
                    mount(path, path, libc::MS_BIND | libc::MS_REC, None).and_then(|()| make_read_only(path))
                }
                Kind::Pinned => mount(path, path, libc::MS_BIND | libc::MS_REC, None),
            };
            // What has been deleted meanwhile, or lies in a folder that is hidden already, needs no mount.
            if made.is_err() && !path_is_gone(path) {
                return made;
            }
        }
        Ok(())
    }
}

fn path_is_gone(path: &CStr) -> bool {
    rustix::fs::stat(path).is_err()
}

/// With options, the source names the type of a new file system.
fn mount(source: &CStr, target: &CStr, flags: libc::c_ulong, options: Option<&CStr>) -> io::Result<()> {
    let (kind, options) = options.map_or((null(), null()), |options| (source.as_ptr(), options.as_ptr()));
    // SAFETY: each pointer is null or leads to a string that outlives the call.
    checked(unsafe { libc::mount(source.as_ptr(), target.as_ptr(), kind, flags, options.cast()) }).map(drop)
}

/// Makes a mount read-only.
fn make_read_only(path: &CStr) -> io::Result<()> {
    // The attributes to set and to clear, the propagation and a user namespace.
    let change: [u64; 4] = [libc::MOUNT_ATTR_RDONLY, 0, 0, 0];
    let path = path.as_ptr();
    let size = size_of_val(&change);
    // SAFETY: the array has the layout of `mount_attr`, and both pointers outlive the call.
    checked(unsafe { libc::syscall(libc::SYS_mount_setattr, libc::AT_FDCWD, path, 0, change.as_ptr(), size) }).map(drop)
}
