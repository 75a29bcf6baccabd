//! The sandbox on Linux, which has four parts.
//!
//! - Landlock decides which files open (`landlock`).
//! - A mount namespace closes single files in a writable folder, where the system allows one (`mounts`).
//! - A seccomp filter (`filter`) hands what Landlock cannot judge to a thread of ours (`supervisor`): sockets,
//!   signals, and a file's mode, owner and times.
//! - A subreaper stays the ancestor of all that the command starts (`reaper`).

mod attributes;
mod caller;
mod filter;
mod landlock;
mod mounts;
mod names;
mod reaper;
mod signals;
mod sockets;
mod supervisor;

use std::collections::{HashMap, HashSet};
use std::ffi::CString;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use super::Profile;
use crate::system::process::child::{Invocation, Process};
use filter::Filter;
use mounts::Mounts;
use reaper::Spawned;
use supervisor::Supervisor;

/// What a command run by root keeps: CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL, SETGID, SETUID and NET_BIND_SERVICE.
const KEPT_CAPABILITIES: u32 = 0b100_1111_1011;
const MAX_FOLLOWED_FILES: usize = 256;

/// What the confined commands of one session have started.
#[derive(Default)]
pub struct Started {
    /// The process ids of their subreapers.
    reapers: Mutex<HashSet<u32>>,
    /// The Unix sockets that they have made, each with the time.
    sockets: Mutex<HashMap<sockets::Name, SystemTime>>,
    /// Handles of the hidden files in writable folders, by the paths at which they were found.
    hidden: Mutex<HashMap<PathBuf, OwnedFd>>,
    rulesets: Mutex<Vec<landlock::Rules>>,
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Started {
    /// A command can move a hidden file's folder to where nobody looks for secrets. The file stays hidden there.
    fn follow_hidden_files(&self, profile: &mut Profile) {
        let mut handles = lock(&self.hidden);
        let moved = handles.iter().filter_map(|(old, handle)| caller::path_of(handle).ok().filter(|now| now != old));
        let moved: Vec<PathBuf> = moved.filter(|path| path.is_file()).collect();
        for path in profile.hidden.iter().filter(|path| profile.is_writable(path)) {
            if handles.len() < MAX_FOLLOWED_FILES && !moved.contains(path) {
                let is_current = |handle: &OwnedFd| caller::path_of(handle).is_ok_and(|now| now.exists());
                if !handles.get(path).is_some_and(is_current) {
                    handles.extend(caller::open_path(path, true).map(|handle| (path.clone(), handle)));
                }
            }
        }
        profile.hidden.extend(moved);
    }
}

pub fn is_available() -> bool {
    static IS_AVAILABLE: LazyLock<bool> = LazyLock::new(|| {
        let filter = Filter::new(false, false);
        landlock::version() > 0 && works_in_a_child(move || no_new_privileges().and_then(|()| filter.install()).is_ok())
    });
    *IS_AVAILABLE
}

pub fn can_hide_in_writable_folders() -> bool {
    static CAN_MOUNT: LazyLock<bool> = LazyLock::new(|| {
        let mounts = Mounts::trial();
        works_in_a_child(move || mounts.make().is_ok())
    });
    *CAN_MOUNT
}

/// Only trying tells what a container or a security module allows. `attempt` must not allocate.
fn works_in_a_child(attempt: impl Fn() -> bool + Send + Sync + 'static) -> bool {
    let mut command = std::process::Command::new("/never-run");
    // SAFETY: the attempt makes only system calls, and `_exit` runs nothing of ours.
    unsafe { command.pre_exec(move || libc::_exit(i32::from(!attempt()))) };
    command.status().is_ok_and(|status| status.success())
}

pub fn spawn(invocation: Invocation, mut profile: Profile, started: &Arc<Started>) -> io::Result<Process> {
    started.follow_hidden_files(&mut profile);
    let ruleset = landlock::ruleset(&profile, &mut lock(&started.rulesets))?;
    let mounts = Mounts::new(&profile)?;
    let mounts = (!mounts.is_empty() && can_hide_in_writable_folders()).then_some(mounts);
    let filter = Filter::new(profile.is_in_background, !lock(&started.reapers).is_empty());
    let variables = invocation.environment.iter().map(|(name, value)| [name.as_bytes(), value.as_bytes()].join(&b'='));
    let (words, variables) =
        (CStrings::of(invocation.words.iter().map(|word| word.as_bytes()))?, CStrings::of(variables)?);
    let cwd = c_path(&invocation.cwd)?;
    let exec = |listener: &AtomicI32| -> io::Result<libc::c_int> {
        rustix::process::chdir(&*cwd)?;
        rustix::process::setsid()?;
        rustix::stdio::dup2_stdin(&invocation.input)?;
        rustix::stdio::dup2_stdout(&invocation.output)?;
        rustix::stdio::dup2_stderr(&invocation.output)?;
        no_new_privileges()?;
        drop_capabilities()?;
        // SAFETY: these are system calls on integers, and on lists that outlive them and end with a null pointer.
        unsafe {
            checked(libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0))?;
            listener.store(filter.install()?, Ordering::SeqCst);
            // Rust ignores SIGPIPE, and the subreaper blocks every signal.
            libc::signal(libc::SIGPIPE, libc::SIG_DFL);
            libc::sigprocmask(libc::SIG_SETMASK, &std::mem::zeroed(), std::ptr::null_mut());
            checked(libc::execve(words.pointers[0], words.pointers.as_ptr(), variables.pointers.as_ptr()))
        }
    };
    let Spawned { reaper, id, listener, reports } =
        reaper::spawn(&|| mounts.as_ref().map_or(Ok(()), Mounts::make), &|listener| {
            exec(listener).err().unwrap_or(io::ErrorKind::Other.into())
        })?;
    Supervisor { listener, profile, started: started.clone(), reaper: reaper.id }.start(reaper)?;
    Process::reported(id, reports)
}

