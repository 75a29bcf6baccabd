//! Changes of a file's mode, owner, times and length, which Landlock does not see. We open the file, see where it
//! lies, and make the change through that same handle, so the caller cannot put another file in its place.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use libc::c_long;

use super::caller::{Caller, link_to, path_of};
use super::supervisor::{Answer, Supervisor};
use super::{Profile, checked, errno};

/// How a call names its file. The new values follow.
#[derive(Clone, Copy)]
enum Subject {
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

const CALLS: &[(c_long, Subject, Change)] = &[
    (libc::SYS_fchmod, Subject::Descriptor, Change::Mode),
    (libc::SYS_fchmodat, Subject::At { flags: None }, Change::Mode),
    (libc::SYS_fchown, Subject::Descriptor, Change::Owner),
    (libc::SYS_fchownat, Subject::At { flags: Some(4) }, Change::Owner),
    (libc::SYS_utimensat, Subject::At { flags: Some(3) }, Change::Times),
    (libc::SYS_truncate, Subject::Path { follows_link: true }, Change::Length),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_chmod, Subject::Path { follows_link: true }, Change::Mode),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_chown, Subject::Path { follows_link: true }, Change::Owner),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_lchown, Subject::Path { follows_link: false }, Change::Owner),
];

pub fn calls() -> impl Iterator<Item = c_long> {
    CALLS.iter().map(|(number, ..)| *number)
}

pub fn change(supervisor: &Supervisor, caller: &Caller) -> io::Result<Answer> {
    let Some(&(_, subject, change)) = CALLS.iter().find(|(number, ..)| *number == caller.number) else {
        return errno(libc::ENOSYS);
    };
    let file = open(caller, subject)?;
    let values = &caller.arguments[if matches!(subject, Subject::At { .. }) { 2 } else { 1 }..];
    let times =
        (matches!(change, Change::Times) && values[0] != 0).then(|| caller.words::<4>(values[0])).transpose()?;
    supervisor.ensure_waiting(caller)?;
    if !may_change(&supervisor.profile, &path_of(&file)?) {
        return errno(libc::EPERM);
    }
    let (handle, own) = (file.as_raw_fd(), c"".as_ptr());
    match change {
        Change::Mode => std::fs::set_permissions(link_to(&file), PermissionsExt::from_mode(values[0] as u32))?,
        Change::Owner => {
            // SAFETY: the call takes integers and a constant string.
            checked(unsafe { libc::fchownat(handle, own, values[0] as u32, values[1] as u32, libc::AT_EMPTY_PATH) })?;
        }
        Change::Times => {
            let times = times.as_ref().map_or(std::ptr::null(), |times| times.as_ptr());
            // SAFETY: the pointer is null, or leads to the four numbers of two `timespec` structures.
            checked(unsafe { libc::syscall(libc::SYS_utimensat, handle, own, times, libc::AT_EMPTY_PATH) })?;
        }
        // Opening a named pipe would block.
        Change::Length if !link_to(&file).is_file() => return errno(libc::EINVAL),
        Change::Length => std::fs::OpenOptions::new().write(true).open(link_to(&file))?.set_len(values[0])?,
    }
    Ok(Answer::Done(0))
}

fn open(caller: &Caller, subject: Subject) -> io::Result<OwnedFd> {
    let (folder, path, flags) = match subject {
        Subject::Descriptor => (caller.int(0), PathBuf::new(), libc::AT_EMPTY_PATH),
        // This is how `futimens` is made.
        Subject::At { .. } if caller.arguments[1] == 0 => (caller.int(0), PathBuf::new(), libc::AT_EMPTY_PATH),
        Subject::At { flags } => {
            (caller.int(0), caller.path(caller.arguments[1])?, flags.map_or(0, |at| caller.int(at)))
        }
        Subject::Path { follows_link } => (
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
    let has_no_place = path.is_relative() || path.to_string_lossy().starts_with("/memfd:");
    has_no_place || profile.may_change(path) || (path.starts_with("/dev/shm") && !profile.writable.is_empty())
}
