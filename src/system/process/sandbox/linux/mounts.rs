//! The mounts that close files inside a writable folder. They are planned here, and made by the subreaper.

use std::ffi::{CStr, CString};
use std::io;
use std::path::PathBuf;
use std::ptr::null;

use super::{Profile, c_path, checked};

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
    /// The deepest come first, and the mounts above them take them along.
    mounts: Vec<(CString, Kind)>,
    /// What makes a user namespace map the user to themselves: a file, and its content.
    maps: [(&'static CStr, String); 3],
}

impl Mounts {
    pub fn new(profile: &Profile) -> io::Result<Self> {
        let exists = |path: &&PathBuf| path.symlink_metadata().is_ok_and(|there| !there.is_symlink());
        let hidden = profile.hidden.iter().filter(|path| profile.is_writable(path)).filter(exists);
        let hidden = hidden.map(|path| (path, if path.is_dir() { Kind::HiddenFolder } else { Kind::HiddenFile }));
        let read_only = profile.protected.read_only.iter().rev().filter(exists).map(|path| (path, Kind::ReadOnly));
        let pinned = profile.protected.pinned.iter().rev().filter(exists).map(|path| (path, Kind::Pinned));
        let mounts = hidden.chain(read_only).chain(pinned).map(|(path, kind)| Ok((c_path(path)?, kind)));
        mounts.collect::<io::Result<_>>().map(Self::of)
    }

    /// Mounts that show whether the system allows any.
    pub fn trial() -> Self {
        let mounts = vec![(c"/dev/null".to_owned(), Kind::HiddenFile), (c"/dev".to_owned(), Kind::HiddenFolder)];
        Self::of(mounts)
    }

    fn of(mounts: Vec<(CString, Kind)>) -> Self {
        let (user, group) = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
        let maps = [
            (c"/proc/self/setgroups", "deny".to_owned()),
            (c"/proc/self/uid_map", format!("{user} {user} 1")),
            (c"/proc/self/gid_map", format!("{group} {group} 1")),
        ];
        Self { mounts, maps }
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
            for (file, content) in &self.maps {
                let file = rustix::fs::open(*file, rustix::fs::OFlags::WRONLY, rustix::fs::Mode::empty())?;
                rustix::io::write(file, content.as_bytes())?;
            }
        }
        mount(c"none", c"/", libc::MS_REC | libc::MS_SLAVE, None)?;
        for (path, kind) in &self.mounts {
            let made = match kind {
                Kind::HiddenFile => mount(UNREADABLE_FILE, path, libc::MS_BIND, None).and_then(|()| seal(path)),
                Kind::HiddenFolder => mount(c"tmpfs", path, libc::MS_RDONLY, Some(c"mode=0")),
                Kind::ReadOnly => mount(path, path, libc::MS_BIND | libc::MS_REC, None).and_then(|()| seal(path)),
                Kind::Pinned => mount(path, path, libc::MS_BIND | libc::MS_REC, None),
            };
            // What has been deleted meanwhile, or lies in a folder that is hidden already, needs no mount.
            made.or_else(|error| if path_is_gone(path) { Ok(()) } else { Err(error) })?;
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
fn seal(path: &CStr) -> io::Result<()> {
    // The attributes to set and to clear, the propagation and a user namespace.
    let change: [u64; 4] = [libc::MOUNT_ATTR_RDONLY, 0, 0, 0];
    let (path, size) = (path.as_ptr(), size_of_val(&change));
    // SAFETY: the array has the layout of `mount_attr`, and both pointers outlive the call.
    checked(unsafe { libc::syscall(libc::SYS_mount_setattr, libc::AT_FDCWD, path, 0, change.as_ptr(), size) }).map(drop)
}
