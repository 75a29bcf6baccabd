//! Changes of a file's mode, owner, times and length, which Landlock does not see. We open the file, see where it
//! lies, and make the change through that same handle, so the caller cannot put another file in its place.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use libc::c_long;

use super::caller::{Caller, link_to, path_of};
use super::context::{Answer, Context};
use super::syscall::{checked, errno};
use crate::system::process::sandbox::profile::Profile;

/// How a call names its file. The arguments after those hold the new values.
#[derive(Clone, Copy)]
enum Target {
    Descriptor,
    Path {
        follows_link: bool,
    },
    /// A folder's descriptor and a path, and which argument has flags.
    At {
        flags: Option<usize>,
    },
}

#[derive(Clone, Copy)]
enum Change {
    Mode,
    Owner,
    Times,
    Length,
}

const CALLS: &[(c_long, Target, Change)] = &[
    (libc::SYS_fchmod, Target::Descriptor, Change::Mode),
    (libc::SYS_fchmodat, Target::At { flags: None }, Change::Mode),
    (libc::SYS_fchown, Target::Descriptor, Change::Owner),
    (libc::SYS_fchownat, Target::At { flags: Some(4) }, Change::Owner),
    (libc::SYS_utimensat, Target::At { flags: Some(3) }, Change::Times),
    (libc::SYS_truncate, Target::Path { follows_link: true }, Change::Length),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_chmod, Target::Path { follows_link: true }, Change::Mode),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_chown, Target::Path { follows_link: true }, Change::Owner),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_lchown, Target::Path { follows_link: false }, Change::Owner),
];

pub fn calls() -> impl Iterator<Item = c_long> {
    CALLS.iter().map(|(number, ..)| *number)
}

pub fn change(context: &Context, caller: &Caller) -> io::Result<Answer> {
    let Some(&(_, target, change)) = CALLS.iter().find(|(number, ..)| *number == caller.number) else {
        return errno(libc::ENOSYS);
    };
    let file = open(caller, target)?;
    let first_value = if matches!(target, Target::At { .. }) { 2 } else { 1 };
    let values = &caller.arguments[first_value..];
    let has_times = matches!(change, Change::Times) && values[0] != 0;
    let times = if has_times { Some(caller.words::<4>(values[0])?) } else { None };

    context.ensure_waiting(caller)?;
    if !may_change(&context.profile, &path_of(&file)?) {
        return errno(libc::EPERM);
    }

    let handle = file.as_raw_fd();
    let empty_path = c"".as_ptr();
    match change {
        Change::Mode => std::fs::set_permissions(link_to(&file), PermissionsExt::from_mode(values[0] as u32))?,
        Change::Owner => {
            // SAFETY: the call takes integers and a constant string.
            checked(unsafe {
                libc::fchownat(handle, empty_path, values[0] as u32, values[1] as u32, libc::AT_EMPTY_PATH)
            })?;
        }
        Change::Times => {
            let times = times.as_ref().map_or(std::ptr::null(), |times| times.as_ptr());
            // SAFETY: the pointer is null, or leads to the four numbers of two `timespec` structures.
            checked(unsafe { libc::syscall(libc::SYS_utimensat, handle, empty_path, times, libc::AT_EMPTY_PATH) })?;
        }
        // Opening a named pipe would block.
        Change::Length if !link_to(&file).is_file() => return errno(libc::EINVAL),
        Change::Length => std::fs::OpenOptions::new().write(true).open(link_to(&file))?.set_len(values[0])?,
    }
    Ok(Answer::Done(0))
}

fn open(caller: &Caller, target: Target) -> io::Result<OwnedFd> {
    let (folder, path, flags) = match target {
        Target::Descriptor => (caller.int(0), PathBuf::new(), libc::AT_EMPTY_PATH),
        // The C library makes `futimens` as `utimensat` with a null path.
        Target::At { .. } if caller.arguments[1] == 0 => (caller.int(0), PathBuf::new(), libc::AT_EMPTY_PATH),
        Target::At { flags } => {
            (caller.int(0), caller.path(caller.arguments[1])?, flags.map_or(0, |at| caller.int(at)))
        }
        Target::Path { follows_link } => (
            libc::AT_FDCWD,
            caller.path(caller.arguments[0])?,
            if follows_link { 0 } else { libc::AT_SYMLINK_NOFOLLOW },
        ),
    };
    if path.as_os_str().is_empty() && flags & libc::AT_EMPTY_PATH == 0 {
        return errno(libc::ENOENT);
    }
    caller.open(folder, &path, flags & libc::AT_SYMLINK_NOFOLLOW == 0)
}

fn may_change(profile: &Profile, path: &Path) -> bool {
    // A pipe, a socket and a file in memory belong to whoever holds them.
    let is_outside_file_system = path.is_relative() || path.to_string_lossy().starts_with("/memfd:");
    is_outside_file_system || profile.may_change(path) || (path.starts_with("/dev/shm") && !profile.writable.is_empty())
}
