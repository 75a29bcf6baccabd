//! Starts a command inside the sandbox, and finds out which parts of the sandbox this system allows.

use std::ffi::CString;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Arc, LazyLock};

use super::context::Context;
use super::filter::Filter;
use super::mounts::Mounts;
use super::reaper::{self, Spawned};
use super::started::{Started, lock};
use super::syscall::{c_path, checked};
use super::{landlock, supervisor};
use crate::system::process::child::{Invocation, Process};
use crate::system::process::sandbox::profile::Profile;

/// What a command run by root keeps: CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL, SETGID, SETUID and NET_BIND_SERVICE.
const KEPT_CAPABILITIES: u32 = 0b100_1111_1011;

pub fn is_available() -> bool {
    static IS_AVAILABLE: LazyLock<bool> = LazyLock::new(|| {
        let filter = Filter::new(false, false);
        landlock::version() > 0 && works_in_a_child(move || no_new_privileges().and_then(|()| filter.install()).is_ok())
    });
    *IS_AVAILABLE
}

pub fn can_hide_in_writable_folders() -> bool {
    static CAN_MOUNT: LazyLock<bool> = LazyLock::new(|| {
        let mounts = Mounts::probe();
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
    let argv = CStrings::new(invocation.argv.iter().map(|word| word.as_bytes()))?;
    let variables = CStrings::new(variables)?;
    let cwd = c_path(&invocation.cwd)?;

    // These closures run in processes that share our memory, so they must not allocate.
    let prepare = || mounts.as_ref().map_or(Ok(()), Mounts::make);
    let exec = |listener: &AtomicI32| -> io::Result<libc::c_int> {
        rustix::process::chdir(&*cwd)?;
        rustix::process::setsid()?;
        if invocation.has_terminal {
            rustix::process::ioctl_tiocsctty(&invocation.input)?;
        }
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
            checked(libc::execve(argv.pointers[0], argv.pointers.as_ptr(), variables.pointers.as_ptr()))
        }
    };
    let exec_error = |listener: &AtomicI32| exec(listener).err().unwrap_or(io::ErrorKind::Other.into());

    let Spawned { reaper, id, listener, reports } = reaper::spawn(&prepare, &exec_error)?;
    let context = Context { listener, profile, started: started.clone(), reaper: reaper.id };
    supervisor::start(context, reaper)?;
    reports.set_nonblocking(true)?;
    Ok(Process::reported(id, tokio::net::UnixStream::from_std(reports)?))
}

/// A list of strings as `execve` takes it.
struct CStrings {
    pointers: Vec<*const libc::c_char>,
    _strings: Vec<CString>,
}

impl CStrings {
    fn new(texts: impl Iterator<Item = impl Into<Vec<u8>>>) -> io::Result<Self> {
        let strings: Vec<CString> = texts.map(CString::new).collect::<Result<_, _>>()?;
        let pointers = strings.iter().map(|string| string.as_ptr()).chain([std::ptr::null()]).collect();
        Ok(Self { pointers, _strings: strings })
    }
}

fn no_new_privileges() -> io::Result<()> {
    // SAFETY: the call takes only integers.
    checked(unsafe { libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) }).map(drop)
}

/// Drops all but [`KEPT_CAPABILITIES`]. With the others, root could read any process's environment, undo the mounts,
/// or unbind a socket from loopback.
fn drop_capabilities() -> io::Result<()> {
    const VERSION_3: u32 = 0x2008_0522;
    let mut header = [VERSION_3, 0];
    // The effective, permitted and inheritable sets, for the first 32 capabilities and then for the rest.
    let mut sets = [0u32; 6];
    // SAFETY: both arrays have the sizes that this version of the calls expects.
    unsafe {
        checked(libc::syscall(libc::SYS_capget, header.as_mut_ptr(), sets.as_mut_ptr()))?;
        let kept = [sets[0] & KEPT_CAPABILITIES, sets[1] & KEPT_CAPABILITIES, 0, 0, 0, 0];
        checked(libc::syscall(libc::SYS_capset, header.as_mut_ptr(), kept.as_ptr())).map(drop)
    }
}