fn c_path(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}

/// A list of strings as `execve` takes it.
struct CStrings {
    pointers: Vec<*const libc::c_char>,
    _strings: Vec<CString>,
}

impl CStrings {
    fn of(texts: impl Iterator<Item = impl Into<Vec<u8>>>) -> io::Result<Self> {
        let strings: Vec<CString> = texts.map(CString::new).collect::<Result<_, _>>()?;
        Ok(Self {
            pointers: strings.iter().map(|it| it.as_ptr()).chain([std::ptr::null()]).collect(),
            _strings: strings,
        })
    }
}

fn no_new_privileges() -> io::Result<()> {
    // SAFETY: the call takes only integers.
    checked(unsafe { libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) }).map(drop)
}

/// With the others, root could read any process's environment, undo the mounts, or unbind a socket from loopback.
fn drop_capabilities() -> io::Result<()> {
    const VERSION_3: u32 = 0x2008_0522;
    // The effective, permitted and inheritable sets, for the first 32 capabilities and then for the rest.
    let (mut header, mut sets) = ([VERSION_3, 0], [0u32; 6]);
    // SAFETY: both arrays have the sizes that this version of the calls expects.
    unsafe {
        checked(libc::syscall(libc::SYS_capget, header.as_mut_ptr(), sets.as_mut_ptr()))?;
        let kept = [sets[0] & KEPT_CAPABILITIES, sets[1] & KEPT_CAPABILITIES, 0, 0, 0, 0];
        checked(libc::syscall(libc::SYS_capset, header.as_mut_ptr(), kept.as_ptr())).map(drop)
    }
}

/// The result of a system call that returns -1 for an error.
fn checked<T: Copy + PartialOrd + Default>(result: T) -> io::Result<T> {
    if result < T::default() { Err(io::Error::last_os_error()) } else { Ok(result) }
}

fn errno<T>(number: i32) -> io::Result<T> {
    Err(io::Error::from_raw_os_error(number))
}
