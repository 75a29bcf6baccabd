//! Checks the calls that make, change or remove a file by its name. They are supervised for a background command. It
//! runs for so long that a change to a protected file, if found only afterwards, could well be the user's own.
//! Landlock's first version refuses every move between folders, so there we make those moves for the caller.

use std::ffi::CString;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;

use libc::c_long;

use super::caller::{Caller, path_of};
use super::context::{Answer, Context};
use super::landlock;
use super::syscall::{checked, errno};
use crate::system::fs::resolve;

/// Which argument is the folder's descriptor, if any is, and which is the path.
type PathArguments = (Option<usize>, usize);

const CALLS: &[(c_long, &[PathArguments])] = &[
    (libc::SYS_openat, &[(Some(0), 1)]),
    (libc::SYS_mkdirat, &[(Some(0), 1)]),
    (libc::SYS_mknodat, &[(Some(0), 1)]),
    (libc::SYS_unlinkat, &[(Some(0), 1)]),
    (libc::SYS_symlinkat, &[(Some(1), 2)]),
    (libc::SYS_linkat, &[(Some(0), 1), (Some(2), 3)]),
    (libc::SYS_renameat2, &[(Some(0), 1), (Some(2), 3)]),
    #[cfg(target_arch = "aarch64")]
    (38, &[(Some(0), 1), (Some(2), 3)]), // It is `renameat`, which libc does not name for every target.
];
#[cfg(target_arch = "x86_64")]
const OLDER_CALLS: &[(c_long, &[PathArguments])] = &[
    (libc::SYS_open, &[(None, 0)]),
    (libc::SYS_creat, &[(None, 0)]),
    (libc::SYS_mkdir, &[(None, 0)]),
    (libc::SYS_mknod, &[(None, 0)]),
    (libc::SYS_unlink, &[(None, 0)]),
    (libc::SYS_rmdir, &[(None, 0)]),
    (libc::SYS_symlink, &[(None, 1)]),
    (libc::SYS_link, &[(None, 0), (None, 1)]),
    (libc::SYS_renameat, &[(Some(0), 1), (Some(2), 3)]),
    (libc::SYS_rename, &[(None, 0), (None, 1)]),
];
#[cfg(not(target_arch = "x86_64"))]
const OLDER_CALLS: &[(c_long, &[PathArguments])] = &[];

/// Each call, and for one that opens a file, which argument has the flags.
pub fn calls() -> impl Iterator<Item = (c_long, Option<u32>)> {
    CALLS.iter().chain(OLDER_CALLS).map(|&(number, _)| match number {
        libc::SYS_openat => (number, Some(2)),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_open => (number, Some(1)),
        _ => (number, None),
    })
}

fn path_arguments(call: c_long) -> &'static [PathArguments] {
    CALLS.iter().chain(OLDER_CALLS).find(|(number, _)| *number == call).map_or(&[], |(_, names)| names)
}

pub fn takes_two_paths(call: c_long) -> bool {
    path_arguments(call).len() == 2
}

pub fn check(context: &Context, caller: &Caller) -> io::Result<Answer> {
    let profile = &context.profile;
    let makes_folder = match caller.number {
        #[cfg(target_arch = "x86_64")]
        libc::SYS_mkdir => true,
        number => number == libc::SYS_mkdirat,
    };

    let mut changeable = Vec::new();
    for &(folder, path) in path_arguments(caller.number) {
        let path = caller.path(caller.arguments[path])?;
        let Some((parent, name)) = path.parent().zip(path.file_name()) else { continue };
        let folder = caller.open(folder.map_or(libc::AT_FDCWD, |at| caller.int(at)), parent, true)?;
        let parent = path_of(&folder)?;
        let path = parent.join(name);
        for path in [&path, &resolve(&path, &parent, &parent)] {
            let is_pinned = profile.protected.pinned.contains(path) && !makes_folder;
            if is_pinned || profile.closed.iter().any(|closed| path.starts_with(closed)) {
                return errno(if makes_folder && path.exists() { libc::EEXIST } else { libc::EACCES });
            }
        }
        if profile.may_change(&parent) && profile.may_change(&path) {
            changeable.push((folder, CString::new(name.as_bytes())?));
        }
    }

    match &changeable[..] {
        [from, to] if landlock::version() < 2 => {
            context.ensure_waiting(caller)?;
            move_or_link(caller, from, to)
        }
        _ => Ok(Answer::Proceed),
    }
}

fn move_or_link(caller: &Caller, from: &(OwnedFd, CString), to: &(OwnedFd, CString)) -> io::Result<Answer> {
    let (call, flags) = match caller.number {
        // With a flag, what is linked may be another file than the one that was checked.
        libc::SYS_linkat if caller.int(4) != 0 => return Ok(Answer::Proceed),
        libc::SYS_linkat => (libc::SYS_linkat, 0),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_link => (libc::SYS_linkat, 0),
        libc::SYS_renameat2 => (libc::SYS_renameat2, caller.int(4) & !(libc::RENAME_WHITEOUT as i32)),
        _ => (libc::SYS_renameat2, 0),
    };
    // SAFETY: both calls take two descriptors with a string each, all of which outlive the call.
    let result =
        unsafe { libc::syscall(call, from.0.as_raw_fd(), from.1.as_ptr(), to.0.as_raw_fd(), to.1.as_ptr(), flags) };
    checked(result).map(Answer::Done)
}
